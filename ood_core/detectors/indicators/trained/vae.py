"""A variational autoencoder's reconstruction probability (An and Cho, 2015)."""

from __future__ import annotations

import math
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


SMALLEST_SPREAD = 0.05  # of the decoder, or black pixels would have unbounded density


@dataclass
class VariationalAutoencoder(Learner):
    draws: int = 8

    facts = Facts(
        key="vae",
        title="VAE",
        uncertainty=Uncertainty.EPISTEMIC,
        family=Family.SURVEYED,
        needs={Need.INPUTS},
        idea=(
            "Squeeze a row into a noisy code, then decode the code into a Gaussian over inputs. "
            "It learnt to rebuild only the training data, so other rows come out improbable."
        ),
        formula=(
            r"-\frac1L\sum_{l=1}^L\log\mathcal N\big(x;\mu(z_l),\sigma^2(z_l)\big),"
            r"\quad z_l\sim q(z\mid x)"
        ),
        reason="A row is rebuilt badly where the training data gives it no support.",
        fails="An OOD is easy to rebuild: a plain picture, or a point in a narrow gap.",
        source=(
            "An and Cho, Variational Autoencoder based Anomaly Detection using Reconstruction "
            "Probability, 2015"
        ),
        adaptation=(
            "The code has 16 dimensions for pictures, and two for points, where its noise is the "
            "only bottleneck. Every row uses the same noise draws, so that its score is "
            "repeatable. The spreads are bounded, and the prior's weight is eased in during "
            "training."
        ),
    )

    def learn(self, trainer: Trainer) -> Sequence[LearnerNetwork]:
        from ood_core.detectors.indicators.trained.learning.trainer import Descent

        code = 2 if trainer.on_points else 16
        encode = trainer.encoder(2 * code)
        decode = trainer.decoder(code, per_value=2)
        descent = Descent([encode, decode], trainer.rate / 2)
        for done in trainer.steps(points=700, pictures=1300):
            inputs, _ = trainer.batch()
            mean, spread = _gaussian(encode(inputs), 1e-3)
            codes = mean + spread * trainer.normal(*mean.shape)
            divergence = ((mean.square() + spread.square() - 1) / 2 - spread.log()).sum(1)
            # The prior is eased in, or the decoder learns to ignore the code.
            loss = _surprise(decode(codes), inputs) + min(1, 2 * done) * divergence
            descent.step(loss.mean(), done)
        self.noise_ = trainer.normal(self.draws, code).numpy()
        return encode, decode

    def judge(self, networks: Sequence[LearnerNetwork], inputs: Tensor) -> Tensor:
        import torch

        encode, decode = networks
        mean, spread = _gaussian(encode(inputs), 1e-3)
        codes = (mean + spread * noise for noise in inputs.new_tensor(self.noise_))
        return torch.stack([_surprise(decode(code), inputs) for code in codes]).mean(0)


def _gaussian(outputs: Tensor, floor: float) -> tuple[Tensor, Tensor]:
    """Read outputs as means, then spreads. The spreads are below 1, so far rows cannot hide."""
    mean, raw = outputs.chunk(2, dim=1)
    return mean, floor + raw.sigmoid()


def _surprise(decoded: Tensor, inputs: Tensor) -> Tensor:
    mean, spread = _gaussian(decoded, SMALLEST_SPREAD)
    squares = ((inputs.flatten(1) - mean) / spread).square()
    return ((squares + math.log(2 * math.pi)) / 2 + spread.log()).sum(1)
