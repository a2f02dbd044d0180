"""Lesson 10: which score to abstain by, against mistakes and against strangers."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Floats, Integers, Scores
from ood_core.base.stats.metrics import metrics, risks
from ood_core.base.stats.rates import Rate
from ood_core.teaching import experiments
from ood_core.teaching.experiments import KNOWN, SCORES, STRANGERS
from ood_core.teaching.lessons.shift import AnsweredPictures, known, strangers

KEYS = ("sbp", "laplace_entropy", "laplace_information", "mahalanobis")
SHARES = (0, 10, 25, 50)  # the percentage of the stream that is strangers
COVERAGES = range(5, 101, 5)


def scores(rows: str, key: str) -> Scores:
    return experiments.results()[f"{rows}.scores"][SCORES.index(key)]


@dataclass(frozen=True, eq=False)
class Refusals:
    """All the known pictures, then some strangers. Any answer to a stranger is wrong."""

    order: Integers  # the first to be refused comes first
    risks: Floats

    def errors(self, coverage: int) -> Rate:
        """Among the answered."""
        answered = len(self.risks) * coverage // 100
        return Rate(round(self.risks[answered - 1] * answered), answered)

    @property
    def aurc(self) -> float:
        return float(self.risks.mean())

    def refused(self, coverage: int, count: int) -> list[tuple[AnsweredPictures, int]]:
        """Evenly spaced among the refused, so that they are no worst cases."""
        refused = self.order[: len(self.order) - self.errors(coverage).total]
        size, step = len(known().names), max(1, len(refused) // count)
        rows = refused[::step][:count].tolist()
        return [(known(), row) if row < size else (strangers(), row - size) for row in rows]


@cache
def stream(key: str, share: int) -> Refusals:
    count = len(known().names) * share // (100 - share)
    scored = np.concatenate([scores(KNOWN, key), scores(STRANGERS, key)[:count]])
    wrong = np.concatenate([~known().right, np.ones(count, bool)])
    return Refusals(np.argsort(scored, kind="stable")[::-1], risks(scored, wrong))


class Talents(NamedTuple):
    """AUROCs: against the known pictures that are classified rightly."""

    mistakes: float
    strangers: float


@cache
def talents(key: str) -> Talents:
    own, right = scores(KNOWN, key), known().right
    return Talents(*(metrics(own[right], x).auroc for x in (own[~right], scores(STRANGERS, key))))
