"""A Gaussian over the head's weights (Kristiadi et al., 2020; Daxberger et al., 2021).

With f the features and a 1, and p the softmax, the precision is Kronecker-factored:

    (sum of f f' over the training rows) x (mean of diag p - p p') + prior I

So along each axis of the second factor, with eigenvalue b, a row's logits have the variance

    sum over the first factor's axes u, with eigenvalues a, of (u . f)^2 / (a b + prior)
"""

from abc import ABC
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from ood_core.base.arrays import Floats, Scores, blocks
from ood_core.base.stats.softmax import Split, softmax, split_entropy
from ood_core.detectors.indicators.base import Facts, Family, Indicator, Uncertainty
from ood_core.rows.outputs import Head, Need, Outputs

MOST_AXES = 256  # of the features. The others share their mean eigenvalue
MOST_CLASSES = 16  # that are drawn for a row. With more, the classes' factor is diagonal
MOST_ROWS = 20_000  # evenly spaced, from which the factors are estimated
PRIORS = np.logspace(-8, 8, 161)
FAINT = 0.1  # of the features' usual size
TRIED_ROWS = 500  # training rows, on which the drawn layers are tried
CACHED_VALUES = 2**16


def _with_one(features: Floats) -> Floats:
    return np.column_stack([features, np.ones(len(features))])


def _feature_factor(features: Floats) -> tuple[Floats, Floats]:
    """The main axes (d + 1, r) of the mean f f', and their eigenvalues, then the others' mean."""
    count, width = len(features), features.shape[1] + 1
    if count < width:  # the rows' products are the smaller matrix
        rows = _with_one(features)
        values, vectors = np.linalg.eigh(rows @ rows.T / count)
    else:
        parts = (_with_one(features[part]) for part in blocks(count, width, 2048 * width))
        values, vectors = np.linalg.eigh(sum(rows.T @ rows for rows in parts) / count)
    kept = np.flatnonzero(values > 1e-12 * values[-1])[-MOST_AXES:]
    axes = vectors[:, kept]
    if count < width:
        axes = rows.T @ axes / np.sqrt(count * values[kept])
    if width > MOST_AXES:  # halves what a study stores
        axes = axes.astype(np.float32)
    others = np.maximum(values[: kept[0]], 0).sum() / max(1, width - len(kept))
    return axes, np.append(values[kept], others)


def _class_factor(logits: Floats) -> tuple[Floats, Floats]:
    """The axes and eigenvalues of the mean diag p - p p', or with many classes its diagonal."""
    if logits.shape[1] > MOST_CLASSES:
        parts = (softmax(logits[part]) for part in blocks(*logits.shape))
        return np.empty((0, 0)), np.sum([np.vecdot(p.T, 1 - p.T) for p in parts], 0) / len(logits)
    shares = softmax(logits)
    values, axes = np.linalg.eigh((np.diag(shares.sum(axis=0)) - shares.T @ shares) / len(shares))
    return axes, np.maximum(values, 0)


def _head_size(head: Head, features: Floats) -> float:
    """|w|^2, in which a faint feature's weights count for no more than another's.

    They are large only to make up for its unit. A sentence encoder has features of 1e-33, whose
    weights would call for a prior so wide that every drawn layer is noise.
    """
    squares = np.einsum("nd,nd->d", features, features, dtype=np.float64)
    sizes = np.einsum("cd,cd->d", head.weight, head.weight, dtype=np.float64)
    usual = sizes[squares >= FAINT**2 * squares.mean()].max()
    return float(np.minimum(sizes, usual).sum() + head.bias @ head.bias)


