"""What is usual in each column of a table, as far as a study or a pack can tell."""

from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Floats
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.detectors.indicators.cells import OddCell
from ood_core.inputs.tables.shape import TableShape
from ood_core.inputs.tables.stored_rows import own_units

SAMPLE = 2000  # training rows
LEVELS = np.linspace(0.02, 0.98, 9)  # of a column's quantiles
ODD = np.log(100)  # the surprise of a cell that one training row in a hundred would match
MOST_MENDED = 3


class Expectation(NamedTuple):
    """For each cell of some rows."""

    values: Floats  # given the rest of its row
    oddness: Floats  # only to rank a row's cells by
    mended: Floats  # the rows, with their oddest few cells replaced in turn while any is odd


class UsualCells:
    """`cells` predicts each from its row. Without it, the nearest class's mean is expected."""

    def __init__(self, shape: TableShape, bank: IndicatorBank) -> None:
        self.shape = shape
        self.model = next((it for it in bank.indicators if isinstance(it, OddCell)), None)
        step = max(1, len(bank.train) // SAMPLE)
        features, labels = bank.train.features[::step], bank.train.labels[::step]
        if len(features):
            means = np.array([features[labels == it].mean(axis=0) for it in np.unique(labels)])
        else:  # a pack holds no rows, but most of its judges hold the means
            held = (vars(it).get("means_") for it in bank.indicators)
            means = next((it for it in held if it is not None), np.zeros((1, shape.numeric)))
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
        spreads = [np.ptp(own) if len(own) else 0 for own in self.quantiles[: shape.numeric]]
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
        return Expectation(self.model.expected(mended), oddness, mended)

    def _of_nearest_class(self, cells: Floats) -> Expectation:
        numbers, expected = cells[:, : self.shape.numeric], np.tile(self.middle, (len(cells), 1))
        oddness = np.ones(cells.shape)
        for at, row in enumerate(numbers):
            gaps = np.nan_to_num(np.abs(row - self.means) / self.spreads)
            nearest = np.log1p(gaps).sum(axis=1).argmin()  # so one wild cell does not choose
            expected[at, : len(row)], oddness[at, : len(row)] = self.means[nearest], gaps[nearest]
        return Expectation(expected, oddness, cells)


def changed(cells: Floats, others: Floats) -> Floats:
    differs: Floats = (cells != others) & ~(np.isnan(cells) & np.isnan(others))
    return differs
