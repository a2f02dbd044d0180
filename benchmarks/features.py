"""The core is measured on made-up features that behave like a network's.

Ten classes in a small latent space pass through a fixed random ReLU network. OOD rows fall between
the classes, where a neighbour search has most to do.
"""

import numpy as np

from ood_core.base.arrays import Floats, Integers, blocks
from ood_core.rows.outputs import Head, Outputs

CLASSES = 10
LATENT = 12
HIDDEN = 128
SEPARATION = 1.5  # of the class centres, in each latent dimension, in units of a class's spread


class FeatureSource:
    def __init__(self, width: int) -> None:
        self._random = random = np.random.default_rng(0)
        self._centres = SEPARATION * random.standard_normal((CLASSES, LATENT), np.float32)
        self._first = random.standard_normal((LATENT, HIDDEN), np.float32) / LATENT**0.5
        self._second = random.standard_normal((HIDDEN, width), np.float32) / HIDDEN**0.5
        labels = np.arange(5000) % CLASSES
        features = self._features(self._centres[labels])
        means = np.stack([features[labels == label].mean(axis=0) for label in range(CLASSES)])
        weight = (means - means.mean(axis=0)).astype(np.float64) * 128 / width
        self.head = Head(weight, -np.vecdot(weight, means + means.mean(axis=0)) / 2)

    def inside(self, count: int) -> Outputs:
        labels = self._random.integers(CLASSES, size=count)
        return self._outputs(self._centres[labels], labels)

    def outside(self, count: int) -> Outputs:
        mixtures = self._random.dirichlet(np.full(CLASSES, 0.5), count).astype(np.float32)
        return self._outputs(mixtures @ self._centres, np.empty(0, int))

    def scored(self, count: int) -> Outputs:
        """Half iD rows, then half OOD rows."""
        halves = self.inside(count // 2), self.outside(count - count // 2)
        features = np.concatenate([half.features for half in halves])
        return Outputs(features, np.concatenate([half.logits for half in halves]), head=self.head)

    def _outputs(self, centres: Floats, labels: Integers) -> Outputs:
        features = self._features(centres)
        logits = features @ self.head.weight.T.astype(np.float32) + self.head.bias
        return Outputs(features, logits.astype(np.float32), labels, head=self.head)

    def _features(self, centres: Floats) -> Floats:
        features = np.empty((len(centres), self._second.shape[1]), np.float32)
        for part in blocks(len(centres), HIDDEN):
            latent = centres[part] + self._random.standard_normal(centres[part].shape, np.float32)
            features[part] = np.maximum(np.maximum(latent @ self._first, 0) @ self._second + 0.2, 0)
        return features
