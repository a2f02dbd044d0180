"""An entropy that magnifies small probabilities (Liu et al., 2023)."""

from dataclasses import dataclass

import numpy as np

from ood_core.base.arrays import Floats, Scores
from ood_core.base.stats.softmax import per_row, rivals
from ood_core.detectors.indicators.base import Facts, Family, Indicator, Uncertainty
from ood_core.rows.outputs import Need, Outputs


@dataclass
class GeneralisedEntropy(Indicator):
    gamma: float = 0.1

    facts = Facts(
        key="gen",
        title="GEN",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.NEWER,
        needs={Need.LOGITS},
        idea=(
            "Take an entropy with a small exponent. It magnifies the tiny probabilities of the "
            "losing classes, which ordinary entropy ignores."
        ),
        formula=r"\sum_c p_c^{\gamma}(1-p_c)^{\gamma}",
        reason="It is an entropy of the class prediction.",
        fails="Wherever the classifier is confidently wrong.",
        source=(
            "Liu, Lochman and Zach, GEN: Pushing the Limits of Softmax-Based Out-of-Distribution "
            "Detection, 2023"
        ),
        adaptation=(
            "It sums over all classes, where the source keeps only the likeliest: 100 of "
            "ImageNet's 1,000."
        ),
    )

    def score(self, rows: Outputs) -> Scores:
        return per_row(self._entropy, rows.logits)

    def _entropy(self, _: Floats, gaps: Floats) -> Scores:
        # With odds o against the winner, p (1 - p) = o (1 - o + against) / (1 + against)^2.
        odds, against = rivals(gaps)
        odds += gaps == 0
        terms = 1 - odds
        terms += against
        terms *= odds
        with np.errstate(divide="ignore"):
            np.log(terms, out=terms)
        terms *= self.gamma
        total: Scores = np.exp(terms, out=terms).sum(axis=0) / (1 + against) ** (2 * self.gamma)
        return total
