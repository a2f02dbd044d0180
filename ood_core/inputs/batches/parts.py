"""Takes a batch or a sample apart: what the model is given, and what is said of each row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.arrays import Array
from ood_core.base.errors import ExplorerError
from ood_core.base.names import fitting, listed
from ood_core.inputs.batches.given_pictures import (
    Picture,
    array_pictures,
    as_picture,
    is_one_picture,
)
from ood_core.inputs.options import Choices
from ood_core.rows.labels import are_marks, marked_labels

INPUTS = (
    *("pixel_values", "image", "images", "img", "picture", "pixels"),
    *("x", "input", "inputs", "data", "features"),
)
PATHS = ("path", "file", "filename", "filepath", "image_path")
LABELS = ("label", "labels", "y", "target", "targets", "class")
IDS = ("id", "ids", *PATHS)
UNNAMED = "#"  # starts the name of a tuple's further numbers


@dataclass(frozen=True, eq=False)
class Batch:
    inputs: Array | list[Picture]  # an array goes to the model as it is
    table: pd.DataFrame  # all else that has one value a row
    features: tuple[str, ...] = ()  # the columns of a table that the inputs were
    key: str = ""  # what the inputs were called
    others: Any = field(default_factory=dict)  # all its other parts by name, as they came
    marks: int = 0  # how many labels there are, if they came as a 0 or 1 for each


def plain(value: Any) -> Any:
    """A tensor as an array, from whichever device. Anything else stays as it is."""
    if not hasattr(value, "detach"):
        return value
    return (value.float() if value.is_floating_point() else value).numpy(force=True)


def column(names: Sequence[str], asked: str | None, usual: Sequence[str] = ()) -> str | None:
    """The one that was asked for, by name or pattern, or else the first with a usual name."""
    return next(iter(matching(names, [asked] if asked else usual)), None)


def matching(names: Sequence[str], patterns: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for each in patterns for name in fitting(each, names)))


def named_parts(item: Any) -> dict[str, Any]:
    """A dict's entries. A tuple's are the inputs, the labels, and then any ids or dicts."""
    if hasattr(item, "_asdict"):
        item = item._asdict()
    if isinstance(item, Mapping):
        return {str(key): plain(value) for key, value in item.items() if value is not None}
    if not isinstance(item, tuple | list) or (len(item) > 1 and all(map(is_one_picture, item))):
        return {"input": plain(item)}
    parts: dict[str, Any] = {}
    for at, part in enumerate(item):
        if isinstance(part, Mapping):
            parts |= named_parts(part)
        elif at < 2:
            parts[("input", "label")[at]] = plain(part)
        elif np.asarray(plain(part)).dtype.kind == "U":
            parts["id"] = part
        else:
            parts[f"{UNNAMED}{at}"] = plain(part)
    return parts


def is_sample(parts: Mapping[str, Any], choices: Choices) -> bool:
    """Whether it is one row and not a batch of them, by its picture or its label."""
    label = column(list(parts), choices.label, LABELS)
    lone = label is not None and np.ndim(parts[label]) == 0
    return lone or any(map(is_one_picture, parts.values()))


def collated(samples: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {key: [sample.get(key) for sample in samples] for key in samples[0]}


def _inputs(given: Any, shown: str) -> Array | list[Picture]:
    if isinstance(given, list | tuple) or given.dtype.kind in "OU":
        rows = [plain(each) for each in given]
        if all(map(is_one_picture, rows)):
            return [*map(as_picture, rows)]
        if all(getattr(each, "dtype", None) == np.uint8 and each.ndim > 1 for each in rows):
            return [picture for each in rows for picture in _inputs(each[None], shown)]
        if len({np.shape(each) for each in rows}) > 1:
            raise ExplorerError(f"The rows of {shown} have several shapes: resize or pad them.")
        given = np.array(rows)
    if given.dtype == np.uint8 and given.ndim > 2:
        channels_first = given.ndim == 4 and given.shape[3] not in (1, 3, 4)
        return [*array_pictures(np.moveaxis(given, 1, 3) if channels_first else given)]
    if given.dtype.kind not in "fiub":
        raise ExplorerError(f"{shown} gives neither numbers nor pictures: give one of those.")
    return given


def _input_key(parts: Mapping[str, Any], choices: Choices, shown: str, taken: Sequence[str]) -> str:
    names = list(parts)
    usual = column(names, None, INPUTS)
    if choices.features:
        found = matching(names, choices.features)
    elif taken and taken[0] in names and usual in (None, *taken):
        found = [taken[0]]
    elif usual:
        found = [usual]
    else:
        others = (name for name in names if name != column(names, choices.label, LABELS))
        wide = [name for name in others if np.ndim(parts[name][0]) > 0]
        found = wide or matching(names, PATHS)[:1]
    if len(found) != 1:
        raise ExplorerError(
            f"The batches of {shown} hold {listed(names)}: "
            "name the one that the model takes, as features='image'."
        )
    return found[0]


def batch_of(
    parts: Mapping[str, Any], choices: Choices, shown: str, taken: Sequence[str] = ()
) -> Batch:
    """`taken` is what the model calls its inputs, if that is known."""
    sized = (list, tuple, np.ndarray, pd.Series)
    parts = {key: part for key, part in parts.items() if isinstance(part, sized) and len(part)}
    parts = {key: it.to_numpy() if isinstance(it, pd.Series) else it for key, it in parts.items()}
    if not parts:
        raise ExplorerError(
            f"{shown} is empty or cannot be read: give a path, a DataFrame, an array, a Dataset "
            "or a DataLoader, whose batches are tensors, tuples or dicts."
        )
    key = _input_key(parts, choices, shown, taken)
    inputs, columns, marks = _inputs(parts[key], shown), {}, 0
    label = column(list(parts), choices.label, LABELS)
    for name, part in parts.items():
        if name == key or name.startswith(UNNAMED) or (name != label and np.ndim(part[0])):
            continue
        cells = np.asarray(part)
        if are_marks(cells):  # one-hot, or several labels
            cells, marks = marked_labels(cells), cells.shape[1]
        elif cells.ndim == 2:  # a column vector, or soft labels
            cells = cells[:, 0] if cells.shape[1] == 1 else cells.argmax(axis=1)
        if cells.shape == (len(inputs),):
            columns[name] = cells
        elif name == label:
            raise ExplorerError(
                f"{shown} has {len(inputs):,} rows and labels of shape {cells.shape}: "
                "give one class a row."
            )
    others = {name: part for name, part in parts.items() if name not in (key, label)}
    return Batch(inputs, pd.DataFrame(columns, pd.RangeIndex(len(inputs))), (), key, others, marks)


def frame_batch(frame: pd.DataFrame, choices: Choices, shown: str) -> Batch:
    """Its inputs are a column of pictures, paths or arrays, or else its columns of numbers."""
    frame = frame.rename(columns=str).reset_index(drop=True)
    names = list(frame.columns)
    named = [
        *(column(names, choices.label, LABELS[:2]), column(names, choices.id, IDS[:2])),
        *(column(names, choices.group), *matching(names, [*choices.meta, *choices.ignore])),
    ]
    numbers = list(frame.select_dtypes(["number", "bool"]).columns)
    free = [name for name in names if name not in named]
    lone = column([name for name in free if name not in numbers], None, (*INPUTS, *PATHS))
    chosen = [lone] if lone else [name for name in free if name in numbers]
    if choices.features:
        chosen = matching(names, choices.features)
    lacking = [each for each in choices.features if not column(names, each)]
    if lacking or not chosen:
        raise ExplorerError(
            f"{shown} has no column {listed(lacking) or 'of numbers or pictures'} for the model: "
            f"it has {listed(names)}."
        )
    rest = frame.drop(columns=chosen)
    if len(chosen) == 1 and chosen[0] not in numbers:
        return Batch(_inputs(frame[chosen[0]].tolist(), shown), rest, (), chosen[0], rest)
    if words := [name for name in chosen if name not in numbers]:
        raise ExplorerError(f"{listed(words)} in {shown} must be numbers: convert or leave them.")
    return Batch(frame[chosen].to_numpy(np.float32, na_value=np.nan), rest, tuple(chosen))
