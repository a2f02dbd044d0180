"""The distance to the nearest class, less that to all the data (Ren et al., 2021)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ood_core.base.arrays import Scores
from ood_core.base.stats.gaussians import NearestMean, class_moments, whitener
from ood_core.detectors.indicators.base import Facts, Family, GaussianIndicator, Uncertainty
from ood_core.rows.outputs import Need, Outputs


@dataclass
class RelativeMahalanobis(GaussianIndicator):
    facts = Facts(
        key="relative_mahalanobis",
        title="Relative Mahalanobis",
        uncertainty=Uncertainty.EPISTEMIC,
        family=Family.NEWER,
        needs={Need.FEATURES, Need.CLASSES},
        idea=(
            "Subtract the distance to all the data from the distance to the nearest class. "
            "Directions that all classes share cancel, and those that tell classes apart remain."
        ),
        formula=r"\min_c M_c(f(x))-M_{\text{all}}(f(x))",
        reason="It is a ratio of two densities fitted to the training rows.",
        fails="An OOD is unusual only in directions that all classes share.",
        source=(
            "Ren et al., A Simple Fix to Mahalanobis Distance for Improving Near-OOD Detection, "
            "2021"
        ),
        adaptation=(
            "Both covariances get the same small ridge, since dead units would make them singular."
        ),
        on_stages=True,
    )

    def fit(self, train: Outputs) -> Self:
        super().fit(train)
        self.means_, sizes, within = class_moments(train.features, train.labels)
        self.mean_ = np.average(self.means_, axis=0, weights=sizes, keepdims=True)
        between = (self.means_ - self.mean_) * np.sqrt(sizes / len(train))[:, None]
        # One ridge for both, or a unit that only OODs wake would not cancel between them.
        self.whitener_ = whitener(within)
        self.global_whitener_ = whitener(within.plus(between), like=within)
        return self

    @cached_property
    def overall(self) -> NearestMean:
        return NearestMean(self.mean_, self.global_whitener_)

    def score(self, rows: Outputs) -> Scores:
        return self.nearest(rows.features) - self.overall(rows.features)
