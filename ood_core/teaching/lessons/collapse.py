"""Lesson 4: a cluster far from the data, whose features land among the training points'."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from ood_core.base.arrays import Floats
from ood_core.base.cache import Memo
from ood_core.base.folders import SHIPPED_WEIGHTS
from ood_core.base.stats.pvalues import p_values
from ood_core.base.stats.rates import Rate
from ood_core.detectors.indicators import PAPER_FOUR
from ood_core.rows.roles import Role
from ood_core.toy import Cluster, Scene, SceneResults, ToyModel, Training, toy_model_of
from ood_core.toy.network import Network

WEIGHTS = SHIPPED_WEIGHTS / "collapse.safetensors"
ALPHA = 0.05
NARROW = Training(size=400, hidden=(32, 2), seed=12)
CLUSTER = Cluster("A", 1.6, 2.03, 0.1)
"""The seed and the place were chosen by `python -m tools.collapse_search`."""
START = CLUSTER._replace(x=-1.3, y=1.2)  # nearer to the data, and caught


@dataclass(frozen=True, eq=False)
class Collapse:
    toy_model: ToyModel
    cluster: Cluster
    points: Floats  # the cluster's test rows
    features: Floats  # the same, on `toy_model.plane`
    far_in_input: Rate  # further from a training point than all but ALPHA of the iD rows are
    far_in_features: Rate
    caught: dict[str, Rate]  # by each of the paper's four

    @property
    def has_collapsed(self) -> bool:
        return self.far_in_input.share > 0.5 >= self.far_in_features.share


def far_from(train: Floats, calibration: Floats, rows: Floats) -> Rate:
    """How many rows the distance to the nearest training row flags."""
    tree = KDTree(train)
    usual, these = (tree.query(each)[0] for each in (calibration, rows))
    return Rate.of(p_values(usual, these) <= ALPHA)


@cache
def narrow_model() -> ToyModel:
    return ToyModel(NARROW, Network.load(WEIGHTS))


def _collapse(cluster: Cluster, narrow: bool) -> Collapse:
    toy_model = narrow_model() if narrow else toy_model_of(Training())
    results = SceneResults(Scene(toy_model.training, (cluster,)), toy_model)
    rows = results.outputs.take(np.flatnonzero(results.rows_of(cluster.name)))
    points, calibrating = np.asarray(rows.inputs), toy_model.held_roles == Role.CALIBRATION
    return Collapse(
        toy_model,
        cluster,
        points,
        toy_model.plane(rows.features),
        far_from(toy_model.points, toy_model.held_points[calibrating], points),
        far_from(toy_model.train.features, toy_model.held.features[calibrating], rows.features),
        {key: results.caught(key, ALPHA) for key in PAPER_FOUR},
    )


_COLLAPSES = Memo(_collapse, 256)


def collapse(cluster: Cluster = CLUSTER, narrow: bool = True) -> Collapse:
    """With the shipped bottleneck network, or with the playground's wider one."""
    return _COLLAPSES(cluster, narrow)
