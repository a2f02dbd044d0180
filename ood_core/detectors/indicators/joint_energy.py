"""Minus the sum of each label's own free energy (Wang et al., 2021)."""

from dataclasses import dataclass

import numpy as np

from ood_core.base.arrays import Scores, blocks
from ood_core.detectors.indicators.base import Facts, Family, Indicator, Uncertainty
from ood_core.rows.outputs import Need, Outputs


@dataclass
class JointEnergy(Indicator):
    facts = Facts(
        key="joint_energy",
        title="Joint energy",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.NEWER,
        needs={Need.LABEL_LOGITS},
        idea=(
            "Where a row may have several labels, add up the evidence for each on its own. Little "
            "evidence for any of them marks an OOD."
        ),
        formula=r"-\sum_l\log\big(1+e^{z_l}\big)",
        reason="Like energy, it reads only the labels' scores.",
        fails="Many iD rows have no label, or an OOD's logits grow without limit.",
        source=(
            "Wang, Liu, Bocchieri and Li, Can multi-label classification networks know what they "
            "don't know?, 2021"
        ),
    )

    def score(self, rows: Outputs) -> Scores:
        parts = (rows.logits[at].astype(np.float64) for at in blocks(*rows.logits.shape))
        return -np.concatenate([np.logaddexp(0, part).sum(axis=1) for part in parts])
