"""Conformal p-values, kept as whole ranks: a rank over n + 1 is a p-value, with no rounding.

Conformal p-values share their calibration rows, and Bates et al. (2023) show that it holds still.
"""

from collections.abc import Sequence

import numpy as np

from ood_core.base.arrays import Floats, Integers, Scores


def ranks_among(ascending: Scores, scores: Scores) -> Integers:
    """1 + the number of calibration scores at or above each score."""
    return (1 + len(ascending) - ascending.searchsorted(scores)).astype(np.int32)


def p_values(calibration: Scores, scores: Scores) -> Scores:
    return ranks_among(np.sort(calibration), scores) / (len(calibration) + 1)


def together_table(own_ranks: Sequence[Integers]) -> Integers:
    """The joint rank of each smallest rank, from the calibration rows' ranks among themselves."""
    smallest = np.sort(np.min(own_ranks, axis=0))
    possible = np.arange(len(smallest) + 2)
    return (1 + np.searchsorted(smallest, possible, side="right")).astype(np.int32)


def q_values(ascending: Floats, counts: Integers) -> Floats:
    """The smallest rate at which each distinct p-value is a discovery.

    `counts` says how many rows have each, so a batch of any size can be tallied in chunks.
    """
    at_or_below = np.cumsum(counts)
    rates = ascending * counts.sum() / at_or_below
    return np.minimum(np.minimum.accumulate(rates[::-1])[::-1], 1)
