"""What every combination is: a way to turn several indicators' scores into one."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, Self

import numpy as np

from ood_core.base.arrays import Floats, Scores
from ood_core.base.records import Key, Record
from ood_core.detectors.indicators.base import Stateful
from ood_core.detectors.indicators.info import Available


class Combiner(Stateful, ABC):
    """Works on matrices of shape (n, members), with a column for each indicator."""

    learns_from_oods: ClassVar[bool] = True
    evens_sets: ClassVar[bool] = False  # a small OOD set's rows are repeated, to count alike

    def meet(self, members: Available) -> Self:
        """Learn which indicator each column is, before `fit`. Most treat all columns alike."""
        return self

    @abstractmethod
    def fit(self, inside: Floats, outside: Floats) -> Self:
        """Learn from iD and OOD tuning rows. `outside` is empty unless `learns_from_oods`."""

    @abstractmethod
    def shares(self, scores: Floats) -> Floats:
        """What each member adds to each row's score, shape (n, members)."""

    def score(self, scores: Floats) -> Scores:
        return self.pool(self.shares(scores))

    def pool(self, shares: Floats) -> Scores:
        """Merge the shares of any number of members."""
        total: Scores = shares.sum(axis=1)
        return total


def spread(scores: Floats) -> Floats:
    """Each column's standard deviation, or 1 where it is constant."""
    return np.where(np.ptp(scores, axis=0) > 0, scores.std(axis=0), 1.0)


FittedOn = Literal["own", "all", "others", "fgsm", "none"]


class FitInfo(Record):
    detector: Key
    fitted_on: FittedOn
    ood_set: str | None = None  # the set being scored, for `own` and `others`
    members: tuple[Key, ...]
    k: int | None = None
    lacks: tuple[str, ...] = ()  # OOD sets that were added while it was the study's judge
