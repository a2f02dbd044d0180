"""A program's DataLoader, Dataset, DataFrame, array or iterable, as one run of batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from ood_core.base.errors import ExplorerError
from ood_core.inputs.batches import loaders
from ood_core.inputs.batches.given_pictures import is_one_picture
from ood_core.inputs.batches.parts import (
    LABELS,
    Batch,
    batch_of,
    collated,
    column,
    frame_batch,
    is_sample,
    named_parts,
    plain,
)
from ood_core.inputs.options import Choices

SAMPLES = 64  # that are gathered into a batch


def is_of_torch(source: Any) -> bool:
    """Asked without importing torch, which a study of tables never needs."""
    return any(kind.__module__.partition(".")[0] == "torch" for kind in type(source).__mro__)


def is_for_an_album(source: Any, any_array: bool) -> tuple[bool, Any]:
    """Whether it is pictures alone, as files, PIL's or uint8 arrays; and `source`, to read on."""

    def is_picture(item: Any) -> bool:
        if isinstance(item, np.ndarray):
            return any_array or (item.dtype == np.uint8 and item.ndim > 2)
        return is_one_picture(item)

    if isinstance(source, str | PathLike | Mapping | pd.DataFrame) or is_of_torch(source):
        return False, source
    if isinstance(source, np.ndarray) or is_one_picture(source) or not isinstance(source, Iterable):
        return is_picture(source), source
    first = list(islice(items := iter(source), 1))
    return all(map(is_picture, first)), chain(first, items) if items is source else source


