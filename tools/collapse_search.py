"""Finds lesson 4's network and cluster. It sees the grid and the calibration rows, no test row.

`python -m tools.collapse_search` prints the seed and the place, and writes the weights.
"""

from dataclasses import replace
from itertools import count

import numpy as np
from scipy.ndimage import gaussian_filter

from ood_core.base.neighbours import NeighbourIndex
from ood_core.rows.roles import Role
from ood_core.teaching.lessons.collapse import ALPHA, CLUSTER, NARROW, WEIGHTS
from ood_core.toy import Cluster, Scene, SceneResults, ToyModel
from ood_core.toy.shapes import FRAME
from ood_core.toy.toy_model import trained_network

LEAST_DISTANCE = 1.0  # from every training point: the radius of a moon
MARGIN = 0.02  # the share of the cluster that may be flagged


def hidden_place(toy_model: ToyModel) -> Cluster | None:
    """The furthest place from the data that none of the paper's four flags, if it is far."""
    grid = FRAME.points()
    flagged = SceneResults(Scene(toy_model.training, ()), toy_model).region("each") <= ALPHA
    cells = CLUSTER.spread * FRAME.columns / (FRAME.right - FRAME.left)
    seen = gaussian_filter(flagged.astype(float), cells, mode="constant", cval=1).ravel()
    distances = NeighbourIndex(toy_model.points).nearest(grid, 1).distances[:, 0]
    # Where a unit is off, the cluster would shrink to a line or a dot, and be hard to see.
    awake = toy_model.outputs(FRAME).features.min(axis=1) > 0.5
    best = np.where((seen <= MARGIN) & awake, distances, 0)
    x, y = grid[best.argmax()].round(2).tolist()
    return CLUSTER._replace(x=x, y=y) if best.max() >= LEAST_DISTANCE else None


def is_sound(toy_model: ToyModel) -> bool:
    """Whether it classifies well and uses both its units."""
    right = toy_model.held.logits.argmax(axis=1) == toy_model.held_labels
    alive = (toy_model.train.features > 0).mean(axis=0)
    return bool(right[toy_model.held_roles != Role.TEST].mean() >= 0.99 and alive.min() >= 0.4)


if __name__ == "__main__":
    for seed in count():
        training = replace(NARROW, seed=seed)
        toy_model = ToyModel(training, trained_network(training))
        if is_sound(toy_model) and (cluster := hidden_place(toy_model)):
            toy_model.network.save(WEIGHTS)
            print(f"seed {seed}", cluster, sep="\n")
            break
