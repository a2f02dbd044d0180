"""Scenes in the plane, where the truth is known and a classifier trains in a moment.

    results = results_of(Scene())           # the paper's half-moons
    results.catches("pca", alpha=0.05)      # {"A": Rate(400, 400), ...}

docs/teaching.md describes the rest.
"""

from ood_core.toy.scene import Cluster, Ensemble, Gap, Painted, Scene, Training
from ood_core.toy.scene_results import SceneResults, results_of
from ood_core.toy.toy_model import ToyModel, toy_model_of

__all__ = [
    "Cluster",
    "Ensemble",
    "Gap",
    "Painted",
    "Scene",
    "SceneResults",
    "ToyModel",
    "Training",
    "results_of",
    "toy_model_of",
]
