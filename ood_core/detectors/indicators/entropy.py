"""The entropy of the softmax (Kaur et al., 2021, equations 1 to 3)."""

from dataclasses import dataclass

from ood_core.base.arrays import Scores
from ood_core.base.stats.softmax import softmax_entropy
from ood_core.detectors.indicators.base import THE_PAPER, Facts, Family, Indicator, Uncertainty
from ood_core.rows.outputs import Need, Outputs


@dataclass
class Entropy(Indicator):
    facts = Facts(
        key="entropy",
        title="Softmax entropy",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.PAPER,
        needs={Need.LOGITS},
        idea=(
            "Measure how widely the classifier spreads its probability. The entropy is zero for a "
            "sure answer and largest for a uniform one."
        ),
        formula=r"-\sum_c p_c\log p_c",
        reason="It is the paper's definition of AU.",
        fails="Far from the data, where a ReLU network is usually surer than ever.",
        source=THE_PAPER,
    )

    def score(self, rows: Outputs) -> Scores:
        return softmax_entropy(rows.logits)
