"""All that decides a scene. It is frozen and hashable, so it is its own key in a cache."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ood_core.base.arrays import Floats, Mask
from ood_core.base.errors import ExplorerError
from ood_core.detectors.indicators import INDICATORS, PAPER_FOUR
from ood_core.rows.outputs import Need
from ood_core.toy import limits
from ood_core.toy.shapes import SHAPES, Truth

RULES = {"or": "rule_or", "max": "rule_max", "linear": "rule_linear"}
"""The paper's equations 1, 2 and 3, and the combinations whose recipes they use."""
OFFERED = [
    key
    for key, kind in INDICATORS.items()
    if kind.facts.needs.isdisjoint({Need.CELLS, Need.LABEL_LOGITS, Need.NO_CLASSES})
]
"""The indicators that points of one class each can have."""


class Painted(NamedTuple):
    """One more training point."""

    x: float
    y: float
    label: int


class Gap(NamedTuple):
    """A disc in which only a share of the training points is kept. The truth has no gap."""

    x: float
    y: float
    radius: float
    kept: float = 0.0

    def holds(self, points: Floats) -> Mask:
        inside: Mask = np.hypot(*(points - self[:2]).T) <= self.radius
        return inside


class Cluster(NamedTuple):
    """A Gaussian cloud of OODs. Its name fixes its draws, so moving it moves the same points."""

    name: str
    x: float
    y: float
    spread: float


class Setting(NamedTuple):
    key: str
    name: str
    value: float


class Ensemble(NamedTuple):
    """The user's own combination."""

    members: tuple[str, ...] = PAPER_FOUR
    rule: str = "or"


@dataclass(frozen=True)
class Training:
    """The part of a scene that decides the classifier."""

    shape: str = "moons"
    classes: int = 2
    size: int = 1000
    overlap: float = 0.1
    label_noise: float = 0.0
    painted: tuple[Painted, ...] = ()
    gaps: tuple[Gap, ...] = ()
    hidden: tuple[int, ...] = (16, 16)
    steps: int = 300
    seed: int = 0

    def __post_init__(self) -> None:
        if self.shape not in SHAPES:
            raise ExplorerError(f"The data must be one of {', '.join(SHAPES)}.")
        limits.CLASSES.check(self.classes)
        limits.SIZE._replace(low=self.classes).check(self.size)
        limits.OVERLAP.check(self.overlap)
        limits.LABEL_NOISE.check(self.label_noise)
        limits.LAYERS.check(len(self.hidden))
        limits.WIDTH.check(*self.hidden)
        limits.STEPS.check(self.steps)
        limits.SEED.check(self.seed)
        limits.PAINTED.check(len(self.painted))
        limits.GAPS.check(len(self.gaps))
        for point in self.painted:
            limits.POSITION.check(point.x, point.y)
            limits.Limit("A painted point's class", 0, self.classes - 1).check(point.label)
        for gap in self.gaps:
            limits.POSITION.check(gap.x, gap.y)
            limits.RADIUS.check(gap.radius)
            limits.SHARE.check(gap.kept)

    @property
    def truth(self) -> Truth:
        return Truth(self.shape, self.classes, self.overlap, self.label_noise)


PAPER_CLUSTERS = (
    Cluster("A", -1.69, 0.58, 0.15),
    Cluster("B", 0.69, -0.84, 0.05),
    Cluster("C", 1.35, -0.04, 0.05),
)
"""Chosen for the shipped network by `python -m tools.moons_search`, to illustrate the paper."""


@dataclass(frozen=True)
class Scene:
    """The default is the paper's Figures 1 to 3. The false-alarm rate is no part of a scene."""

    training: Training = Training()
    clusters: tuple[Cluster, ...] = PAPER_CLUSTERS
    settings: tuple[Setting, ...] = ()  # those that differ from the indicators' defaults
    ensemble: Ensemble = Ensemble()  # noqa: RUF009
    c: float = 1.0  # of every logistic regression

    def __post_init__(self) -> None:
        names = [cluster.name for cluster in self.clusters]
        if len(set(names) & set(limits.CLUSTER_NAMES)) < len(names):
            raise ExplorerError(
                f"Each cluster needs a letter of its own, from A to {limits.CLUSTER_NAMES[-1]}."
            )
        for cluster in self.clusters:
            limits.POSITION.check(cluster.x, cluster.y)
            limits.SPREAD.check(cluster.spread)
        for key, name, value in self.settings:
            if name not in limits.SETTINGS.get(key, {}):
                raise ExplorerError(
                    f"A scene can change the settings of {', '.join(limits.SETTINGS)}."
                )
            limits.SETTINGS[key][name].check(value)
        if self.ensemble.rule not in RULES:
            raise ExplorerError(f"The rule must be one of {', '.join(RULES)}.")
        if not set(self.ensemble.members) <= set(OFFERED):
            raise ExplorerError(f"An ensemble's members must be among {', '.join(OFFERED)}.")
        limits.STRENGTH.check(self.c)

    def retrained(self, **changes: Any) -> Self:
        """With changes to `training`. Painted points of a class that has gone are dropped."""
        classes = changes.get("classes", self.training.classes)
        kept = {
            "painted": tuple(point for point in self.training.painted if point.label < classes),
            "size": max(changes.pop("size", self.training.size), classes),
        }
        return replace(self, training=replace(self.training, **kept | changes))

    def with_cluster(self, cluster: Cluster) -> Self:
        """With that cluster added, or in place of the one of its name."""
        return replace(
            self, clusters=tuple(sorted([*self.without(cluster.name).clusters, cluster]))
        )

    def with_ensemble(self, **changes: Any) -> Self:
        members, rule = self.ensemble._replace(**changes)
        return replace(self, ensemble=Ensemble(tuple(dict.fromkeys(members)), rule))

    def without(self, name: str) -> Self:
        return replace(self, clusters=tuple(each for each in self.clusters if each.name != name))

    @property
    def free_names(self) -> list[str]:
        taken = {cluster.name for cluster in self.clusters}
        return [name for name in limits.CLUSTER_NAMES if name not in taken]

    def settings_of(self, key: str) -> tuple[Setting, ...]:
        return tuple(setting for setting in self.settings if setting.key == key)

    def setting(self, key: str, name: str) -> float:
        changed = {setting.name: setting.value for setting in self.settings_of(key)}
        return changed.get(name, getattr(INDICATORS[key], name))

    def with_setting(self, key: str, name: str, value: float) -> Self:
        others = [setting for setting in self.settings if setting[:2] != (key, name)]
        changed = replace(self, settings=tuple(sorted([*others, Setting(key, name, value)])))
        is_default = value == getattr(INDICATORS[key], name)
        return replace(self, settings=tuple(others)) if is_default else changed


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


def with_paint(scene: Scene, places: Sequence[Sequence[float]], label: int) -> Scene:
    """One more training point near every place, to a hundredth, as a link keeps them."""
    painted = scene.training.painted
    sprayed = np.random.default_rng(len(painted)).normal(places, SPRAY)
    added = (Painted(x, y, label) for x, y in sprayed.round(2).tolist())
    return scene.retrained(painted=(*painted, *added))
