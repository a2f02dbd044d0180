"""The two truths of a scene, and how closely a map of scores follows each."""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Floats, Mask
from ood_core.detectors.indicators import Uncertainty
from ood_core.toy import Training
from ood_core.toy.scene import SPRAY
from ood_core.toy.shapes import FRAME

NEAR_MASS = 0.999
EMPTY = 1e-9  # the share of the density left in a bare gap, whose log must be finite
WEAK = 0.3  # a detector whose correlations are both below this follows neither truth
MARGIN = 0.1  # correlations that are closer than this count as alike


class Extent(StrEnum):
    """The cells on which maps are compared."""

    NEAR = "near"  # the densest ones, which hold NEAR_MASS of the data in the frame
    WHOLE = "whole"


class Leaning(StrEnum):
    OVERLAP = "overlap"
    SPARSITY = "sparsity"
    BOTH = "both"
    NEITHER = "neither"


EXPECTED = {Uncertainty.ALEATORIC: Leaning.OVERLAP, Uncertainty.EPISTEMIC: Leaning.SPARSITY}


class Following(NamedTuple):
    """Spearman's correlation with each truth. NaN where a map is flat, and so has no order."""

    overlap: float
    sparsity: float  # minus the log density, which is high for OODs as the scores are

    @property
    def leaning(self) -> Leaning:
        overlap, sparsity = np.nan_to_num(self)
        if max(overlap, sparsity) < WEAK:
            return Leaning.NEITHER
        if abs(overlap - sparsity) < MARGIN:
            return Leaning.BOTH
        return Leaning.OVERLAP if overlap > sparsity else Leaning.SPARSITY

    def contradicts(self, filed: Uncertainty) -> bool:
        """It clearly follows the truth of the other kind more closely."""
        return self.leaning in EXPECTED.values() and self.leaning is not EXPECTED[filed]


def _ranks(values: Floats) -> Floats:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - (counts - 1) / 2)[places]
    return ranks


def rank_correlation(first: Floats, second: Floats) -> float:
    """Spearman's, with ties at their mean rank. SciPy's would add a second to the page's start."""
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return math.nan
    return float(np.corrcoef(_ranks(first), _ranks(second))[0, 1])


@dataclass(frozen=True, eq=False)
class TrueMaps:
    """Values at `FRAME.points()`."""

    overlap: Floats  # the entropy of the true p(label | x), in nats
    log_density: Floats
    near: Mask

    def followed_by(self, scores: Floats, extent: Extent) -> Following:
        cells = self.near if extent is Extent.NEAR else slice(None)
        truths = self.overlap, -self.log_density
        return Following(*(rank_correlation(scores[cells], truth[cells]) for truth in truths))

    def kinship(self, extent: Extent) -> float:
        """The correlation between the two truths themselves."""
        return self.followed_by(self.overlap, extent).sparsity


def _paint(training: Training, points: Floats) -> Floats:
    """The log density that each class's paint adds (n, classes), where the shape's has mass 1."""
    painted = np.array(training.painted)
    squares = np.square(points[:, :1] - painted[:, 0]) + np.square(points[:, 1:] - painted[:, 1])
    dabs = -squares / (2 * SPRAY**2) - math.log(2 * math.pi * SPRAY**2 * training.size)
    own = (dabs[:, painted[:, 2] == label] for label in range(training.classes))
    return np.column_stack([np.logaddexp.reduce(each, axis=1) for each in own])


@lru_cache(32)
def true_maps(training: Training) -> TrueMaps:
    """Of what the classifier learns from: the shape, less its gaps, and a spray for each dab."""
    points = FRAME.points()
    logs, shares = training.truth.log_density(points), training.truth.posterior(points)
    for gap in training.gaps:
        logs[gap.holds(points)] += math.log(max(gap.kept, EMPTY))
    if training.painted:
        paint = _paint(training, points)
        whole = np.logaddexp(logs, np.logaddexp.reduce(paint, axis=1))
        shares = shares * np.exp(logs - whole)[:, None] + np.exp(paint - whole[:, None])
        logs = whole
    overlap = -np.vecdot(shares, np.log(np.where(shares > 0, shares, 1)))
    falling = np.sort(logs)[::-1]
    mass = np.cumsum(np.exp(falling - falling[0]))
    level = falling[np.searchsorted(mass, NEAR_MASS * mass[-1])]
    # In float32, so that rounding errors on a plateau of label noise are not ranked as overlap.
    return TrueMaps(overlap.astype(np.float32), logs, logs >= level)
