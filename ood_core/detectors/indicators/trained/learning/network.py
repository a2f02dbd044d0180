"""Small networks as bare tensors.

torch's own layers draw their first weights from the global generator, which threads share.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ood_core.base.arrays import Floats, Integers

LEAK = 0.1


class DenseLayer(NamedTuple):
    inputs: int
    outputs: int
    kernel: int = 0  # of a convolution that halves the picture; 0 for a dense layer

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.outputs, self.inputs, *([self.kernel] * 2 if self.kernel else []))


def dense(*widths: int) -> list[DenseLayer]:
    return [DenseLayer(before, after) for before, after in pairwise(widths)]


def encoder(shape: Sequence[int], outputs: int) -> list[DenseLayer]:
    """From a point (d,) by two hidden layers, or from a picture (C, H, W) by three convolutions."""
    if len(shape) == 1:
        return dense(shape[0], 64, 64, outputs)
    channels, height, width = shape
    positions = math.ceil(height / 8) * math.ceil(width / 8)
    convolutions = [DenseLayer(channels, 16, 5), DenseLayer(16, 32, 3), DenseLayer(32, 64, 3)]
    return convolutions + dense(64 * positions, 128, outputs)


def decoder(code: int, shape: Sequence[int], per_value: int = 1) -> list[DenseLayer]:
    """From a code to `per_value` numbers for each value of a point or picture."""
    hidden = (64, 64) if len(shape) == 1 else (128, 256)
    return dense(code, *hidden, per_value * math.prod(shape))


@dataclass
class LearnerNetwork:
    """Layers with leaky ReLUs between them."""

    layers: Sequence[DenseLayer]
    weights: list[Tensor]
    biases: list[Tensor]

    @classmethod
    def drawn(
        cls, layers: Sequence[DenseLayer], random: torch.Generator, bias: bool = True
    ) -> "LearnerNetwork":
        """Ready to train. Without `bias`, the biases are zero and stay so."""

        def uniform(shape: Sequence[int], layer: DenseLayer, gain: float) -> Tensor:
            bound = gain / math.sqrt(math.prod(layer.shape[1:]))
            values = torch.empty(shape).uniform_(-bound, bound, generator=random)
            return values.requires_grad_(gain > 0)

        weights = [uniform(layer.shape, layer, math.sqrt(3)) for layer in layers]
        return cls(layers, weights, [uniform([each.outputs], each, bias) for each in layers])

    @property
    def trainable(self) -> list[Tensor]:
        return [tensor for tensor in (*self.weights, *self.biases) if tensor.requires_grad]

    def __call__(self, values: Tensor) -> Tensor:
        for number, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if number:
                values = functional.leaky_relu_(values, LEAK)
            if weight.ndim == 2:
                values = functional.linear(values.flatten(1), weight, bias)
            else:
                values = values.contiguous(memory_format=torch.channels_last)
                values = functional.conv2d(values, weight, bias, 2, weight.shape[2] // 2)
        return values

    def before(self, layer: int, values: Tensor) -> Tensor:
        """What that layer is given, a row at a time. `layer` counts from the end."""
        front = LearnerNetwork(self.layers[:layer], self.weights[:layer], self.biases[:layer])
        return functional.leaky_relu(front(values), LEAK).flatten(1)

    def dense_layer(self, layer: int, values: Tensor) -> Tensor:
        """What that layer passes on. `layer` counts from the end."""
        values = functional.linear(values, self.weights[layer], self.biases[layer])
        return values if layer == -1 else functional.leaky_relu(values, LEAK)

    def masked(self, masks: Sequence[Tensor]) -> "LearnerNetwork":
        weights = [weight * mask for weight, mask in zip(self.weights, masks, strict=True)]
        return LearnerNetwork(self.layers, weights, self.biases)


def pack(networks: Sequence[LearnerNetwork]) -> tuple[Integers, Floats]:
    """A line for each layer, led by its network's number, and all their values end to end."""
    layout = [(number, *layer) for number, each in enumerate(networks) for layer in each.layers]
    pairs = (pair for each in networks for pair in zip(each.weights, each.biases, strict=True))
    values = torch.cat([tensor.detach().flatten() for pair in pairs for tensor in pair])
    return np.array(layout), values.numpy()


def unpack(layout: Integers, values: Floats, dtype: torch.dtype) -> list[LearnerNetwork]:
    rest = torch.tensor(values, dtype=dtype)
    networks = []
    for _, lines in groupby(layout.tolist(), key=lambda line: line[0]):
        network = LearnerNetwork([DenseLayer(*line[1:]) for line in lines], [], [])
        for layer in network.layers:
            size = math.prod(layer.shape)
            weight, bias, rest = rest.tensor_split([size, size + layer.outputs])
            network.weights.append(weight.view(layer.shape))
            network.biases.append(bias)
        networks.append(network)
    return networks
