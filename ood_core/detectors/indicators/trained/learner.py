"""The base of indicators that read raw inputs, and of those that train a network on them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from ood_core.base.arrays import Floats, Scores, blocks
from ood_core.base.errors import ExplorerError
from ood_core.base.stats.softmax import log_odds_against
from ood_core.detectors.indicators.base import Indicator
from ood_core.rows.outputs import Inputs, Need, Outputs

if TYPE_CHECKING:
    from torch import Tensor

    from ood_core.detectors.indicators.trained.learning.network import LearnerNetwork
    from ood_core.detectors.indicators.trained.learning.trainer import Trainer

BATCH_VALUES = 2**17
POINT_VALUES = 64  # a point's hidden layers take more room than the point does


class InputIndicator(Indicator, ABC):
    """Works on points or pixels, standardised by one scale so that shapes keep their angles."""

    def fit_scale(self, train: Outputs) -> Floats:
        """Learn the centre and the scale, and return the standardised training rows."""
        values = _values(self.inputs_of(train))
        self.centre_ = values.mean(axis=0 if values.ndim == 2 else None, dtype=np.float64)
        self.scale_ = np.sqrt(np.square(values - self.centre_).mean()) or np.float64(1)
        return self.standardised(self.inputs_of(train))

    def standardised(self, inputs: Inputs) -> Floats:
        """Points (n, d) in float64, or pictures (n, C, H, W) in float32."""
        values = _values(inputs)
        values -= self.centre_
        values /= self.scale_
        return values

    def inputs_of(self, rows: Outputs) -> Inputs:
        if rows.inputs is None:
            raise ExplorerError(f"{self.title} reads raw inputs: give it pictures, not features.")
        return rows.inputs


def _values(inputs: Inputs) -> Floats:
    rows = np.asarray(inputs[:])
    if rows.ndim == 2:
        return rows.astype(np.float64)
    pixels = rows.transpose(0, 3, 1, 2).astype(np.float32)
    return pixels / 255 if rows.dtype == np.uint8 else pixels


@dataclass
class Learner(InputIndicator, ABC):
    """Trains networks of its own. It never sees the study's classifier."""

    effort: float = 1.0  # multiplies the number of training steps
    seed: int = 0

    copies: ClassVar[int] = 1  # of each row in a scoring pass, which shortens the batches

    @abstractmethod
    def learn(self, trainer: Trainer) -> Sequence[LearnerNetwork]:
        """Train, and return the networks that `judge` needs."""

    def judge(self, networks: Sequence[LearnerNetwork], inputs: Tensor) -> Tensor:
        """The scores of a batch of standardised inputs: by default, the first network's doubt."""
        return inputs.new_tensor(log_odds_against(networks[0](inputs).numpy()))

    def fit(self, train: Outputs) -> Self:
        import torch

        from ood_core.detectors.indicators.trained.learning.network import pack
        from ood_core.detectors.indicators.trained.learning.trainer import Trainer

        inputs = self.fit_scale(train)
        outliers = inputs[:0]
        if Need.OUTLIERS in self.facts.needs:
            if train.outliers is None:
                raise ExplorerError(f"{self.title} trains against auxiliary outliers: give some.")
            outliers = self.standardised(train.outliers)
        trainer = Trainer(
            inputs=torch.from_numpy(inputs).float(),
            labels=torch.tensor(train.labels, dtype=torch.int64),
            classes=train.logits.shape[1],
            outliers=torch.from_numpy(outliers).float(),
            random=torch.Generator().manual_seed(self.seed),
            effort=self.effort,
        )
        self.layout_, self.weights_ = pack(self.learn(trainer))
        return self

    def score(self, rows: Outputs) -> Scores:
        return self.run(self.judge, rows)

    def run(
        self, work: Callable[[Sequence[LearnerNetwork], Tensor], Tensor], rows: Outputs
    ) -> Floats:
        """What `work` makes of the trained networks and the rows, a batch at a time."""
        import torch

        from ood_core.detectors.indicators.trained.learning.network import unpack

        inputs = self.inputs_of(rows)
        if not len(inputs):
            return np.empty(0)
        first = torch.from_numpy(self.standardised(inputs[:1]))
        networks = unpack(self.layout_, self.weights_, first.dtype)
        width = self.copies * first.numel() if first.ndim == 4 else POINT_VALUES
        batches = (
            torch.from_numpy(self.standardised(inputs[part]))
            for part in blocks(len(inputs), width, BATCH_VALUES)
        )
        return torch.cat([work(networks, batch) for batch in batches]).double().numpy()

    def logits(self, rows: Outputs) -> Floats:
        """The outputs of its first network."""
        return self.run(lambda networks, inputs: networks[0](inputs), rows)
