"""The distance to the k-th neighbour, on features of length one (Sun et al., 2022)."""

from dataclasses import dataclass

from ood_core.base.arrays import Scores
from ood_core.detectors.indicators.base import Facts, Family, NeighbourIndicator, Uncertainty
from ood_core.rows.outputs import Need, Outputs


@dataclass
class NeighbourDistance(NeighbourIndicator):
    k: int = 50

    facts = Facts(
        key="knn",
        title="Neighbour distance",
        uncertainty=Uncertainty.EPISTEMIC,
        family=Family.NEWER,
        needs={Need.FEATURES},
        idea=(
            "Scale features to length one and measure the distance to the k-th nearest training "
            "row. It assumes nothing about the shape of the classes."
        ),
        formula=r"\lVert u-u_{(k)}\rVert,\quad u=f(x)/\lVert f(x)\rVert",
        reason="It is a density estimate: the further the neighbours, the less the support.",
        fails="An OOD's features point the same way as a class's.",
        source=(
            "Sun, Ming, Zhu and Li, Out-of-Distribution Detection with Deep Nearest Neighbors, 2022"
        ),
        adaptation=(
            "k is 50 for every study, where the source chooses it for each data set. The "
            "classifier gets no contrastive training."
        ),
        on_stages=True,
    )

    def score(self, rows: Outputs) -> Scores:
        return rows.unit.neighbours_in(self.train.unit).distances[:, : self.k][:, -1]
