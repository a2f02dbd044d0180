"""The distance from the centre of a learnt hypersphere (Ruff et al., 2018)."""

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


SMALLEST_COORDINATE = 0.1  # of the centre: all-zero weights would reach a centre at zero


@dataclass
class DeepSVDD(Learner):
    facts = Facts(
        key="deep_svdd",
        title="Deep SVDD",
        uncertainty=Uncertainty.EPISTEMIC,
        family=Family.SURVEYED,
        needs={Need.INPUTS},
        idea=(
            "Train a network to map all the training rows close to one fixed centre. Rows unlike "
            "them were never pulled in, so they land further out."
        ),
        formula=r"\lVert\phi(x)-c\rVert^2",
        reason="The sphere encloses the support of the training data.",
        fails=(
            "In gaps between the classes. With no biases the network only scales along each ray "
            "from the data's centre, so in 2-D it accepts one band around that centre."
        ),
        source="Ruff et al., Deep One-Class Classification, 2018",
        adaptation=(
            "The paper's one-class objective, after its autoencoder pretraining, on a small MLP "
            "or CNN. As there, no layer has a bias and the centre is fixed, or the sphere would "
            "collapse to a point."
        ),
    )

    def learn(self, trainer: Trainer) -> Sequence[LearnerNetwork]:
        import torch

        code = 8 if trainer.on_points else 32
        network = trainer.encoder(code, bias=False)
        rebuild = trainer.decoder(code)

        def rebuilding_error() -> Tensor:
            inputs, _ = trainer.batch()
            return (rebuild(network(inputs)) - inputs.flatten(1)).square().mean()

        trainer.minimise(rebuilding_error, network, rebuild, points=150, pictures=600)
        with torch.no_grad():
            mean = torch.cat([network(part) for part in trainer.inputs.split(256)]).mean(0)
        self.sphere_ = mean.abs().clamp(min=SMALLEST_COORDINATE).copysign(mean).numpy()

        def distance() -> Tensor:
            return self.judge([network], trainer.batch()[0]).mean()

        trainer.minimise(distance, network, points=500, pictures=600, decay=1e-6)
        return [network]

    def judge(self, networks: Sequence[LearnerNetwork], inputs: Tensor) -> Tensor:
        return (networks[0](inputs) - inputs.new_tensor(self.sphere_)).square().sum(1)
