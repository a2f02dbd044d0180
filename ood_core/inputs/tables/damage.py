"""Ways to damage a table's row. Each row loses other columns, so a set tries them all."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.arrays import Array, Integers
from ood_core.inputs.damage import Damage, Damaging, Random, by_chance
from ood_core.inputs.tables.parts import number_text
from ood_core.inputs.tables.shape import TableShape

SHARES = (0.1, 0.25, 0.5)  # of the columns
FACTORS = (2.54, 10, 1000)
SPREADS = (0.1, 0.5, 1)
UNSEEN = "(never seen)"
MOST_TOLD = 6  # changed cells of a row


def _counts(columns: int, least: int = 1) -> list[int]:
    """Rising, as far as there are columns."""
    return [min(columns, max(least + at, round(it * columns))) for at, it in enumerate(SHARES)]


def _columns(counts: Sequence[int]) -> list[str]:
    """A narrow table runs out of columns, so a stronger set is only another draw."""
    draws = (counts[: at + 1].count(count) for at, count in enumerate(counts))
    return [
        f"{count:,} column{'s' * (count > 1)}" + f" (draw {draw})" * (draw > 1)
        for count, draw in zip(counts, draws, strict=True)
    ]


def _picked(among: Integers, counts: Sequence[int], strength: int, random: Random) -> Integers:
    return random.permutation(among)[: counts[strength - 1]]


def _setting(key: str, title: str, how: str, value: object, among: Integers, most: int) -> Damage:
    counts = [min(count, most) for count in _counts(len(among))]

    def apply(row: Array, strength: int, random: Random) -> Array:
        row = row.copy()
        row[_picked(among, counts, strength, random)] = value
        return row

    return Damage(key, title, how, _columns(counts), by_chance(apply))


def _units(among: Integers) -> Damage:
    counts = _counts(len(among))

    def apply(row: Array, strength: int, random: Random) -> Array:
        row, at = row.copy(), _picked(among, counts, 1, random)
        row[at] *= FACTORS[strength - 1] ** random.choice([-1.0, 1.0])
        return row

    how = f"In each row, {_columns(counts)[0]} multiplied or divided by that."
    return Damage("units", "Other units", how, [f"× {it:,g}" for it in FACTORS], by_chance(apply))


def _swap(among: Integers) -> Damage:
    counts = _counts(len(among), least=2)

    def apply(row: Array, strength: int, random: Random) -> Array:
        row, at = row.copy(), _picked(among, counts, strength, random)
        row[at] = row[np.roll(at, 1)]
        return row

    return Damage("swap", "Swapped", "Numbers change places.", _columns(counts), by_chance(apply))


def _noise(among: Integers, numbers: pd.DataFrame) -> Damage:
    spreads = numbers.std(ddof=0).fillna(0).to_numpy()
    are_whole = (numbers.fillna(0) % 1 == 0).all().to_numpy()

    def apply(row: Array, strength: int, random: Random) -> Array:
        row, added = row.copy(), SPREADS[strength - 1] * spreads * random.normal(size=len(among))
        row[among] += np.where(are_whole, added.round(), added)
        return row

    how = "Added to each measurement, as a share of its column's standard deviation."
    return Damage("noise", "Noise", how, [f"{it:.0%}" for it in SPREADS], by_chance(apply))


def _kinds(numbers: pd.DataFrame, shape: TableShape) -> list[Damage]:
    every, kinds = np.arange(shape.width), []
    numeric, categories = np.split(every, [shape.numeric])
    if shape.by_cell and len(every) > 1:  # a row of nothing cannot be judged
        kinds.append(_setting("gaps", "Gaps", "Cells are empty.", np.nan, every, len(every) - 1))
    if len(numeric):
        how = "Numbers become 0, as gaps often do."
        kinds.append(_setting("zeros", "Zeros", how, 0.0, numeric, len(numeric)))
    if len(measured := np.flatnonzero(numbers.nunique() > 2)):  # a yes or no has no unit
        kinds += [_units(measured), _noise(measured, numbers.iloc[:, measured])]
    if len(numeric) > 1:
        kinds.append(_swap(numeric))
    if len(categories):
        how = "Categories that no training row has."
        kinds.append(_setting("unseen", "New category", how, UNSEEN, categories, len(categories)))
    return kinds


def _spelt(cell: Any) -> str:
    return "a gap" if pd.isna(cell) else number_text(cell) if isinstance(cell, float) else str(cell)


class TableDamaging(Damaging):
    """A row is an array of its cells, the numbers first."""

    def __init__(self, rows: Integers, cells: pd.DataFrame, shape: TableShape) -> None:
        self._others = cells.drop(columns=[*shape.features] or cells.columns[:1])  # a model's own
        if shape.features:
            cells = cells[[*shape.features]]
        else:  # they came as one list
            cells = pd.DataFrame(np.stack(cells.iloc[:, 0].tolist()))
        self.rows, self._shape, self._names = rows, shape, cells.columns
        cells = cells.astype(dict.fromkeys(cells.columns[: shape.numeric], float))
        self.originals = list(cells.to_numpy(object if shape.categories else float))
        self.kinds = _kinds(cells.iloc[:, : shape.numeric], shape)

    def source(self, damaged: Sequence[Array]) -> pd.DataFrame:
        cells, shape = np.stack(damaged), self._shape
        numbers = cells[:, : shape.numeric].astype(float)
        if not shape.features:
            return pd.DataFrame({shape.feature_list or "features": list(numbers)})
        words = pd.DataFrame(cells[:, shape.numeric :], columns=[*shape.categories], dtype="str")
        table = pd.DataFrame(numbers, columns=self._names[: shape.numeric])
        return table.join([words, self._others])

    def handed(self, original: Array) -> "pd.Series[Any]":
        return pd.Series(original.copy(), self._names)

    def taken(self, made: Any) -> Array:
        wanted = "the row that it was given, with the same columns and numbers for its numbers"
        if not isinstance(made, pd.Series | Mapping) or set(made.keys()) != set(self._names):
            raise ValueError(wanted)
        row, numeric = pd.Series(made)[self._names].to_numpy(object, copy=True), self._shape.numeric
        try:
            row[:numeric] = np.where(pd.isna(row[:numeric]), np.nan, row[:numeric]).astype(float)
        except (TypeError, ValueError):
            raise ValueError(wanted) from None
        return row

    def kept(self, damaged: Sequence[Array], is_own: bool) -> dict[str, Any]:
        """What has changed in each, in words, and the names of those columns if they are few."""
        old, new, names = np.stack(self.originals), np.stack(damaged), [*map(str, self._names)]
        gaps = pd.isna(old), pd.isna(new)
        differ = (np.where(gaps[0], 0, old) != np.where(gaps[1], 0, new)) | (gaps[0] != gaps[1])
        texts, columns = [], []
        for before, after, changed in zip(old, new, map(np.flatnonzero, differ), strict=True):
            few, more = changed[:MOST_TOLD], len(changed) - MOST_TOLD
            told = [f"{names[at]}: {_spelt(before[at])} → {_spelt(after[at])}" for at in few]
            told += [f"and {more:,} more"] * (more > 0)
            texts.append("; ".join(told) or "No cell is changed")
            columns.append("\n".join(names[at] for at in few if more <= 0))
        return {"text": texts, "changed": columns}
