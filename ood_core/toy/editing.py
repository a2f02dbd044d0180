"""Changes to a scene that take more than setting a value."""

from collections.abc import Sequence

import numpy as np

from ood_core.base.errors import ExplorerError
from ood_core.toy import limits
from ood_core.toy.scene import Cluster, Painted, Scene

SPRAY = 0.06  # the standard deviation of painted points around the brush
_SPOTS = ((2.5, 1.5), (-1.4, -1.0), (0.9, 1.7), (2.7, -1.0), (-1.4, 1.6), (0.0, -1.2))


def with_new_cluster(scene: Scene) -> Scene:
    """One more cluster, at the spot that is furthest from the others."""
    if not scene.free_names:
        raise ExplorerError(
            f"A scene holds {len(limits.CLUSTER_NAMES)} clusters: remove one first."
        )

    def room(spot: tuple[float, float]) -> float:
        return min((np.hypot(c.x - spot[0], c.y - spot[1]) for c in scene.clusters), default=0.0)

    return scene.with_cluster(Cluster(scene.free_names[0], *max(_SPOTS, key=room), 0.12))


def with_paint(scene: Scene, places: Sequence[Sequence[float]], label: int, each: int) -> Scene:
    """`each` more training points around every place, to a hundredth, as a link keeps them."""
    painted = scene.training.painted
    if len(painted) + each * len(places) > limits.PAINTED.high:
        raise ExplorerError(
            f"A scene holds {limits.PAINTED.high} painted points, and that would make "
            f"{len(painted) + each * len(places):,}: paint fewer, or clear some."
        )
    sprayed = np.random.default_rng(len(painted)).normal(np.repeat(places, each, axis=0), SPRAY)
    added = (Painted(x, y, label) for x, y in sprayed.round(2).tolist())
    return scene.retrained(painted=(*painted, *added))
