"""Ways to damage a table's row. Each row loses other columns, so a set tries them all."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.arrays import Array, Integers
from ood_core.inputs.damage import Damage, Damaging, Random, by_chance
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
    return [f"{count:,} column{'s' * (count > 1)}" for count in counts]


def _set_to(
    value: object, among: Integers, counts: Sequence[int], row: Array, strength: int, random: Random
) -> Array:
    row = row.copy()
    row[random.permutation(among)[: counts[strength - 1]]] = value
    return row


def _rescaled(numeric: int, row: Array, strength: int, random: Random) -> Array:
    row, at = row.copy(), random.permutation(numeric)[: _counts(numeric)[0]]
    row[at] *= FACTORS[strength - 1] ** random.choice([-1.0, 1.0])
    return row


def _swapped(numeric: int, row: Array, strength: int, random: Random) -> Array:
    row, at = row.copy(), random.permutation(numeric)[: _counts(numeric, 2)[strength - 1]]
    row[at] = row[np.roll(at, 1)]
    return row


def _noisy(spreads: Array, row: Array, strength: int, random: Random) -> Array:
    row = row.copy()
    row[: len(spreads)] += SPREADS[strength - 1] * spreads * random.normal(size=len(spreads))
    return row


def _spelt(cell: Any) -> str:
    return "a gap" if pd.isna(cell) else f"{cell:,.5g}" if isinstance(cell, float) else str(cell)


class TableDamaging(Damaging):
    """A row is an array of its cells, the numbers first."""

    def __init__(self, rows: Integers, cells: pd.DataFrame, shape: TableShape) -> None:
        if not shape.features:  # they came as one list
            cells = pd.DataFrame(np.stack(cells.iloc[:, 0].tolist()))
        self.rows, self._shape, self._names = rows, shape, cells.columns
        cells = cells.astype(dict.fromkeys(cells.columns[: shape.numeric], float))
        self.originals = list(cells.to_numpy(object if shape.categories else float))
        spreads = cells.iloc[:, : shape.numeric].std(ddof=0).fillna(0).to_numpy()
        self.kinds = self._kinds(spreads)

    def _kinds(self, spreads: Array) -> list[Damage]:
        numeric, every = self._shape.numeric, np.arange(self._shape.width)

        def setting(key: str, title: str, how: str, value: object, among: Integers) -> Damage:
            most = len(among) - (key == "gaps")  # a row of nothing cannot be judged
            counts = [min(count, most) for count in _counts(len(among))]
            apply = partial(_set_to, value, among, counts)
            return Damage(key, title, how, _columns(counts), apply)

        kinds = []
        if self._shape.by_cell and len(every) > 1:
            kinds.append(setting("gaps", "Gaps", "Cells are left empty.", np.nan, every))
        if numeric:
            how = f"{_columns(_counts(numeric))[0]} of each row, multiplied or divided by that."
            factors = [f"× {factor:,g}" for factor in FACTORS]
            noise = "Added to every number, as a share of its column's standard deviation."
            kinds += [
                setting(
                    "zeros", "Zeros", "Numbers become 0, as gaps often do.", 0.0, every[:numeric]
                ),
                Damage("units", "Other units", how, factors, partial(_rescaled, numeric)),
                Damage(
                    "noise",
                    "Noise",
                    noise,
                    [f"{it:.0%}" for it in SPREADS],
                    partial(_noisy, spreads),
                ),
            ]
        if numeric > 1:
            how, amounts = "Numbers change places.", _columns(_counts(numeric, 2))
            kinds.append(Damage("swap", "Swapped", how, amounts, partial(_swapped, numeric)))
        if self._shape.categories:
            how = "Categories that no training row has."
            kinds.append(setting("unseen", "Unseen", how, UNSEEN, every[numeric:]))
        return [kind._replace(apply=by_chance(kind.apply)) for kind in kinds]

    def source(self, damaged: Sequence[Array]) -> pd.DataFrame:
        cells, shape = np.stack(damaged), self._shape
        numbers = cells[:, : shape.numeric].astype(float)
        if not shape.features:
            return pd.DataFrame({shape.feature_list or "features": list(numbers)})
        words = pd.DataFrame(cells[:, shape.numeric :], columns=[*shape.categories], dtype="str")
        return pd.DataFrame(numbers, columns=self._names[: shape.numeric]).join(words)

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
        return {"text": [*map(self._changes, self.originals, damaged)]}

    def _changes(self, before: Array, after: Array) -> str:
        gaps = pd.isna(before), pd.isna(after)
        old, new = np.where(gaps[0], 0, before), np.where(gaps[1], 0, after)
        changed = np.flatnonzero((old != new) | (gaps[0] != gaps[1]))
        told = [
            f"{self._names[at]}: {_spelt(before[at])} → {_spelt(after[at])}"
            for at in changed[:MOST_TOLD]
        ]
        more = [f"and {len(changed) - MOST_TOLD:,} more"] * (len(changed) > MOST_TOLD)
        return "; ".join([*told, *more]) or "No cell is changed"
