"""Rows as a classifier sees them: the only thing that an indicator is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from ood_core.base.arrays import Array, Floats, Integers
from ood_core.base.neighbours import NeighbourIndex, Neighbours

NEIGHBOURS = 50
"""Neighbours are searched once, at this k, and sliced for any smaller one."""
Nudge = tuple[float, float]
"""ODIN's step and temperature."""


class Need(StrEnum):
    FEATURES = "features"
    STAGES = "earlier stages"
    CLASSES = "classes"
    NO_CLASSES = "embeddings without classes"
    LOGITS = "logits"
    LABEL_LOGITS = "a logit for each of several labels"
    HEAD = "the head"
    MODEL = "the model"
    INPUTS = "raw inputs"
    OUTLIERS = "auxiliary outliers"
    TABLE = "a table"
    CELLS = "a table of named columns"
    OPINION = "a second backbone's features"


class Inputs(Protocol):
    """Points (n, 2) or pictures (n, H, W, C; bytes, or floats in [0, 1]). May be read lazily."""

    def __len__(self) -> int: ...
    def __getitem__(self, rows: Any, /) -> Any: ...


class Model(Protocol):
    """A classifier that can be run again, and differentiated with respect to its input."""

    def outputs(self, inputs: Inputs) -> Outputs: ...

    def nudged_logits(self, inputs: Inputs, step: float, temperature: float) -> Floats:
        """The logits after a signed-gradient step towards the predicted class."""

    def attacked(self, inputs: Inputs, labels: Integers, step: float) -> Array:
        """The inputs after a signed-gradient step away from `labels` (FGSM)."""


@dataclass(frozen=True, eq=False)
class Head:
    """The last, linear layer: `weight` is (classes, features)."""

    weight: Floats
    bias: Floats

    def __call__(self, features: Floats) -> Floats:
        return np.asarray(features, np.float64) @ self.weight.T + self.bias


@dataclass(frozen=True, eq=False)
class Cells:
    """A table's rows as they were given: NaN for a gap, and a category's number, or -1 if new."""

    values: Floats  # (n, columns)
    is_category: tuple[bool, ...]

    def take(self, rows: Integers) -> Cells:
        return replace(self, values=self.values[rows])


@dataclass(frozen=True, eq=False)
class Outputs:
    features: Floats  # (n, d), the penultimate layer
    logits: Floats  # (n, classes)
    labels: Integers = field(default_factory=lambda: np.empty(0, int))  # of training rows
    stages: tuple[Floats, ...] = ()  # the pooled output of each earlier stage
    head: Head | None = None
    model: Model | None = None
    inputs: Inputs | None = None
    outliers: Inputs | None = None  # auxiliary ones to train against, never from a scored set
    nudged: Mapping[Nudge, Floats] = field(default_factory=dict)  # logits, if made on the way
    opinion: Floats | None = None  # the features of a second, pretrained backbone
    is_table: bool = False  # the features are the user's rows themselves, and no network's
    cells: Cells | None = None
    several_labels: bool = False  # of training rows: their logits do not compete
    _searches: dict[Outputs, Neighbours] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.features)

    @property
    def offers(self) -> frozenset[Need]:
        has_logits = self.logits.shape[1] > 1
        compete = has_logits and not self.several_labels
        has_classes = bool((self.labels != self.labels[:1]).any())
        optional = {
            Need.CLASSES: has_classes or None,
            Need.NO_CLASSES: not (has_classes or compete or self.cells) or None,
            Need.LOGITS: compete or None,
            Need.LABEL_LOGITS: (has_logits and self.several_labels) or None,
            Need.STAGES: self.stages or None,
            Need.HEAD: self.head if compete else None,
            Need.MODEL: self.model,
            Need.INPUTS: self.inputs,
            Need.OUTLIERS: self.outliers,
            Need.OPINION: self.opinion,
            Need.CELLS: self.cells,
            Need.TABLE: self.is_table or None,
        }
        present = (need for need, value in optional.items() if value is not None)
        return frozenset({Need.FEATURES, *present})

    @property
    def predicted(self) -> Integers:
        """Each row's class. With no logits there is only the one."""
        return self.logits.argmax(axis=1) if self.logits.shape[1] else np.zeros(len(self), int)

    def take(self, rows: Integers) -> Outputs:
        return replace(
            self,
            features=self.features[rows],
            logits=self.logits[rows],
            labels=self.labels[rows] if len(self.labels) else self.labels,
            stages=tuple(stage[rows] for stage in self.stages),
            inputs=None if self.inputs is None else self.inputs[rows],
            opinion=None if self.opinion is None else self.opinion[rows],
            cells=self.cells and self.cells.take(rows),
            nudged={nudge: logits[rows] for nudge, logits in self.nudged.items()},
        )

    @cached_property
    def unit(self) -> Outputs:
        """The same rows with features of length one."""
        lengths = np.sqrt(np.einsum("nd,nd->n", self.features, self.features))
        return replace(self, features=self.features / np.where(lengths, lengths, 1)[:, None])

    @cached_property
    def at_stages(self) -> tuple[Outputs, ...]:
        """The same rows, with each earlier stage in turn as their features.

        Training rows that `improve` has added come last, and have no stages.
        """
        return tuple(
            replace(self, features=stage, labels=self.labels[: len(stage)], stages=())
            for stage in self.stages
        )

    @cached_property
    def index(self) -> NeighbourIndex:
        return NeighbourIndex(self.features)

    def neighbours_in(self, train: Outputs) -> Neighbours:
        """The nearest training rows, searched once for all the indicators that ask."""
        if train not in self._searches:
            self._searches[train] = train.index.nearest(self.features, NEIGHBOURS)
        return self._searches[train]

    @property
    def recall(self) -> float | None:
        """The lowest recall of the searches made for these rows so far; None if all were exact."""
        views = [view for rows in (self, *self.at_stages) for view in (rows, rows.unit)]
        recalls = (found.recall for view in views for found in view._searches.values())
        return min((recall for recall in recalls if recall is not None), default=None)
