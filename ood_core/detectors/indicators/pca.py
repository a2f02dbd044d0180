"""The smallest reconstruction error over per-class PCA subspaces (Hoffmann, 2007)."""

from dataclasses import dataclass
from functools import cached_property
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
    def _axes(self) -> Floats:
        """Shape (classes, d, the most components), filled up with zeros."""
        sizes = np.diff(self.ends_, prepend=0)
        axes = np.zeros((len(sizes), sizes.max(), self.means_.shape[1]))
        axes[np.arange(sizes.max()) < sizes[:, None]] = self.components_
        return axes.mT

    def score(self, rows: Outputs) -> Scores:
        smallest = np.full(len(rows), np.inf)
        for part in blocks(len(rows), self.means_.shape[1]):
            features = rows.features[part].astype(np.float64)
            for classes in blocks(len(self.means_), features.size, 2**15):  # a lone row takes all
                centred = features - self.means_[classes, None]
                inside = centred @ self._axes[classes]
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
