"""x

Lesson 7 trains three methods on each training set, after de Jong et al. (arXiv 2408.12175).
Lessons 9 and 10 run the `fashion` study's network on clean, spoilt and strange pictures.
"""

from dataclasses import replace

import numpy as np

from ood_core.base.arrays import Array
from ood_core.base.stats.softmax import softmax, split_entropy
from ood_core.detectors.indicators.laplace import LaplaceEntropy
from ood_core.detectors.indicators.trained.deep_ensemble import DeepEnsemble
from ood_core.detectors.indicators.trained.learning.network import unpack
from ood_core.detectors.indicators.trained.mc_dropout import McDropout
from ood_core.rows.outputs import Head, Outputs
from ood_core.rows.public_sets import ImageSet, load_image_set
from ood_core.teaching.experiments import design
from ood_core.teaching.experiments.design import Condition


def training_set(condition: Condition) -> ImageSet:
    """A smaller set lies within each larger one, and so do the shuffled labels."""
    whole, random = load_image_set(design.TRAINING_PICTURES), np.random.default_rng(0)
    some = whole.take(random.permutation(len(whole))[: condition.size])
    labels, shuffled = some.labels.copy(), len(some) * condition.noise // 100
    labels[:shuffled] = random.permutation(labels[:shuffled])
    return replace(some, labels=labels).take(labels != condition.held_out)


def _last_layer(ensemble: DeepEnsemble, rows: Outputs) -> Outputs:
    """The rows as the ensemble's first member sees them."""
    import torch

    first = unpack(ensemble.layout_, ensemble.weights_, torch.float64)[0]
    head = Head(first.weights[-1].numpy(), first.biases[-1].numpy())
    features = ensemble.run(lambda networks, inputs: networks[0].before(-1, inputs), rows)
    return Outputs(features, head(features), head=head)


def measure_split(condition: Condition, effort: float = 1.0) -> dict[str, Array]:
    """Each method's `split` (2, n) and `predicted` class on the test pictures, methods first."""
    chosen = training_set(condition)
    classes, labels = np.unique(chosen.labels, return_inverse=True)

    def rows(images: Array) -> Outputs:
        return Outputs(images[:, :0], np.empty((len(images), len(classes))), inputs=images)

    train = replace(rows(chosen.images), labels=labels)
    test = rows(design.pictures().images[design.tested()])
    ensemble = DeepEnsemble(effort).fit(train)
    laplace = LaplaceEntropy().fit(_last_layer(ensemble, train))
    votes = (
        ensemble.votes(test),
        McDropout(effort).fit(train).votes(test),
        np.hstack(list(laplace.drawn_logits(_last_layer(ensemble, test)))),
    )
    winners = [np.mean([*map(softmax, each)], axis=0).argmax(axis=1) for each in votes]
    return {
        "split": np.array([split_entropy(each) for each in votes], np.float16),
        "predicted": classes[winners].astype(np.uint8),
    }
