"""Lesson 2: more data where the classes overlap."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ood_core.base.arrays import Floats, Integers
from ood_core.base.cache import Memo
from ood_core.base.stats.rates import Rate
from ood_core.rows.roles import Role
from ood_core.toy import Training
from ood_core.toy.rows import cluster_rows, held_out_rows, training_rows
from ood_core.toy.scene import PAPER_CLUSTERS
from ood_core.toy.shapes import CENTRE, FRAME
from ood_core.toy.toy_model import train_committee

OVERLAP = 0.3
SIZES = (16, 50, 150, 500, 1500)
PROBE = CENTRE[None]  # by symmetry, both classes are equally likely here
TRUTH = Training(overlap=OVERLAP).truth


@dataclass(frozen=True, eq=False)
class SampleSize:
    """A committee trained on one size of sample."""

    points: Floats
    labels: Integers
    shares: Floats  # of the second class, as `FRAME.image`
    expected_entropy: float  # at the probe
    mutual_information: float
    errors: Rate  # on the test rows
    best_errors: Rate  # of the classifier that knows the truth, on the same rows


def _step(seed: int, size: int) -> SampleSize:
    training = Training(size=size, overlap=OVERLAP, seed=seed)
    committee = train_committee(training)
    points, labels, roles = held_out_rows(training)
    points, labels = points[roles == Role.TEST], labels[roles == Role.TEST]
    expected, mutual = committee.split(PROBE)
    return SampleSize(
        *training_rows(training),
        FRAME.image(committee.shares(FRAME.points())[:, 1].astype(np.float32)),
        float(expected[0]),
        float(mutual[0]),
        Rate.of(committee.shares(points).argmax(axis=1) != labels),
        Rate.of(TRUTH.posterior(points).argmax(axis=1) != labels),
    )


_STEPS = Memo(_step, 64)


def step(seed: int, size: int) -> SampleSize:
    """A larger sample begins with the smaller one, so a step only ever adds points."""
    return _STEPS(seed, size)


def true_entropy() -> float:
    return float(TRUTH.entropy(PROBE)[0])


@cache
def emptiness_at_c() -> float:
    """How many times denser the paper's scene is at a median training point than in cluster C."""
    paper, inside = Training(), cluster_rows(PAPER_CLUSTERS[2])[0]
    usual, there = (
        np.median(paper.truth.log_density(points)) for points in (training_rows(paper)[0], inside)
    )
    return float(np.exp(usual - there))
