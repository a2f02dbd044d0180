"""A picture's patches. A window of them is made ordinary by filling it in from around it."""

import base64
import io
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageFilter

from ood_core.base.arrays import Array, Floats, Integers
from ood_core.detectors.indicators import Uncertainty
from ood_core.inputs.parts import COLOURS, NAMED, Layers, Parts, badge

GRID = 16  # patches across
# As shares of a side. The outer windows overhang, so that a corner is tried as often as the middle.
WINDOW, STARTS = 14 / 32, np.arange(-3, 22, 3) / 32
_SPANS = np.column_stack([STARTS, STARTS + WINDOW]).clip(0, 1)
WINDOWS = np.array([*product(_SPANS, repeat=2)])  # top and bottom, then left and right
DRAWN_SIDE = 256  # pixels
_CAPTIONS = {  # of a flagged picture, and of one that passes
    Uncertainty.EPISTEMIC: ("looks unfamiliar", "looks familiar"),
    Uncertainty.ALEATORIC: ("casts doubt", "settles the class"),
}
_MIDDLE = 6, 10  # patches; under a third, since no window's middle is near an edge
_PLACES = (
    ("the top left", "the top", "the top right"),
    ("the left side", "the centre", "the right side"),
    ("the bottom left", "the bottom", "the bottom right"),
)


def filled_in(pixels: Array, top: int, bottom: int, left: int, right: int) -> Array:
    """What lies past each side of the box is mirrored into it, and the nearest side counts most.

    That keeps the picture's texture. A blur, or a flat colour, would be strange in itself.
    """
    rows, columns = np.arange(top, bottom), np.arange(left, right)
    height, width, _ = pixels.shape
    sides = (
        (top > 0, 2 * top - 1 - rows, columns, (rows - top + 1)[:, None]),
        (bottom < height, 2 * bottom - 1 - rows, columns, (bottom - rows)[:, None]),
        (left > 0, rows, 2 * left - 1 - columns, columns - left + 1),
        (right < width, rows, 2 * right - 1 - columns, right - columns),
    )
    inside = [
        (
            pixels.take(down, 0, mode="clip").take(across, 1, mode="clip"),
            distance[..., None] ** -2.0,
        )
        for is_there, down, across, distance in sides
        if is_there
    ]
    filled = pixels.copy()
    if inside:
        blend = sum(side * weight for side, weight in inside) / sum(weight for _, weight in inside)
        filled[top:bottom, left:right] = np.round(blend) if pixels.dtype.kind == "u" else blend
    return filled


def as_picture(pixels: Array) -> Image.Image:
    """Values that a transform has taken out of [0, 1] are stretched from black to white."""
    if pixels.dtype != np.uint8:
        low, high = min(pixels.min(), 0), max(pixels.max(), 1)
        pixels = (255 * (pixels - low) / (high - low)).round().astype(np.uint8)
    return Image.fromarray(pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0])


