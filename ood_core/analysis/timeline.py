"""A study's unlabelled rows as batches along one of its columns, each tested for drift."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.arrays import Integers
from ood_core.base.names import natural
from ood_core.judging.drift import Watch
from ood_core.judging.judge import Judge
from ood_core.judging.strata import as_text
from ood_core.rows.sets import SetKind
from ood_core.study import view_part
from ood_core.study.cache import per_study
from ood_core.study.cuts import NO_VALUE
from ood_core.study.study import Study

MOST_POINTS = 120
RANGES = 20
PERIODS = {"h": "hour", "D": "day", "W": "week", "M": "month", "Y": "year"}
_TIME_LIKE = re.compile(r"date|time|day|week|month|year|hour|batch", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Timeline:
    table: pd.DataFrame  # as `monitor` gives it, in the column's order
    rows: dict[str, Integers]  # each batch's
    unit: str  # what a batch is: "value", "range", or one of `PERIODS`


@per_study
def _rows(study: Study) -> Integers:
    return np.flatnonzero(study.of_kind(SetKind.UNLABELLED))


def _column(study: Study, name: str) -> "pd.Series[Any]":
    """Text that spells times, as in a CSV, is taken for times."""
    column = study.metadata[name].iloc[_rows(study)].reset_index(drop=True)
    if column.dtype == "category":
        column = column.astype(column.cat.categories.dtype if column.notna().all() else object)
    if (
        column.dtype.kind in "OU"
        and column.dropna().astype(str).str.match(r"\d{4}-\d\d-\d\d").all()
    ):
        times = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
        column = times if times.count() == column.count() else column
    return column.dt.tz_localize(None) if column.dtype.kind == "M" else column


@per_study
def timeline_columns(study: Study) -> list[str]:
    """Those that can divide the unlabelled rows into batches. The most like a time comes first."""
    found = {}
    for name in study.metadata.columns:
        column = _column(study, name)
        values = column.nunique()
        if values > 0 and (values <= MOST_POINTS or column.dtype.kind in "iufM"):
            found[name] = values == 1, column.dtype.kind != "M", not _TIME_LIKE.search(name)
    return sorted(found, key=found.__getitem__)


def _batches(column: "pd.Series[Any]") -> tuple["pd.Series[Any]", str]:
    """Each value is one, unless there are too many to draw."""
    if column.nunique() <= MOST_POINTS:
        return column, "value"
    if column.dtype.kind == "M":
        for code, unit in PERIODS.items():
            starts = column.dt.to_period(code).dt.start_time
            if starts.nunique() <= MOST_POINTS:
                return starts, unit
    ranges = pd.qcut(column.replace([np.inf, -np.inf], np.nan), RANGES, duplicates="drop")
    return ranges.cat.rename_categories(lambda span: f"{span.left} to {span.right}"), "range"


@per_study
def timeline(study: Study, judge: Judge, name: str) -> Timeline:
    rows, (column, unit) = _rows(study), _batches(_column(study, name))
    batches = as_text(column, NO_VALUE)
    calibration, groups = study.calibration, None
    watch = Watch(study.rank(calibration.table, calibration.columns), judge)
    if view_part.GROUP in study.rows:
        own = study.rows.iloc[rows]
        groups = view_part.units(own), own["digest"].to_numpy()
    watch.add(study.ranked.take(rows), batches, groups)
    values = column.dropna().drop_duplicates()
    is_text = values.dtype.kind == "O" and unit == "value"
    order = sorted(set(as_text(values)), key=natural) if is_text else as_text(values.sort_values())
    names = [each for each in dict.fromkeys([*order, NO_VALUE]) if each in watch.tallies]
    table = watch.table().set_index("batch").loc[names].reset_index()
    return Timeline(table, {each: rows[batches == each] for each in names}, unit)
