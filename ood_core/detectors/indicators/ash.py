"""The energy after pruning and rescaling each row's features: ASH-S (Djurisic et al., 2023)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ood_core.base.arrays import Floats, Scores
from ood_core.detectors.indicators.base import Facts, Family, ReshapedEnergy, Uncertainty
from ood_core.rows.outputs import Need, Outputs


@dataclass
class ActivationShaping(ReshapedEnergy):
    pruned: float = 0.65

    facts = Facts(
        key="ash",
        title="ASH",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.NEWER,
        needs={Need.FEATURES, Need.HEAD},
        idea=(
            "Zero each row's weaker features, scale up the rest by how much was lost, and take "
            "the energy. The scaling tends to favour iD rows."
        ),
        formula=r"-\log\sum_c e^{(W\tilde f\,e^{s/\tilde s}+b)_c}",
        reason="It is the energy of the class scores, after a repair.",
        fails="Features are few or can be negative; it was designed for wide ImageNet networks.",
        source=(
            "Djurisic, Bozanic, Ashok and Liu, Extremely Simple Activation Shaping for "
            "Out-of-Distribution Detection, 2023"
        ),
        adaptation=(
            "It is ASH-S on the penultimate features, and always prunes 65% of them; the source "
            "chooses that share for each data set."
        ),
    )

    def fit(self, train: Outputs) -> Self:
        self.keep_head(train)
        return self

    def score(self, rows: Outputs) -> Scores:
        return self.energy(rows, self._shaped)

    def _shaped(self, features: Floats) -> Floats:
        weakest = min(round(features.shape[1] * self.pruned), features.shape[1] - 1)
        floor = np.partition(features, weakest, axis=1)[:, weakest, None]
        kept = features * (features >= floor)
        before, after = (part.sum(axis=1, dtype=np.float64) for part in (features, kept))
        ratio = np.divide(before, after, out=np.ones(len(kept)), where=after > 0)
        # Only negative features can take the ratio outside these bounds.
        shaped: Floats = kept * np.exp(np.clip(ratio, 0, features.shape[1]))[:, None]
        return shaped
