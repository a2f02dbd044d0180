"""The distance to the mean of all iD rows (Kaur et al., 2021, Figure 2a)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ood_core.base.arrays import Scores
from ood_core.base.stats.gaussians import NearestMean, fit_gaussians
from ood_core.detectors.indicators.base import (
    THE_PAPER,
    Facts,
    Family,
    GaussianIndicator,
    Uncertainty,
)
from ood_core.rows.outputs import Need, Outputs


@dataclass
class GlobalMahalanobis(GaussianIndicator):
    facts = Facts(
        key="mahalanobis_global",
        title="Global Mahalanobis",
        uncertainty=Uncertainty.EPISTEMIC,
        family=Family.PAPER,
        needs={Need.FEATURES},
        idea=(
            "Fit one Gaussian to all the training features, whatever their class. Only what lies "
            "outside that one cloud is unusual."
        ),
        formula=r"(f(x)-\mu)^\top\Sigma^{-1}(f(x)-\mu)",
        reason="It is minus the logarithm of a density fitted to the training rows.",
        fails="An OOD lies between the classes, where the one Gaussian is densest.",
        source=THE_PAPER,
        adaptation=(
            "A small ridge is added to the covariance, which dead units would make singular."
        ),
    )

    def fit(self, train: Outputs) -> Self:
        super().fit(train)
        self.mean_, self.whitener_ = fit_gaussians(train.features, np.zeros(len(train), int))
        return self

    @cached_property
    def nearest(self) -> NearestMean:
        return NearestMean(self.mean_, self.whitener_)

    def score(self, rows: Outputs) -> Scores:
        return self.nearest(rows.features)