@dataclass(frozen=True, eq=False)
class Stream:
    source: Any
    shown: str
    choices: Choices
    taken: Sequence[str] = ()  # what the model calls its inputs

    @cached_property
    def _is_loader(self) -> bool:
        return hasattr(self.source, "batch_sampler") and hasattr(self.source, "dataset")

    @cached_property
    def _items(self) -> Any:
        return loaders.in_order(self.source, self.shown) if self._is_loader else self.source

    @cached_property
    def is_whole(self) -> bool:
        """It is one batch: a table, an array, a dict of arrays, or inputs and labels as a pair."""
        source = self.source
        if isinstance(source, tuple):
            return not all(isinstance(each, tuple | Mapping) for each in source)
        if isinstance(source, list) and len(source) == 2:  # as a DataLoader gives its batches
            inputs, labels = (getattr(each, "shape", ()) for each in source)
            return len(inputs) > len(labels) > 0
        lone = is_one_picture(source) or hasattr(source, "__array__")
        return lone or isinstance(source, Mapping)

    @property
    def expected(self) -> int | None:
        """How many rows it has, if it says."""
        if self.is_whole:
            return len(self.first.inputs)
        try:
            return len(self._items) * (len(self.first.inputs) if self._has_batches else 1)
        except TypeError:
            return None

    @cached_property
    def _has_batches(self) -> bool:
        if self._is_loader:
            return self.source.batch_sampler is not None or not self._opens_with_a_sample
        is_dataset = hasattr(self.source, "__getitem__") and not isinstance(self.source, Sequence)
        return not (is_dataset and hasattr(self.source, "__len__")) and not (
            self._opens_with_a_sample
        )

    @property
    def _opens_with_a_sample(self) -> bool:
        return any(is_sample(named_parts(it), self.choices) for it in self._begun[0])

    def _pass(self) -> Iterator[Any]:
        items = self._items
        if isinstance(items, Iterable):
            return iter(items)
        if hasattr(items, "__len__") and hasattr(items, "__getitem__"):
            return (items[at] for at in range(len(items)))
        return iter([items])  # which `batch_of` refuses

    @cached_property
    def _begun(self) -> tuple[list[Any], Iterator[Any]]:
        """The first pass and its first item, since a generator cannot begin again."""
        items = self._pass()
        return list(islice(items, 1)), items

    def _batch(self, parts: Mapping[str, Any]) -> Batch:
        return batch_of(parts, self.choices, self.shown, self.taken)

    def _batches(self, items: Iterator[Any]) -> Iterator[Batch]:
        if self._has_batches:
            yield from (self._batch(named_parts(it)) for it in items)
            return
        while samples := [named_parts(item) for item in islice(items, SAMPLES)]:
            yield self._batch(collated(samples))

    def _whole(self) -> Iterator[Batch]:
        source = self.source
        if isinstance(source, pd.Series):
            source = source.to_frame().T.infer_objects()
        if isinstance(source, pd.DataFrame):
            if len(source):
                yield frame_batch(source, self.choices, self.shown)
            return
        parts = named_parts(source)
        lone = is_sample(parts, self.choices)
        yield self._batch(collated([parts]) if lone else parts)

    @cached_property
    def _first_pass(self) -> tuple[Batch, Iterator[Batch]]:
        batches = self._whole() if self.is_whole else self._batches(chain(*self._begun))
        if (first := next(batches, None)) is None:
            raise ExplorerError(f"{self.shown} gives no rows: give at least one.")
        return first, batches

    @property
    def first(self) -> Batch:
        return self._first_pass[0]

    @property
    def first_classes(self) -> int:
        """How many classes the first batch shows, by its largest label if they are numbered."""
        table = self.first.table
        if not (label := column(list(table.columns), self.choices.label, LABELS)):
            return 0
        if self.first.marks:
            return self.first.marks
        labels = table[label]
        return int(labels.max()) + 1 if labels.dtype.kind in "iuf" else labels.nunique()

    def batches(self) -> Iterator[Batch]:
        """To be run through once."""
        return chain([self.first], self._first_pass[1])

    def second_pass(self) -> Iterator[Batch]:
        """Nothing, where the rows are in memory or cannot be had again."""
        fixed = self.is_whole or isinstance(self.source, Sequence)
        return iter(()) if fixed else self._batches(self._pass())

    @property
    def is_indexed(self) -> bool:
        """Whether it is a Dataset, or a loader of one, whose rows can be had by their places."""
        dataset = self.source.dataset if self._is_loader else self.source
        return not (self.is_whole or isinstance(self.source, Sequence)) and loaders.is_indexed(
            dataset
        )

    def opened_by(self, opener: Callable[[str], Image.Image]) -> "Stream":
        """With an `ImageFolder`'s files opened in that way."""
        source = loaders.changed(
            self.source, lambda each: {"loader": opener} if loaders.is_plain_folder(each) else {}
        )
        return self if source is self.source else replace(self, source=source)

    def own_transform(self) -> tuple[Any, Image.Image, Batch] | None:
        """Its Dataset's transform, the first picture that this is given, and the first batch."""
        given: list[tuple[Any, Image.Image]] = []

        def watched(transform: Any, picture: Any, *more: Any, **named: Any) -> Any:
            if isinstance(picture, Image.Image) and not given:
                given.append((transform, picture.copy()))
            return transform(picture, *more, **named)

        def watching(layer: Any) -> dict[str, Any]:
            if hasattr(layer, "batch_sampler"):
                return {"num_workers": 0, "timeout": 0}
            return {
                name: partial(watched, held)
                for name, held in getattr(layer, "__dict__", {}).items()
                if callable(held)
                and (name == "transform" or "torchvision.transforms" in type(held).__module__)
            }

        if not self.is_indexed:
            return None
        with suppress(TypeError, AttributeError):  # its code does more than call it on a picture
            first = replace(self, source=loaders.changed(self.source, watching)).first
            return (*given[0], first) if given else None
        return None

    def _datasets(self) -> Iterator[Any]:
        """The source, and whatever it is a loader or a subset of."""
        each = self.source
        while each is not None and not self.is_whole:
            yield each
            each = getattr(each, "dataset", None)

    @property
    def class_names(self) -> list[str]:
        """Those that its numbered labels stand for, as torchvision or Hugging Face records them."""
        for each in self._datasets():
            if getattr(each, "target_transform", None):
                break
            described = getattr(each, "features", None)
            label = self.choices.label or "label"
            hub = described.get(label) if isinstance(described, Mapping) else None
            names = getattr(each, "classes", getattr(hub, "names", None))
            if isinstance(names, list | tuple) and len(set(map(str, names))) == len(names):
                return [str(name) for name in names]
        return []

    @property
    def normalisation(self) -> tuple[tuple[float, ...], tuple[float, ...]] | None:
        """The mean and std of a `Normalize` in which its Dataset's transform ends."""
        for each in loaders.layers(self.source):
            steps = getattr(getattr(each, "transform", None), "transforms", None) or [None]
            if type(last := steps[-1]).__name__ == "Normalize" and hasattr(last, "std"):
                mean, std = (np.ravel(plain(it)) for it in (last.mean, last.std))
                return tuple(mean.tolist()), tuple(std.tolist())
        return None


def as_arrays(source: Any, shown: str) -> dict[str, Any]:
    """With no model to run, a source's inputs are its features."""
    if hasattr(source, "detach"):
        return {"features": plain(source)}
    batches = list(Stream(source, shown, Choices()).batches())
    features: list[Any] = [batch.inputs for batch in batches]
    if any(isinstance(each, list) or each.ndim > 2 for each in features):
        raise ExplorerError(f"{shown} gives no vectors of features: add a model to make them.")
    table = pd.concat([batch.table for batch in batches])
    label = column(list(table.columns), None, LABELS)
    columns = {
        "labels" if name == label else str(name): cells.to_numpy() for name, cells in table.items()
    }
    if "logits" in batches[0].others:
        columns["logits"] = np.concatenate([batch.others["logits"] for batch in batches])
    return {"features": np.concatenate(features), **columns}
