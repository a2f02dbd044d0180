"""A row in a few words: its title, and what hovering over its point tells."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ood_core.analysis.reasons import explain_row
from ood_core.base.names import listed
from ood_core.base.stats.rates import percent
from ood_core.inputs.pictures.lookup import has_picture
from ood_core.study.cuts import measured_columns
from ood_core.study.layouts import KEPT_OF
from ood_core.study.study import Study
from ood_ui.study.colourings import OF_COLUMN
from ood_ui.study.judged_sets import JudgedSets, judged_sets_from
from ood_ui.study.judges import detector_title, strictly
from ood_ui.text import shortened

MOST_HOVERED = 4  # columns of metadata


def row_title(study: Study, row: int) -> str:
    label = str(study.rows["label"].iat[row])
    label = f"label {label}" if label.isdecimal() else label  # a bare number looks like a count
    return ": ".join(filter(None, [study.set_of(row).title, label]))


def taken_for(study: Study, row: int, after: pd.DataFrame | None = None) -> str:
    """What follows a row's title in a gallery. In a comparison, the answer `after` leads."""
    was = study.classes[study.predicted[row]]
    now = was if after is None else after["predicted"][row]
    return (f" → {now}" + f", was {was}" * (now != was)) * study.has_classes


def after_words(study: Study, row: int, after: pd.DataFrame) -> str:
    """What a compared study says: its verdict, and its answer if that has changed."""
    verdict, answer = after.loc[row]
    is_new = study.has_classes and answer != study.classes[study.predicted[row]]
    return ("accepted" if verdict == "none" else "flagged") + f" and taken for “{answer}”" * is_new


def rival_words(judged: JudgedSets, rival: JudgedSets | None, row: int) -> str:
    """What the other detector of a comparison says."""
    if rival is None or rival.judge == judged.judge:
        return ""
    told = explain_row(rival.study, rival.asked, row)
    alike = rival.verdicts.flagged[row] == judged.verdicts.flagged[row]
    return f"{told.outcome} by {told.judge_name}{' too' if alike else ''}."


def kept_words(study: Study, row: int, projection: str) -> str:
    if projection not in study.projections or np.isnan(kept := study.layout(projection).kept[row]):
        return ""
    return f"The map keeps {round(kept * KEPT_OF)} of its {KEPT_OF} nearest neighbours."


def metadata_of(study: Study, row: int) -> dict[str, str]:
    """The user's own columns that have a value for this row."""
    cells = {str(name): column.iat[row] for name, column in study.metadata.items()}
    return {name: _spelt(cell) for name, cell in cells.items() if pd.notna(cell) and str(cell)}


def _spelt(cell: object) -> str:
    if isinstance(cell, pd.Timestamp):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell).removesuffix(".0") if isinstance(cell, float | np.floating) else str(cell)


def _fired(judged: JudgedSets, row: int) -> str:
    study, verdicts = judged.study, judged.verdicts
    if judged.judge.detector in study.ranked.combinations:  # whose parts do not fire
        return f"Flagged by {judged.judge_name} from {percent(verdicts.p[row])} false alarms."
    fired = ", ".join(detector_title(study, key) for key in verdicts.fired(row))
    return f"Fired: {fired}" if fired else "No indicator fired."


def hover_card(study: Study, row: int, parameters: Mapping[str, str]) -> dict[str, Any]:
    judged = judged_sets_from("", study, strictly(parameters))
    confidence = study.rows["confidence"].iat[row]
    unasked = {it for it in measured_columns(study) if OF_COLUMN + it != parameters.get("colour")}
    own = {name: cell for name, cell in metadata_of(study, row).items() if name not in unasked}
    first = sorted(own, key=lambda name: OF_COLUMN + name != parameters.get("colour"))
    lines = [
        "Before the change:" * ("compared" in parameters),
        f"Predicted: {study.classes[study.predicted[row]]} ({confidence:.0%})" * study.has_classes,
        _fired(judged, row),
        *(listed([f"{name}: {own[name]}"]) for name in first[:MOST_HOVERED]),
        f"Click for all {len(own):,} columns." if len(own) > MOST_HOVERED else "",
        kept_words(study, row, parameters.get("map", "")),
    ]
    return {
        "id": study.rows["id"].iat[row],
        "title": row_title(study, row),
        "pictured": has_picture(study, row),
        "sentence": shortened(study.sentence(row), 240),
        "lines": [line for line in lines if line],
    }
