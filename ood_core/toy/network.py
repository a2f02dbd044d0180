"""A small ReLU classifier in NumPy, so that the playground starts and retrains without torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from ood_core.base.arrays import Array, Floats, Integers
from ood_core.base.atomic import replacing
from ood_core.base.stats.softmax import softmax
from ood_core.rows.outputs import Head, Inputs, Outputs

LEARNING_RATE = 0.01
BATCH = 1500  # a training set up to this size is one batch


@dataclass(frozen=True, eq=False)
class Network:
    """Implements `outputs.Model`. Each weight is (inputs, outputs); the last layer is the head."""

    weights: Sequence[Floats]
    biases: Sequence[Floats]

    def activations(self, points: Floats) -> list[Floats]:
        """The points, each hidden layer's output, and the logits."""
        layers = [points]
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            layers.append(np.maximum(layers[-1] @ weight + bias, 0))
        return [*layers, layers[-1] @ self.weights[-1] + self.biases[-1]]

    def slopes(self, layers: Sequence[Floats], at_logits: Floats) -> list[Floats]:
        """Carry a gradient back from the logits, to each layer's output before its ReLU."""
        slopes = [at_logits]
        for weight, layer in zip(self.weights[:0:-1], layers[-2:0:-1], strict=True):
            slopes.append((slopes[-1] @ weight.T) * (layer > 0))
        return slopes[::-1]

    def outputs(self, inputs: Inputs) -> Outputs:
        points, *_, features, logits = self.activations(np.asarray(inputs[:], np.float64))
        head = Head(self.weights[-1].T, self.biases[-1])
        return Outputs(features, logits, head=head, model=self, inputs=points)

    def nudged_logits(self, inputs: Inputs, step: float, temperature: float) -> Floats:
        return self.activations(self._stepped(inputs, None, step, temperature))[-1]

    def attacked(self, inputs: Inputs, labels: Integers, step: float) -> Array:
        return self._stepped(inputs, labels, -step, 1.0)

    def _stepped(
        self, inputs: Inputs, labels: Integers | None, step: float, temperature: float
    ) -> Floats:
        """A signed step up the label's log-odds: the way of its log-probability, unsaturated."""
        layers = self.activations(np.asarray(inputs[:], np.float64))
        logits = layers[-1] / temperature
        chosen = logits.argmax(axis=1) if labels is None else labels
        own = np.arange(logits.shape[1]) == chosen[:, None]
        at_logits = own - softmax(np.where(own, -np.inf, logits))
        moved: Floats = layers[0] + step * np.sign(
            self.slopes(layers, at_logits)[0] @ self.weights[0].T
        )
        return moved

    def save(self, path: Path) -> None:
        arrays = {f"weight{at}": weight for at, weight in enumerate(self.weights)}
        arrays |= {f"bias{at}": bias for at, bias in enumerate(self.biases)}
        with replacing(path) as partial:
            partial.write_bytes(save(arrays))

    @classmethod
    def load(cls, path: Path) -> "Network":
        arrays = load_file(path)
        layers = range(len(arrays) // 2)
        return cls(*([arrays[f"{kind}{at}"] for at in layers] for kind in ("weight", "bias")))


def train_network(
    points: Floats,
    labels: Integers,
    widths: Sequence[int],
    steps: int,
    generator: np.random.Generator,
) -> Network:
    """Minimise the cross-entropy with Adam. `widths` are the hidden layers', then the classes."""
    shapes = list(pairwise((2, *widths)))
    weights = [generator.uniform(-1, 1, shape) / np.sqrt(shape[0]) for shape in shapes]
    biases = [generator.uniform(-1, 1, after) / np.sqrt(before) for before, after in shapes]
    network, parameters = Network(weights, biases), [*weights, *biases]
    means, squares = ([np.zeros_like(each) for each in parameters] for _ in range(2))
    targets = np.eye(widths[-1])[labels]
    for step in range(1, steps + 1):
        batch = generator.integers(len(points), size=BATCH) if len(points) > BATCH else slice(None)
        layers = network.activations(points[batch])
        slopes = network.slopes(layers, (softmax(layers[-1]) - targets[batch]) / len(layers[0]))
        gradients = [layer.T @ slope for layer, slope in zip(layers, slopes, strict=False)]
        gradients += [slope.sum(axis=0) for slope in slopes]
        for value, gradient, mean, square in zip(
            parameters, gradients, means, squares, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            size = np.sqrt(square / (1 - 0.999**step)) + 1e-8
            value -= LEARNING_RATE * mean / (1 - 0.9**step) / size
    return network
