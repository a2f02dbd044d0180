"""Lesson 3: more data where there was none, against as much again elsewhere."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from ood_core.base.arrays import Floats, Integers
from ood_core.base.cache import Memo
from ood_core.base.stats.rates import Rate
from ood_core.toy import Gap, Painted, Training
from ood_core.toy.rows import training_rows
from ood_core.toy.shapes import FRAME
from ood_core.toy.toy_model import train_committee

# On the half-moons, networks often bridge a gap and agree. Across a cut ring they seldom do.
GAP = Gap(0.5, 1.9, 1.25)
PROBE = np.array([[0.5, 1.53]])  # on the outer ring, in the middle of the gap
START = Training(shape="circles", size=200, gaps=(GAP,), steps=200)
ADDED = (0, 4, 16, 64)
NEIGHBOURS = 5
FAR, AGREEING = 0.8, 0.01  # a distance from the nearest training point, and nats
_POOL = 2000  # about a fifth of it falls in the gap


@dataclass(frozen=True, eq=False)
class Addition:
    """A committee trained after some points were added. They are the last of `points`."""

    added: int
    points: Floats
    labels: Integers
    disagreement: Floats  # the mutual information, as `FRAME.image`
    expected_entropy: float  # at the probe
    mutual_information: float
    distance: float  # the mean, from the probe to its NEIGHBOURS nearest training points
    right_share: float  # the probability given to the probe's true class


def _new_points(training: Training, count: int, in_gap: bool) -> tuple[Painted, ...]:
    points, labels = training.truth.sample(_POOL, np.random.default_rng([_POOL, training.seed]))
    wanted = np.flatnonzero(GAP.holds(points) == in_gap)[:count]
    chosen = zip(points[wanted].tolist(), labels[wanted].tolist(), strict=True)
    return tuple(Painted(x, y, label) for (x, y), label in chosen)


def _mean_distance(points: Floats) -> float:
    return float(np.sort(np.hypot(*(points - PROBE).T))[:NEIGHBOURS].mean())


def _step(seed: int, added: int, in_gap: bool) -> Addition:
    training = replace(START, seed=seed)
    training = replace(training, painted=_new_points(training, added, in_gap))
    committee = train_committee(training)
    points, labels = training_rows(training)
    expected, mutual = committee.split(PROBE)
    return Addition(
        added,
        points,
        labels,
        FRAME.image(committee.split(FRAME.points()).mutual_information.astype(np.float32)),
        float(expected[0]),
        float(mutual[0]),
        _mean_distance(points),
        float(committee.shares(PROBE)[0, training.truth.posterior(PROBE).argmax()]),
    )


_STEPS = Memo(_step, 64)


def step(seed: int, added: int, in_gap: bool) -> Addition:
    return _STEPS(seed, added, in_gap or not added)


@cache
def agreeing_far_away(seed: int) -> Rate:
    """The map's cells far from the data on which the networks agree, before any point is added."""
    start = step(seed, 0, True)
    far = KDTree(start.points).query(FRAME.points())[0] > FAR
    return Rate.of(start.disagreement.ravel()[far] < AGREEING)


def distance_without_gap(seed: int) -> float:
    """What `Addition.distance` would have been, had no points been cut out."""
    return _mean_distance(training_rows(replace(START, seed=seed, gaps=()))[0])
