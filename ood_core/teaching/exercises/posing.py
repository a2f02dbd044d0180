"""What an exercise is, and the steps by which one is drawn from a seed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.ndimage import minimum_filter

from ood_core.base.arrays import Floats, Integers, Mask
from ood_core.base.neighbours import NeighbourIndex
from ood_core.base.stats.rates import Rate
from ood_core.base.stats.softmax import softmax
from ood_core.judging.verdicts import Verdict
from ood_core.rows.roles import Role
from ood_core.teaching.lessons.confidence import sureness
from ood_core.toy import Cluster, Scene, SceneResults, ToyModel, Training, limits
from ood_core.toy.shapes import FRAME
from ood_core.toy.toy_model import trained_network

FAR = 0.8  # from the nearest training point
NEAR = 0.4
AMONG = 0.08
TORN = 1.0  # log-odds under which the map is visibly pale
_ROOM = 5  # cells: a cluster's width
_BORDER = 8  # cells left free for a cluster's letter


def telling_places(results: SceneResults, alpha: float) -> dict[Verdict, Floats]:
    """Points (n, 2) at which Mahalanobis and the softmax do what the picture suggests.

    Far from the data only Mahalanobis fires, unless on the boundary, where both do. Between the
    classes only the softmax does, and among a class neither. A verdict that has no such place is
    left out.
    """
    grid, toy_model = FRAME.points(), results.toy_model
    distance = FRAME.image(NeighbourIndex(toy_model.points).nearest(grid, 1).distances[:, 0])
    torn = FRAME.image(sureness(toy_model, grid)) < TORN
    eu, au = (results.region(key) for key in ("mahalanobis", "sbp"))
    wanted = {
        Verdict.EPISTEMIC: _roomy((eu <= alpha) & (au > 0.5)) & (distance > FAR),
        Verdict.BOTH: _roomy((eu <= alpha) & (au <= alpha)) & (distance > FAR) & torn,
        Verdict.ALEATORIC: _roomy((eu > alpha) & (au <= alpha)) & (distance < NEAR) & torn,
        Verdict.NONE: _roomy((eu > 0.25) & (au > 0.25)) & (distance < AMONG),
    }
    found = {verdict: roomy_places(cells, 1) for verdict, cells in wanted.items()}
    return {verdict: points for verdict, points in found.items() if len(points)}


def roomy_places(cells: Mask, room: int = _ROOM) -> Floats:
    """The points (n, 2) that lie well inside those cells of the frame, and clear of its edge."""
    in_view = np.zeros_like(cells)
    in_view[_BORDER:-_BORDER, _BORDER:-_BORDER] = True
    return FRAME.points()[(_roomy(cells, room) & in_view).ravel()].round(2)


def _roomy(cells: Mask, room: int = _ROOM) -> Mask:
    inner: Mask = minimum_filter(cells, room)
    return inner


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
