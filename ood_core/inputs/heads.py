"""A last layer for features that came without one: fitted, or recovered from their logits."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ood_core.base.arrays import Floats, Integers, blocks
from ood_core.rows.outputs import Head, Outputs
from ood_core.rows.roles import Digests
from ood_core.rows.sets import RowSet

if TYPE_CHECKING:
    from sklearn.linear_model import LogisticRegression
    from torch import nn


MOST_ROWS = 50_000
WIDE = 128  # features, from which scikit-learn's usual penalty can let a head overfit
STRENGTHS = (1.0, 0.1, 0.01, 0.001)  # its C, the usual one first
TRIAL_ROWS, FEWEST_HELD = 10_000, 100


def _places(labels: Integers) -> Integers:
    """Each row's place among those of its class."""
    return pd.Series(labels).groupby(labels).cumcount().to_numpy()


def head_rows(labels: Integers, digests: Digests, most: int = MOST_ROWS) -> Integers:
    """Every row, or an even share of each class, in an order that the file's cannot change."""
    order = np.argsort(digests, kind="stable")
    quotas = np.ceil(np.bincount(labels) * most / len(labels))
    chosen: Integers = order[_places(labels[order]) < quotas[labels[order]]]
    return chosen


def _regression(features: Floats, labels: Integers, strength: float) -> "LogisticRegression":
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings(action="ignore"):  # of convergence, and of many small classes
        return LogisticRegression(C=strength, max_iter=200).fit(features, labels)


def _strength(features: Floats, labels: Integers) -> float:
    """The penalty tightens for as long as every fifth row of each class, held out, gains by it."""
    from sklearn.metrics import log_loss

    some = head_rows(labels, np.arange(len(labels), dtype=np.uint64), TRIAL_ROWS)
    is_held = _places(labels[some]) % 5 == 4
    held, rest = some[is_held], some[~is_held]
    if features.shape[1] < WIDE or len(held) < FEWEST_HELD:
        return STRENGTHS[0]
    best, least = STRENGTHS[0], np.inf
    for strength in STRENGTHS:
        fitted = _regression(features[rest], labels[rest], strength)
        loss = log_loss(labels[held], fitted.predict_proba(features[held]), labels=fitted.classes_)
        if loss >= least:
            break
        best, least = strength, loss
    return best


def linear_head(layer: "nn.Linear") -> Head:
    weight = layer.weight.detach().cpu().double().numpy()
    if layer.bias is None:
        return Head(weight, np.zeros(len(weight)))
    return Head(weight, layer.bias.detach().cpu().double().numpy())


def two_sided(head: Head) -> Head:
    """One logit counts as two classes, of which it is the second."""
    if len(head.weight) > 1:
        return head
    return Head(np.vstack([-head.weight, head.weight]) / 2, np.hstack([-head.bias, head.bias]) / 2)


def fit_head(features: Floats, labels: Integers) -> Head:
    """Logistic regression on standardised features, given back in their own units."""
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler(copy=False)
    standard = scaler.fit_transform(features.astype(np.float64))
    fitted = _regression(standard, labels, _strength(standard, labels))
    weight = fitted.coef_ / scaler.scale_
    return two_sided(Head(weight, fitted.intercept_ - weight @ scaler.mean_))


def fitted_head(train: Outputs, digests: Digests) -> Head:
    chosen = head_rows(train.labels, digests)
    return fit_head(train.features[chosen], train.labels[chosen])


def head_logits(head: Head, features: Floats) -> Floats:
    logits = np.empty((len(features), len(head.bias)), np.float32)
    for part in blocks(len(features), max(head.weight.shape)):
        logits[part] = head(features[part])
    return logits


def with_fitted_head(train: Outputs, digests: Digests) -> Outputs:
    head = fitted_head(train, digests)
    return replace(train, logits=head_logits(head, train.features), head=head, model=None)


def with_head(rows: RowSet, head: Head) -> RowSet:
    logits = head_logits(head, rows.outputs.features)
    return replace(rows, outputs=replace(rows.outputs, logits=logits, head=head))


MOST_SOLVED = 30_000
CHECK_EVERY = 10  # one row in so many tests a fit that has not seen it
TOLERANCE = 0.01  # of the logits' spread: above rounding to 16 bits, far below any real bend
RIDGE = 1e-10  # settles features that are constant, or sums of others


def _least_squares(features: Floats, logits: Floats) -> Head:
    from scipy.linalg import cho_factor, cho_solve

    mean, level = features.mean(0, dtype=np.float64), logits.mean(0, dtype=np.float64)
    gram, moments = np.zeros((len(mean), len(mean))), np.zeros((len(mean), len(level)))
    for part in blocks(len(features), len(mean)):
        centred = features[part] - mean
        gram += centred.T @ centred
        moments += centred.T @ (logits[part] - level)
    squares = gram.diagonal()
    np.fill_diagonal(gram, np.where(np.ptp(features, axis=0) > 0, squares * (1 + RIDGE), 1))
    weight = cho_solve(cho_factor(gram, overwrite_a=True), moments).T
    return Head(np.ascontiguousarray(weight), level - weight @ mean)


def _errors(head: Head, features: Floats, logits: Floats) -> Floats:
    parts = blocks(len(features), max(head.weight.shape))
    return np.concatenate([((head(features[p]) - logits[p]) ** 2).mean(1) ** 0.5 for p in parts])


def recovered_head(train: RowSet) -> Head | None:
    """The head that made the training rows' logits from their features, if a linear one did.

    Any logits are linear in as many features as there are rows, so it has to predict rows that it
    was not fitted on.
    """
    rows = np.unique(train.digests, return_index=True)[1][:MOST_SOLVED]
    fitting = np.arange(len(rows)) % CHECK_EVERY > 0
    if fitting.sum() <= max(train.outputs.features.shape[1], 2 * CHECK_EVERY):
        return None
    features, logits = train.outputs.features[rows], train.outputs.logits[rows]
    allowed = TOLERANCE * np.sqrt(logits.var(axis=0, dtype=np.float64).mean())
    trial = _least_squares(features[fitting], logits[fitting])
    # Not the worst row: a feature that is seldom active may be so only among these.
    if np.quantile(_errors(trial, features[~fitting], logits[~fitting]), 0.9) >= allowed:
        return None
    head = _least_squares(features, logits)
    return head if _errors(head, features, logits).max() < 3 * allowed else None
