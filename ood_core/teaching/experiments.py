"""The experiments on Fashion-MNIST behind lessons 7, 9 and 10, and their shipped results.

Lesson 7 trains three methods on each training set, after de Jong et al. (arXiv 2408.12175).
Lessons 9 and 10 run the `fashion` study's network on clean, spoilt and strange pictures.

`python -m ood_core.teaching.experiments` makes data/lessons.npz again, in some ten minutes.
Each training run is kept in the cache until all are done, so an interrupted one carries on.
"""

import shutil
import sys
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ood_core.base.arrays import Array, Integers
from ood_core.base.atomic import replacing
from ood_core.base.folders import SHIPPED, SHIPPED_STUDIES, SHIPPED_WEIGHTS, cache_folder
from ood_core.base.stats.pvalues import p_values
from ood_core.base.stats.softmax import softmax, split_entropy
from ood_core.detectors.indicators import INDICATORS
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.detectors.indicators.laplace import LaplaceEntropy
from ood_core.detectors.indicators.trained.deep_ensemble import DeepEnsemble
from ood_core.detectors.indicators.trained.mc_dropout import McDropout
from ood_core.inputs.pictures.distortions import distorted
from ood_core.rows.outputs import Head, Outputs
from ood_core.rows.public_sets import ImageSet, load_image_set
from ood_core.rows.roles import Role
from ood_core.rows.sets import IN_SET
from ood_core.study import storage
from ood_core.study.study import Study

RESULTS = SHIPPED / "lessons.npz"
PICTURES = "fashion_test"
TRAINING_PICTURES = "fashion_train_sample"
STUDY = "fashion"
TESTED = 2000  # pictures

METHODS = {"ensemble": "Deep ensemble", "dropout": "MC dropout", "laplace": "Laplace"}
SIZES = (10_000, 3000, 1000, 300, 100)
NOISES = (0, 10, 25, 50, 75)  # the percentage of training labels that are shuffled
LABELS = (0, 1, 2, 3, 4, 7)  # the six classes of the training pictures

AMOUNTS = {
    "blur": (0, 2, 3, 4, 6, 8, 12),
    "noise": (0, 5, 10, 15, 20, 30, 50),
    "darken": (0, 24, 40, 56, 72, 80, 88),
}
SCORES = ("sbp", "laplace_entropy", "laplace_information", "mahalanobis", "knn")
ALPHA = 0.05
KNOWN, STRANGERS = "known", "strangers"  # clean pictures, of the six classes and of the other four


class Condition(NamedTuple):
    """A training set."""

    size: int = SIZES[0]
    noise: int = 0
    held_out: int | None = None

    @property
    def name(self) -> str:
        return f"size{self.size}-noise{self.noise}-without{self.held_out}"


BY_SIZE = tuple(Condition(size=size) for size in SIZES)
BY_NOISE = tuple(Condition(noise=noise) for noise in NOISES)
BY_CLASS = tuple(Condition(held_out=label) for label in LABELS)


@cache
def pictures() -> ImageSet:
    return load_image_set(PICTURES)


@cache
def tested() -> Integers:
    """The positions of the pictures on which each condition's networks are tried."""
    return np.flatnonzero(np.isin(pictures().labels, LABELS))[:TESTED]


@cache
def results() -> dict[str, Array]:
    with np.load(RESULTS) as arrays:
        return dict(arrays)


def training_set(condition: Condition) -> ImageSet:
    """A smaller set lies within each larger one, and so do the shuffled labels."""
    whole, random = load_image_set(TRAINING_PICTURES), np.random.default_rng(0)
    some = whole.take(random.permutation(len(whole))[: condition.size])
    labels, shuffled = some.labels.copy(), len(some) * condition.noise // 100
    labels[:shuffled] = random.permutation(labels[:shuffled])
    return replace(some, labels=labels).take(labels != condition.held_out)


def _last_layer(ensemble: DeepEnsemble, rows: Outputs) -> Outputs:
    """The rows as the ensemble's first member sees them."""
    import torch

    from ood_core.detectors.indicators.trained.learning.network import unpack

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
    test = rows(pictures().images[tested()])
    ensemble = DeepEnsemble(effort).fit(train)
    laplace = LaplaceEntropy(least_kept=0).fit(_last_layer(ensemble, train))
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


def spoilt(image: Array, kind: str, amount: int) -> Array:
    """A grey picture (H, W, 1), as the page *Try a picture* would spoil it."""
    picture = Image.fromarray(image[..., 0]).convert("RGB")
    return np.asarray(distorted(picture, {kind: amount}, len(image)))[..., :1]


def measure_spoilt(count: int = TESTED) -> dict[str, Array]:
    """Thresholds come from the study's calibration rows, and all figures from its test rows."""
    from ood_core.shipped.recipe_networks import load_model, load_source
    from ood_core.shipped.recipes import RECIPES

    study, recipe = Study(SHIPPED_STUDIES / STUDY), RECIPES[STUDY]
    model = load_model(
        recipe, SHIPPED_WEIGHTS / f"{recipe.name}.safetensors", 1, len(study.classes)
    )
    seen, _ = load_source(recipe.dataset.train)
    train = replace(model.outputs(seen.images), labels=seen.labels, stages=())
    bank = IndicatorBank.fit(train, [INDICATORS[key]() for key in SCORES])
    images, positions = pictures().images, study.rows["position"].to_numpy()
    usual = bank.score(model.outputs(images[positions[study.roles == Role.CALIBRATION]]))

    def run(name: str, shown: Array) -> dict[str, Array]:
        outputs = model.outputs(shown)
        scores = bank.score(outputs)
        p = [p_values(usual[key], scores[key]) for key in SCORES]
        made = {
            "logits": outputs.logits.astype(np.float16),
            "flagged": np.less_equal(p, ALPHA),
        }
        if name in (KNOWN, STRANGERS):
            made["scores"] = np.array([scores[key] for key in SCORES])
        return {f"{name}.{field}": values for field, values in made.items()}

    random, arrays = np.random.default_rng(0), {}
    for name, sets in ((KNOWN, [IN_SET]), (STRANGERS, study.ood_sets)):
        rows = random.permutation(np.flatnonzero(study.test_rows(*sets)))[:count]
        arrays[f"{name}.positions"] = positions[rows].astype(np.uint16)
        arrays |= run(name, images[positions[rows]])
    known = images[arrays[f"{KNOWN}.positions"]]
    for kind, amounts in AMOUNTS.items():
        for amount in amounts[1:]:
            arrays |= run(f"{kind}{amount}", np.array([spoilt(e, kind, amount) for e in known]))
    return arrays


def ship_results() -> None:
    checkpoints = cache_folder() / "lessons"
    conditions = dict.fromkeys((*BY_SIZE, *BY_NOISE, *BY_CLASS))
    arrays: dict[str, Any] = measure_spoilt()
    for number, condition in enumerate(conditions, 1):
        path = checkpoints / f"{condition.name}.npz"
        if not path.exists():
            print(f"Training, {number} of {len(conditions)}", file=sys.stderr)
            storage.write_arrays(path, measure_split(condition))
        arrays |= {f"{condition.name}.{k}": v for k, v in storage.read_arrays(path).items()}
    with replacing(RESULTS) as partial:
        np.savez_compressed(partial, **arrays)
    shutil.rmtree(checkpoints)


if __name__ == "__main__":
    ship_results()
    print(f"Wrote {RESULTS}")
