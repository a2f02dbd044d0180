"""Auxiliary outliers to train against, made from the training rows and from noise alone.

Nothing here is given a scored set, so none of its rows can leak into training. The kinds of
picture follow the validation outliers of Hendrycks, Mazeika and Dietterich (2019, appendix A).
"""

import numpy as np
from numpy.random import Generator

from ood_core.base.arrays import Array, Floats
from ood_core.rows.outputs import Inputs

REACH = 3.0  # of the box of points, in the data's own half-widths
PIECES = 4  # along each side of a jigsaw


def auxiliary_outliers(train: Inputs, count: int, seed: int = 0) -> Array:
    """`count` rows of the same shape and type as the training points or pictures."""
    random = np.random.default_rng(seed)
    if train[:1].ndim == 2:
        return _scattered(np.asarray(train[:]), count, random)
    pictures = np.asarray(train[random.integers(len(train), size=count)])
    white = 255 if pictures.dtype == np.uint8 else 1
    kinds = (_jigsaw, _spliced, _mixed, _rolled, _inverted, _speckled, _blobs, _noise)
    for number, kind in enumerate(kinds):
        if len(share := pictures[number :: len(kinds)]):
            share[:] = white * kind(share / white, random).clip(0, 1)
    return pictures


def _scattered(points: Floats, count: int, random: Generator) -> Floats:
    """Uniform over a square around the data. Some land on the data, as real outliers may."""
    low, high = points.min(axis=0), points.max(axis=0)
    reach = REACH * ((high - low).max() / 2 or 1.0)
    scattered: Floats = (low + high) / 2 + random.uniform(-reach, reach, (count, len(low)))
    return scattered


def _jigsaw(pictures: Floats, random: Generator) -> Floats:
    for axis in (1, 2):
        for picture in pictures:
            strips = np.array_split(picture, PIECES, axis - 1)
            picture[:] = np.concatenate([strips[at] for at in _disorder(random)], axis - 1)
    return pictures


def _disorder(random: Generator) -> Array:
    order = random.permutation(PIECES)
    return order[::-1] if (np.diff(order) > 0).all() else order


def _spliced(pictures: Floats, random: Generator) -> Floats:
    """The left half of one picture, and the right half of another upside down."""
    half = pictures.shape[2] // 2
    return np.concatenate([pictures[:, :, :half], random.permutation(pictures)[:, ::-1, half:]], 2)


def _mixed(pictures: Floats, random: Generator) -> Floats:
    return np.maximum(pictures, random.permutation(pictures)[:, ::-1])


def _rolled(pictures: Floats, random: Generator) -> Floats:
    sides = np.array(pictures.shape[1:3])
    return np.stack(
        [
            np.roll(each, random.integers(sides // 4, 3 * sides // 4 + 1), (0, 1))
            for each in pictures
        ]
    )


def _inverted(pictures: Floats, random: Generator) -> Floats:
    return 1 - pictures


def _speckled(pictures: Floats, random: Generator) -> Floats:
    return pictures * random.normal(1, 0.7, pictures.shape)


def _blobs(pictures: Floats, random: Generator) -> Floats:
    from scipy.ndimage import gaussian_filter

    blur = pictures.shape[1] / 8
    field = gaussian_filter(random.normal(size=pictures.shape), (0, blur, blur, 0))
    blobs: Floats = (field > 0) * random.uniform(0.3, 1, (len(pictures), 1, 1, 1))
    return blobs


def _noise(pictures: Floats, random: Generator) -> Floats:
    return random.random(pictures.shape)
