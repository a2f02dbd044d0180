"""The public base class of a user's own indicator. docs/own-scores.md has an example."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from numpy.typing import ArrayLike

from ood_core.base.arrays import Floats, Integers


class Rows(NamedTuple):
    """Read-only arrays."""

    features: Floats  # (n, d), the penultimate layer
    logits: Floats  # (n, classes)
    labels: Integers  # (n,) places in the study's classes, in `fit`; empty in `score`


class Indicator(ABC):
    """A score of your own that can judge new rows. It is made with no arguments."""

    key: ClassVar[str]  # its name in tables, flags and links
    kind: ClassVar[str] = "epistemic"  # or "aleatoric"
    title: ClassVar[str] = ""  # its name on the pages; by default, the key

    def fit(self, train: Rows) -> object:
        """Learn from the training rows, into attributes."""
        return self

    @abstractmethod
    def score(self, rows: Rows) -> ArrayLike:
        """Shape (n,), high for OOD. A row's score must not depend on the other rows."""
