"""Ways to damage a picture by degrees, for `stress`, *Try a picture* and lesson 9.

Several follow ImageNet-C (Hendrycks and Dietterich, 2019). Each is measured against the picture's
size, or against what the network sees of it, so it does the same to a small and a large one.
"""

import io
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter, ImageStat

STEPS = 12  # of each distortion, beyond none
SMOOTH = Image.Resampling.BILINEAR


class Setting(NamedTuple):
    """What a distortion may ask beside its amount."""

    grain: float  # the picture's pixels across one of the network's; at least 1
    seed: int | Sequence[int]

    @property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


class Distortion(NamedTuple):
    title: str
    change: Callable[[Image.Image, int, Setting], Image.Image]
    step: int
    strengths: tuple[int, int, int]  # the amounts that `stress` tries
    meaning: str
    unit: str = "%"

    @property
    def amounts(self) -> range:
        return range(0, self.step * STEPS + 1, self.step)


def _rim_colour(picture: Image.Image) -> tuple[int, ...]:
    pixels = np.asarray(picture)
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    return tuple(int(channel) for channel in np.median(rim, axis=0))


def _scaled(picture: Image.Image, by: float, how: Image.Resampling) -> Image.Image:
    width, height = (max(1, round(side * by)) for side in picture.size)
    return picture.resize((width, height), how)


def _rotated(picture: Image.Image, angle: int, _: Setting) -> Image.Image:
    return picture.rotate(angle, SMOOTH, fillcolor=_rim_colour(picture))


def _cropped(picture: Image.Image, percent: int, _: Setting) -> Image.Image:
    left, top = (side * percent / 200 for side in picture.size)
    box = left, top, picture.width - left, picture.height - top
    return picture.resize(picture.size, Image.Resampling.BICUBIC, box)


def _shifted(picture: Image.Image, percent: int, setting: Setting) -> Image.Image:
    angle, moved = (
        setting.random.uniform(0, 2 * np.pi),
        Image.new("RGB", picture.size, _rim_colour(picture)),
    )
    across, down = np.multiply(picture.size, [np.cos(angle), np.sin(angle)]) * percent / 100
    moved.paste(picture, (round(across), round(down)))
    return moved


def _covered(picture: Image.Image, percent: int, setting: Setting) -> Image.Image:
    side, covered = round(min(picture.size) * percent / 100), picture.copy()
    left, top = map(round, setting.random.random(2) * np.subtract(picture.size, side))
    covered.paste((128, 128, 128), (left, top, left + side, top + side))
    return covered


def _blurred(picture: Image.Image, percent: int, _: Setting) -> Image.Image:
    return picture.filter(ImageFilter.GaussianBlur(percent / 100 * min(picture.size)))


def _towards(picture: Image.Image, level: float, percent: int) -> Image.Image:
    levels = level + (np.arange(256) - level) * (1 - percent / 100)
    return picture.point(levels.round().astype(int).tolist() * 3)


def _faded(picture: Image.Image, percent: int, _: Setting) -> Image.Image:
    return _towards(picture, ImageStat.Stat(picture.convert("L")).mean[0], percent)


def _darkened(picture: Image.Image, percent: int, _: Setting) -> Image.Image:
    return _towards(picture, 0, percent)


def _noisy(picture: Image.Image, percent: int, setting: Setting) -> Image.Image:
    # Grains finer than the network's pixels would be averaged away before it saw them.
    grain = round(setting.grain)
    rows, columns = (np.arange(side) // grain for side in (picture.height, picture.width))
    grains = setting.random.normal(0, 255 * (percent / 100), (rows[-1] + 1, columns[-1] + 1, 1))
    pixels = np.asarray(picture) + grains[rows][:, columns]
    return Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))


def _pixelated(picture: Image.Image, percent: int, setting: Setting) -> Image.Image:
    small = _scaled(picture, (1 - percent / 100) / setting.grain, Image.Resampling.BOX)
    return small.resize(picture.size, Image.Resampling.NEAREST)


def _compressed(picture: Image.Image, percent: int, setting: Setting) -> Image.Image:
    file = io.BytesIO()
    _scaled(picture, 1 / setting.grain, Image.Resampling.BOX).save(
        file, "jpeg", quality=100 - percent
    )
    with Image.open(file, formats=["JPEG"]) as read:
        return read.resize(picture.size, Image.Resampling.BICUBIC)


DISTORTIONS = {
    "blur": Distortion(
        "Blur", _blurred, 1, (1, 3, 6), "The Gaussian's radius, as a share of the shorter side."
    ),
    "darken": Distortion(
        "Darken", _darkened, 8, (24, 56, 80), "The share of the brightness that is taken away."
    ),
    "rotate": Distortion(
        "Rotate",
        _rotated,
        15,
        (15, 30, 90),
        "Anticlockwise. The corners take the rim's colour.",
        "°",
    ),
    "noise": Distortion(
        "Noise", _noisy, 5, (5, 10, 20), "Its standard deviation, as a share of full brightness."
    ),
    "fade": Distortion(
        "Fade", _faded, 8, (24, 56, 80), "The share of the contrast that is taken away."
    ),
    "jpeg": Distortion(
        "JPEG", _compressed, 8, (24, 64, 88), "The quality that is lost, at the network's size."
    ),
    "pixelate": Distortion(
        "Pixelate", _pixelated, 8, (24, 48, 72), "The share of the network's pixels lost, each way."
    ),
    "crop": Distortion(
        "Crop", _cropped, 6, (12, 30, 48), "The share of each side that is cut off, to zoom in."
    ),
    "shift": Distortion(
        "Shift", _shifted, 4, (8, 16, 32), "How far it slides, as a share of its size."
    ),
    "cover": Distortion(
        "Cover", _covered, 6, (24, 42, 60), "A grey square's side, as a share of the shorter side."
    ),
}
# The scene, the lens, the light, the sensor and the file.
_ORDER = ("cover", "rotate", "shift", "crop", "blur", "fade", "darken", "noise", "pixelate", "jpeg")


def distorted(
    picture: Image.Image, amounts: Mapping[str, int], input_side: int, seed: int | Sequence[int] = 0
) -> Image.Image:
    """An RGB picture, damaged in a camera's order. The network sees `input_side` pixels across."""
    setting = Setting(max(1, min(picture.size) / input_side), seed)
    for key in _ORDER:
        if amount := amounts.get(key):
            picture = DISTORTIONS[key].change(picture, amount, setting)
    return picture
