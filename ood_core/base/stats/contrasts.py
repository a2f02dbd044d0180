"""Whether a batch has more of some bins than the calibration rows, by more than batches differ.

Rows of one day resemble each other, so a clean day strays further than a random sample would. How
far is estimated from some iD rows' own batches, by a one-way analysis of variance. A share
is taken to vary between batches as a beta variable does, and the p-value is averaged over what few
batches leave uncertain of that variance (Tsui and Weerahandi, 1989).
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from ood_core.base.arrays import Floats, Integers
from ood_core.base.records import Record
from ood_core.base.stats.two_samples import divergence, normal_tail, share_z

LEAST_FREEDOM = 4  # with less, two or three batches would excuse any drift at all
NEAR = 1.5  # a z below which no alarm is near
TINY = 1e-12


class BatchEffect(Record):
    """For each contrast: variances of a batch's mean, over that of a coin with the same mean."""

    freedom: float = Field(ge=LEAST_FREEDOM)
    seen: tuple[NonNegativeFloat, ...]
    by_chance: tuple[NonNegativeFloat, ...]  # what it would be if the rows were independent

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if len(self.seen) != len(self.by_chance):
            raise ValueError("Each contrast has both variances.")
        return self

    def variances(self, luck: float | Floats = 1) -> Floats:
        """Of the batches themselves, had the variance that was seen been `luck` times the truth."""
        return np.maximum(np.divide.outer(self.seen, luck).T - self.by_chance, 0)

    def tail(self, at: int, z: float, move: float, skew: float = 0) -> float:
        """Of a contrast that has moved so far, and would have `z` if the rows were independent.

        With a `skew`, the batches vary as a gamma variable of that skewness does.
        """
        luck, weights = _luck(self.freedom)
        widened = _widened(z, move, self.variances(luck)[:, at])
        bend = skew / 2 * (1 - (widened / z) ** 2).clip(0) ** 1.5 + 1e-4
        root = np.sqrt(2 * (bend * widened - np.log1p(bend * widened))) / bend
        return float(weights @ normal_tail(root))


@cache
def _luck(freedom: float) -> tuple[Floats, Floats]:
    """A chi-square over its degrees of freedom, as points and their weights."""
    logs = np.linspace(-24, 5, 59) * math.sqrt(2 / freedom)
    weights = np.exp(freedom / 2 * (1 + logs - np.exp(logs)))
    return np.exp(logs), weights / weights.sum()


def _widened(z: float | Floats, move: float | Floats, variances: Floats) -> Floats:
    spread = variances / np.maximum(1 - variances, 0.1)  # 1 / (a + b) of the beta variable
    widened: Floats = z / np.sqrt(1 + spread * (z / np.maximum(move, TINY)) ** 2)
    return widened


class Finding(NamedTuple):
    p: float  # corrected for all the contrasts
    surest: int
    z: Floats  # of each contrast; positive where the batch has more


@dataclass(frozen=True, eq=False)
class Contrasts:
    """Each is the mean of a weight from 0 to 1, such as the share of rows in some of the bins."""

    chances: Floats  # how they divide the chance of a false alarm
    weights: Floats | None = None  # (bins, contrasts); by default, each is one bin's share
    among: Floats | None = None  # the same shape: 1 for the bins whose rows count, by default all

    @classmethod
    def of_shares(cls, bins: int) -> "Contrasts":
        return cls(np.full(bins, 1 / bins))

    def _sums(self, counts: Integers, power: int = 1) -> Floats:
        return 1.0 * counts if self.weights is None else counts @ self.weights**power

    def _rows(self, counts: Integers) -> Floats:
        if self.among is None:
            return np.multiply.outer(counts.sum(axis=-1), np.ones(len(self.chances)))
        return counts @ self.among

    def means(self, counts: Integers) -> Floats:
        means: Floats = self._sums(counts) / np.maximum(self._rows(counts), 1)
        return means

    def moves(self, usual: Integers, new: Integers) -> Floats:
        """On the scale on which a beta variable is nearly normal."""
        before, rows = self.means(usual), self._rows(new)
        return np.sqrt(2 * divergence(before, (self._sums(new) + before) / (rows + 1)))

    def z(self, usual: Integers, new: Integers) -> Floats:
        """As for a share, allowing for weights that vary less than a coin does."""
        pooled, mean = usual + new, self.means(usual + new)
        variance = self._sums(pooled, 2) / np.maximum(self._rows(pooled), 1) - mean**2
        z = share_z(self._sums(new), self._rows(new), self._sums(usual), self._rows(usual))
        z *= np.sqrt(mean * (1 - mean) / np.maximum(variance, TINY))
        return z

    def test(self, usual: Integers, new: Integers, effect: BatchEffect | None) -> Finding:
        """Either way, with Bonferroni's correction."""
        rough = z = self.z(usual, new)
        if effect:
            moves, unlucky = self.moves(usual, new), math.exp(-math.sqrt(2 / effect.freedom))
            rough = _widened(z, moves, effect.variances(unlucky))
        at = int((rough**2 / 2 + np.log(self.chances)).argmax())
        tail = float(normal_tail(abs(rough[at])))
        if effect and abs(rough[at]) > NEAR:
            tail = effect.tail(at, abs(z[at]), moves[at])
        return Finding(min(1.0, 2 * tail / float(self.chances[at])), at, rough)

    def batch_effect(self, counts: Integers) -> BatchEffect:
        """From the counts of some iD rows, with a line for each of their batches."""
        sizes, sums, whole = self._rows(counts), self._sums(counts), counts.sum(axis=0)
        rows, batches, mean = sizes.sum(axis=0), (sizes > 0).sum(axis=0), self.means(whole)
        between = ((sums - sizes * mean) ** 2 / np.maximum(sizes, 1)).sum(axis=0)
        within = np.maximum(self._sums(whole, 2) - rows * mean**2 - between, 0)
        # Batches of unequal sizes are worth fewer (Kish, 1965).
        worth = float(whole.sum() ** 2 / (counts.sum(axis=1) ** 2).sum())
        spare = np.maximum(rows - (sizes**2).sum(axis=0) / np.maximum(rows, 1), 1)
        # The calibration rows' own mean is uncertain too.
        scale = (1 + 1 / worth) / spare / np.maximum(mean * (1 - mean), TINY)
        by_chance = within * np.maximum(batches - 1, 0) / np.maximum(rows - batches, 1)
        freedom = 1 / (1 / max(worth - 1, 1) + 1 / max(whole.sum() - len(counts), 1))
        seen, expected = ([float(f"{x:.3g}") for x in it * scale] for it in (between, by_chance))
        return BatchEffect(
            freedom=max(LEAST_FREEDOM, round(freedom)), seen=tuple(seen), by_chance=tuple(expected)
        )
