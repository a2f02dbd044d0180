"""Tests of a batch against the calibration rows, in which both are samples.

Each is a permutation test: if nothing has changed, any of the pooled rows could have been the
batch's. They take counts, so their cost does not grow with the batch.
A service's install runs them, so they do without SciPy.

Few OODs have a p-value above some cut, so the rows that do are a measure of the iD ones (Storey,
2002). The cut is the one with the surest result, as in Garg et al.'s best-bin estimate (2021).
"""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Array, Floats, Integers

SCORE_STEPS = 200
Score = Callable[[Floats], Floats]
"""What a place among the pooled rows counts for, from near 0 for the strangest to near 1."""


def normal_tail(z: float | Floats) -> Floats:
    tail: Floats = np.vectorize(math.erfc, [float])(z / math.sqrt(2)) / 2
    return tail


def normal_z(tail: float) -> float:
    return -NormalDist().inv_cdf(max(tail, 1e-300))


def divergence(shares: Floats, usual: Floats) -> Floats:
    """Kullback and Leibler's, between two coins."""
    pairs = np.clip([(shares, usual), (1 - shares, 1 - usual)], 1e-300, 1)
    found: Floats = (pairs[:, 0] * np.log(pairs[:, 0] / pairs[:, 1])).sum(axis=0).clip(0)
    return found


def share_z(hits: Array, rows: Array | int, other_hits: Array, others: Array | int) -> Floats:
    """The signed root of the G statistic, corrected for continuity. It is near Fisher's test."""
    share = (hits + other_hits) / np.maximum(rows + others, 1)
    excess = hits - rows * share
    excess = np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)
    sides = (rows, excess), (others, -excess)
    g = sum(2 * size * divergence(share + own / np.maximum(size, 1), share) for size, own in sides)
    z: Floats = np.sign(excess) * np.sqrt(g)
    return z


def few_outliers(places: Floats) -> Floats:
    """Heeds the strangest rows most. Its shape was chosen on tuning rows."""
    return (places + 0.002) ** -0.5


def broad_shift(places: Floats) -> Floats:
    """Savage's score, as in a mean of log p."""
    return -np.log(places)


def _pooled(counts: Integers, score: Score) -> tuple[Floats, Integers, float]:
    """The distinct scores, how many of the pooled rows have each, and the batch's sum."""
    total = len(counts) - 1 + int(counts.sum())
    edges = np.unique(np.geomspace(1, total + 1, SCORE_STEPS).round().astype(np.int64))
    scores, sizes = score((edges[:-1] + edges[1:] - 1) / 2 / (total + 1)), np.diff(edges)
    # A new row of rank r stands just before the r-th calibration row.
    usual = np.arange(1, len(counts)) + np.cumsum(counts[:-1])
    own = sizes - np.histogram(usual, edges)[0]
    # Half of the least step by which the sum could fall is a correction for continuity.
    steps = -np.diff(scores)[own[:-1] > 0]
    return scores, sizes, float(own @ scores - (steps.min() / 2 if len(steps) else 0))


