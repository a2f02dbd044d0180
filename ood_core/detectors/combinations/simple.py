"""The paper's equations 1 to 3, and Fisher's sum of log p-values.

Entropy and density have unlike units, so each rule first puts its members on one scale, taken
from the iD tuning rows. The calibration rows stay untouched.

On tuning rows, a chosen C gains `extended` under 0.1 points of AUROC. On `cifar10`'s, curved terms,
scores centred by class, or more rows gain under 0.3. Given only features and logits, no other
members or weights that were tried gain `ood_free` over 0.15.
"""

from abc import ABC
from dataclasses import dataclass
from typing import Self

import numpy as np

from ood_core.base.arrays import Floats, Scores
from ood_core.base.stats.pvalues import p_values
from ood_core.detectors.combinations.base import Combiner, spread
from ood_core.detectors.indicators.info import Available


@dataclass
class Logistic(Combiner):
    """Its score is the log-odds that a row is OOD."""

    c: float = 1.0  # scikit-learn's C: the inverse strength of the regularisation

    def fit(self, inside: Floats, outside: Floats) -> Self:
        from sklearn.linear_model import LogisticRegression

        both = np.concatenate([inside, outside])
        self.mean_, self.scale_ = both.mean(axis=0), spread(both)
        is_ood = np.arange(len(both)) >= len(inside)
        model = LogisticRegression(C=self.c, max_iter=2000).fit(self.standardised(both), is_ood)
        self.weights_, self.intercept_ = model.coef_[0], model.intercept_[0]
        return self

    def standardised(self, scores: Floats) -> Floats:
        standard: Floats = (scores - self.mean_) / self.scale_
        return standard

    def shares(self, scores: Floats) -> Floats:
        weighted: Floats = self.standardised(scores) * self.weights_
        return weighted

    def score(self, scores: Floats) -> Scores:
        log_odds: Scores = super().score(scores) + self.intercept_
        return log_odds


def _surprise(reference: Floats, scores: Floats) -> Floats:
    """Each column's -log p."""
    columns = zip(reference.T, scores.T, strict=True)
    return -np.log(np.column_stack([p_values(*pair) for pair in columns]))


class Dominant(Combiner, ABC):
    """The member with the largest share decides."""

    learns_from_oods = False

    def pool(self, shares: Floats) -> Scores:
        largest: Scores = shares.max(axis=1, initial=-np.inf)
        return largest


class AnyOf(Dominant):
    """Equation 1. Rows rank by their smallest p-value p, as -log p."""

    def fit(self, inside: Floats, outside: Floats) -> Self:
        self.reference_ = inside
        return self

    def shares(self, scores: Floats) -> Floats:
        return _surprise(self.reference_, scores)


class LargestExcess(Dominant):
    """Equation 2. Each threshold is the iD 95th percentile, and each unit the iD deviation."""

    def fit(self, inside: Floats, outside: Floats) -> Self:
        self.threshold_, self.scale_ = np.quantile(inside, 0.95, axis=0), spread(inside)
        return self

    def shares(self, scores: Floats) -> Floats:
        excess: Floats = (scores - self.threshold_) / self.scale_
        return excess


# All the stages together, against all the other members. Stages notice textures and miss near
# OODs, so a deep network's many stages must not outvote its last layer.
STAGES_WEIGHT = 0.4


class FisherSum(Combiner):
    learns_from_oods = False
    votes_: Floats | float = 1.0

    def meet(self, members: Available) -> Self:
        staged = np.array([info.stage > 0 for info in members.values()])
        each_stage = STAGES_WEIGHT * max((~staged).sum(), 1) / max(staged.sum(), 1)
        self.votes_ = np.where(staged, each_stage, 1.0)
        return self

    def fit(self, inside: Floats, outside: Floats) -> Self:
        self.reference_ = inside
        return self

    def shares(self, scores: Floats) -> Floats:
        # Past the last tuning row every p-value is the same; the excess keeps such rows in order.
        excess = np.maximum(scores - self.reference_.max(axis=0), 0) / spread(self.reference_)
        total: Floats = self.votes_ * (_surprise(self.reference_, scores) + np.log1p(excess))
        return total
