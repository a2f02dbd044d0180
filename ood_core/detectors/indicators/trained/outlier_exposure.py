"""A classifier trained to a flat softmax on auxiliary outliers (Hendrycks et al., 2019a)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ood_core.detectors.indicators.base import Facts, Family, Uncertainty
from ood_core.detectors.indicators.trained.learner import Learner
from ood_core.rows.outputs import Need

if TYPE_CHECKING:
    from torch import Tensor

    from ood_core.detectors.indicators.trained.learning.network import LearnerNetwork
    from ood_core.detectors.indicators.trained.learning.trainer import Trainer


@dataclass
class OutlierExposure(Learner):
    weight: float = 0.5  # the paper's lambda for pictures

    facts = Facts(
        key="outlier_exposure",
        title="Outlier Exposure",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.SURVEYED,
        needs={Need.INPUTS, Need.OUTLIERS},
        idea=(
            "Show the classifier auxiliary outliers while it trains, and ask for a flat softmax "
            "on them. Low confidence then comes to mean 'unlike the training data' as well."
        ),
        formula=(
            r"-\max_c p_c(x),\quad \mathcal L=\mathrm{CE}+\lambda\,\mathbb E_{x'}\,"
            r"H\big(U,p(x')\big)"
        ),
        reason="It reads how flat a softmax is.",
        fails="An OOD is more like the training data than like the auxiliary outliers.",
        source=(
            "Hendrycks, Mazeika and Dietterich, Deep Anomaly Detection with Outlier Exposure, 2019"
        ),
        adaptation=(
            "The paper's outliers are millions of real pictures. Here they are points scattered "
            "evenly over the plot, or noise and mangled training pictures. The classifier is "
            "trained with them from the start, not fine-tuned."
        ),
    )

    def learn(self, trainer: Trainer) -> Sequence[LearnerNetwork]:
        from ood_core.detectors.indicators.trained.learning.trainer import uniform_divergence

        network = trainer.encoder(trainer.classes)

        def loss() -> Tensor:
            # The divergence is the paper's cross-entropy to the uniform, less a constant.
            exposed = uniform_divergence(network(trainer.outlier_batch(128))).mean()
            return trainer.class_loss(network) + self.weight * exposed

        trainer.minimise(loss, network, points=600, pictures=900)
        return [network]
