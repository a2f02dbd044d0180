"""What stands beside the map: the selection's gallery, or else the most telling rows."""

import numpy as np
import streamlit as st

from ood_core.inputs.pictures.lookup import pictured_sets
from ood_core.study.study import Study
from ood_ui import url
from ood_ui.study import figure4
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.study.listing import ANOTHER_LIST, OF_ALARMS, OF_MISSES, Listing
from ood_ui.study.view import Selection, View

NO_POINTS = (
    "That outline holds no points. Draw around some, or zoom in and press *Tools*, *Select view*."
)
NO_SENTENCE = "No sentence here has all those words. Try fewer, or only their beginnings."


def tile_noun(study: Study) -> str:
    """What the study's galleries show."""
    return "sentence" if study.has_sentences else "picture" if pictured_sets(study) else "row"


def hint(study: Study) -> str:
    noun = tile_noun(study)
    click = f"**Click** a point or a {noun} for the reason behind its verdict."
    if study.has_sentences:
        return f"**Search** for words, or **lasso** points, to see their sentences here. {click}"
    until = " until points turn into pictures" if noun == "picture" else ""
    return (
        f"**Lasso** points to see them here. {click} **Scroll** to zoom in{until}. "
        "Click a kind in the legend to hide it."
    )


def misses(judged: JudgedSets) -> Listing:
    outcomes = judged.outcomes
    return Listing(
        judged,
        f"{outcomes.missed_rate.fraction} OODs missed by {judged.judge_name}",
        outcomes.misses,
        "Nothing is missed. Lower the false-alarm rate, or try another judge."
        if len(outcomes.oods)
        else "Choose an OOD set.",
        OF_MISSES,
    )


def false_alarms(judged: JudgedSets) -> Listing:
    return Listing(
        judged,
        f"{judged.outcomes.false_alarm_rate.fraction} iD rows flagged by {judged.judge_name}",
        judged.outcomes.false_alarms,
        "There are no false alarms. Raise the false-alarm rate to see which would come first.",
        OF_ALARMS,
    )


def unlabelled(judged: JudgedSets) -> Listing:
    rows = judged.outcomes.unlabelled
    flagged = judged.outcomes.flagged[rows].sum()
    title = f"{len(rows):,} unlabelled rows, {flagged:,} flagged by {judged.judge_name}"
    return Listing(judged, title, rows, "Choose the unlabelled set.", mixed=True)


def map_listing(view: View, selection: Selection | None) -> Listing:
    """About the detector whose catches the map shows."""
    judged = view.about
    if judged.where and not len(judged.rows):
        advice = "Change the filter, or choose other sets."
        return Listing(judged, f"No rows where {judged.where}", judged.rows, advice)
    if selection:
        how = f"with “{selection.words}”" if selection.words else "selected"
        flagged = judged.verdicts.flagged[selection.rows].sum()
        missed = np.isin(judged.outcomes.misses, selection.rows, kind="table").sum()
        return Listing(
            judged,
            f"{len(selection.rows):,} row{'s' * (len(selection.rows) != 1)} {how}: {flagged:,} "
            f"flagged and {missed:,} missed by {judged.judge_name}",
            selection.rows,
            NO_SENTENCE if selection.words else NO_POINTS,
            mixed=True,
            rival=judged.judged_by(view.by) if view.colouring == "versus" else None,
        )
    if view.colouring == "versus":
        return figure4.gains(view)
    if len(judged.outcomes.oods):
        return misses(judged)
    return unlabelled(judged) if len(judged.outcomes.unlabelled) else false_alarms(judged)


def clear_button(selection: Selection | None, row: int | None) -> None:
    if selection or row is not None:
        st.button(
            "Clear selection",
            icon=":material/close:",
            on_click=lambda: url.write(selection=None, words=None, **ANOTHER_LIST),
        )
