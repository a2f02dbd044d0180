"""A picture's preparation as data, which Pillow alone can carry out."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal

import numpy as np
from PIL import Image, ImageOps

from ood_core.base.arrays import Array
from ood_core.base.errors import ExplorerError
from ood_core.base.records import Record
from ood_core.inputs.pictures.files import Prepare

Filter = Literal["bilinear", "bicubic", "nearest", "lanczos", "box", "hamming"]
FILTERS: tuple[Filter, ...] = ("bilinear", "bicubic", "nearest", "lanczos", "box", "hamming")
CLOSE = 0.6  # grey levels, on average, on noise. Libraries round a resized pixel differently


def other_size(picture: Image.Image, wanted: Sequence[int]) -> ExplorerError:
    return ExplorerError(
        f"A picture is {picture.width} x {picture.height}, which the transform does not bring to "
        f"the training pictures' size: give pictures of {wanted[1]} x {wanted[0]}."
    )


class Resizing(Record):
    """Resize, crop the centre to `shape`, and turn each level into level * gain + offset."""

    shape: tuple[int, int, int]  # height, width, channels
    how: Literal["none", "crop", "stretch", "shorter", "fit"]
    to: tuple[int, int] = (0, 0)  # height and width; for `shorter`, that side twice
    filter: Filter = "bilinear"
    rounded: bool = True  # an odd margin is halved as torchvision does it, or else rounded down
    crops: bool = True  # or else only pictures that come out in `shape` are taken
    gain: tuple[float, ...] = (1 / 255,)
    offset: tuple[float, ...] = (0.0,)

    def __call__(self, picture: Image.Image) -> Array:
        height, width, channels = self.shape
        given, picture = picture, self._resized(picture.convert("L") if channels == 1 else picture)
        if (self.how == "none" or not self.crops) and picture.size != (width, height):
            raise other_size(given, (height, width))
        margins = (picture.width - width) / 2, (picture.height - height) / 2
        if any(margins):
            left, top = (round(it) if self.rounded and it > 0 else int(it) for it in margins)
            picture = picture.crop((left, top, left + width, top + height))
        levels = np.asarray(picture, np.float32).reshape(self.shape)
        pixels: Array = levels * np.array(self.gain, "f4") + np.array(self.offset, "f4")
        return pixels

    def _resized(self, picture: Image.Image) -> Image.Image:
        size, method = (self.shape[1], self.shape[0]), Image.Resampling[self.filter.upper()]
        if self.how == "fit":
            return picture if picture.size == size else ImageOps.fit(picture, size, method)
        if self.how == "stretch":
            return picture.resize(self.to[::-1], method)
        if self.how == "shorter":
            width, height = (int(self.to[0] * side / min(picture.size)) for side in picture.size)
            return picture.resize((width, height), method)
        return picture


def _probes(side: int) -> list[Image.Image]:
    """Wide, tall and small. Each has blurred noise, to place it, under noise, to tell filters."""
    random, probes = np.random.default_rng(0), []
    for width, height in ((1.9, 1.3), (1.17, 1.61), (1.43, 1.37), (0.71, 0.6), (1.51, 1.2)):
        size = int(width * side) + 1, int(height * side) + 2
        blurred = Image.fromarray(random.integers(160, size=(9, 9, 3), dtype=np.uint8)).resize(size)
        fine = random.integers(96, size=(*size[::-1], 3), dtype=np.uint8)
        probes.append(Image.fromarray(np.asarray(blurred) + fine))
    return probes


def _geometries(base: Resizing) -> Iterator[Resizing]:
    height, width, _ = base.shape
    yield from (base.model_copy(update={"how": how}) for how in ("crop", "fit"))
    for side in range(min(height, width), 2 * max(height, width) + 1):
        scaled = tuple(round(each * side / min(height, width)) for each in (height, width))
        yield base.model_copy(update={"how": "stretch", "to": scaled})
        yield base.model_copy(update={"how": "shorter", "to": (side, side)})


def matching_resizing(prepare: Prepare, example: Image.Image) -> Resizing | None:
    """The one that does to probe pictures what `prepare` does, whichever library that is from."""

    def made(picture: Image.Image) -> Array:
        pixels = prepare(picture)
        return pixels / np.float32(255) if pixels.dtype == np.uint8 else pixels

    def error(resizing: Resizing, count: int | None = None) -> float:
        pairs = zip(probes[:count], wanted, strict=False)
        return max(float(np.abs((resizing(p) - pixels) / gain).mean()) for p, pixels in pairs)

    height, width, channels = shape = made(example).shape
    large = 2 * width, 2 * height
    black, white = (made(Image.new("RGB", large, shade)) for shade in ("black", "white"))
    offset, top = (np.median(each, axis=(0, 1)) for each in (black, white))
    if channels not in (1, 3) or not np.all(gain := (top - offset) / 255):
        return None
    base = Resizing(shape=shape, how="none", gain=gain.tolist(), offset=offset.tolist())
    probes = _probes(max(height, width))
    if black.shape != shape:
        probes = [probe.resize((width, height)) for probe in probes]
    wanted = [made(probe) for probe in probes]
    candidates = [base]
    if any(pixels.shape != shape for pixels in wanted):  # it may scale, and keep the proportions
        probes = [probe.resize((at * width, at * height)) for at, probe in enumerate(probes, 1)]
        wanted, side = [made(probe) for probe in probes], min(height, width)
        if any(pixels.shape != shape for pixels in wanted):
            return None
        scaling = {"how": "shorter", "to": (side, side), "crops": False}
        candidates = [base.model_copy(update=scaling | {"filter": method}) for method in FILTERS]
    elif black.shape == shape:
        nearest = sorted(_geometries(base), key=lambda each: error(each, 1))[:6]
        candidates = [
            each.model_copy(update={"filter": method, "rounded": rounded})
            for each, method, rounded in product(nearest, FILTERS, (True, False))
        ]
    best = min(candidates, key=error)
    return best if error(best) <= CLOSE else None
