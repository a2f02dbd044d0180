"""A classifier trained to be unsure of what a GAN makes near its data (Lee et al., 2018)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ood_core.detectors.indicators.base import Facts, Family, Uncertainty
from ood_core.detectors.indicators.trained.learner import Learner
from ood_core.rows.outputs import Need

if TYPE_CHECKING:
    from ood_core.detectors.indicators.trained.learning.network import LearnerNetwork
    from ood_core.detectors.indicators.trained.learning.trainer import Trainer


@dataclass
class ConfidentClassifier(Learner):
    beta: float = 1.0

    facts = Facts(
        key="confident",
        title="Confident Classifier",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.SURVEYED,
        needs={Need.INPUTS},
        idea=(
            "Train a classifier together with a GAN that makes samples at the edge of the data. "
            "The classifier learns a flat softmax on those, and its confidence is the score."
        ),
        formula=(
            r"-\max_c p_c(x),\quad \mathcal L=\mathrm{CE}+\beta\,\mathbb E_z\,"
            r"\mathrm{KL}\big(U\,\|\,p(G(z))\big)+\mathcal L_\mathrm{GAN}"
        ),
        reason="It reads how flat a softmax is.",
        fails="Wherever the generator never went: there it is as confident as any classifier.",
        source=(
            "Lee, Lee, Lee and Shin, Training Confidence-calibrated Classifiers for Detecting "
            "Out-of-Distribution Samples, 2018 (Table 2 cites Steinhardt and Liang, 2016)"
        ),
        adaptation=(
            "On points all three networks are small MLPs, and β is 0.1. On pictures the classifier "
            "and the discriminator are small CNNs, the generator is an MLP, and β is 1."
        ),
    )

    def learn(self, trainer: Trainer) -> Sequence[LearnerNetwork]:
        from torch.nn.functional import cross_entropy, softplus

        from ood_core.detectors.indicators.trained.learning.trainer import (
            Descent,
            uniform_divergence,
        )

        code = 8 if trainer.on_points else 32
        classifier, critic = trainer.encoder(trainer.classes), trainer.encoder(1)
        generator = trainer.decoder(code)
        classifying = Descent([classifier], trainer.rate)
        criticising, generating = (
            Descent([network], trainer.rate / 4, momentum=0.5) for network in (critic, generator)
        )
        # In the plane the generator's samples fall on the data itself, so they must weigh less.
        beta = self.beta / (10 if trainer.on_points else 1)
        black, white = trainer.inputs.aminmax()

        # The three alternating updates of the paper's Algorithm 1.
        for done in trainer.steps(points=400, pictures=700):
            real, labels = trainer.batch()
            made = generator(trainer.normal(len(real), code)).view_as(real)
            if not trainer.on_points:
                made = black + (white - black) * made.sigmoid()
            fixed = made.detach()
            criticising.step((softplus(-critic(real)) + softplus(critic(fixed))).mean(), done)
            confidence = uniform_divergence(classifier(made)).mean()
            generating.step(softplus(-critic(made)).mean() + beta * confidence, done)
            confidence = uniform_divergence(classifier(fixed)).mean()
            classifying.step(cross_entropy(classifier(real), labels) + beta * confidence, done)
        return classifier, generator
