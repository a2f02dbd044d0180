"""A column cut into a few named values, by which rows are coloured, filtered and compared."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from ood_core.base.arrays import Integers, Mask
from ood_core.base.errors import ExplorerError
from ood_core.base.names import counterparts, listed, natural
from ood_core.rows.measures import EMPTY_CELLS, OF_PICTURES, OF_SENTENCES, Words
from ood_core.study.cache import per_study
from ood_core.study.study import Study
from ood_core.study.view_part import TEXT

LABEL = "label"
NO_VALUE = "(no value)"
MOST_WHOLE = 50  # whole numbers that stay apart, since they may be codes
MOST_OTHER = 12  # fractions or times that do
RANGES = 5
MOST_SORTED = 10_000  # texts; more are ids or notes, and slow to sort
Value = str | int | float | bool | None


@dataclass(frozen=True, eq=False)
class Cut:
    values: tuple[Value, ...]  # the last is None, for the rows that have none
    numbers: Integers  # each row's place in `values`
    in_ranges: bool = False

    @cached_property
    def names(self) -> list[str]:
        return [NO_VALUE if value is None else str(value) for value in self.values]


def _spelt(values: "pd.Index[Any]", rough: bool = False) -> list[Value]:
    """Sorted values, with enough digits to tell them apart."""
    if values.dtype.kind in "mM":
        days = values.date if isinstance(values, pd.DatetimeIndex) else values
        return [*map(str, days if len(set(days)) == len(values) else values)]
    if values.dtype.kind != "f":
        return [*values.tolist()]
    for digits in range(3 if rough else 6, 18):
        rounded = [
            int(x) if x.is_integer() and abs(x) < 1e15 else float(f"{x:.{digits}g}")
            for x in map(float, values)
        ]
        if len(set(rounded)) == len(values):
            break
    return [*rounded]


def _ranges(values: "pd.Index[Any]", places: Integers) -> tuple[list[Value], Integers]:
    """Runs of the sorted `values` with about as many rows each, and each value's run."""
    sizes = np.bincount(places[places >= 0])
    middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    _, firsts, runs = np.unique(
        (RANGES * middles).astype(int), return_index=True, return_inverse=True
    )
    lasts = np.append(firsts[1:], len(values)) - 1
    spans = zip(*(_spelt(values[ends], rough=True) for ends in (firsts, lasts)), strict=True)
    return [f"{low}" if low == high else f"{low} to {high}" for low, high in spans], runs


def cut(column: "pd.Series[Any]") -> Cut:
    """Text and categories keep their values. Many numbers or times are cut into ranges."""
    if column.dtype == "category" and column.cat.categories.dtype.kind in "iub":
        places, found = pd.factorize(column, sort=True)
        values, in_ranges = [*found.tolist()], False
    elif column.dtype.kind in "iufbmM":
        places, found = pd.factorize(column, sort=True)
        whole = found.dtype.kind in "iuf" and (found.to_numpy(float).round() == found).all()
        if in_ranges := len(found) > (MOST_WHOLE if whole else MOST_OTHER):
            values, runs = _ranges(found, places)
            places = np.append(runs, -1)[places]
        else:
            values = _spelt(found)
    else:
        places, found = pd.factorize(column)
        texts = [normalize("NFC", str(each)).strip() for each in found]
        names = [name for name in dict.fromkeys(texts) if name not in ("", NO_VALUE)]
        if len(names) <= MOST_SORTED:
            names.sort(key=natural)
        values, in_ranges = [*names], False
        places = np.append(pd.Index(names).get_indexer(pd.Index(texts)), -1)[places]
    return Cut((*values, None), np.where(places < 0, len(values), places), in_ranges)


def columns_of(study: Study) -> list[str]:
    """The metadata, and the label unless the metadata has a column of that name."""
    return list(dict.fromkeys([*study.metadata.columns, LABEL]))


def measured_columns(study: Study) -> dict[str, Words]:
    """Those of its metadata that were measured of its pictures or sentences."""
    manifest = study.manifest
    is_text = TEXT in study.rows or manifest.train.sentence_set
    is_pictured = manifest.train.image_set or "model" in manifest.provenance
    measures = OF_SENTENCES if is_text else OF_PICTURES if is_pictured else {}
    numbers = study.metadata.select_dtypes("number")
    return {name: words for name, words in measures.items() if name in numbers}


def given_columns(study: Study) -> list[str]:
    """The metadata that came with its rows."""
    ours = {*measured_columns(study), EMPTY_CELLS}
    return [name for name in study.metadata.columns if name not in ours]


def _worded(ranges: Cut, words: Words) -> Cut:
    if not ranges.in_ranges or len(ranges.values) < 4:
        return ranges
    first, *middle, last, gap = ranges.values
    ends = f"{words.lowest} ({first})", f"{words.highest} ({last})"
    return replace(ranges, values=(ends[0], *middle, ends[1], gap))


def find_column(study: Study, name: str) -> str:
    columns = columns_of(study)
    if found := counterparts([name], columns)[0]:
        return found
    raise ExplorerError(
        f"This study has no column {listed([name])}: choose from {listed(columns, 40)}."
    )


@per_study
def _made(study: Study) -> dict[str, Cut]:
    return {}


def cut_of(study: Study, column: str) -> Cut:
    if column not in (made := _made(study)):
        own = cut((study.metadata if column in study.metadata else study.rows)[column])
        words = measured_columns(study).get(column)
        made[column] = _worded(own, words) if words else own
    return made[column]


class Where(NamedTuple):
    """The rows whose value in a column has one of some names."""

    column: str
    names: tuple[str, ...]

    def among(self, study: Study, rows: Integers) -> Integers:
        by = cut_of(study, self.column)
        kept: Mask = pd.Index(by.names).isin(self.names)
        return rows[kept[by.numbers[rows]]]

    def __str__(self) -> str:
        names = [listed([name]) for name in self.names[:3]]
        names += [f"{len(self.names) - 3:,} more"] * (len(self.names) > 3)
        return f"{listed([self.column])} is {' or '.join(names)}"
