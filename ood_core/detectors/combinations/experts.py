"""A mixture of experts (Jacobs et al., 1991), which the paper leaves as future work.

With z the standardised scores and m the number of experts, the log-odds that a row is OOD is

    b + m * sum over experts e of softmax(G asinh(z))[e] * (w . z over e's own indicators)

A gate of zeros weights all experts alike, and leaves the paper's logistic regression. Fitting
starts there, so whatever the mixture gains over `extended` is the gate's doing.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ood_core.base.arrays import Floats
from ood_core.base.stats.softmax import softmax
from ood_core.detectors.combinations.simple import Logistic
from ood_core.detectors.indicators import Uncertainty
from ood_core.detectors.indicators.info import Available, IndicatorInfo

DETECTOR_1 = ("mahalanobis", "odin")
DETECTOR_2 = ("pca", "conformance")
EXPERTS = (
    "Detector 1",
    "Detector 2",
    "Other EU indicators",
    "Other AU indicators",
    "Earlier stages",
)


def expert_of(member: str, info: IndicatorInfo) -> int:
    """The place in `EXPERTS` of the expert that reads this indicator."""
    if member in DETECTOR_1 + DETECTOR_2:
        return int(member in DETECTOR_2)
    if info.stage:
        return 4
    return 2 if info.uncertainty is Uncertainty.EPISTEMIC else 3


@dataclass
class MixtureOfExperts(Logistic):
    gate_c: float = 0.003  # as `c`, for the gate; a freer one overfits a few hundred OOD rows

    def meet(self, members: Available) -> Self:
        self.experts_, self.owners_ = np.unique(
            [*map(expert_of, members, members.values())], return_inverse=True
        )
        return self

    def fit(self, inside: Floats, outside: Floats) -> Self:
        from scipy.optimize import minimize

        super().fit(inside, outside)
        standard = self.standardised(np.concatenate([inside, outside]))
        is_ood = np.arange(len(standard)) >= len(inside)
        gate = np.zeros(standard.shape[1] * len(self.experts_))
        found = minimize(
            self._loss,
            np.concatenate([[self.intercept_], self.weights_, gate]),
            args=(standard, np.arcsinh(standard), is_ood),
            method="L-BFGS-B",
            jac=True,
            options={"maxiter": 200, "ftol": 1e-6},
        )
        self.intercept_, self.weights_, self.gate_ = self._unpacked(found.x)
        return self

    def gates(self, scores: Floats) -> Floats:
        """Each expert's weight on each row, shape (n, experts). A row's weights sum to one."""
        return softmax(np.arcsinh(self.standardised(scores)) @ self.gate_)

    def shares(self, scores: Floats) -> Floats:
        return len(self.experts_) * self.gates(scores)[:, self.owners_] * super().shares(scores)

    def _unpacked(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        weights, gate = np.split(parameters[1:], [len(self.owners_)])
        return parameters[0], weights, gate.reshape(len(weights), -1)

    def _loss(
        self, parameters: Floats, standard: Floats, squashed: Floats, is_ood: Floats
    ) -> tuple[float, Floats]:
        """The penalised cross-entropy, as scikit-learn scales it, and its gradient."""
        intercept, weights, gate = self._unpacked(parameters)
        reads = len(self.experts_) * np.eye(len(self.experts_))[self.owners_]
        opinions = standard @ (reads * weights[:, None])
        gates = softmax(squashed @ gate)
        mixed = (gates * opinions).sum(axis=1)
        log_odds = mixed + intercept
        softplus = np.logaddexp(0, log_odds)
        error = np.exp(log_odds - softplus) - is_ood
        blame = error[:, None] * gates
        gradients = (
            [error.sum()],
            (standard.T @ blame * reads).sum(axis=1) + weights / self.c,
            (squashed.T @ (blame * (opinions - mixed[:, None])) + gate / self.gate_c).ravel(),
        )
        penalty = (weights @ weights / self.c + (gate**2).sum() / self.gate_c) / 2
        return float(softplus.sum() - log_odds @ is_ood + penalty), np.concatenate(gradients)
