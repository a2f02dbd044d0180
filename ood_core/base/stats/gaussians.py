"""Gaussians with one mean a class and one tied covariance."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Floats, Integers, Scores, blocks

SHRINKAGE = 1e-6


def rows_by_class(labels: Integers) -> Iterator[Integers]:
    """The row numbers of each class that has any."""
    order = np.argsort(labels, kind="stable")
    return iter(np.split(order, np.flatnonzero(np.diff(labels[order])) + 1))


def mean_and_scatter(features: Floats, rows: Integers) -> tuple[Floats, Floats]:
    """The mean of those rows, and the sum of the outer products of their deviations."""
    width = features.shape[1]
    origin = features[rows[:256]].mean(axis=0, dtype=np.float64)  # near enough not to cancel
    total, scatter = np.zeros(width), np.zeros((width, width))
    for part in blocks(len(rows), width, max(2**20, 2048 * width)):
        shifted = features[rows[part]] - origin
        total += shifted.sum(axis=0)
        scatter += shifted.T @ shifted
    return origin + total / len(rows), scatter - np.outer(total, total) / len(rows)


def has_few_rows(features: Floats) -> bool:
    """Then a (d, d) matrix would be larger than the rows, and is never formed."""
    return len(features) < features.shape[1]


def principal_axes(deviations: Floats) -> Floats:
    """The axes (r, d) of rows that are fewer than their features, the longest first.

    A direction in which the rows do not vary at all is arbitrary, so it is left out.
    """
    _, singular, axes = np.linalg.svd(deviations, full_matrices=False)
    varying: Floats = axes[singular > 1e-7 * singular[0]]
    return varying


@dataclass(frozen=True, eq=False)
class Covariance:
    """The matrix (d, d) or, if the rows are few, a factor F (r, d) of which it is F'F."""

    values: Floats
    factored: bool = False

    @property
    def variances(self) -> Floats:
        return (self.values**2).sum(axis=0) if self.factored else np.diag(self.values)

    def plus(self, factor: Floats) -> "Covariance":
        if self.factored:
            return Covariance(np.concatenate([self.values, factor]), factored=True)
        return Covariance(self.values + factor.T @ factor)


class LowRank(NamedTuple):
    """By Woodbury's identity, v's squared length is |u|^2 - |u spanned|^2, with u = v scales."""

    scales: Floats  # (d,)
    spanned: Floats  # (d, r)

    def turned(self) -> Floats:
        """`spanned` on its own axes, which gives the same lengths, and no column for each row."""
        axes, lengths, _ = np.linalg.svd(self.spanned, full_matrices=False)
        return axes * lengths


Whitener = Floats | LowRank


def class_moments(features: Floats, labels: Integers) -> tuple[Floats, Integers, Covariance]:
    """The class means (classes, d), the class sizes and the tied covariance."""
    groups = list(rows_by_class(labels))
    width, sizes = features.shape[1], np.array([len(rows) for rows in groups])
    means = np.stack([features[rows].mean(axis=0, dtype=np.float64) for rows in groups])
    own = np.unique(labels, return_inverse=True)[1]
    if has_few_rows(features):
        return means, sizes, Covariance((means[own] - features) / len(own) ** 0.5, factored=True)
    scatter = np.zeros((width, width))
    for part in blocks(len(features), width, max(2**19, 2048 * width)):
        deviations = means[own[part]]
        deviations -= features[part]
        scatter += deviations.T @ deviations
    return means, sizes, Covariance(scatter / len(features))


def whitener(covariance: Covariance, like: Covariance | None = None) -> Whitener:
    """A matrix W for which |v W|^2 is v's squared Mahalanobis length, or its low-rank form.

    Each variance grows by a millionth of itself and of the typical one. So the features' units
    do not matter, and a unit that is dead in training but wakes later counts for a great deal.
    `like` is another covariance to take those variances from.
    """
    variances = (like or covariance).variances
    alive = variances[variances > 1e-24 * variances.max()]
    typical = np.median(alive) if len(alive) else 1.0
    ridge = SHRINKAGE * (variances + typical)
    if not covariance.factored:
        return np.linalg.inv(np.linalg.cholesky(covariance.values + np.diag(ridge))).T
    scales = ridge**-0.5
    scaled = covariance.values * scales
    gram = scaled @ scaled.T
    np.fill_diagonal(gram, 1 + gram.diagonal() * (1 + 1e-12))  # lest rounding swallow the 1
    return LowRank(scales, np.linalg.solve(np.linalg.cholesky(gram), scaled).T)


def fit_gaussians(features: Floats, labels: Integers) -> tuple[Floats, Whitener]:
    """The class means and the whitener of the tied covariance."""
    means, _, covariance = class_moments(features, labels)
    return means, whitener(covariance)


def _whitened(vectors: Floats, whiten: Whitener) -> tuple[Floats, Floats]:
    """Two forms of the vectors, whose dot products are the Mahalanobis ones."""
    if isinstance(whiten, LowRank):
        scaled = vectors * whiten.scales
        spanned = scaled @ whiten.spanned
        return np.hstack([scaled, spanned]), np.hstack([scaled, -spanned])
    white = vectors @ whiten
    return white, white


class NearestMean:
    """Each row's smallest squared Mahalanobis distance to a mean. The means are whitened once."""

    def __init__(self, means: Floats, whiten: Whitener) -> None:
        self.origin, self.whiten = means.mean(axis=0), whiten
        centres, duals = _whitened(means - self.origin, whiten)
        self.lengths, self.twice = np.vecdot(centres, duals)[:, None], 2 * duals

    def __call__(self, features: Floats) -> Scores:
        distances = np.empty(len(features))
        for part in blocks(len(features), max(len(self.lengths), len(self.origin))):
            white, dual = _whitened(features[part] - self.origin, self.whiten)
            nearest = (self.lengths - self.twice @ white.T).min(axis=0)
            distances[part] = np.vecdot(white, dual) + nearest
        return np.maximum(distances, 0)


MOST_AXES = 256  # the others share one scale, so wide features cost no square matrix
EVENING = 0.2  # of the mean variance, added to each


def fit_whitening(features: Floats, labels: Integers) -> tuple[Floats, Floats]:
    """Axes (d, r), and the factor by which each shrinks beside the directions left over."""
    deviations = features.astype(np.float64)
    for rows in rows_by_class(labels):
        deviations[rows] -= deviations[rows].mean(axis=0)
    count, width = deviations.shape
    is_wide = count < width
    square = deviations @ deviations.T if is_wide else deviations.T @ deviations
    sums, axes = np.linalg.eigh(square)
    kept = np.flatnonzero(sums > 1e-10 * sums[-1])[-MOST_AXES:]
    axes = deviations.T @ axes[:, kept] / np.sqrt(sums[kept]) if is_wide else axes[:, kept]
    rest = max(sums.sum() - sums[kept].sum(), 0) / max(width - len(kept), 1)
    floor = EVENING * sums.sum() / width
    factors = np.sqrt((rest + floor) / (sums[kept] + floor))
    return axes.astype(np.float32), factors.astype(np.float32)


def whitened(centred: Floats, axes: Floats, factors: Floats) -> Floats:
    evened: Floats = centred + (centred @ axes * (factors - 1)) @ axes.T
    return evened


def distances(rows: Floats, others: Floats) -> Floats:
    """Between each of `rows` and each of `others`."""
    squared = rows @ (-2 * others.T)
    squared += np.vecdot(rows, rows)[:, None]
    squared += np.vecdot(others, others)
    lengths: Floats = np.sqrt(np.maximum(squared, 0, out=squared), out=squared)
    return lengths
