"""What is varied, and where the results are kept."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Array, Integers
from ood_core.base.folders import SHIPPED
from ood_core.rows.public_sets import ImageSet, load_image_set

RESULTS = SHIPPED / "lessons.npz"
PICTURES = "fashion_test"
TRAINING_PICTURES = "fashion_train_sample"
STUDY = "fashion"
TESTED = 2000  # pictures

METHODS = {"ensemble": "Deep ensemble", "dropout": "MC dropout", "laplace": "Laplace"}
SIZES = (10_000, 3000, 1000, 300, 100)
NOISES = (0, 10, 25, 50, 75)  # the percentage of training labels that are shuffled
LABELS = (0, 1, 2, 3, 4, 7)  # the six classes of the training pictures

AMOUNTS = {
    "blur": (0, 2, 3, 4, 6, 8, 12),
    "noise": (0, 5, 10, 15, 20, 30, 50),
    "darken": (0, 24, 40, 56, 72, 80, 88),
}
SCORES = ("sbp", "laplace_entropy", "laplace_information", "mahalanobis", "knn")
ALPHA = 0.05
KNOWN, STRANGERS = "known", "strangers"  # clean pictures, of the six classes and of the other four


class Condition(NamedTuple):
    """A training set."""

    size: int = SIZES[0]
    noise: int = 0
    held_out: int | None = None

    @property
    def name(self) -> str:
        return f"size{self.size}-noise{self.noise}-without{self.held_out}"


BY_SIZE = tuple(Condition(size=size) for size in SIZES)
BY_NOISE = tuple(Condition(noise=noise) for noise in NOISES)
BY_CLASS = tuple(Condition(held_out=label) for label in LABELS)


@cache
def pictures() -> ImageSet:
    return load_image_set(PICTURES)


@cache
def tested() -> Integers:
    """The positions of the pictures on which each condition's networks are tried."""
    return np.flatnonzero(np.isin(pictures().labels, LABELS))[:TESTED]


@cache
def results() -> dict[str, Array]:
    with np.load(RESULTS) as arrays:
        return dict(arrays)
