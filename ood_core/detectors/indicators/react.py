"""The energy after clipping the largest activations (Sun et al., 2021)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ood_core.base.arrays import Scores
from ood_core.detectors.indicators.base import Facts, Family, ReshapedEnergy, Uncertainty
from ood_core.rows.outputs import Need, Outputs

SAMPLE = 2_000_000  # activations: plenty to place one quantile


@dataclass
class ReAct(ReshapedEnergy):
    quantile: float = 0.9

    facts = Facts(
        key="react",
        title="ReAct",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.NEWER,
        needs={Need.FEATURES, Need.HEAD},
        idea=(
            "Clip every feature at a level that training rows seldom pass, then take the energy. "
            "A few wild activations can then no longer make an OOD look confident."
        ),
        formula=r"-\log\sum_c e^{(W\min(f(x),\tau)+b)_c}",
        reason="It is the energy of the class scores, after a repair.",
        fails="Large activations are what marks the iD rows, as in many small networks.",
        source=(
            "Sun, Guo and Li, ReAct: Out-of-distribution Detection With Rectified Activations, 2021"
        ),
        adaptation=(
            "On large training sets, the 90th percentile is taken from a sample of the rows."
        ),
    )

    def fit(self, train: Outputs) -> Self:
        self.keep_head(train)
        every = max(1, train.features.size // SAMPLE)
        self.ceiling_ = np.quantile(train.features[::every], self.quantile)
        return self

    def score(self, rows: Outputs) -> Scores:
        return self.energy(rows, lambda features: np.minimum(features, self.ceiling_))
