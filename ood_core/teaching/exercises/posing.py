"""What an exercise is, and the steps by which one is drawn from a seed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from ood_core.base.arrays import Floats, Integers
from ood_core.base.stats.rates import Rate
from ood_core.base.stats.softmax import softmax
from ood_core.judging.verdicts import Verdict
from ood_core.rows.roles import Role
from ood_core.teaching.exercises.places import telling_places
from ood_core.toy import Cluster, Scene, SceneResults, ToyModel, Training, limits
from ood_core.toy.frame import FRAME
from ood_core.toy.toy_model import trained_network

ALPHA = 0.05
SPREAD = 0.04
LETTERS = ("A", "B", "C")
CATCHERS = {
    Verdict.EPISTEMIC: "Only Mahalanobis (EU)",
    Verdict.ALEATORIC: "Only the softmax (AU)",
    Verdict.BOTH: "Both",
    Verdict.NONE: "Neither",
}


@dataclass(frozen=True, eq=False)
class Exercise:
    options: tuple[str, ...]
    answer: str
    facts: Mapping[str, Any]  # what the question, its picture and its solution quote


@dataclass(frozen=True, eq=False)
class OnThePlane(Exercise):
    scene: Scene
    points: Floats  # the training points
    labels: Integers
    shares: Floats  # the softmax of the second class, as `FRAME.image`


def posed(
    results: SceneResults, options: tuple[str, ...], answer: str, facts: Mapping[str, object]
) -> OnThePlane:
    toy_model = results.toy_model
    shares = FRAME.image(softmax(toy_model.outputs(FRAME).logits)[:, 1].astype(np.float32))
    return OnThePlane(
        options, answer, facts, results.scene, toy_model.points, toy_model.labels, shares
    )


def trained(training: Training) -> SceneResults:
    # Not `results_of`: a class with a seed each would push the lessons' scenes out of its cache.
    return SceneResults(Scene(training, ()), ToyModel(training, trained_network(training)))


def drawn(luck: Generator, *shapes: str) -> Training:
    seed = int(luck.integers(1, int(limits.SEED.high)))
    return Training(shape=str(luck.choice(shapes)), size=300, seed=seed)


def with_places(luck: Generator, *needed: Verdict) -> tuple[SceneResults, dict[Verdict, Floats]]:
    """Draws scenes until one has such places. The first or second usually does."""
    while True:
        results = trained(drawn(luck, "moons", "blobs"))
        places = telling_places(results, ALPHA)
        if set(needed) <= set(places):
            return results, places


def with_clusters(results: SceneResults, centres: list[Floats]) -> SceneResults:
    clusters = (
        Cluster(name, float(x), float(y), SPREAD)
        for name, (x, y) in zip(LETTERS, centres, strict=False)
    )
    return SceneResults(replace(results.scene, clusters=tuple(clusters)), results.toy_model)


def distances(points: Floats, place: Floats) -> Floats:
    return np.hypot(*(points - place).T)


def best_errors(results: SceneResults) -> Rate:
    """Those of the rule that knows the truth, on the network's own test points."""
    model = results.toy_model
    wrong = model.truth.posterior(model.held_points).argmax(axis=1) != model.held_labels
    return Rate.of(wrong[model.held_roles == Role.TEST])
