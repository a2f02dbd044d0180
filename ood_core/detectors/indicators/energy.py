"""Minus the log-sum-exp of the logits (Liu et al., 2020)."""

from dataclasses import dataclass

from ood_core.base.arrays import Scores
from ood_core.base.stats.softmax import log_sum_exp
from ood_core.detectors.indicators.base import Facts, Family, Indicator, Uncertainty
from ood_core.rows.outputs import Need, Outputs


@dataclass
class Energy(Indicator):
    facts = Facts(
        key="energy",
        title="Energy",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.NEWER,
        needs={Need.LOGITS},
        idea=(
            "Add up the evidence for all classes before the softmax normalises it away. Little "
            "evidence for any class marks an OOD."
        ),
        formula=r"-\log\sum_c e^{z_c}",
        reason=(
            "It reads only the class scores and is led by the largest, though its authors present "
            "it as a density."
        ),
        fails="Far from the data, where logits grow without limit.",
        source="Liu, Wang, Owens and Li, Energy-based Out-of-distribution Detection, 2020",
        adaptation=(
            "It is the score alone, at temperature 1, without the source's optional fine-tuning on "
            "outliers."
        ),
    )

    def score(self, rows: Outputs) -> Scores:
        return -log_sum_exp(rows.logits)
