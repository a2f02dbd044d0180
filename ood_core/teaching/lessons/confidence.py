"""Lesson 1: how sure a network is, along a walk that leaves its data."""

from dataclasses import dataclass

import numpy as np

from ood_core.base.arrays import Floats
from ood_core.base.stats.rates import Rate
from ood_core.base.stats.softmax import log_odds_against
from ood_core.toy import Scene, ToyModel, results_of
from ood_core.toy.shapes import CENTRE, Frame

FURTHEST = 6.0
WIDE = Frame(-8.6, 9.6, -6.25, 6.75)
DISTANCES = np.linspace(0, FURTHEST, 121)


def sureness(toy_model: ToyModel, points: Floats) -> Floats:
    """The log-odds of the predicted class, which go on rising after the softmax rounds to one."""
    return -log_odds_against(toy_model.network.outputs(points).logits)


def places(degrees: Floats | float, distances: Floats | float) -> Floats:
    """Points at those bearings and distances from the middle of the data, shape (n, 2)."""
    angles = np.radians(degrees)
    return CENTRE + np.column_stack([distances * np.cos(angles), distances * np.sin(angles)])


@dataclass(frozen=True, eq=False)
class Walk:
    scene: Scene
    probe: Floats
    along: Floats  # the log-odds at each of DISTANCES
    at_probe: float
    typical: float  # the median over the training points
    nearest: float  # the distance from the probe to the nearest training point
    surer_directions: Rate  # of 360, those in which this distance beats `typical`
    flagged: dict[str, bool]  # by one AU indicator and one EU indicator


def walk(seed: int, degrees: float, distance: float, alpha: float = 0.05) -> Walk:
    results = results_of(Scene().retrained(seed=seed))
    toy_model, probe = results.toy_model, places(degrees, distance)
    typical = float(np.median(sureness(toy_model, toy_model.points)))
    return Walk(
        results.scene,
        probe[0],
        sureness(toy_model, places(degrees, DISTANCES)),
        float(sureness(toy_model, probe)[0]),
        typical,
        float(np.hypot(*(toy_model.points - probe).T).min()),
        Rate.of(sureness(toy_model, places(np.arange(360.0), distance)) > typical),
        {
            key: bool(results.at_points(key, probe).p_values(key)[0] <= alpha)
            for key in ("sbp", "mahalanobis")
        },
    )
