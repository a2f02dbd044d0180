"""A trained classifier with its indicators: all that no cluster and no threshold can change."""

from dataclasses import dataclass, replace

import numpy as np

from ood_core.base.arrays import Floats, ScoreTable
from ood_core.base.cache import Memo, weakly
from ood_core.base.folders import SHIPPED_WEIGHTS
from ood_core.base.stats.gaussians import mean_and_scatter
from ood_core.base.stats.rates import Rate
from ood_core.base.stats.softmax import Split, softmax, split_entropy
from ood_core.detectors.indicators import INDICATORS
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.judging.calibration import RankScale
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import Role
from ood_core.toy import rows
from ood_core.toy.network import Network, train_network
from ood_core.toy.rows import Randomness, training_rows
from ood_core.toy.scene import Cluster, Setting, Training
from ood_core.toy.shapes import FRAME, Frame

WEIGHTS = SHIPPED_WEIGHTS / "moons.safetensors"
Place = Cluster | Frame | None
"""Some rows of a toy model: a cluster's, a frame's grid, or (None) the held-out iD rows."""


def trained_network(training: Training) -> Network:
    widths = (*training.hidden, training.classes)
    generator = rows.generator(rows.Randomness.WEIGHTS, training.seed)
    return train_network(*rows.training_rows(training), widths, training.steps, generator)


class ToyModel:
    """Shared between visitors. An indicator is fitted when it is first asked for."""

    def __init__(self, training: Training, network: Network) -> None:
        self.training = training
        self.truth = training.truth
        self.network = network
        self.points, self.labels = rows.training_rows(training)
        self.train = replace(
            network.outputs(self.points),
            labels=self.labels,
            outliers=rows.auxiliary_outliers(training),
        )
        self.held_points, self.held_labels, self.held_roles = rows.held_out_rows(training)
        self.scale = RankScale.of(self.held_roles)
        self.held = network.outputs(self.held_points)
        self._mean, scatter = mean_and_scatter(self.train.features, np.arange(len(self.train)))
        self._axes = _leading_axes(scatter)
        self._banks = Memo(weakly(self._fit), 64)
        # Dragging makes many clusters, which must not push out the costlier tables.
        self._cluster_outputs = Memo(weakly(self._run), 12)
        self._grid_outputs = Memo(weakly(self._run), 2)
        self._cluster_tables = Memo(weakly(self._score), 512)
        self._lasting_tables = Memo(weakly(self._score), 96)

    @property
    def accuracy(self) -> Rate:
        """On the iD test rows."""
        right = self.held.logits.argmax(axis=1) == self.held_labels
        return Rate.of(right[self.held_roles == Role.TEST])

    def outputs(self, place: Place = FRAME) -> Outputs:
        if place is None:
            return self.held
        return (self._grid_outputs if isinstance(place, Frame) else self._cluster_outputs)(place)

    def bank(self, key: str, settings: tuple[Setting, ...] = ()) -> IndicatorBank:
        """A bank of that one indicator, fitted."""
        return self._banks(key, settings)

    def table(self, key: str, settings: tuple[Setting, ...], place: Place) -> ScoreTable:
        """One indicator's scores, with its variants'."""
        tables = self._cluster_tables if isinstance(place, Cluster) else self._lasting_tables
        return tables(key, settings, place)

    def plane(self, features: Floats) -> Floats:
        """Penultimate space on the training rows' first two principal axes.

        A layer of one or two units is shown as it is.
        """
        if features.shape[1] <= 2:
            return features @ np.eye(features.shape[1], 2)
        return (features - self._mean) @ self._axes

    def _run(self, place: Cluster | Frame) -> Outputs:
        points = place.points() if isinstance(place, Frame) else rows.cluster_rows(place)[0]
        return self.network.outputs(points)

    def _fit(self, key: str, settings: tuple[Setting, ...]) -> IndicatorBank:
        kind = INDICATORS[key]
        changes = {name: type(getattr(kind, name))(value) for _, name, value in settings}
        return IndicatorBank(self.train, (kind(**changes).fit(self.train),))

    def _score(self, key: str, settings: tuple[Setting, ...], place: Place) -> ScoreTable:
        return self.bank(key, settings).score(self.outputs(place))


def _leading_axes(scatter: Floats) -> Floats:
    axes = np.linalg.eigh(scatter)[1][:, :-3:-1]
    # An eigenvector's sign is arbitrary; fixing it keeps the picture from flipping.
    signed: Floats = axes * np.where(axes.sum(axis=0) < 0, -1, 1)
    return signed


def _make_toy_model(training: Training) -> ToyModel:
    # The default's weights are shipped, since rounding differs between computers and the
    # paper's clusters were placed for these very weights.
    shipped = training == Training() and WEIGHTS.exists()
    return ToyModel(training, Network.load(WEIGHTS) if shipped else trained_network(training))


_MODELS = Memo(_make_toy_model, 16)


def toy_model_of(training: Training) -> ToyModel:
    return _MODELS(training)


MEMBERS = 5


@dataclass(frozen=True, eq=False)
class Committee:
    networks: tuple[Network, ...]

    def logits(self, points: Floats) -> Floats:
        return np.stack([network.activations(points)[-1] for network in self.networks])

    def shares(self, points: Floats) -> Floats:
        """The mean softmax, shape (n, classes)."""
        shares: Floats = np.mean([softmax(member) for member in self.logits(points)], axis=0)
        return shares

    def split(self, points: Floats) -> Split:
        return split_entropy(self.logits(points))


def train_committee(training: Training) -> Committee:
    """The members differ only in their starting weights."""
    rows, widths = training_rows(training), (*training.hidden, training.classes)
    starts = np.random.default_rng([Randomness.WEIGHTS, training.seed]).spawn(MEMBERS)
    return Committee(tuple(train_network(*rows, widths, training.steps, each) for each in starts))
