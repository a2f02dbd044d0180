"""Minus the largest logit (Hendrycks et al., 2022)."""

from dataclasses import dataclass

import numpy as np

from ood_core.base.arrays import Scores
from ood_core.detectors.indicators.base import Facts, Family, Indicator, Uncertainty
from ood_core.rows.outputs import Need, Outputs


@dataclass
class MaxLogit(Indicator):
    facts = Facts(
        key="max_logit",
        title="Largest logit",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.NEWER,
        needs={Need.LOGITS},
        idea=(
            "Read the winning class's raw score. Unlike its probability, it is not diluted by "
            "similar classes."
        ),
        formula=r"-\max_c z_c",
        reason="It is the classifier's confidence, before normalising.",
        fails="Far from the data, where logits grow without limit.",
        source=(
            "Hendrycks et al., Scaling Out-of-Distribution Detection for Real-World Settings, 2022"
        ),
    )

    def score(self, rows: Outputs) -> Scores:
        largest: Scores = np.ascontiguousarray(rows.logits.T).max(axis=0)
        return -largest
