"""The entropy of several networks' mean prediction (Lakshminarayanan et al., 2016)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ood_core.detectors.indicators.base import Facts, Family, Uncertainty
from ood_core.detectors.indicators.trained.voters import Voters
from ood_core.rows.outputs import Need

if TYPE_CHECKING:
    from torch import Tensor

    from ood_core.detectors.indicators.trained.learning.network import LearnerNetwork
    from ood_core.detectors.indicators.trained.learning.trainer import Trainer


@dataclass
class DeepEnsemble(Voters):
    members: int = 5

    facts = Facts(
        key="deep_ensemble",
        title="Deep ensemble",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.SURVEYED,
        needs={Need.INPUTS},
        idea=(
            "Train several classifiers from different random starts, and average their softmaxes. "
            "The average is flat where each is unsure, and also where they disagree."
        ),
        formula=r"H\Big(\frac1M\sum_{m=1}^M p_m(x)\Big)",
        reason="It is the entropy of a class prediction. Table 2 calls it Predictive Uncertainty.",
        fails="Far from the data, in the many directions where all the members agree.",
        source=(
            "Lakshminarayanan, Pritzel and Blundell, Simple and Scalable Predictive Uncertainty "
            "Estimation using Deep Ensembles, 2016"
        ),
        adaptation=(
            "Five small MLPs on points, or five small CNNs on pictures, without the paper's "
            "optional adversarial training."
        ),
    )

    def learn(self, trainer: Trainer) -> Sequence[LearnerNetwork]:
        networks = [trainer.encoder(trainer.classes) for _ in range(self.members)]

        def loss() -> Tensor:
            # Each draws its own batch, and no weight is shared, so they train independently.
            first, *rest = map(trainer.class_loss, networks)
            return sum(rest, first)

        trainer.minimise(loss, *networks, points=300, pictures=600)
        return networks

    def vote(self, networks: Sequence[LearnerNetwork], inputs: Tensor) -> list[Tensor]:
        return [network(inputs) for network in networks]
