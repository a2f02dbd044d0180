"""Ways to spoil a picture by degrees."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

STEPS = 12  # of each distortion, beyond none


class Distortion(NamedTuple):
    title: str
    step: int
    unit: str
    meaning: str

    @property
    def amounts(self) -> range:
        return range(0, self.step * STEPS + 1, self.step)


DISTORTIONS = {
    "blur": Distortion("Blur", 1, "%", "The Gaussian's radius, as a share of the shorter side."),
    "darken": Distortion("Darken", 8, "%", "The share of the brightness that is taken away."),
    "rotate": Distortion("Rotate", 15, "°", "Anticlockwise. The corners take the rim's colour."),
    "noise": Distortion("Noise", 5, "%", "Its standard deviation, as a share of full brightness."),
}


def _rim_colour(picture: Image.Image) -> tuple[int, ...]:
    pixels = np.asarray(picture)
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    return tuple(int(channel) for channel in np.median(rim, axis=0))


def _noisy(picture: Image.Image, spread: float, input_side: int) -> Image.Image:
    # Grains finer than the network's pixels would be averaged away before it saw them.
    grain = max(1, round(min(picture.size) / input_side))
    rows, columns = (np.arange(side) // grain for side in (picture.height, picture.width))
    grains = np.random.default_rng(0).normal(0, 255 * spread, (rows[-1] + 1, columns[-1] + 1, 1))
    pixels = np.asarray(picture) + grains[rows][:, columns]
    return Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))


def distorted(picture: Image.Image, amounts: Mapping[str, int], input_side: int) -> Image.Image:
    """An RGB picture, spoilt in a camera's order. The noise is the same every time.

    `input_side` is how many pixels across the network sees.
    """
    if angle := amounts.get("rotate"):
        picture = picture.rotate(angle, Image.Resampling.BILINEAR, fillcolor=_rim_colour(picture))
    if blur := amounts.get("blur"):
        picture = picture.filter(ImageFilter.GaussianBlur(blur / 100 * min(picture.size)))
    if darken := amounts.get("darken"):
        picture = picture.point([round(level * (1 - darken / 100)) for level in range(256)] * 3)
    if noise := amounts.get("noise"):
        picture = _noisy(picture, noise / 100, input_side)
    return picture
