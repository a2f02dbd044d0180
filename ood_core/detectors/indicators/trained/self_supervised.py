"""A classifier that also predicts rotations (Hendrycks et al., 2019b)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ood_core.base.arrays import Floats, Scores
from ood_core.detectors.indicators.base import Facts, Family, Uncertainty
from ood_core.detectors.indicators.trained.learner import Learner
from ood_core.rows.outputs import Need, Outputs

if TYPE_CHECKING:
    from torch import Tensor

    from ood_core.detectors.indicators.trained.learning.network import LearnerNetwork
    from ood_core.detectors.indicators.trained.learning.trainer import Trainer


TURNS = 4


@dataclass
class SelfSupervised(Learner):
    weight: float = 0.5  # of the rotation loss in training

    copies = TURNS
    facts = Facts(
        key="self_supervised",
        title="Self-supervised",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.SURVEYED,
        needs={Need.INPUTS},
        idea=(
            "Give the classifier a second head, which says by how many quarter turns its input "
            "was rotated. A row is suspect if the softmax is flat or the turns are misjudged."
        ),
        formula=(
            r"-\mathrm{KL}\big(U\,\|\,p(x)\big)-\tfrac14\sum_{r=0}^{3}\log q\big(r\mid R_r x\big)"
        ),
        reason="Its first term is the softmax's divergence from the uniform.",
        fails="Far from the data, where growing confidence can outweigh the rotation error.",
        source=(
            "Hendrycks, Mazeika, Kadavath and Song, Using Self-Supervised Learning Can Improve "
            "Model Robustness and Uncertainty, 2019"
        ),
        adaptation=(
            "Points turn about a pivot beside the data's centre: about the centre itself, a half "
            "turn maps the moons onto each other, and could not be recognised."
        ),
    )

    def learn(self, trainer: Trainer) -> Sequence[LearnerNetwork]:
        from torch.nn.functional import cross_entropy

        network = trainer.encoder(trainer.classes + TURNS)

        def loss() -> Tensor:
            inputs, labels = trainer.batch()
            logits, turn_errors = _heads(network, inputs)
            return cross_entropy(logits, labels) + self.weight * turn_errors.mean()

        # Weight decay keeps the logits, and so the first term, on the scale of the second.
        trainer.minimise(loss, network, points=450, pictures=700, decay=5e-4)
        return [network]

    def judge(self, networks: Sequence[LearnerNetwork], inputs: Tensor) -> Tensor:
        from ood_core.detectors.indicators.trained.learning.trainer import uniform_divergence

        logits, turn_errors = _heads(networks[0], inputs)
        return turn_errors - uniform_divergence(logits)

    def logits(self, rows: Outputs) -> Floats:
        """Those of the classes."""
        return self.run(lambda networks, inputs: _heads(networks[0], inputs)[0], rows)

    def turn_errors(self, rows: Outputs) -> Scores:
        """The second term alone."""
        return self.run(lambda networks, inputs: _heads(networks[0], inputs)[1], rows)


def _heads(network: LearnerNetwork, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """The class logits of the upright rows, and each row's mean cross-entropy over the turns."""
    from ood_core.detectors.indicators.trained.learning.transformations import rotations

    outputs = network(rotations(inputs).flatten(0, 1)).view(TURNS, len(inputs), -1)
    right = outputs[..., -TURNS:].log_softmax(2).diagonal(dim1=0, dim2=2)
    return outputs[0, :, :-TURNS], -right.mean(1)
