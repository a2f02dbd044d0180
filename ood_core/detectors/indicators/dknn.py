"""The entropy of the nearest training rows' labels (after Papernot and McDaniel, 2018)."""

from dataclasses import dataclass

import numpy as np

from ood_core.base.arrays import Scores, blocks
from ood_core.detectors.indicators.base import Facts, Family, NeighbourIndicator, Uncertainty
from ood_core.rows.outputs import Need, Outputs


@dataclass
class LabelEntropy(NeighbourIndicator):
    k: int = 20

    facts = Facts(
        key="dknn",
        title="DkNN",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.PAPER,
        needs={Need.FEATURES, Need.CLASSES},
        idea=(
            "Look at the labels of the nearest training rows in feature space. If they disagree, "
            "the row lies where classes meet."
        ),
        formula=r"-\sum_c \frac{k_c}{k}\log\frac{k_c}{k}",
        reason="It is the entropy of a class prediction, made by the neighbours.",
        fails="All the neighbours agree, however far away they are. Most iD rows tie at zero.",
        source="Papernot and McDaniel, Deep k-Nearest Neighbors, 2018",
        adaptation=(
            "As in Kaur et al., only the penultimate layer is searched, where DkNN searches every "
            "layer. The score is the labels' entropy, not DkNN's credibility, and distance is "
            "Euclidean, not cosine."
        ),
    )

    def score(self, rows: Outputs) -> Scores:
        labels = self.train.labels[rows.neighbours_in(self.train).rows[:, : self.k]]
        k = labels.shape[1]
        entropy = np.empty(len(rows))
        for part in blocks(len(rows), k * k):
            agreeing = (labels[part, :, None] == labels[part, None, :]).sum(axis=2)
            # Sorted, so that equal votes give equal floats, and tie as they should.
            entropy[part] = np.log(k / np.sort(agreeing, axis=1)).mean(axis=1)
        return entropy
