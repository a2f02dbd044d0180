"""The largest softmax probability, as log-odds against it (Hendrycks and Gimpel, 2016)."""

from dataclasses import dataclass

from ood_core.base.arrays import Scores
from ood_core.base.stats.softmax import log_odds_against
from ood_core.detectors.indicators.base import Facts, Family, Indicator, Uncertainty
from ood_core.rows.outputs import Need, Outputs


@dataclass
class SoftmaxProbability(Indicator):
    facts = Facts(
        key="sbp",
        title="Softmax (SBP)",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.PAPER,
        needs={Need.LOGITS},
        idea=(
            "Ask the classifier how sure it is. A low top probability means that it is torn "
            "between classes."
        ),
        formula=r"\log\frac{1-p}{p},\quad p=\max_c\operatorname{softmax}(z)_c",
        reason="It measures how close the prediction is to uniform.",
        fails="Far from the data, where a ReLU network is usually surer than ever.",
        source=(
            "Hendrycks and Gimpel, A Baseline for Detecting Misclassified and Out-of-Distribution "
            "Examples in Neural Networks, 2016"
        ),
        adaptation=(
            "The probability is kept as log-odds, which ranks alike and does not saturate into "
            "ties."
        ),
    )

    def score(self, rows: Outputs) -> Scores:
        return log_odds_against(rows.logits)
