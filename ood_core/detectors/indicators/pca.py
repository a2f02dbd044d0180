"""The smallest reconstruction error over per-class PCA subspaces (Hoffmann, 2007)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from ood_core.base.arrays import Floats, Integers, Scores, blocks
from ood_core.base.stats.gaussians import mean_and_scatter, principal_axes, rows_by_class
from ood_core.detectors.indicators.base import Facts, Family, Indicator, Uncertainty
from ood_core.rows.outputs import Need, Outputs


@dataclass
class ClassPCA(Indicator):
    share: float = 0.4

    facts = Facts(
        key="pca",
        title="Class PCA",
        uncertainty=Uncertainty.EPISTEMIC,
        family=Family.PAPER,
        needs={Need.FEATURES},
        idea=(
            "Keep the main directions in which each class's features vary. A row that no class "
            "can rebuild from its own directions has no support."
        ),
        formula=r"\min_c\,\lVert(I-V_cV_c^\top)(f(x)-\mu_c)\rVert",
        reason="PCA is a Gaussian density model, and the error measures lack of support under it.",
        fails="An OOD lies along a class's main directions, however far out.",
        source="Hoffmann, Kernel PCA for novelty detection, 2007",
        adaptation=(
            "As in Kaur et al., the PCA is linear and fitted to each class, and keeps 40% of the "
            "components. Hoffmann fits one kernel PCA to all the data."
        ),
    )

    def fit(self, train: Outputs) -> Self:
        self.forget()
        keep = max(1, int(self.share * train.features.shape[1]))
        fits = [_subspace(train.features, rows, keep) for rows in rows_by_class(train.labels)]
        self.means_ = np.stack([mean for mean, _ in fits])
        self.components_ = np.concatenate([components for _, components in fits])
        self.ends_ = np.cumsum([len(components) for _, components in fits])
        return self

    @cached_property
    def _runs(self) -> list[tuple[Floats, Floats]]:
        """Consecutive classes with as many components: their means, and their axes (n, d, r)."""
        sizes = np.diff(self.ends_, prepend=0)
        firsts = np.flatnonzero(np.diff(sizes)) + 1
        means, axes = (
            np.split(self.means_, firsts),
            np.split(self.components_, self.ends_[firsts - 1]),
        )
        return [
            (own[:, None], lines.reshape(len(own), len(lines) // len(own), own.shape[1]).mT)
            for own, lines in zip(means, axes, strict=True)
        ]

    def score(self, rows: Outputs) -> Scores:
        smallest = np.full(len(rows), np.inf)
        for part, (means, axes) in product(blocks(*rows.features.shape), self._runs):
            features = rows.features[part]
            for classes in blocks(len(means), features.size, 2**15):  # a lone row takes all
                centred = features - means[classes]
                inside = centred @ axes[classes]
                errors = np.vecdot(centred, centred) - np.vecdot(inside, inside)
                smallest[part] = np.minimum(smallest[part], errors.min(axis=0))
        return np.sqrt(np.maximum(smallest, 0))


def _subspace(features: Floats, rows: Integers, keep: int) -> tuple[Floats, Floats]:
    """The rows' mean, and their leading components (at most `keep`, d)."""
    if len(rows) < features.shape[1]:
        mean = features[rows].mean(axis=0, dtype=np.float64)
        return mean, principal_axes(features[rows] - mean)[:keep]
    mean, scatter = mean_and_scatter(features, rows)
    rising, vectors = np.linalg.eigh(scatter)
    variances, components = rising[::-1], vectors.T[::-1]
    # A direction in which the class does not vary at all is arbitrary, so it is never kept.
    return mean, components[:keep][variances[:keep] > 1e-14 * variances[0]]
