"""Lesson 9: the `fashion` network on pictures that are spoilt, or of classes that it never saw."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ood_core.base.arrays import Array, Floats, Integers, Mask
from ood_core.base.stats.metrics import Reliability, reliability
from ood_core.base.stats.rates import Rate
from ood_core.base.stats.softmax import softmax
from ood_core.shipped.recipes import DATASETS
from ood_core.teaching import experiments
from ood_core.teaching.experiments import KNOWN, SCORES, STRANGERS, spoilt

CLASSES = DATASETS[experiments.STUDY].train.classes
SHOE = "Sneaker"
AU_KEY, EU_KEY = "sbp", "mahalanobis"


@dataclass(frozen=True, eq=False)
class AnsweredPictures:
    kind: str
    amount: int
    positions: Integers  # in the set of pictures
    names: Array  # of the true classes
    logits: Floats
    predicted: Array  # names
    confidence: Floats
    flagged: dict[str, Mask]

    @property
    def right(self) -> Mask:
        return self.predicted == self.names

    @property
    def accuracy(self) -> Rate:
        return Rate.of(self.right)

    @property
    def mean_confidence(self) -> float:
        return float(self.confidence.mean())

    @property
    def reliability(self) -> Reliability:
        return reliability(self.confidence, self.right)

    @property
    def flags(self) -> dict[str, Rate]:
        return {key: Rate.of(hits) for key, hits in self.flagged.items()}

    def image(self, row: int) -> Array:
        return spoilt(experiments.pictures().images[self.positions[row]], self.kind, self.amount)


def _batch(name: str, rows: str, kind: str = "", amount: int = 0) -> AnsweredPictures:
    arrays, pictures = experiments.results(), experiments.pictures()
    positions, logits = arrays[f"{rows}.positions"], arrays[f"{name}.logits"].astype(float)
    return AnsweredPictures(
        kind,
        amount,
        positions,
        np.array(pictures.class_names)[pictures.labels[positions]],
        logits,
        np.array(CLASSES)[logits.argmax(axis=1)],
        softmax(logits).max(axis=1),
        dict(zip(SCORES, arrays[f"{name}.flagged"], strict=True)),
    )


@cache
def known(kind: str = "", amount: int = 0) -> AnsweredPictures:
    return _batch(f"{kind}{amount}" if amount else KNOWN, KNOWN, kind, amount)


@cache
def strangers() -> AnsweredPictures:
    return _batch(STRANGERS, STRANGERS)


def shoe_facts(batch: AnsweredPictures) -> dict[str, Rate]:
    """What the EU indicator flags: of the shoes, and of the pictures that are misclassified."""
    shoes, flagged = batch.names == SHOE, batch.flagged[EU_KEY]
    return {
        "shoes_right": Rate.of(batch.right[shoes]),
        "shoes_flagged": Rate.of(flagged[shoes]),
        "mistakes_flagged": Rate.of(flagged[~batch.right]),
        "mistakes_doubted": Rate.of(batch.flagged[AU_KEY][~batch.right]),
    }
