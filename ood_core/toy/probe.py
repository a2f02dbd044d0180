"""What a scene's classifier and detectors make of one point."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Floats, Integers
from ood_core.base.stats.softmax import softmax
from ood_core.toy.scene_results import SceneResults


class ProbeScore(NamedTuple):
    score: float
    p: float
    flagged: bool


@dataclass(frozen=True, eq=False)
class Probe:
    results: SceneResults
    x: float
    y: float

    @property
    def points(self) -> Floats:
        return np.array([[self.x, self.y]])

    @property
    def probabilities(self) -> Floats:
        """The classifier's softmax, shape (classes,)."""
        shares: Floats = softmax(self.results.toy_model.network.outputs(self.points).logits)[0]
        return shares

    @property
    def landing(self) -> Floats:
        """Where it is drawn in penultimate space, shape (2,)."""
        toy_model = self.results.toy_model
        place: Floats = toy_model.plane(toy_model.network.outputs(self.points).features)[0]
        return place

    @property
    def neighbours(self) -> Integers:
        """The training rows that DkNN consults: the nearest in penultimate space."""
        toy_model, k = self.results.toy_model, int(self.results.scene.setting("dknn", "k"))
        rows: Integers = (
            toy_model.network.outputs(self.points).neighbours_in(toy_model.train).rows[0, :k]
        )
        return rows

    @property
    def votes(self) -> Integers:
        """How many of the neighbours are of each class."""
        toy_model = self.results.toy_model
        return np.bincount(toy_model.labels[self.neighbours], minlength=toy_model.training.classes)

    def reading(self, key: str, alpha: float) -> ProbeScore:
        ranked = self.results.at_points(key, self.points)
        verdicts = ranked.verdicts(self.results.judge(key, alpha))
        return ProbeScore(
            float(ranked.scores(key)[0]), float(verdicts.p[0]), bool(verdicts.flagged[0])
        )
