"""The part of the plane that is drawn, and the iD data on it: blurred curves of known density."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Array, Floats, Integers, blocks
from ood_core.base.stats.softmax import log_sum_exp, softmax


class Frame(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float
    columns: int = 140
    rows: int = 100

    def points(self) -> Floats:
        """The centre of each cell, shape (rows * columns, 2), row by row from the bottom left."""
        x = self.left + (np.arange(self.columns) + 0.5) * (self.right - self.left) / self.columns
        y = self.bottom + (np.arange(self.rows) + 0.5) * (self.top - self.bottom) / self.rows
        return np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)

    def image(self, values: Array) -> Array:
        """Values at `points()` as (rows, columns, ...), with row 0 at the bottom."""
        return values.reshape(self.rows, self.columns, *values.shape[1:])


FRAME = Frame(-2.3, 3.3, -1.75, 2.25)
CENTRE = np.array([0.5, 0.25])  # of the frame, and of every shape


THINNEST = 0.02  # a curve without noise has no density, so the truth is blurred this much
Curve = Callable[[Floats, Integers, int], Floats]
"""From places along the curve in [0, 1], each one's class, and the number of classes, to points."""


def _polar(radius: Floats | float, turns: Floats) -> Floats:
    angle = 2 * np.pi * turns
    return CENTRE + np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _moons(along: Floats, labels: Integers, classes: int) -> Floats:
    """For two classes, the arcs of scikit-learn's `make_moons`."""
    pitch, scale = (1.0, 1.0) if classes == 2 else (1.3, 0.75)
    x = (labels - (classes - 1) / 2) * pitch + np.cos(np.pi * along)
    y = (1 - 2 * (labels % 2)) * (np.sin(np.pi * along) - 0.25)
    return CENTRE + scale * np.column_stack([x, y])


def _circles(along: Floats, labels: Integers, classes: int) -> Floats:
    return _polar(1.6 * (labels + 0.6) / classes, along)


def _blobs(along: Floats, labels: Integers, classes: int) -> Floats:
    return _polar(1.0, 0.45 + labels / classes)


def _spirals(along: Floats, labels: Integers, classes: int) -> Floats:
    outwards = np.sqrt(0.04 + 0.96 * along)  # about evenly spread along the arm
    return _polar(1.55 * outwards, (labels + 2.2 * outwards) / classes)


SHAPES: dict[str, Curve] = {
    "moons": _moons,
    "circles": _circles,
    "blobs": _blobs,
    "spirals": _spirals,
}


@dataclass(frozen=True)
class Truth:
    """The distribution that iD rows come from. Its classes are equally likely."""

    shape: str
    classes: int
    overlap: float
    label_noise: float

    @property
    def blur(self) -> float:
        """The noise's standard deviation. A blob's curve is a point, so it gets more."""
        return 0.15 + 1.5 * self.overlap if self.shape == "blobs" else self.overlap

    def sample(self, count: int, generator: np.random.Generator) -> tuple[Floats, Integers]:
        """Points and their labels. A larger sample begins with the smaller one."""
        along, noise, flips, shifts = generator.spawn(4)
        labels = np.arange(count) % self.classes
        points = SHAPES[self.shape](along.random(count), labels, self.classes)
        points += self.blur * noise.standard_normal((count, 2))
        other = (labels + shifts.integers(1, self.classes, count)) % self.classes
        return points, np.where(flips.random(count) < self.label_noise, other, labels)

    def class_log_densities(self, points: Floats) -> Floats:
        """log p(x | the curve of class c), shape (n, classes), by the midpoint rule."""
        blur = max(self.blur, THINNEST)
        count = 1 if self.shape == "blobs" else max(32, int(12 / blur))
        along = (np.arange(count) + 0.5) / count
        logs = np.empty((len(points), self.classes))
        for label in range(self.classes):
            knots = SHAPES[self.shape](along, np.full(count, label), self.classes)
            for part in blocks(len(points), count):
                near = points[part] @ knots.T - np.vecdot(knots, knots) / 2
                logs[part, label] = log_sum_exp(near / blur**2)
        logs -= np.vecdot(points, points)[:, None] / (2 * blur**2)
        logs -= np.log(2 * np.pi * blur**2 * count)
        return logs

    def log_density(self, points: Floats) -> Floats:
        return log_sum_exp(self.class_log_densities(points)) - float(np.log(self.classes))

    def posterior(self, points: Floats) -> Floats:
        """p(label | x), shape (n, classes), with the label noise."""
        clean = softmax(self.class_log_densities(points))
        return clean * (1 - self.label_noise) + (1 - clean) * self.label_noise / (self.classes - 1)

    def entropy(self, points: Floats) -> Floats:
        """The real class overlap at each point: the entropy of `posterior`, in nats."""
        shares = self.posterior(points)
        entropy: Floats = -np.vecdot(shares, np.log(np.where(shares > 0, shares, 1)))
        return entropy
