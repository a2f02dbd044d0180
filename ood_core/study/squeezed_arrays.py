"""Floats with their bytes in an order that compresses better, for what is shipped. None changes."""

import zlib
from collections.abc import Mapping

import numpy as np

from ood_core.base.arrays import Array

PLANES, RISES = ":planes", ":rises"  # after an array's name
FEWEST = 5000  # values


def byte_planes(whole: Array) -> Array:
    """The lowest byte of every value, then the next."""
    return np.stack([(whole >> 8 * at).astype(np.uint8) for at in range(whole.itemsize)])


def from_byte_planes(planes: Array, dtype: str) -> Array:
    whole = np.zeros(planes.shape[1:], dtype)
    for at, plane in enumerate(planes):
        whole |= plane.astype(whole.dtype) << 8 * at
    return whole


def _smallest(name: str, array: Array) -> tuple[str, Array]:
    if array.dtype.kind != "f" or array.size < FEWEST:
        return name, array
    whole = array.view(f"u{array.itemsize}")
    rises = np.diff(whole, prepend=whole.dtype.type(0))  # small, where the values are sorted
    forms = {name: array, name + PLANES: byte_planes(whole), name + RISES: byte_planes(rises)}
    return min(forms.items(), key=lambda form: len(zlib.compress(form[1].tobytes())))


def _as_it_was(name: str, array: Array) -> tuple[str, Array]:
    if not name.endswith((PLANES, RISES)):
        return name, array
    whole = from_byte_planes(array, f"u{len(array)}")
    if name.endswith(RISES):
        whole = whole.cumsum(axis=-1, dtype=whole.dtype)
    return name.rpartition(":")[0], whole.view(f"f{whole.itemsize}")


def squeezed(arrays: Mapping[str, Array]) -> dict[str, Array]:
    return dict(_smallest(name, array) for name, array in arrays.items())


def unsqueezed(stored: Mapping[str, Array]) -> dict[str, Array]:
    return dict(_as_it_was(name, array) for name, array in stored.items())
