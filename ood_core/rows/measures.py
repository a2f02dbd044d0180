"""What is measured of every picture and sentence, so that rows can be told apart without labels."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from ood_core.base.arrays import Array, Floats, blocks

if TYPE_CHECKING:  # tables are scored without Pillow
    from PIL.Image import Image as Picture


class Words(NamedTuple):
    low: str
    high: str
    lowest: str
    highest: str


OF_PICTURES = {
    "brightness": Words("dark", "bright", "darkest", "brightest"),
    "contrast": Words("low in contrast", "high in contrast", "lowest", "highest"),
    "sharpness": Words("blurred", "sharp", "most blurred", "sharpest"),
    "colourfulness": Words("grey", "colourful", "greyest", "most colourful"),
    "size": Words("small", "large", "smallest", "largest"),
}
OF_SENTENCES = {"length": Words("short", "long", "shortest", "longest")}
_PICTURE_COLUMNS = pd.Index(list(OF_PICTURES))
EMPTY_CELLS = "empty cells"  # the numbers that a table's row lacks, since features fill them in
SIDE = 112  # pixels; a picture of twice that is measured at a whole fraction of its size
LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601


def _spread(values: Array) -> Floats:
    spread: Floats = values.reshape(len(values), -1).std(axis=1)
    return spread


def _measured(levels: Array) -> Floats:
    colours = levels.astype(np.float32) / 255
    grey, colourfulness = colours[..., 0], np.zeros(len(levels))
    if colours.shape[3] == 3:  # by Hasler and Süsstrunk (2003)
        grey, (red, green, blue) = colours @ LUMA, np.moveaxis(colours, 3, 0)
        opponents = red - green, (red + green) / 2 - blue
        means = (each.mean(axis=(1, 2)) for each in opponents)
        colourfulness = np.hypot(*map(_spread, opponents)) + 0.3 * np.hypot(*means)
    contrast, sharpness = _spread(grey), np.zeros(len(levels))
    if min(grey.shape[1:]) > 2:  # the Laplacian, over the contrast so that faint is not blurred
        around = grey[:, :-2, 1:-1] + grey[:, 2:, 1:-1] + grey[:, 1:-1, :-2] + grey[:, 1:-1, 2:]
        sharpness = _spread(around / 4 - grey[:, 1:-1, 1:-1]) / np.maximum(contrast, 1 / 255)
    size = np.full(len(levels), round(np.sqrt(grey[0].size)))
    return np.column_stack([grey.mean(axis=(1, 2)), contrast, sharpness, colourfulness, size])


def measure_pixels(levels: Array) -> Floats:
    """A line of `OF_PICTURES` for each picture: bytes, N x H x W, and maybe 1 or 3 channels."""
    if min(levels.shape[1:3]) >= 2 * SIDE:
        from PIL import Image

        pictures = (Image.fromarray(each.squeeze()) for each in levels)
        return np.array([*map(measure_picture, pictures)])
    levels = levels.reshape(*levels.shape[:3], -1)
    parts = blocks(len(levels), levels[0].size, 2**18)
    return np.concatenate([_measured(levels[part]) for part in parts])


def measure_picture(picture: "Picture") -> Floats:
    small = np.asarray(picture.reduce(max(1, min(picture.size) // SIDE)))
    measures: Floats = _measured(np.atleast_3d(small)[None])[0]
    measures[-1] = round(np.sqrt(picture.width * picture.height))
    return measures


def picture_columns(measures: Floats) -> pd.DataFrame:
    """To two decimals, or three below a tenth."""
    rounded = np.where(measures < 0.1, measures.round(3), measures.round(2))
    return pd.DataFrame(rounded, columns=_PICTURE_COLUMNS.view(), copy=False)


def sentence_columns(sentences: Iterable[str]) -> pd.DataFrame:
    """In characters, since not every script parts its words."""
    return pd.DataFrame([*map(len, sentences)], columns=list(OF_SENTENCES))
