"""What a model's input tensors are like, and how they become the pixels that networks run on.

Pixels are N x H x W x C and not yet normalised, since ODIN and FGSM step in those. Rows that are no
pictures travel in the same layout: a vector is one pixel, with a channel for each entry. So is a
row of several inputs, one after the other.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np
import pandas as pd
from PIL import Image

from ood_core.base.arrays import Array
from ood_core.base.errors import ExplorerError
from ood_core.base.records import Record
from ood_core.inputs.batches.parts import plain
from ood_core.inputs.pictures.pixels import Opening
from ood_core.inputs.pictures.resizing import Resizing

ROUNDING = 0.01  # how far pixels may leave [0, 1]
EXACT = 2**24  # the largest whole number that a pixel can carry


def shape_text(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape)) or "one number"


def _in_unit_range(values: Array) -> bool:
    return bool(values.min() >= -ROUNDING and values.max() <= 1 + ROUNDING)


class OtherInput(Record):
    """One that the model's `forward` names beside its first, such as a mask."""

    name: str
    shape: tuple[int, ...]  # of one row
    kind: Literal["bool", "int64", "float32"]
    usual: float  # a value for trying the model with

    @classmethod
    def of(cls, name: str, given: Any) -> "OtherInput | None":
        """None unless it is numbers of one shape."""
        if (values := _numbers(given)) is None:
            return None
        kind: Any = {"b": "bool", "f": "float32"}.get(values.dtype.kind, "int64")
        usual = float(np.nan_to_num(np.quantile(values.astype(float), 0.5, method="lower")))
        return cls(name=name, shape=values.shape[1:], kind=kind, usual=usual)

    def probe(self, rows: int) -> Array:
        """A mask is on at every other place, since either of its values may hide them all."""
        values = np.full((rows, *self.shape), self.usual)
        if self.shape and self.usual in (0, 1):
            values[..., ::2], values[..., 1::2] = 1, 0
        return values.astype(self.kind)

    def rows(self, parts: Any, count: int, shown: str) -> Array:
        if (values := _numbers(parts[self.name]) if self.name in parts else None) is None:
            raise ExplorerError(
                f"The model also takes {self.name}, which {shown} lacks: give dicts with all its "
                "inputs, as for training."
            )
        if values.shape != (count, *self.shape) and (count, values.shape) != (1, self.shape):
            raise ExplorerError(
                f"{self.name} in {shown} has rows of {shape_text(values.shape[1:])}, and this "
                f"study's are {shape_text(self.shape)}: prepare them as the training rows were."
            )
        if not (np.abs(values) <= (np.inf if self.kind == "float32" else EXACT)).all():
            raise ExplorerError(
                f"{self.name} in {shown} holds NaN, or whole numbers past {EXACT:,}: mend those."
            )
        return values.reshape(count, *self.shape)


def _numbers(given: Any) -> Array | None:
    with suppress(ValueError, TypeError):  # rows of several shapes
        values = given if getattr(given, "dtype", "O") != "O" else [*map(plain, given)]
        return array if (array := np.asarray(values)).dtype.kind in "fiub" else None
    return None


