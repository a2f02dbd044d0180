"""Distances to the centres of transformed copies of the data (Bergman and Hoshen, 2020)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ood_core.detectors.indicators.base import Facts, Family, Uncertainty
from ood_core.detectors.indicators.trained.learner import Learner
from ood_core.rows.outputs import Need

if TYPE_CHECKING:
    from torch import Tensor

    from ood_core.detectors.indicators.trained.learning.network import LearnerNetwork
    from ood_core.detectors.indicators.trained.learning.trainer import Trainer


AFFINE_MAPS = 16
FEATURES = 32
CENTRE_ROWS = 1000
TRIPLET_WEIGHT = 0.1  # beside the cross-entropy, with which the paper steadies its training
EPSILON = 1e-12  # makes all transformations equally likely far from every centre


@dataclass
class Goad(Learner):
    margin: float = 1.0

    copies = 18
    facts = Facts(
        key="goad",
        title="GOAD",
        uncertainty=Uncertainty.EPISTEMIC,
        family=Family.SURVEYED,
        needs={Need.INPUTS},
        idea=(
            "Learn features in which each transformation of the training data forms its own tight "
            "cluster. A row is suspect if its copies do not land in the right clusters."
        ),
        formula=(
            r"-\sum_m\log\frac{e^{-\lVert f(T_m x)-c_m\rVert^2}+\epsilon}"
            r"{\sum_{m'}e^{-\lVert f(T_m x)-c_{m'}\rVert^2}+M\epsilon}"
        ),
        reason="The clusters were learnt on the training data alone, and mark its support.",
        fails="An OOD's copies land in the right clusters, as those of a similar picture do.",
        source="Bergman and Hoshen, Classification-Based Anomaly Detection for General Data, 2020",
        adaptation=(
            "Points get 16 random affine maps, as tables do in the paper, but from the plane to "
            "the plane. Pictures get GEOM's 72 transformations, as in the paper. Training has no "
            "penalty on the features' norm."
        ),
    )

    def learn(self, trainer: Trainer) -> Sequence[LearnerNetwork]:
        import torch
        from torch.nn.functional import cross_entropy, leaky_relu

        from ood_core.detectors.indicators.trained.learning.network import dense
        from ood_core.detectors.indicators.trained.learning.transformations import which

        width = trainer.shape[0]
        self.maps_ = trainer.normal(AFFINE_MAPS * trainer.on_points, width + 1, width).numpy()
        network = trainer.encoder(FEATURES)
        head = trainer.network(dense(FEATURES, len(self._features(network, trainer.inputs[:1]))))

        def loss() -> Tensor:
            features = self._features(network, trainer.batch(24 if trainer.on_points else 4)[0])
            distances = _squared_distances(features, features.mean(1))
            own = torch.eye(len(features), dtype=torch.bool)[:, None]
            nearest_other = distances.masked_fill(own, torch.inf).amin(2)
            triplet = (distances.diagonal(dim1=0, dim2=2).T + self.margin - nearest_other).relu()
            guesses = head(leaky_relu(features.flatten(0, 1)))
            return cross_entropy(guesses, which(features)) + TRIPLET_WEIGHT * triplet.mean()

        trainer.minimise(loss, network, head, points=450, pictures=600)
        sample, _ = trainer.batch(min(CENTRE_ROWS, 2 * len(trainer.inputs)))
        with torch.no_grad():
            features = torch.cat([self._features(network, part) for part in sample.split(8)], 1)
        self.centres_ = features.mean(1).numpy()
        return [network]

    def judge(self, networks: Sequence[LearnerNetwork], inputs: Tensor) -> Tensor:
        features = self._features(networks[0], inputs).double()
        distances = _squared_distances(features, features.new_tensor(self.centres_))
        logs = (-distances).logaddexp(features.new_tensor(math.log(EPSILON))).log_softmax(2)
        return -logs.diagonal(dim1=0, dim2=2).sum(1)

    def _features(self, network: LearnerNetwork, inputs: Tensor) -> Tensor:
        """Shape (M, n, features): those of each transformed copy of each row."""
        from ood_core.detectors.indicators.trained.learning.transformations import affine, geometric

        maps = inputs.new_tensor(self.maps_)
        copies = affine(inputs, maps) if len(maps) else geometric(inputs)
        return network(copies.flatten(0, 1)).view(len(copies), len(inputs), -1)


def _squared_distances(features: Tensor, centres: Tensor) -> Tensor:
    lengths = features.square().sum(2, keepdim=True) + centres.square().sum(1)
    return lengths - 2 * features @ centres.T
