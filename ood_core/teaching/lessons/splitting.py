"""Lesson 7: whether each part of a split entropy answers to its own cause, on pictures.

It has six classes, at most 10,000 training and 2,000 test pictures, and one run a step. Training
steps are fixed, so small sets are learnt by heart. Laplace is fitted to the ensemble's first
member. The rule for passing is ours: the other part moves under a quarter as much, in nats.
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cache

import numpy as np

from ood_core.base.arrays import Floats, Integers
from ood_core.base.stats.metrics import metrics
from ood_core.base.stats.rates import Rate
from ood_core.teaching import experiments
from ood_core.teaching.experiments import METHODS, Condition
from ood_core.teaching.taxonomy.truths import rank_correlation

AU, EU = 0, 1  # the places of the expected entropy and the mutual information
SHOULD_RISE = {"size": EU, "noise": AU, "class": EU}
STILL = 0.25  # the other part keeps still if it moves by less than this share as much


class Finding(StrEnum):
    PASSES = "passes"
    BOTH_RISE = "both rise"
    OTHER_FALLS = "the other part falls"
    NO_RISE = "it does not rise"


@dataclass(frozen=True, eq=False)
class Run:
    """One method, trained on one set, on the test pictures."""

    split: Floats  # (2, n)
    predicted: Integers

    @property
    def accuracy(self) -> Rate:
        return Rate.of(self.predicted == labels())

    def extremes(self, count: int) -> tuple[Integers, Integers, Integers]:
        """The pictures with the most AU, the most EU, and the least of both."""
        au, eu, calm = (
            np.argsort(each, kind="stable")[:count] for each in (*-self.split, self.split.sum(0))
        )
        return au, eu, calm


def labels() -> Integers:
    return experiments.pictures().labels[experiments.tested()]


@cache
def run(condition: Condition, method: str) -> Run:
    split, predicted = (
        experiments.results()[f"{condition.name}.{field}"][list(METHODS).index(method)]
        for field in ("split", "predicted")
    )
    return Run(split.astype(float), predicted)


def _seen_and_unseen(method: str) -> list[tuple[Floats, Floats]]:
    splits = ((run(each, method).split, labels() == each.held_out) for each in experiments.BY_CLASS)
    return [(split[:, ~unseen], split[:, unseen]) for split, unseen in splits]


@cache
def course(experiment: str, method: str) -> Floats:
    """Each part's mean at each step, shape (steps, 2).

    Holding out has two steps, the classes seen and the one unseen, averaged over the six choices.
    """
    if experiment == "class":
        pairs = _seen_and_unseen(method)
        return np.mean([[side.mean(axis=1) for side in pair] for pair in pairs], axis=0)
    conditions = experiments.BY_SIZE if experiment == "size" else experiments.BY_NOISE
    return np.array([run(each, method).split.mean(axis=1) for each in conditions])


def finding(experiment: str, method: str) -> Finding:
    """From the first step to the last, in nats."""
    change = course(experiment, method)[-1] - course(experiment, method)[0]
    own, other = change[SHOULD_RISE[experiment]], change[1 - SHOULD_RISE[experiment]]
    if own <= 0:
        return Finding.NO_RISE
    if abs(other) < STILL * own:
        return Finding.PASSES
    return Finding.BOTH_RISE if other > 0 else Finding.OTHER_FALLS


@cache
def unseen_aurocs(method: str) -> Floats:
    """How well each part picks out the held-out class, averaged over the six."""
    pairs = _seen_and_unseen(method)
    return np.mean(
        [[metrics(*part).auroc for part in zip(*pair, strict=True)] for pair in pairs], 0
    )


@cache
def togetherness(method: str) -> float:
    """The rank correlation of the two parts over the test pictures, with all the clean data."""
    return rank_correlation(*run(Condition(), method).split)
