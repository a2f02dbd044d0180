"""One training run: its rows, its own random generator, and gradient descent."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adam import adam

from ood_core.detectors.indicators.trained.learning.network import (
    DenseLayer,
    LearnerNetwork,
    decoder,
    encoder,
)


def uniform_divergence(logits: Tensor) -> Tensor:
    """KL(U || softmax) of each row: zero for a flat softmax, and growing with confidence."""
    return logits.logsumexp(1) - logits.mean(1) - math.log(logits.shape[1])


class Descent:
    """Adam on some networks, at a rate that falls to zero as the run ends.

    It calls torch's function: the optimiser class imports the compiler, which takes seconds.
    """

    def __init__(
        self,
        networks: Sequence[LearnerNetwork],
        rate: float,
        decay: float = 0.0,
        momentum: float = 0.9,
    ) -> None:
        self.tensors = [tensor for network in networks for tensor in network.trainable]
        self.rate, self.decay, self.momentum = rate, decay, momentum
        self.means = [torch.zeros_like(tensor) for tensor in self.tensors]
        self.squares = [torch.zeros_like(tensor) for tensor in self.tensors]
        self.counts = [torch.zeros(()) for _ in self.tensors]

    def step(self, loss: Tensor, done: float) -> None:
        # The fused step takes a tensor and its gradient to be laid out alike.
        gradients = [each.contiguous() for each in torch.autograd.grad(loss, self.tensors)]
        with torch.no_grad():
            adam(
                *(self.tensors, gradients, self.means, self.squares, [], self.counts),
                fused=True,
                amsgrad=False,
                beta1=self.momentum,
                beta2=0.99,
                lr=self.rate * min(1, 2 * (1 - done)),
                weight_decay=self.decay,
                eps=1e-8,
                maximize=False,
            )


@dataclass
class Trainer:
    inputs: Tensor  # standardised points (n, d) or pictures (n, C, H, W)
    labels: Tensor
    classes: int
    outliers: Tensor  # standardised alike; no rows if the indicator needs none
    random: torch.Generator
    effort: float

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.inputs.shape[1:])

    @property
    def on_points(self) -> bool:
        return self.inputs.ndim == 2

    @property
    def rate(self) -> float:
        return 1e-2 if self.on_points else 2e-3

    def network(self, layers: Sequence[DenseLayer], bias: bool = True) -> LearnerNetwork:
        return LearnerNetwork.drawn(layers, self.random, bias)

    def encoder(self, outputs: int, bias: bool = True) -> LearnerNetwork:
        return self.network(encoder(self.shape, outputs), bias)

    def decoder(self, code: int, per_value: int = 1) -> LearnerNetwork:
        return self.network(decoder(code, self.shape, per_value))

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.random)

    def batch(self, size: int | None = None) -> tuple[Tensor, Tensor]:
        """Training rows drawn at random, and their labels."""
        size = size or (128 if self.on_points else 64)
        rows = torch.randint(len(self.inputs), (size,), generator=self.random)
        return self.inputs[rows], self.labels[rows]

    def outlier_batch(self, size: int) -> Tensor:
        return self.outliers[torch.randint(len(self.outliers), (size,), generator=self.random)]

    def class_loss(self, network: LearnerNetwork) -> Tensor:
        inputs, labels = self.batch()
        return functional.cross_entropy(network(inputs), labels)

    def steps(self, points: int, pictures: int) -> Iterator[float]:
        """The share of the run that is done, before each of its steps."""
        count = math.ceil(self.effort * (points if self.on_points else pictures))
        return (step / count for step in range(count))

    def minimise(
        self,
        loss: Callable[[], Tensor],
        *networks: LearnerNetwork,
        points: int,
        pictures: int,
        decay: float = 0.0,
    ) -> None:
        """Descend `loss`, for the number of steps that is given for this kind of input."""
        descent = Descent(networks, self.rate, decay)
        for done in self.steps(points, pictures):
            descent.step(loss(), done)
