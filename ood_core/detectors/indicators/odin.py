"""The softmax at a high temperature, after a small helpful step (Liang et al., 2017)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ood_core.base.arrays import Array, Scores
from ood_core.base.errors import ExplorerError
from ood_core.base.stats.softmax import log_odds_against
from ood_core.detectors.indicators.base import Facts, Family, Indicator, Uncertainty
from ood_core.rows.outputs import Need, Outputs


@dataclass
class Odin(Indicator):
    temperature: float = 10.0
    step: float = 0.005  # in input units, and not clipped

    facts = Facts(
        key="odin",
        title="ODIN",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.PAPER,
        needs={Need.LOGITS},
        idea=(
            "Nudge the input towards its predicted class, then read a softened softmax. The nudge "
            "tends to help iD rows more than OODs."
        ),
        formula=(
            r"\operatorname{sbp}\big(z(x+\epsilon\,\operatorname{sign}\nabla_x\log p_{\hat "
            r"y}(x;T))/T\big)"
        ),
        reason="It is the softmax probability, refined.",
        fails="Wherever the classifier is confidently wrong, as it is far from the data.",
        source=(
            "Liang, Li and Srikant, Enhancing the Reliability of Out-of-distribution Image "
            "Detection in Neural Networks, 2017"
        ),
        adaptation=(
            "The temperature is 10 and the step 0.005, as in Kaur et al.; the source tunes both on "
            "OODs. The step is in the input's own units, so on the toy it barely moves a point. "
            "Without a model to run, there is no step. The score is kept as log-odds."
        ),
    )

    def fit(self, train: Outputs) -> Self:
        self.nudges_ = np.array({Need.MODEL, Need.INPUTS} <= train.offers)
        return self.restore({}, train)

    def score(self, rows: Outputs) -> Scores:
        logits = rows.logits
        if self.nudges_ and (self.step, self.temperature) in rows.nudged:
            logits = rows.nudged[self.step, self.temperature]
        elif self.nudges_:
            if rows.model is None or rows.inputs is None:
                raise ExplorerError("This study's ODIN runs the model: give it pictures to score.")
            logits = rows.model.nudged_logits(rows.inputs, self.step, self.temperature)
        return log_odds_against(np.asarray(logits, np.float64) / self.temperature)

    def restore(self, state: Mapping[str, Array], train: Outputs) -> Self:
        self.load_state(state)
        self.title = self.facts.title + " (temperature only)" * (not self.nudges_)
        return self
