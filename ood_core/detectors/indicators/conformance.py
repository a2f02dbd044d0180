"""How unusually a row's neighbours lie around it (Kaur et al., 2021, appendix A.2)."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Self

import numpy as np

from ood_core.base.arrays import Array, Floats, Integers, Scores, blocks, run_blocks
from ood_core.base.stats.gaussians import NearestMean, fit_gaussians
from ood_core.detectors.indicators.base import (
    THE_PAPER,
    Facts,
    Family,
    GaussianIndicator,
    NeighbourIndicator,
    Uncertainty,
)
from ood_core.rows.outputs import NEIGHBOURS, Need, Outputs

CHOICES = (10, 20, 30, 40, 50)
SAMPLE = 50_000  # training rows, at most, behind the statistics
SAMPLE_WITH_CATEGORIES = 10_000  # whose many one-hot features slow the search


def sample_size(train: Outputs) -> int:
    return SAMPLE_WITH_CATEGORIES if train.cells and any(train.cells.is_category) else SAMPLE


@dataclass
class Conformance(GaussianIndicator, NeighbourIndicator):
    k: int = 20
    signed: bool = False  # the mean deviation of the paper's text, not its code's root of squares

    facts = Facts(
        key="conformance",
        title="Conformance",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.PAPER,
        needs={Need.FEATURES, Need.CLASSES},
        idea=(
            "Record, for each feature, how far the nearest training rows lie from the row. Then "
            "ask how unusual that record is, by its Mahalanobis distance."
        ),
        formula=r"\min_c M_c(v),\quad v_j=\sqrt{\textstyle\sum_{i=1}^k (f_j(x_i)-f_j(x))^2}",
        reason="The paper expects neighbours from several classes to deviate unusually.",
        fails="It also grows with plain distance, so it often behaves like an EU indicator.",
        source=THE_PAPER,
        adaptation=(
            "The vector is the root of the summed squared deviations, as in the authors' code; "
            "their text says the mean deviation. Neighbours are exact unless the sets are very "
            "large, where the paper always uses Annoy. The Gaussians are fitted on at most 50,000 "
            "rows, or 10,000 of a table with categories."
        ),
    )

    def fit(self, train: Outputs) -> Self:
        super().fit(train)
        self.ks_ = np.array(sorted({self.k, *CHOICES}))
        sample = np.arange(len(train))
        if len(train) > (most := sample_size(train)):
            sample = np.random.default_rng(0).choice(len(train), most, replace=False)
        nearest = train.index.nearest_others(sample, NEIGHBOURS).rows
        vectors = self._vectors(train.features[sample], nearest)
        fits = [fit_gaussians(at_k, train.labels[sample]) for at_k in vectors]
        means, self.whiteners_ = zip(*fits, strict=True)
        self.means_ = np.stack(means)
        return self

    def state_for(self, ks: Set[int]) -> dict[str, Array]:
        kept = np.isin(self.ks_, [self.k, *ks])
        return {name: at_each_k[kept] for name, at_each_k in self.state().items()}

    def score(self, rows: Outputs) -> Scores:
        return self.variants(rows)[self.k]

    def variants(self, rows: Outputs) -> dict[int, Scores]:
        nearest = rows.neighbours_in(self.train).rows
        scores = np.empty((len(self.ks_), len(rows)))
        for part in blocks(len(rows), rows.features.shape[1], 2**22):
            for at, vectors in enumerate(self._vectors(rows.features[part], nearest[part])):
                fit = self.means_[at], self.whiteners_[at]
                scores[at, part] = NearestMean(*fit)(vectors)
        return dict(zip(self.ks_.tolist(), scores, strict=True))

    def _vectors(self, features: Floats, nearest: Integers) -> Floats:
        """The conformance vectors at every k, shape (ks, n, d)."""
        # Row i adds up the first ks[i] neighbours. A small training set may have fewer.
        adders = (np.arange(nearest.shape[1]) < self.ks_[:, None]).astype(features.dtype)
        sums = np.empty((len(self.ks_), *features.shape), features.dtype)

        width = nearest.shape[1] * features.shape[1]

        def add_up(share: slice) -> None:
            rows, near, totals = features[share], nearest[share], sums[:, share]
            for part in blocks(len(rows), width, 2**17):  # small enough to stay in the cache
                deviations = self.train.features.take(near[part], axis=0)
                deviations -= rows[part, None]
                if not self.signed:
                    deviations *= deviations
                np.matmul(adders, deviations, out=totals[:, part].swapaxes(0, 1))

        run_blocks(add_up, blocks(len(features), width, 2**23), cost=10 * len(features) * width)
        vectors: Floats = (
            sums / adders.sum(axis=1)[:, None, None] if self.signed else np.sqrt(sums, out=sums)
        )
        return vectors
