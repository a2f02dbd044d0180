"""A density model trained to find auxiliary outliers less likely (Hendrycks et al., 2019a)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from ood_core.detectors.indicators.base import Facts, Family, Uncertainty
from ood_core.detectors.indicators.trained.learner import Learner
from ood_core.rows.outputs import Need

if TYPE_CHECKING:
    from torch import Tensor

    from ood_core.detectors.indicators.trained.learning.network import LearnerNetwork
    from ood_core.detectors.indicators.trained.learning.trainer import Trainer


SMALLEST_SCALE = 0.01  # of a logistic, or black pixels would have unbounded density


@dataclass
class ExposedDensity(Learner):
    weight: float = 1.0  # of the margin loss

    facts = Facts(
        key="outlier_exposure_density",
        title="Outlier Exposure, density",
        uncertainty=Uncertainty.EPISTEMIC,
        family=Family.SURVEYED,
        needs={Need.INPUTS, Need.OUTLIERS},
        idea=(
            "Learn the density of the inputs, each value given those before it. Train it also to "
            "find auxiliary outliers less likely than training rows, by a margin."
        ),
        formula=(
            r"\ell(x)=-\tfrac1D\log p(x),\quad \mathcal L=\ell(x)+"
            r"\lambda\max\big(0,\,1+\ell(x)-\ell(x')\big)"
        ),
        reason="It is an estimate of the density itself.",
        fails="An OOD is simpler than the training data: a picture that is mostly black is likely.",
        source=(
            "Hendrycks, Mazeika and Dietterich, Deep Anomaly Detection with Outlier Exposure, "
            "2019, section 4.4"
        ),
        adaptation=(
            "A masked MLP (MADE: Germain et al., 2015) stands in for PixelCNN++. It too is "
            "autoregressive, with a mixture of logistics for each coordinate or pixel. The "
            "outliers are those of Outlier Exposure. The logistics are continuous, not "
            "discretised, and training starts from scratch."
        ),
    )

    def learn(self, trainer: Trainer) -> Sequence[LearnerNetwork]:
        import torch

        from ood_core.detectors.indicators.trained.learning.network import dense

        values = math.prod(trainer.shape)
        hidden, components = ((64, 64), 8) if trainer.on_points else ((384,), 2)
        network = trainer.network(dense(values, *hidden, 3 * components * values))
        with torch.no_grad():  # components that start alike would stay alike
            network.biases[-1].view(3, components, values)[1] = torch.linspace(-1, 1, components)[
                :, None
            ]
        masks = _masks(values, hidden, 3 * components)

        def loss() -> Tensor:
            inputs, _ = trainer.batch()
            both = torch.cat([inputs, trainer.outlier_batch(len(inputs))])
            inside, outside = self.judge([network.masked(masks)], both).chunk(2)
            return (inside + self.weight * (1 + inside - outside).relu()).mean()

        trainer.minimise(loss, network, points=500, pictures=600)
        return [network.masked(masks)]

    def judge(self, networks: Sequence[LearnerNetwork], inputs: Tensor) -> Tensor:
        from torch.nn.functional import softplus

        values = inputs.flatten(1)[:, None]
        outputs = networks[0](inputs).view(len(values), 3, -1, values.shape[2])
        shares, means, raw = outputs.unbind(1)
        scales = SMALLEST_SCALE + raw.sigmoid() / 2
        offsets = (values - means) / scales
        logs = shares.log_softmax(1) - offsets - 2 * softplus(-offsets) - scales.log()
        return -logs.logsumexp(1).mean(1)


def _masks(values: int, hidden: Sequence[int], per_value: int) -> list[Tensor]:
    """Cut every path by which an output could see its own value, or a later one."""
    import torch

    order = torch.arange(values)
    # A hidden unit of degree k may see the values up to k.
    degrees = [order, *(torch.arange(width) * (values - 1) // width for width in hidden)]
    masks = [after[:, None] >= before for before, after in pairwise(degrees)]
    masks.append(order.repeat(per_value)[:, None] > degrees[-1])
    return [mask.float() for mask in masks]
