"""Distances in the features of a pretrained backbone, which has seen more than the classes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ood_core.base.arrays import Floats, Scores, blocks
from ood_core.base.neighbours import NeighbourIndex
from ood_core.base.stats.gaussians import distances, fit_whitening, rows_by_class, whitened
from ood_core.detectors.indicators.base import Facts, Family, Indicator, Uncertainty
from ood_core.rows.outputs import Need, Outputs

_FACTS = Facts(
    key="second_knn",
    title="Second opinion: neighbours",
    uncertainty=Uncertainty.EPISTEMIC,
    family=Family.OTHER,
    needs={Need.OPINION},
    idea=(
        "The mean distance to the nearest training rows, in a pretrained backbone's features of "
        "length one. A classifier forgets whatever does not tell its classes apart."
    ),
    formula=r"\tfrac1k\sum_{i\le k}\lVert v-v_{(i)}\rVert,\quad v=g(x)/\lVert g(x)\rVert",
    reason="It is a density estimate: the further the neighbours, the less the support.",
    fails="The backbone was trained on inputs unlike these.",
    source="Bergman, Cohen and Hoshen, Deep Nearest Neighbor Anomaly Detection, 2020",
)


def _directions(rows: Outputs) -> Floats:
    assert rows.opinion is not None
    return Outputs(rows.opinion, rows.logits).unit.features


@dataclass
class SecondNeighbours(Indicator):
    k: int = 3

    facts = _FACTS

    def fit(self, train: Outputs) -> Self:
        self.known_ = _directions(train)
        return self

    def score(self, rows: Outputs) -> Scores:
        return self._index.exact(_directions(rows), self.k).distances.mean(axis=1)

    @cached_property
    def _index(self) -> NeighbourIndex:
        return NeighbourIndex(self.known_)


@dataclass
class SecondMahalanobis(Indicator):
    facts = replace(
        _FACTS,
        key="second_mahalanobis",
        title="Second opinion: Mahalanobis",
        idea=(
            "The Mahalanobis distance to the nearest class, in a pretrained backbone's features of "
            "length one. A classifier forgets whatever does not tell its classes apart."
        ),
        formula=r"\min_c\lVert W(v-\mu_c)\rVert,\quad v=g(x)/\lVert g(x)\rVert",
        reason="It falls as a density fitted to the training rows rises.",
        source="Fort, Ren and Lakshminarayanan, Exploring the Limits of OOD Detection, 2021",
    )

    def fit(self, train: Outputs) -> Self:
        known = _directions(train)
        self.axes_, self.factors_ = fit_whitening(known, train.labels)
        means = np.array([known[rows].mean(axis=0) for rows in rows_by_class(train.labels)])
        self.means_ = whitened(means, self.axes_, self.factors_).astype(np.float64)
        return self

    def score(self, rows: Outputs) -> Scores:
        directions, scores = _directions(rows), np.empty(len(rows))
        for part in blocks(len(rows), max(self.means_.shape)):
            placed = whitened(directions[part].astype(np.float64), self.axes_, self.factors_)
            scores[part] = distances(placed, self.means_).min(axis=1)
        return scores


SECOND = (SecondNeighbours, SecondMahalanobis)
