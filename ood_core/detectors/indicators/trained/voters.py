"""The base of indicators whose score is the entropy of several predictions' mean."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ood_core.base.arrays import Floats
from ood_core.base.stats.softmax import Split, split_entropy
from ood_core.detectors.indicators.trained.learner import Learner
from ood_core.rows.outputs import Outputs

if TYPE_CHECKING:
    from torch import Tensor

    from ood_core.detectors.indicators.trained.learning.network import LearnerNetwork


class Voters(Learner, ABC):
    @abstractmethod
    def vote(self, networks: Sequence[LearnerNetwork], inputs: Tensor) -> list[Tensor]:
        """Each voter's logits."""

    def _stacked(self, networks: Sequence[LearnerNetwork], inputs: Tensor) -> Tensor:
        import torch

        return torch.stack(self.vote(networks, inputs), dim=1)

    def judge(self, networks: Sequence[LearnerNetwork], inputs: Tensor) -> Tensor:
        import torch

        logits = self._stacked(networks, inputs).numpy().swapaxes(0, 1)
        return torch.from_numpy(np.add(*split_entropy(logits)))

    def votes(self, rows: Outputs) -> Floats:
        """Logits, shape (voters, n, classes)."""
        return self.run(self._stacked, rows).swapaxes(0, 1)

    def split(self, rows: Outputs) -> Split:
        """The two parts whose sum is the score."""
        return split_entropy(self.votes(rows))