class TensorForm(Record):
    shape: tuple[int, ...]  # of one row, as the model takes it
    whole_numbers: bool = False
    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)
    normalised: bool = True  # tensors come with that done; or else it is done here
    resized: bool = False  # tensors of any height and width are brought to `shape`
    low: tuple[float, ...] = (0.0,)  # each channel's black and white, in pixels
    high: tuple[float, ...] = (1.0,)
    columns: tuple[str, ...] = ()  # of the table that the rows come from
    resizing: Resizing | None = None  # what a program's transform does to a picture
    opening: Opening | None = None  # None where no picture's file is known to have been opened
    key: str = "input"  # what its batches call it
    others: tuple[OtherInput, ...] = ()

    @classmethod
    def of(cls, rows: Array, **known: Any) -> "TensorForm":
        """From some training rows. A `mean` and `std` are undone or applied, as the values show."""
        form = cls(**{"shape": rows.shape[1:], "whole_numbers": rows.dtype.kind != "f", **known})
        pixels = form.pixels(rows, "The training source")
        if _in_unit_range(pixels) and not form.whole_numbers:
            return form
        low, high = (tuple(end(pixels, axis=(0, 1, 2)).tolist()) for end in (np.min, np.max))
        return form.model_copy(update={"low": low, "high": high})

    @property
    def is_picture(self) -> bool:
        return len(self.shape) in (2, 3) and min(self.shape[-2:]) > 1 and not self.whole_numbers

    @property
    def is_lone_picture(self) -> bool:
        """Grey or in colour, and all that the model takes."""
        return self.is_picture and self.pixel_shape[2] in (1, 3) and not self.others

    @property
    def names(self) -> list[str]:
        return [self.key, *(each.name for each in self.others)]

    @property
    def pixel_shape(self) -> tuple[int, int, int]:
        channels, height, width = self._layout
        return height, width, channels

    @property
    def _layout(self) -> tuple[int, int, int]:
        """Channels, height and width."""
        shape = (1, *self.shape) if len(self.shape) == 2 else (*self.shape, 1, 1)
        return shape[0], shape[1], math.prod(shape[2:])

    def rows(self, given: Array, shown: str) -> Array:
        """As a batch, even if it was one row."""
        batch = given[None] if given.shape == self.shape else given
        fixed = 1 if self.resized else len(self.shape)
        if batch.ndim != len(self.shape) + 1 or batch.shape[1:][:fixed] != self.shape[:fixed]:
            raise ExplorerError(
                f"{shown} has rows of {shape_text(batch.shape[1:])}, and this study's are "
                f"{shape_text(self.shape)}: prepare them as the training rows were."
            )
        return batch

    def pixels(self, rows: Array, shown: str) -> Array:
        values = rows.astype(np.float32, copy=False)
        if not np.isfinite(values).all():
            raise ExplorerError(f"{shown} holds NaN or infinite values: mend or drop those rows.")
        if rows.shape[1:] != self.shape:
            import torch
            from torch.nn.functional import interpolate

            size = self.shape[1:]
            values = interpolate(
                torch.tensor(values), size, mode="bilinear", antialias=True
            ).numpy()
        values = values.reshape(-1, *self._layout)
        if not self.normalised and not _in_unit_range(values):
            raise ExplorerError(
                f"{shown} has values outside [0, 1], and this study normalises its tensors itself: "
                "give pixels from 0 to 1."
            )
        if self.normalised:
            mean, std = (np.array(it, np.float32).reshape(-1, 1, 1) for it in (self.mean, self.std))
            values = values * std + mean
        return np.moveaxis(values, 1, 3)

    def joined(self, pixels: Array, others: Mapping[str, Array]) -> Array:
        """With the model's other inputs, if it takes any."""
        if not self.others:
            return pixels
        parts = [pixels, *(others[each.name] for each in self.others)]
        flat = np.concatenate([part.reshape(len(pixels), -1) for part in parts], 1, dtype="f4")
        return flat[:, None, None]

    def probe(self) -> Array:
        """A fixed row of noise, as pixels."""
        noise = np.random.default_rng(0).random(self.pixel_shape)
        pixels = (self.low + noise * np.subtract(self.high, self.low)).astype(np.float32)
        return self.joined(pixels[None], {it.name: it.probe(1) for it in self.others})[0]

    def made_up(self, count: int) -> Any:
        """Rows of noise, as a program would give them."""
        channels = np.random.default_rng(0).random((count, *self.pixel_shape))
        return self._as_given(self.low + channels * np.subtract(self.high, self.low))

    def stretched(self, picture: Image.Image) -> Array:
        """The pixels of which that picture would be the thumbnail."""
        height, width, channels = self.pixel_shape
        sized = picture.convert("RGB" if channels > 1 else "L").resize((width, height))
        levels = np.asarray(sized).reshape(self.pixel_shape) / 255
        pixels: Array = (self.low + levels * np.subtract(self.high, self.low)).astype(np.float32)
        return pixels

    def from_thumbnails(self, pictures: Sequence[Image.Image]) -> Any:
        """The rows that they show, as a program would give them."""
        if not self.is_lone_picture:
            raise ExplorerError("A study keeps only a picture of such rows, and not their tensors.")
        return self._as_given(np.array([*map(self.stretched, pictures)]))

    def _as_given(self, pixels: Array) -> Any:
        count = len(pixels)
        values = np.moveaxis((pixels - self.mean) / self.std if self.normalised else pixels, 3, 1)
        values = values.reshape(-1, *self.shape).astype(np.float32)
        values = values.round().astype(np.int64) if self.whole_numbers else values
        if self.others:
            return {self.key: values} | {each.name: each.probe(count) for each in self.others}
        return pd.DataFrame(values, columns=list(self.columns)) if self.columns else values

    def levels(self, pixels: Array) -> Array:
        """As bytes to look at: N x H x W, with three channels or none."""
        low, span = np.array(self.low, np.float32), np.subtract(self.high, self.low, dtype="f4")
        levels = (pixels - low) * (255 / np.where(span > 0, span, 1))
        if self._layout[2] in (1, 3) and self._layout[0] > 4:  # the model takes channels last
            levels = np.moveaxis(levels, 3, 1)
        shown = levels[..., :3] if levels.shape[3] >= 3 else levels[..., 0]
        whole: Array = shown.clip(0, 255).round().astype("u1")
        return whole


def are_pixels(rows: Array, mean: Sequence[float], std: Sequence[float]) -> bool:
    """Whether undoing that normalisation gives pixels in [0, 1]."""
    if rows.ndim != 4 or {len(mean), len(std)} - {1, rows.shape[1]}:
        return False
    return _in_unit_range(
        np.moveaxis(rows, 1, 3) * np.array(std, np.float32) + np.array(mean, np.float32)
    )
