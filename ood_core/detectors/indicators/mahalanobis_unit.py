"""The Mahalanobis distance on features of length one (Müller and Hein, 2025)."""

from dataclasses import dataclass
from typing import Self

from ood_core.base.arrays import Scores
from ood_core.base.stats.gaussians import fit_gaussians
from ood_core.detectors.indicators.base import Facts, Family, GaussianIndicator, Uncertainty
from ood_core.rows.outputs import Need, Outputs


@dataclass
class UnitMahalanobis(GaussianIndicator):
    facts = Facts(
        key="mahalanobis_unit",
        title="Unit Mahalanobis",
        uncertainty=Uncertainty.EPISTEMIC,
        family=Family.NEWER,
        needs={Need.FEATURES},
        idea=(
            "Scale every feature vector to length one, then take the Mahalanobis distance. OODs "
            "often have short features, which would otherwise pass for central."
        ),
        formula=r"\min_c\,(u-\mu_c)^\top\Sigma^{-1}(u-\mu_c),\quad u=f(x)/\lVert f(x)\rVert",
        reason="It is minus the logarithm of a density fitted to the training rows' directions.",
        fails="An OOD differs from the training rows only in the length of its features.",
        source=(
            "Müller and Hein, Mahalanobis++: Improving OOD Detection via Feature Normalization, "
            "2025"
        ),
        adaptation=(
            "A small ridge is added to the covariance, which dead units would make singular."
        ),
        on_stages=True,
    )

    def fit(self, train: Outputs) -> Self:
        super().fit(train)
        self.means_, self.whitener_ = fit_gaussians(train.unit.features, train.labels)
        return self

    def score(self, rows: Outputs) -> Scores:
        return self.nearest(rows.unit.features)
