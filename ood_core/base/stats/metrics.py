"""The paper's five metrics, in percent, and whether a classifier's confidence can be believed."""

from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Floats, Integers, Mask, Scores


class Metrics(NamedTuple):
    tnr95: float
    auroc: float
    dtacc: float
    aupr_in: float
    aupr_out: float


def counts_by_score(inside: Scores, outside: Scores) -> tuple[Integers, Integers]:
    """How many iD rows and how many OOD rows have each distinct score, lowest first."""
    distinct, place = np.unique(np.concatenate([inside, outside]), return_inverse=True)
    first, second = np.split(place, [len(inside)])
    return np.bincount(first, minlength=len(distinct)), np.bincount(second, minlength=len(distinct))


def metrics(inside: Scores, outside: Scores) -> Metrics:
    return metrics_from_counts(*counts_by_score(inside, outside))


def metrics_from_counts(inside: Integers, outside: Integers) -> Metrics:
    accepted_in, accepted_out = np.cumsum(inside), np.cumsum(outside)
    tpr, fpr = accepted_in / accepted_in[-1], accepted_out / accepted_out[-1]
    at_95 = np.searchsorted(20 * accepted_in, 19 * accepted_in[-1])
    shares = (
        1 - fpr[at_95],
        np.dot(outside, accepted_in - inside / 2) / (accepted_in[-1] * accepted_out[-1]),
        (1 + (tpr - fpr).max()) / 2,
        _average_precision(inside, outside),
        _average_precision(outside[::-1], inside[::-1]),
    )
    return Metrics(*(100 * float(share) for share in shares))


def _average_precision(positives: Integers, negatives: Integers) -> float:
    hits = np.cumsum(positives)
    precision = hits / np.maximum(hits + np.cumsum(negatives), 1)
    return float(np.dot(positives, precision) / hits[-1])


def openood_metrics(inside: Scores, outside: Scores) -> dict[str, float]:
    """Where OpenOOD v1.5 differs: FPR95 with OOD as the positive class, and AUPR by trapezoids."""
    ins, outs = counts_by_score(inside, outside)
    return {
        "fpr95": 100 - metrics_from_counts(outs[::-1], ins[::-1]).tnr95,
        "trapezoid_in": 100 * _trapezoids(ins, outs),
        "trapezoid_out": 100 * _trapezoids(outs[::-1], ins[::-1]),
    }


def _trapezoids(positives: Integers, negatives: Integers) -> float:
    hits = np.cumsum(positives)
    precision = np.concatenate([[1], hits / (hits + np.cumsum(negatives))])
    return float(np.dot(positives, precision[:-1] + precision[1:]) / (2 * hits[-1]))


def roc_curve(inside: Scores, outside: Scores) -> tuple[Floats, Floats]:
    """The share of iD rows and the share of OOD rows flagged, as the threshold falls."""
    flagged_in, flagged_out = (np.cumsum([0, *c[::-1]]) for c in counts_by_score(inside, outside))
    return flagged_in / len(inside), flagged_out / len(outside)


BINS = 10


class Reliability(NamedTuple):
    """For each bin of confidence that has any rows."""

    confidence: Floats
    accuracy: Floats
    rows: Integers

    @property
    def ece(self) -> float:
        """The expected calibration error (Guo et al., 2017)."""
        return float(np.average(np.abs(self.confidence - self.accuracy), weights=self.rows))


def reliability(confidence: Floats, right: Mask) -> Reliability:
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    rows = np.bincount(bins)
    means = (np.bincount(bins, each)[rows > 0] / rows[rows > 0] for each in (confidence, right))
    return Reliability(next(means), next(means), rows[rows > 0])


def risks(scores: Scores, wrong: Mask) -> Floats:
    """The error rate among the 1, 2, ... n lowest-scoring rows (Geifman and El-Yaniv, 2017)."""
    return np.cumsum(wrong[np.argsort(scores, kind="stable")]) / np.arange(1, len(wrong) + 1)
