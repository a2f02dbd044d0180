"""The distance to the nearest centre of ten or more training rows, which shows none of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ood_core.base.arrays import Floats, Integers, Scores
from ood_core.base.neighbours import NeighbourIndex
from ood_core.detectors.indicators.base import Facts, Family, Indicator, Uncertainty
from ood_core.rows.outputs import Need, Outputs

FEWEST_ROWS = 10  # behind a centre
MOST_ROWS = 20_000
LAST_ROWS = 1000  # are never sampled away, since `improve` puts the rows that belong there


def _halves(rows: Floats) -> list[Floats]:
    """The cut across their longest axis that leaves the least spread, and enough on each side."""
    centred = rows - rows.mean(axis=0)
    axis = centred[np.vecdot(centred, centred).argmax()]
    for _ in range(3):  # power iteration
        axis = centred.T @ (centred @ (axis / (np.linalg.norm(axis) or 1)))
    order = np.argsort(along := centred @ (axis / (np.linalg.norm(axis) or 1)), kind="stable")
    # Neither side is very small, or the depth, and so the time, could grow with the rows.
    fewest = max(FEWEST_ROWS, len(rows) // 100)
    sizes = np.arange(fewest, len(rows) - fewest + 1)
    between = np.cumsum(along[order])[sizes - 1] ** 2 / (sizes * (len(rows) - sizes))
    return np.split(rows[order], [sizes[between.argmax()]])


def centres_of(features: Floats) -> tuple[Floats, Integers]:
    """The means of clusters of 10 to 19 rows, and their sizes."""
    waiting: list[Floats] = [features.astype(np.float64)]
    centres, sizes = [], []
    while waiting:
        if len(rows := waiting.pop()) >= 2 * FEWEST_ROWS:
            waiting += _halves(rows)
        else:
            centres.append(rows.mean(axis=0))
            sizes.append(len(rows))
    return np.array(centres, features.dtype), np.array(sizes)


@dataclass
class NearestCentre(Indicator):
    facts = Facts(
        key="centres",
        title="Nearest centre",
        uncertainty=Uncertainty.EPISTEMIC,
        family=Family.NEWER,
        needs={Need.FEATURES, Need.TABLE},
        idea=(
            "Halve the training rows again and again, into clusters of 10 to 19, and measure the "
            "distance to the nearest cluster's mean. It follows any shape, and keeps no row."
        ),
        formula=r"\min_j\,\lVert f(x)-m_j\rVert",
        reason="It is a density estimate: the further the nearest rows, the less the support.",
        fails="Many features are noise, which drowns a change in a few.",
        source="Boley, Principal Direction Divisive Partitioning, 1998",
        adaptation=(
            "A cluster is cut where that leaves the least spread, not at its mean. Past 20,000 "
            "training rows, a sample is clustered."
        ),
    )

    def fit(self, train: Outputs) -> Self:
        sample = np.random.default_rng(0).permutation(len(train))[:MOST_ROWS]
        rows = np.union1d(sample, np.arange(len(train))[-LAST_ROWS:])
        self.centres_ = centres_of(train.features[rows])[0]
        self.forget()
        return self

    def score(self, rows: Outputs) -> Scores:
        return self._index.exact(rows.features, 1).distances[:, 0]

    @cached_property
    def _index(self) -> NeighbourIndex:
        return NeighbourIndex(self.centres_)


@dataclass
class UnitCentre(NearestCentre):
    facts = replace(
        NearestCentre.facts,
        key="centres_unit",
        title="Unit centre",
        needs={Need.FEATURES, Need.NO_CLASSES},
        idea=(
            "Scale features to length one, and measure the distance to the nearest mean of 10 to "
            "19 training rows. Where there are no classes, those clusters stand in for them."
        ),
        formula=r"\min_j\,\lVert u-m_j\rVert,\quad u=f(x)/\lVert f(x)\rVert",
        fails="An OOD differs from the training rows only in the length of its features.",
    )

    def fit(self, train: Outputs) -> Self:
        return super().fit(train.unit)

    def score(self, rows: Outputs) -> Scores:
        return super().score(rows.unit)
