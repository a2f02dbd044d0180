"""Several networks trained on the same points: a deep ensemble, small enough to train live."""

from dataclasses import dataclass

import numpy as np

from ood_core.base.arrays import Floats
from ood_core.base.stats.softmax import Split, softmax, split_entropy
from ood_core.toy import Training
from ood_core.toy.network import Network, train_network
from ood_core.toy.rows import Randomness, training_rows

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