def rank_test(strata: Sequence[Integers], score: Score) -> float:
    """The chance of a batch at least this strange. Rows are permuted within each stratum.

    Entry r - 1 of a stratum's counts is how many new rows have rank r among its calibration rows.
    The tail is Skovgaard's (1987) saddlepoint approximation, in Barndorff-Nielsen's form.
    """
    strata = [counts.astype(np.int64) for counts in strata if counts.any()]
    each_scores, each_sizes, sums = zip(*(_pooled(c, score) for c in strata), strict=True)
    scores, sizes, observed = np.concatenate(each_scores), np.concatenate(each_sizes), sum(sums)
    owner = np.repeat(np.arange(len(strata)), list(map(len, each_scores)))
    drawn = np.array([counts.sum() for counts in strata])
    even = drawn / np.bincount(owner, sizes)

    def loss(odds: Floats, tilt: float) -> float:
        return sizes @ np.logaddexp(0, odds[owner] + tilt * scores) - odds @ drawn - tilt * observed

    # Newton's method finds the chances of being drawn under which the batch would be typical.
    odds, tilt = np.log(even / (1 - even)), 0.0
    for attempt in range(100):
        chances = np.exp(-np.logaddexp(0, -odds[owner] - tilt * scores))
        weights = sizes * chances * (1 - chances) + 1e-300
        spreads = np.bincount(owner, weights)
        means = np.bincount(owner, weights * scores) / spreads
        variance = weights @ (scores - means[owner]) ** 2
        short = drawn - np.bincount(owner, sizes * chances)
        excess = observed - sizes @ (chances * scores) - means @ short
        if not attempt and (z := excess / math.sqrt(variance)) < 0.1:
            # Here the formula divides by nearly 0, and no alarm is near.
            return float(normal_tail(z))
        if excess**2 / variance + short**2 @ (1 / spreads) < 1e-9:
            break
        step = excess / variance
        moves, before, share = short / spreads - means * step, loss(odds, tilt), 1.0
        while share > 1e-9 and loss(odds + share * moves, tilt + share * step) > before:
            share /= 2
        if share <= 1e-9:
            break
        odds, tilt = odds + share * moves, tilt + share * step
    w = math.sqrt(2 * sizes @ divergence(chances, even[owner]))
    first = drawn * (1 - even)
    log_u = math.log(tilt) + (math.log(variance) + np.log(spreads / first).sum()) / 2
    # No tail is less likely than one order of the rows.
    sides = [(len(counts) - 1, int(counts.sum())) for counts in strata]
    orders = sum(math.lgamma(a + b + 1) - math.lgamma(a + 1) - math.lgamma(b + 1) for a, b in sides)
    return max(math.exp(-orders), float(normal_tail(w + (log_u - math.log(w)) / w)))


CUTS = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5])
TAIL = 0.025  # of each end of the interval


class OodShare(NamedTuple):
    estimate: float
    low: float
    high: float


def share_bound(share: Floats, rows: float, tail: float, upper: bool) -> Floats:
    """One end of Clopper and Pearson's interval, by Pratt's (1968) approximation."""
    if not upper:
        return 1 - share_bound(1 - share, rows, tail, upper=True)
    z, a, b = normal_z(tail), share * rows + 1, np.maximum((1 - share) * rows, 1)
    both = a + b
    top = 81 * a * b - 9 * both + 1 - 3 * z * np.sqrt(9 * a * b * (9 * both - 4 - z**2) + both)
    odds = (a / b) ** 2 * (top / (81 * a**2 - 9 * a * (2 + z**2) + 1)) ** 3
    return np.where((1 - share) * rows < 1 - 1e-9, 1, 1 / (1 + odds))


def ood_share(new: Floats, new_rows: float, usual: Floats, usual_rows: float) -> OodShare:
    """`new` and `usual` are the shares of the two samples above each of `CUTS`.

    The low end assumes nothing of the OODs. The high end assumes that all lie below the last cut.
    """
    top, bottom = (
        np.log(np.maximum(share, 0.5 / rows))
        for share, rows in ((new, new_rows), (usual, usual_rows))
    )

    def ratio(tail: float, upper: bool) -> Floats:
        """The two samples' errors are joined by Zou and Donner's rule (2008)."""
        sides = (new, new_rows, tail, upper), (usual, usual_rows, tail, not upper)
        ends = [np.log(np.maximum(share_bound(*side), 1e-300)) for side in sides]
        error = np.hypot(ends[0] - top, ends[1] - bottom)
        return np.exp(np.minimum(top - bottom + (error if upper else -error), 50))

    lows = 1 - ratio(TAIL / len(CUTS), upper=True)
    surest = int(lows.argmax())
    estimate = float(np.clip(1 - new[surest] / np.exp(bottom[surest]), 0, 1))
    # However ordinary a batch looks, it rules out no more than if its rows were known to be iD.
    high = 1 - min(ratio(TAIL, upper=False).min(), TAIL ** (1 / new_rows))
    return OodShare(
        estimate, float(np.clip(lows[surest], 0, estimate)), float(np.clip(high, estimate, 1))
    )
