"""A table study's gallery: its rows' own cells, sorted by any column, with the odd ones tinted."""

from typing import Any

import numpy as np
import pandas as pd

from ood_core.analysis.parts import row_reasons, shared_scorer
from ood_core.base.arrays import Integers
from ood_core.base.errors import ExplorerError
from ood_core.detectors.indicators import Uncertainty
from ood_core.inputs.pictures.lookup import pictured_sets
from ood_core.inputs.tables.headers import outside_layers
from ood_core.inputs.tables.kind import TableExtractor
from ood_core.inputs.tables.parts import number_text
from ood_core.inputs.tables.shape import TableShape
from ood_core.inputs.tables.stored_rows import stored_cells
from ood_core.judging.judge import Judge
from ood_core.judging.verdicts import Verdict
from ood_core.study.cache import per_study
from ood_core.study.study import Study
from ood_ui import palette, url
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.text import shortened
from ood_ui.widgets.gallery import Table

IN_ORDER, MOST_COLUMNS = 8, 40  # past the first, columns with odd cells come first
WIDEST = 100  # more numbered columns are a network's layer, which nobody reads
ODD = 1.5  # standard deviations of EU, from which a cell is tinted in a row that is not flagged
UNSORTED = {"sort": None, "down": None}
Tints = dict[tuple[int, str], tuple[Uncertainty, float]]


@per_study
def _shape(study: Study) -> TableShape | None:
    if not (TableExtractor.made(study) and study.part("scoring").exists()):
        return None
    return TableExtractor.recorded(study, TableShape)


def table_columns(study: Study) -> list[str]:
    """None unless its rows are best shown as a table."""
    if (shape := _shape(study)) is None or pictured_sets(study):
        return []
    return [*shape.features] if shape.width <= WIDEST else outside_layers(shape.features)


def _cells(study: Study, rows: Integers) -> pd.DataFrame:
    shape = _shape(study)
    assert shape
    return stored_cells(study, shape, rows)


def _sorting(study: Study) -> tuple[str, bool]:
    columns = table_columns(study)
    return (url.choice("sort", columns, "") if columns else ""), url.raw("down") == "1"


def in_chosen_order(study: Study, rows: Integers) -> Integers:
    """Gaps come last, and equal values stay in their order."""
    column, down = _sorting(study)
    if not column:
        return rows
    cells = _cells(study, rows)[column]
    return rows[cells.sort_values(ascending=not down, kind="stable").index]


@per_study
def _tints(study: Study, judge: Judge, rows: tuple[int, ...]) -> Tints:
    try:
        found = row_reasons(shared_scorer(study), judge, np.array(rows), verdict=Verdict.BOTH)
    except ExplorerError:  # an open row says why
        return {}
    tints, flagged = Tints(), study.verdicts(judge).flagged
    for row, reason in zip(rows, found, strict=True):
        names = reason.cut.columns()["column"]
        for kind, layer in reversed([*reason.layers.items()]):  # so that EU prevails
            is_odd = (kind is Uncertainty.EPISTEMIC) & (reason.weights[kind] >= ODD)
            for at in np.flatnonzero(layer * (is_odd | flagged[row])):
                tints[row, names[at]] = kind, float(layer[at])
    return tints


def _cell(value: Any, tint: tuple[Uncertainty, float] | None) -> dict[str, Any]:
    is_text = isinstance(value, str)
    text = shortened(value, 40) if is_text else "" if pd.isna(value) else number_text(value)
    if tint is None:
        return {"text": text}
    kind, strength = tint
    colour = palette.OF_UNCERTAINTY[kind].css
    return {"text": text or "empty", "colour": colour, "strength": strength, "kind": kind.short}


def table_of(judged: JudgedSets, rows: Integers) -> Table:
    study, (column, down) = judged.study, _sorting(judged.study)
    names, tints = table_columns(study), _tints(study, judged.judge, tuple(rows.tolist()))
    if len(names) > IN_ORDER:
        odd = [name for _, name in tints]
        names = sorted(names, key=lambda name: (name != column, -odd.count(name)))[:MOST_COLUMNS]
    cells = _cells(study, rows)[names].astype(object).to_numpy()
    lines = [
        [_cell(value, tints.get((row, name))) for name, value in zip(names, line, strict=True)]
        for row, line in zip(rows.tolist(), cells, strict=True)
    ]

    def sort(name: str) -> None:
        """Upwards, then downwards, then not at all."""
        now, is_down = url.raw("sort"), url.raw("down") == "1"
        chosen = {"sort": name, "down": 1 if name == now else None}
        url.write(**UNSORTED if name == now and is_down else chosen, start=None)

    return Table(names, lines, column, down, len(table_columns(study)) - len(names), sort)
