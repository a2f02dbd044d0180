"""Draws a scene's points. Each kind has a random stream of its own, so none disturbs another."""

from enum import IntEnum
from functools import cache

import numpy as np

from ood_core.base.arrays import Floats, Integers
from ood_core.base.errors import ExplorerError
from ood_core.rows.roles import digest_rows, in_roles, ood_roles
from ood_core.toy.scene import Cluster, Training
from ood_core.toy.shapes import FRAME

HELD_OUT = 5000  # iD rows: 1,000 to tune, 2,000 to calibrate and 2,000 to test
CLUSTER_ROWS = 500  # 100 to tune and 400 to test
OUTLIERS = 2000


class Randomness(IntEnum):
    TRAIN = 0
    HELD_OUT = 1
    WEIGHTS = 2
    OUTLIERS = 3
    GAPS = 4
    CLUSTER = 5


def generator(stream: Randomness, seed: int) -> np.random.Generator:
    return np.random.default_rng([stream, seed])


def training_rows(training: Training) -> tuple[Floats, Integers]:
    """The sample, less its gaps, and then the painted points."""
    points, labels = training.truth.sample(
        training.size, generator(Randomness.TRAIN, training.seed)
    )
    luck = generator(Randomness.GAPS, training.seed).random(training.size)
    kept = np.ones(training.size, bool)
    for gap in training.gaps:
        kept &= ~gap.holds(points) | (luck < gap.kept)
    painted = np.array(training.painted, float).reshape(-1, 3)
    if kept.sum() + len(painted) < 2:
        raise ExplorerError("The gaps leave fewer than two training points: make them smaller.")
    return (
        np.concatenate([points[kept], painted[:, :2]]),
        np.concatenate([labels[kept], painted[:, 2].astype(int)]),
    )


def held_out_rows(training: Training) -> tuple[Floats, Integers, Integers]:
    """Fresh iD points, their labels and their roles. Painting and gaps do not touch them."""
    points, labels = training.truth.sample(HELD_OUT, generator(Randomness.HELD_OUT, training.seed))
    return points, labels, in_roles(digest_rows(points))


def auxiliary_outliers(training: Training) -> Floats:
    """Uniform over the frame, wherever the clusters are."""
    corners = (FRAME.left, FRAME.bottom), (FRAME.right, FRAME.top)
    return generator(Randomness.OUTLIERS, training.seed).uniform(*corners, (OUTLIERS, 2))


@cache
def _draws(name: str) -> tuple[Floats, Integers]:
    offsets = generator(Randomness.CLUSTER, ord(name)).standard_normal((CLUSTER_ROWS, 2))
    return offsets, ood_roles(digest_rows(offsets))


def cluster_rows(cluster: Cluster) -> tuple[Floats, Integers]:
    """Points and roles. Roles come from the offsets, so moving the cluster changes none."""
    offsets, roles = _draws(cluster.name)
    return np.array([cluster.x, cluster.y]) + cluster.spread * offsets, roles
