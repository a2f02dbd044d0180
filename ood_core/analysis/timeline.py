"""A study's unlabelled rows as batches along one of its columns, each tested for drift."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ood_core.analysis.baselines import baseline_for, usual_rows
from ood_core.base.arrays import Integers
from ood_core.inputs.tables.predictors import study_predictors
from ood_core.judging.baseline import Baseline
from ood_core.judging.batches import PERIODS, Batching, batches_of, holds_times
from ood_core.judging.drift import Watch
from ood_core.judging.judge import Judge
from ood_core.judging.strata import Values
from ood_core.rows.roles import Role
from ood_core.rows.sets import SetKind
from ood_core.study import view_part
from ood_core.study.cache import per_study
from ood_core.study.cuts import NO_VALUE, given_columns
from ood_core.study.study import Study

MOST_POINTS = 120  # unless a period is chosen
RANGES = 20
VALUE, RANGE = "value", "range"
BARS, MOST_CATEGORIES, WILD = 20, 10, 0.005  # of a column's picture; and the share past each end
_TIME_LIKE = re.compile(r"date|time|day|week|month|year|hour|batch", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Timeline:
    table: pd.DataFrame  # as `monitor` gives it, in the column's order
    rows: dict[str, Integers]  # each batch's
    unit: str  # what a batch is: a value, a range, or one of `PERIODS`
    doubt: str | None  # of its dates


@per_study
def _rows(study: Study) -> Integers:
    return np.flatnonzero(study.of_kind(SetKind.UNLABELLED))


def _column(study: Study, name: str) -> "pd.Series[Any]":
    column = study.metadata[name].iloc[_rows(study)].reset_index(drop=True)
    if column.dtype == "category":
        return column.astype(column.cat.categories.dtype if column.notna().all() else object)
    return column


@per_study
def has_few_values(study: Study, name: str) -> bool:
    return _column(study, name).nunique() <= MOST_POINTS


@per_study
def is_time(study: Study, name: str) -> bool:
    """Of numbers, such as a Unix time, only the name can tell."""
    column = _column(study, name)
    return (column.dtype.kind not in "iuf" or bool(_TIME_LIKE.search(name))) and holds_times(column)


@per_study
def timeline_columns(study: Study) -> list[str]:
    """Those that can divide the unlabelled rows into batches. The most like a time comes first."""
    found = {}
    for name in given_columns(study):
        column, timed = _column(study, name), is_time(study, name)
        values = column.nunique()
        if values > 0 and (values <= MOST_POINTS or timed or column.dtype.kind in "iuf"):
            found[name] = values == 1, not timed, not _TIME_LIKE.search(name)
    return sorted(found, key=found.__getitem__)


def _batches(
    study: Study, name: str, every: str | None, usually: bool | None
) -> tuple[Values, Batching, str]:
    """With their unit. Unless a period is chosen, each value is one, if there are few enough."""
    column, batching = _column(study, name), Batching(name, every, usually)
    if every or has_few_values(study, name):
        return batches_of(column, batching), batching, every or VALUE
    if is_time(study, name):
        for period in PERIODS:
            batches = batches_of(column, batching := Batching(name, period, usually))
            if len(batches.categories) <= MOST_POINTS:
                break
        return batches, batching, period
    ranges = pd.qcut(column.replace([np.inf, -np.inf], np.nan), RANGES, duplicates="drop").array
    assert isinstance(ranges, pd.Categorical)
    named = ranges.rename_categories(lambda span: f"{span.left} to {span.right}")
    return named.add_categories([""]).fillna("").remove_unused_categories(), batching, RANGE


@per_study
def timeline(study: Study, judge: Judge, name: str, every: str | None = None) -> Timeline:
    rows, baseline = _rows(study), baseline_for(study, judge, name) or Baseline()
    batches, batching, unit = _batches(study, name, every, baseline.writes_day_first(name))
    calibration, groups = study.calibration, None
    usual = study.rank(calibration.table, calibration.columns)
    watch = Watch(usual, judge, columns=baseline.tested(name))
    if view_part.GROUP in study.rows:
        own = study.rows.iloc[rows]
        groups = view_part.units(own), own["digest"].to_numpy()
    watch.add(study.ranked.take(rows), batches, groups, study_predictors(study, rows))
    names = {batch: batch or NO_VALUE for batch in batches.categories}
    variation = None if unit == RANGE else baseline.variation(name, batching.every)
    parts = pd.Series(rows).groupby(np.asarray(batches)).indices
    own_rows = {final: rows[parts[batch]] for batch, final in names.items()}
    return Timeline(watch.table(names, variation), own_rows, unit, batching.doubt)


@dataclass(frozen=True, eq=False)
class Shift:
    """One of a table's columns, in the calibration rows and in a batch."""

    shares: pd.DataFrame  # `usual` and `batch`, by category or by the middle of a bar
    gaps: "pd.Series[float]"  # their shares likewise
    is_category: bool


def column_shift(study: Study, name: str, rows: Integers) -> Shift:
    """The outermost bars take in the few numbers that lie beyond them."""
    sides = {"usual": usual_rows(study, Role.CALIBRATION), "batch": rows}
    cells = {side: study_predictors(study, own)[name] for side, own in sides.items()}
    gaps = pd.Series({side: own.isna().mean() for side, own in cells.items()})
    if cells["batch"].dtype == "category":
        shares = pd.DataFrame({side: own.value_counts() / len(own) for side, own in cells.items()})
        shares = shares.loc[shares.max(axis=1).sort_values(ascending=False, kind="stable").index]
        shares = shares[shares.any(axis=1)].set_axis(shares.index[shares.any(axis=1)].astype(str))
        if len(rest := shares.iloc[MOST_CATEGORIES:]) > 1:
            other = rest.sum().to_frame(f"{len(rest):,} others").T
            shares = pd.concat([shares.iloc[:MOST_CATEGORIES], other])
        return Shift(shares, gaps, is_category=True)
    ends = pd.DataFrame(cells).quantile([WILD, 1 - WILD]).stack()
    low, high = ends.min(), ends.max()
    step = (high - low) / BARS or 1
    if all((own.dropna() % 1 == 0).all() for own in cells.values()):  # or bars would be uneven
        low, step = np.floor(low), np.ceil(step)
    bars = {side: ((own.clip(low, high) - low) / step + 0.5) // 1 for side, own in cells.items()}
    shares = pd.DataFrame({side: own.value_counts() / len(own) for side, own in bars.items()})
    shares = shares.reindex(np.arange(shares.index.max() + 1 if len(shares) else 0)).fillna(0)
    return Shift(shares.set_axis(low + step * shares.index), gaps, is_category=False)