@lru_cache(8)
def _normal_draws(count: int, width: int) -> Floats:
    """The same for every row, in opposite pairs, with exactly the mean and covariance wanted."""
    half = np.random.RandomState(0).standard_normal((count // 2, width))  # frozen by NumPy
    white = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
    return np.concatenate([white, -white])


@dataclass
class Laplace(Indicator, ABC):
    draws: int = 64
    least_kept: float = 0.8  # of the confidence in the training rows; 0 is the published method

    def fit(self, train: Outputs) -> Self:
        assert train.head is not None
        some = slice(None, None, -(-len(train) // MOST_ROWS))
        self.feature_axes_, means = _feature_factor(train.features[some])
        self.feature_curvatures_ = len(train) * means
        self.class_axes_, self.class_curvatures_ = _class_factor(train.logits[some])
        self.prior_ = self._likeliest_prior(_head_size(train.head, train.features[some]))
        tried = slice(None, None, -(-len(train) // TRIED_ROWS))
        rows = Outputs(train.features[tried], train.logits[tried])
        while self.prior_ < PRIORS[-1] and self._confidence_kept(rows) < self.least_kept:
            self.prior_ = 2 * self.prior_
        return self

    def _confidence_kept(self, rows: Outputs) -> float:
        """The drawn layers' probability of the predicted classes, over the trained one's.

        A head that separates its training rows has next to no curvature there, and then the
        likeliest prior draws layers that do not fit those rows at all.
        """
        drawn = own = 0.0
        for logits in self.drawn_logits(rows):
            trained = softmax(logits.mean(axis=0))  # the draws come in opposite pairs
            pooled = softmax(logits.reshape(-1, logits.shape[2])).reshape(logits.shape).mean(axis=0)
            drawn += np.take_along_axis(pooled, trained.argmax(axis=1)[:, None], 1).sum()
            own += trained.max(axis=1).sum()
        return drawn / own

    def _likeliest_prior(self, size: float) -> Floats:
        """The marginal likelihood peaks where prior |w|^2 counts the weights that data has set."""
        width, kept = self.feature_axes_.shape
        repeats = np.append(np.ones(kept), width - kept)
        curvatures = np.outer(self.feature_curvatures_, self.class_curvatures_)
        excess = [p * size - repeats @ (curvatures / (curvatures + p)).sum(axis=1) for p in PRIORS]
        return np.exp(np.interp(0, excess, np.log(PRIORS)))

    def variances(self, features: Floats) -> Floats:
        """Of the logits, along each of the classes' axes. Shape (n, classes)."""
        rows = _with_one(features)
        along = np.square(rows @ self.feature_axes_)
        width, kept = self.feature_axes_.shape
        elsewhere = np.maximum(np.vecdot(rows, rows) - along.sum(axis=1), 0) * (kept < width)
        precisions = np.outer(self.feature_curvatures_, self.class_curvatures_) + self.prior_
        return np.column_stack([along, elsewhere]) @ (1 / precisions)

    def drawn_logits(self, rows: Outputs) -> Iterator[Floats]:
        """Blocks of rows, each (draws, n, classes). Of many classes, only a row's likeliest."""
        classes = min(rows.logits.shape[1], MOST_CLASSES)
        noise = _normal_draws(self.draws, classes)
        for part in blocks(len(rows), rows.features.shape[1] + rows.logits.shape[1]):
            logits, spreads = rows.logits[part], np.sqrt(self.variances(rows.features[part]))
            axes = self.class_axes_
            if not axes.size:
                top = np.argsort(-logits, axis=1, kind="stable")[:, :classes]
                logits, spreads = (np.take_along_axis(each, top, 1) for each in (logits, spreads))
                axes = np.eye(classes)
            mixing = (axes[:, None] * noise).reshape(-1, classes)
            for some in blocks(len(logits), len(mixing), CACHED_VALUES):
                drawn = (mixing @ spreads[some].T).reshape(classes, len(noise), -1)
                yield (drawn + logits[some].T[:, None]).transpose(1, 2, 0)

    def split(self, rows: Outputs) -> Split:
        return Split(*np.hstack([split_entropy(drawn) for drawn in self.drawn_logits(rows)]))


@dataclass
class LaplaceEntropy(Laplace):
    facts = Facts(
        key="laplace_entropy",
        title="Laplace entropy",
        uncertainty=Uncertainty.ALEATORIC,
        family=Family.BAYESIAN,
        needs={Need.FEATURES, Need.LOGITS, Need.HEAD},
        idea=(
            "Draw many last layers that fit the training rows about as well as the trained one. "
            "Average the entropies of their predictions."
        ),
        formula=r"\mathbb E_{W}\,H\big(\mathrm{softmax}(Wf(x))\big),\quad "
        r"W\sim\mathcal N\big(\hat W,(A\otimes B+\lambda I)^{-1}\big)",
        reason="It is the doubt that would remain if the right last layer were known.",
        fails="Far from the data, where each drawn layer is sure of itself.",
        source=(
            "Kristiadi, Hein and Hennig, Being Bayesian, Even Just a Bit, Fixes Overconfidence in "
            "ReLU Networks, 2020"
        ),
        adaptation=(
            "The curvature is Kronecker-factored, from at most 20,000 rows, and the prior "
            "maximises the marginal likelihood, leaving aside the large weights of faint features. "
            "It is tightened if the drawn layers lose over a fifth of the confidence in the "
            "training rows. Every row gets the same 64 draws. Past 256 axes, the features' other "
            "directions share one curvature. Past 16 classes, their logits are independent, and "
            "only a row's 16 likeliest count."
        ),
    )

    def score(self, rows: Outputs) -> Scores:
        return self.split(rows).expected_entropy


@dataclass
class LaplaceInformation(Laplace):
    facts = replace(
        LaplaceEntropy.facts,
        key="laplace_information",
        title="Laplace information",
        uncertainty=Uncertainty.EPISTEMIC,
        idea=(
            "Draw many last layers that fit the training rows about as well as the trained one. "
            "Measure how much their predictions disagree: the mutual information."
        ),
        formula=r"H\big(\mathbb E_W\,p_W(x)\big)-\mathbb E_W\,H\big(p_W(x)\big),\quad "
        r"W\sim\mathcal N\big(\hat W,(A\otimes B+\lambda I)^{-1}\big)",
        reason="It is the doubt that more training rows would remove.",
        fails=(
            "An OOD lies deep on one class's side, where all the drawn layers agree. Near a "
            "boundary it rises with the entropy."
        ),
        adaptation="As for the Laplace entropy.",
    )

    def score(self, rows: Outputs) -> Scores:
        return self.split(rows).mutual_information
