"""The entropy of one network's mean prediction under dropout (Gal and Ghahramani, 2016)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ood_core.detectors.indicators.base import Facts, Family, Uncertainty
from ood_core.detectors.indicators.trained.voters import Voters
from ood_core.rows.outputs import Need

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from ood_core.detectors.indicators.trained.learning.network import LearnerNetwork
    from ood_core.detectors.indicators.trained.learning.trainer import Trainer

DROPPED_BEFORE = 2  # the last layers, whose inputs are dropped


@dataclass
class McDropout(Voters):
    rate: float = 0.3
    passes: int = 30

    facts = Facts(
        key="mc_dropout",
        title="MC dropout",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.SURVEYED,
        needs={Need.INPUTS},
        idea=(
            "Train one classifier while switching off units at random, and go on doing so when it "
            "predicts. Each pass stands in for a member of a deep ensemble."
        ),
        formula=r"H\Big(\frac1T\sum_{t=1}^T p(x;\,\theta\odot m_t)\Big),\quad "
        r"m_t\sim\mathrm{Bernoulli}(1-r)",
        reason="It is the entropy of a class prediction, like the deep ensemble's.",
        fails="Far from the data, where the passes agree. The rate, not the data, sets its spread.",
        source=(
            "Gal and Ghahramani, Dropout as a Bayesian Approximation: Representing Model "
            "Uncertainty in Deep Learning, 2016"
        ),
        adaptation=(
            "A small MLP or CNN, with 30% dropout before its last two layers. Every row gets the "
            "same 30 masks, so that its score does not depend on chance."
        ),
    )

    def _dropping(
        self, network: LearnerNetwork, values: Tensor, rows: int, random: Generator
    ) -> Tensor:
        """The last layers, with a mask for each of `rows`: one row's mask serves them all."""
        import torch

        for at in range(-DROPPED_BEFORE, 0):
            kept = torch.rand(rows, values.shape[1], generator=random) >= self.rate
            values = network.dense_layer(at, values * kept / (1 - self.rate))
        return values

    def learn(self, trainer: Trainer) -> Sequence[LearnerNetwork]:
        from torch.nn import functional

        network = trainer.encoder(trainer.classes)

        def loss() -> Tensor:
            inputs, labels = trainer.batch()
            hidden = network.before(-DROPPED_BEFORE, inputs)
            logits = self._dropping(network, hidden, len(inputs), trainer.random)
            return functional.cross_entropy(logits, labels)

        trainer.minimise(loss, network, points=600, pictures=900)
        return [network]

    def vote(self, networks: Sequence[LearnerNetwork], inputs: Tensor) -> list[Tensor]:
        import torch

        random = torch.Generator().manual_seed(self.seed)
        hidden = networks[0].before(-DROPPED_BEFORE, inputs)
        return [self._dropping(networks[0], hidden, 1, random) for _ in range(self.passes)]