class Patches(Parts):
    noun = "patch"
    variants = 1 + len(WINDOWS)

    def __init__(self, pixels: Array, passes: bool) -> None:
        """`pixels` are those that the network takes, H x W x C."""
        self.pixels, self.sign = pixels, -1 if passes else 1

    def variant(self, number: int) -> Array:
        if not number:
            return self.pixels
        box = WINDOWS[number - 1] * np.array(self.pixels.shape[:2])[:, None]
        return filled_in(self.pixels, *box.round().astype(int).ravel())

    def columns(self) -> dict[str, Any]:
        down, across = np.divmod(np.arange(GRID**2), GRID)
        height, width = np.array(self.pixels.shape[:2]) / GRID
        sides = down * height, (down + 1) * height, across * width, (across + 1) * width
        return dict(zip(("top", "bottom", "left", "right"), sides, strict=True))

    def weights(self, evidence: Floats) -> Floats:
        """Each window that tells for the verdict lights the patches around its middle.

        The brightest gets the weight of the most telling window. Windows that tell against it are
        left out: filling in a stroke that belongs would hide a stranger beside it.
        """
        middles, widths = _SPANS.mean(axis=1), np.ptp(_SPANS, axis=1)
        places = (np.arange(GRID)[:, None] + 0.5) / GRID
        nearness = np.exp(-((3.5 * (places - middles) / widths) ** 2) / 2)
        told = (self.sign * super().weights(evidence)).clip(0).reshape(len(_SPANS), -1)
        light: Floats = (nearness @ told**2 @ nearness.T).ravel()
        return light * self.sign * told.max() / (light.max() or 1)

    def named(self, layer: Floats) -> str:
        """The middle of what is lit, unless that lies between two lights."""
        lit = np.argwhere(layer.reshape(GRID, GRID) >= NAMED).mean(axis=0).round().astype(int)
        at = lit @ (GRID, 1)
        down, across = divmod(int(at if layer[at] >= NAMED else layer.argmax()), GRID)
        return _PLACES[bisect(_MIDDLE, down)][bisect(_MIDDLE, across)]

    def heat_map(self, layer: Floats, kind: Uncertainty) -> Image.Image:
        """The picture in dim grey, lit in the kind's colour where it matters, with an outline."""
        picture = as_picture(self.pixels).convert("L")
        size = tuple(max(1, side * DRAWN_SIDE // max(picture.size)) for side in picture.size)
        grey = np.asarray(picture.resize((size[0], size[1]), Image.Resampling.BOX))[..., None] / 255
        smooth = Image.fromarray((255 * layer).astype(np.uint8).reshape(GRID, GRID))
        smooth = smooth.resize((size[0], size[1])).filter(ImageFilter.GaussianBlur(6))
        heat = np.asarray(smooth)[..., None] / max(smooth.getextrema()[1], 1)
        colour = np.array(ImageColor.getrgb(COLOURS[kind][1]))
        drawn = (1 - heat) * 150 * grey + heat * colour * (0.35 + 0.75 * grey)
        slope = np.hypot(*np.gradient(heat[..., 0]))[..., None] + 1e-6
        outline = (1.8 - np.abs(heat - 0.6) / slope).clip(0, 1)
        drawn += outline * (0.4 * 255 + 0.6 * colour - drawn)
        return Image.fromarray(drawn.clip(0, 255).astype(np.uint8))

    def html(self, layers: Layers) -> str:
        picture = as_picture(self.pixels)
        picture.thumbnail((DRAWN_SIDE, DRAWN_SIDE))
        figures = [_figure(picture, "png", "What the network sees", "as seen")]
        for kind, layer in layers.items():
            said = self.named(layer) if layer.any() else "no one part"
            caption = f"{badge(kind)} {_CAPTIONS[kind][self.sign < 0] if layer.any() else said}"
            drawn = self.heat_map(layer, kind)
            figures.append(_figure(drawn, "jpeg", f"{kind.short}: {said}", caption))
        return f'<div class="maps">{"".join(figures)}</div>'


def _figure(picture: Image.Image, form: str, alt: str, caption: str) -> str:
    picture.save(file := io.BytesIO(), form, quality=88, subsampling=0)
    source = f"data:image/{form};base64,{base64.b64encode(file.getvalue()).decode()}"
    return f'<figure><img src="{source}" alt="{alt}"><figcaption>{caption}</figcaption></figure>'


@dataclass(frozen=True, eq=False)
class Variants:
    """`Inputs` that are made only as a slice of them is asked for."""

    cuts: Sequence[Patches]
    places: Integers

    @classmethod
    def of(cls, cuts: Sequence[Patches]) -> "Variants":
        return cls(cuts, np.arange(len(cuts) * Patches.variants))

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: Any, /) -> Any:
        if not isinstance(rows, slice):
            return replace(self, places=self.places[rows])
        pairs = zip(*np.divmod(self.places[rows], Patches.variants), strict=True)
        return np.stack([self.cuts[cut].variant(number) for cut, number in pairs])

    @property
    def pictures(self) -> list[Image.Image]:
        return [as_picture(self[at : at + 1][0]) for at in range(len(self))]
