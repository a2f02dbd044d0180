"""The distance to the nearest class mean, under one tied covariance (Lee et al., 2018)."""

from dataclasses import dataclass
from typing import Self

from ood_core.base.arrays import Scores
from ood_core.base.stats.gaussians import fit_gaussians
from ood_core.detectors.indicators.base import Facts, Family, GaussianIndicator, Uncertainty
from ood_core.rows.outputs import Need, Outputs


@dataclass
class Mahalanobis(GaussianIndicator):
    facts = Facts(
        key="mahalanobis",
        title="Mahalanobis",
        uncertainty=Uncertainty.EPISTEMIC,
        family=Family.PAPER,
        needs={Need.FEATURES},
        idea=(
            "Fit a Gaussian to each class's features, all of one shape. A row that is far from "
            "every class mean, in units of that shape, has no support."
        ),
        formula=r"\min_c\,(f(x)-\mu_c)^\top\Sigma^{-1}(f(x)-\mu_c)",
        reason="It is minus the logarithm of a density fitted to the training rows.",
        fails=(
            "The network maps an OOD among the training features, or the classes are far from "
            "Gaussian."
        ),
        source=(
            "Lee, Lee, Lee and Shin, A Simple Unified Framework for Detecting Out-of-Distribution "
            "Samples and Adversarial Attacks, 2018"
        ),
        adaptation=(
            "There is no input noise, and no regression over the layers: it reads the penultimate "
            "layer, and earlier stages are indicators of their own. A small ridge is added to the "
            "covariance, which dead units would make singular."
        ),
        on_stages=True,
    )

    def fit(self, train: Outputs) -> Self:
        super().fit(train)
        self.means_, self.whitener_ = fit_gaussians(train.features, train.labels)
        return self

    def score(self, rows: Outputs) -> Scores:
        return self.nearest(rows.features)
