"""How typically a network recognises geometric transformations (Golan and El-Yaniv, 2018)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ood_core.base.arrays import Floats
from ood_core.detectors.indicators.base import Facts, Family, Uncertainty
from ood_core.detectors.indicators.trained.learner import Learner
from ood_core.rows.outputs import Need

if TYPE_CHECKING:
    from torch import Tensor

    from ood_core.detectors.indicators.trained.learning.network import LearnerNetwork
    from ood_core.detectors.indicators.trained.learning.trainer import Trainer


DIRICHLET_ROWS = 1000
DIRICHLET_STEPS = 200
SMALLEST_LOG = -30.0  # a softmax output below this says no more


@dataclass
class Geom(Learner):
    copies = 18
    facts = Facts(
        key="geom",
        title="GEOM",
        uncertainty=Uncertainty.EPISTEMIC,
        family=Family.SURVEYED,
        needs={Need.INPUTS},
        idea=(
            "Train a network to say which flip, shift and turn was applied to a training row. A "
            "new row is suspect if the answers on its copies are unlike the usual ones."
        ),
        formula=r"-\frac1K\sum_{k=1}^K(\tilde\alpha_k-1)\cdot\log y\big(T_k x\big)",
        reason="The task was learnt on the training data alone, so it fails without support.",
        fails="An OOD's transformations are as easy to recognise as the data's, or easier.",
        source="Golan and El-Yaniv, Deep Anomaly Detection Using Geometric Transformations, 2018",
        adaptation=(
            "Pictures get the paper's 72 transformations and its Dirichlet score. Points get five "
            "shifts and four turns, about a pivot beside the data's centre, since the moons are "
            "symmetric under a half turn. They get the paper's simpler score, the mean probability "
            "of the right answer: the Dirichlet score rewards the overconfidence of far points. "
            "The Dirichlets are fitted on at most 1,000 training rows."
        ),
    )

    def learn(self, trainer: Trainer) -> Sequence[LearnerNetwork]:
        import torch
        from torch.nn.functional import cross_entropy

        from ood_core.detectors.indicators.trained.learning.transformations import geometric, which

        network = trainer.encoder(len(geometric(trainer.inputs[:1])))

        def loss() -> Tensor:
            copies = geometric(trainer.batch(16 if trainer.on_points else 3)[0])
            return cross_entropy(network(copies.flatten(0, 1)), which(copies))

        trainer.minimise(loss, network, points=500, pictures=700)
        if trainer.on_points:
            return [network]
        sample, _ = trainer.batch(min(DIRICHLET_ROWS, 2 * len(trainer.inputs)))
        with torch.no_grad():
            logs = torch.cat([_answers(network, part) for part in sample.split(8)], dim=1)
        self.alphas_ = fit_dirichlets(logs.double().numpy())
        return [network]

    def judge(self, networks: Sequence[LearnerNetwork], inputs: Tensor) -> Tensor:
        logs = _answers(networks[0], inputs)
        if inputs.ndim == 2:
            return -logs.diagonal(dim1=0, dim2=2).exp().mean(1)
        exponents = inputs.new_tensor(self.alphas_)[:, None] - 1
        return -(exponents * logs).sum(2).mean(0)


def _answers(network: LearnerNetwork, inputs: Tensor) -> Tensor:
    """The log softmax (K, n, K) on each transformed copy of each row."""
    from ood_core.detectors.indicators.trained.learning.transformations import geometric

    copies = geometric(inputs)
    logs = network(copies.flatten(0, 1)).log_softmax(1).clamp(min=SMALLEST_LOG)
    return logs.view(len(copies), len(inputs), -1)


def fit_dirichlets(logs: Floats) -> Floats:
    """The likeliest Dirichlet for each of K samples of log shares (K, n, parts): Minka (2000)."""
    from scipy.special import digamma, polygamma

    mean_logs = logs.mean(axis=1)
    alphas: Floats = np.exp(logs).mean(axis=1)
    for _ in range(DIRICHLET_STEPS):
        wanted = digamma(alphas.sum(axis=1, keepdims=True)) + mean_logs
        # Invert the digamma function by Newton's method, from the starting point of appendix C.
        alphas = np.where(
            wanted >= -2.22, np.exp(wanted) + 0.5, -1 / (np.minimum(wanted, -2.22) - digamma(1))
        )
        for _ in range(3):
            alphas -= (digamma(alphas) - wanted) / polygamma(1, alphas)
    return alphas
