"""The forms in which a program may hand over a picture."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ood_core.base.arrays import Array
from ood_core.base.errors import ExplorerError

Picture = Path | bytes | Image.Image | Array


def is_one_picture(value: Any) -> bool:
    """PIL's, a path, a file's bytes, an open file, or Hugging Face's dict."""
    if isinstance(value, dict):
        return "bytes" in value and value.keys() <= {"bytes", "path"}
    given = isinstance(value, Image.Image | str | os.PathLike | bytes | bytearray | memoryview)
    return given or callable(getattr(value, "read", None))


def as_picture(given: Any) -> Picture:
    if isinstance(given, dict) and is_one_picture(given):
        given = given["bytes"] or given.get("path")
    if isinstance(given, Image.Image | np.ndarray):
        return given
    if isinstance(given, str | os.PathLike):
        return Path(given)
    if hasattr(given, "read"):
        with suppress(AttributeError, OSError):  # a request's stream cannot go back
            given.seek(0)
        with suppress(ValueError):  # it is closed, or it is not text
            given = given.read()
    if not isinstance(given, bytes | bytearray | memoryview):
        raise ExplorerError(
            f"A {type(given).__name__} gives no picture: give a path, a file's bytes, a file that "
            "is open as 'rb', a PIL picture or a uint8 array."
        )
    return bytes(given)


def array_pictures(pictures: Array) -> list[Array]:
    if pictures.ndim == 2 or (pictures.ndim == 3 and pictures.shape[2] in (1, 3, 4)):
        pictures = pictures[None]
    channels = pictures.shape[3:]
    if pictures.dtype != np.uint8 or pictures.ndim < 3 or channels not in ((), (1,), (3,), (4,)):
        raise ExplorerError(
            f"An array of {pictures.dtype} with shape {pictures.shape} holds no pictures: "
            "give uint8, N x H x W x C."
        )
    return list(pictures)
