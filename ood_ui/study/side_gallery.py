"""What stands beside the map: the selected or searched rows, Figure 4's, or the most telling."""

from dataclasses import replace

import numpy as np
import streamlit as st

from ood_core.analysis import outcomes
from ood_core.base.stats.rates import percent
from ood_core.inputs.pictures.lookup import pictured_sets
from ood_core.maps.places import rows_with_words
from ood_core.study.study import Study
from ood_ui import url
from ood_ui.study import studies
from ood_ui.study.feature_map import CALLOUTS
from ood_ui.study.judged_sets import OF_ALARMS, OF_MISSES, JudgedSets, Listing
from ood_ui.study.listing import ANOTHER_LIST
from ood_ui.study.studies import FIRST_STUDY
from ood_ui.study.view import Selection, View
from ood_ui.text import with_and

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
        return gains(view)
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


FIGURE_4 = {"sets": "scifar100", "judge": "ensemble", "colour": "versus", "by": "mahalanobis"}


def _show_figure_4(study: str) -> None:
    alpha = outcomes.figure_4_alpha(studies.by_name(study))
    url.write(**dict.fromkeys(url.current()) | {"study": study, "alpha": alpha, **FIGURE_4})


def preset_button(judged: JudgedSets) -> None:
    has_it = "scifar100" in judged.study.ood_sets and "ensemble" in judged.study.detectors
    name = judged.name if has_it else FIRST_STUDY
    if name in studies.names():
        st.button(
            "The paper's Figure 4",
            icon=":material/auto_stories:",
            type="tertiary",
            help="SCIFAR100 pictures that the ensemble catches and Mahalanobis misses.",
            on_click=_show_figure_4,
            args=(name,),
        )


def gains(view: View) -> Listing:
    judged, other = view.judged, view.judged.judged_by(view.by)
    rows = outcomes.split(judged.outcomes, other.outcomes)["first"]
    return Listing(
        judged,
        f"{len(rows):,} of {len(judged.outcomes.oods):,} OODs caught by {judged.judge_name} "
        f"and missed by {other.judge_name}",
        rows,
        "Choose another judge or another detector.",
        mixed=True,
        rival=other,
    )


def callout_caption(view: View) -> str:
    judged, other = view.judged, view.judged.judged_by(view.by)
    chosen = outcomes.called_out(judged.outcomes, other.outcomes)
    counts = [
        f"{len(rows)} through {CALLOUTS[kind][0]}" for kind, rows in chosen.items() if len(rows)
    ]
    if not counts:
        return f"{judged.judge_name} catches no OOD here that {other.judge_name} misses."
    caption = (
        f"Called out: the clearest OODs that {judged.judge_name} catches and {other.judge_name} "
        f"misses, {with_and(counts)}."
    )
    if (*judged.sets, judged.judge.detector, view.by) == ("scifar100", "ensemble", "mahalanobis"):
        caption += " The paper's Figure 4 shows two of each, on a ResNet50"
        on_resnet50 = judged.study.manifest.provenance.get("network") == "resnet50"
        caption += "." if on_resnet50 else "; the study cifar10-resnet50 has that network."
        needed = outcomes.figure_4_alpha(judged.study)
        if judged.judge.alpha == needed > outcomes.USUAL_ALPHA:
            caption += f" Here it takes {percent(needed)} false alarms for there to be two of each."
    return caption


LONGEST_SEARCH = 100  # characters


def _searched() -> str:
    return (url.raw("words") or "")[:LONGEST_SEARCH]


def narrowed(judged: JudgedSets, drawn: Selection | None) -> Selection | None:
    """The rows that have the words, of those in the outline if there is one."""
    if not (judged.study.has_sentences and (words := _searched().strip())):
        return drawn
    drawn = drawn or Selection(judged.rows, "", np.empty((0, 2)), judged.sets)
    found = np.intersect1d(drawn.rows, rows_with_words(judged.study, words))
    return replace(drawn, rows=found, words=words)


def search_box(judged: JudgedSets) -> None:
    if judged.study.has_sentences:
        st.text_input(
            "Search by word",
            placeholder="Search by word",
            label_visibility="collapsed",
            icon=":material/search:",
            max_chars=LONGEST_SEARCH,
            **url.bound("words", _searched(), **ANOTHER_LIST),
        )
