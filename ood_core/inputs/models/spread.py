"""Runs a build's network on a Ray cluster. Each worker loads it as the study will record it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ood_core.base.arrays import Array, Floats
from ood_core.base.cluster import spread
from ood_core.base.progress import Progress
from ood_core.inputs.models.spec import ModelRecord, ModelSpec
from ood_core.inputs.pictures.files import LazyPictures, Picture
from ood_core.rows.outputs import Head

if TYPE_CHECKING:
    from ood_core.inputs.torch_models.torch_model import Pass

SENTENCES = 1024  # that a worker is given at once


@dataclass(frozen=True)
class SpreadPictures:
    """A `TorchModel`'s way to have its chunks run elsewhere."""

    record: ModelRecord
    head: Head | None = None  # the study's, once it has been fitted

    def __call__(self, asked: "Pass", inputs: LazyPictures, size: int) -> Iterator[list[Array]]:
        parts = [inputs.pictures[at : at + size] for at in range(0, len(inputs), size)]
        return spread(partial(self._prepared, asked), parts)

    def _prepared(self, asked: "Pass") -> Callable[[Sequence[Picture]], list[Array]]:
        from ood_core.inputs.torch_models.own_network import OwnNetwork

        network = OwnNetwork.load(self.record.spec, self.record)
        headless = self.record.fitted_head and self.head is None
        model = network.backbone() if headless else network.classifier(self.head)
        prepare, ends = network.preprocessing, self.record.pixel_range
        return lambda pictures: model.run(asked, LazyPictures(pictures, prepare, ends))


def _embedder(spec: ModelSpec) -> Callable[[Sequence[str]], tuple[Floats, int]]:
    from ood_core.inputs.text.network import TextNetwork

    return TextNetwork(spec.model, spec.arguments).features


def spread_sentences(
    spec: ModelSpec, texts: Sequence[str], progress: Progress
) -> tuple[Floats, int]:
    parts = [texts[at : at + SENTENCES] for at in range(0, len(texts), SENTENCES)]
    features, cut = list[Floats](), 0
    for part, count in spread(partial(_embedder, spec), parts):
        progress("Embedding the sentences", len(features) / len(parts))
        features.append(part)
        cut += count
    return np.concatenate(features), cut
