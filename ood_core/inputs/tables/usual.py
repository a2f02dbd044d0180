"""What is usual in each column of a table, as far as a study or a pack can tell."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ood_core.base.arrays import Floats, Mask
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.detectors.indicators.cells import OddCell
from ood_core.inputs.tables.shape import TableShape
from ood_core.inputs.tables.stored_rows import own_units
from ood_core.rows.outputs import Outputs

SAMPLE = 2000  # training rows
LEVELS = np.linspace(0.02, 0.98, 9)  # of a column's quantiles
ODD = np.log(100)  # the surprise of a cell that one training row in a hundred would match
FITTING = np.log(10)  # and one in ten
MOST_MENDED = 3
WITH_MEANS = ("mahalanobis", "relative_mahalanobis", "pca")  # of the classes, as they are


class Expectation(NamedTuple):
    """For each cell of some rows."""

    values: Floats  # given the rest of its row
    ordinary: Floats  # that, or the cell itself if it is as good as any
    oddness: Floats  # only to rank a row's cells by
    mended: Floats  # the rows, with their oddest few cells replaced in turn while any is odd


class UsualCells:
    """`cells` predicts each from its row. Without it, the nearest class's mean is expected."""

    def __init__(self, shape: TableShape, bank: IndicatorBank) -> None:
        self.shape, in_list = shape, shape.feature_list or "features"
        self.names = [*shape.features] or [f"{in_list}[{at}]" for at in range(shape.width)]
        self.model = next((it for it in bank.indicators if isinstance(it, OddCell)), None)
        step = max(1, len(bank.train) // SAMPLE)
        features, labels = bank.train.features[::step], bank.train.labels[::step]
        held = (vars(it)["means_"] for it in bank.indicators if it.key in WITH_MEANS)
        means = next(held, np.zeros((1, shape.numeric)))
        if len(features) and len(means) == 1:  # a pack holds no rows
            means = np.array([features[labels == it].mean(axis=0) for it in np.unique(labels)])
        self.means = own_units(means, shape)
        self.middle = np.full(shape.width, np.nan)  # the median, or the commonest category
        self.middle[: shape.numeric] = shape.coding.fills if shape.coding else self.means.mean(0)
        self.shares: list[dict[int, float]] = [{} for _ in range(shape.width)]
        for level in sorted(shape.coding.levels if shape.coding else (), key=lambda it: it.share):
            if level.code is not None:
                self.shares[level.column][level.code] = level.share
                self.middle[level.column] = level.code
        self.quantiles: list[Floats] = [np.empty(0)] * shape.width
        if self.model:
            self.quantiles = self.model.usual_values()
        elif len(features):
            self.quantiles[: shape.numeric] = np.quantile(own_units(features, shape), LEVELS, 0).T
        numbers = self.quantiles[: shape.numeric]
        spreads = np.array([np.ptp(own) if len(own) else 0 for own in numbers])
        self.spreads = np.where(spreads, spreads, shape.scale.spreads if shape.scale else 1)

    def expectation(self, cells: Floats) -> Expectation:
        if self.model is None:
            return self._of_nearest_class(cells)
        mended, oddness = cells.copy(), self.model.surprises(cells)
        for _ in range(MOST_MENDED):
            left = np.where(changed(cells, mended), 0, self.model.surprises(mended))
            if not len(rows := np.flatnonzero(left.max(axis=1) > ODD)):
                break
            oddest = rows, left[rows].argmax(axis=1)
            mended[oddest] = self.model.expected(mended)[oddest]
        # No other value is more ordinary than a usual gap, or a category that fits its row.
        expected, fits = self.model.expected(mended), self.model.surprises(mended) < FITTING
        is_free = np.isnan(mended) | (fits & (np.arange(self.shape.width) >= self.shape.numeric))
        return Expectation(expected, np.where(is_free, mended, expected), oddness, mended)

    def _of_nearest_class(self, cells: Floats) -> Expectation:
        numbers, expected = cells[:, : self.shape.numeric], np.tile(self.middle, (len(cells), 1))
        oddness = np.ones(cells.shape)
        for at, row in enumerate(numbers):
            gaps = np.nan_to_num(np.abs(row - self.means) / self.spreads)
            nearest = np.log1p(gaps).sum(axis=1).argmin()  # so one wild cell does not choose
            expected[at, : len(row)], oddness[at, : len(row)] = self.means[nearest], gaps[nearest]
        return Expectation(expected, expected, oddness, cells)


_kept: WeakKeyDictionary[Outputs, UsualCells] = WeakKeyDictionary()


def usual_cells(shape: TableShape, bank: IndicatorBank) -> UsualCells:
    """Made once for a bank's training rows."""
    return _kept.get(bank.train) or _kept.setdefault(bank.train, UsualCells(shape, bank))


def changed(cells: Floats, others: Floats) -> Mask:
    differs: Mask = (cells != others) & ~(np.isnan(cells) & np.isnan(others))
    return differs
