"""Reads a picture that a visitor has dropped in."""

import io

from PIL import Image

from ood_core.base.errors import ExplorerError
from ood_core.inputs.pictures.pixels import FORMATS, Decoded, PixelRange, UnreadableError, decode
from ood_ui.uploads.limits import PICTURE_MEGAPIXELS

SUFFIXES = ("png", "jpg", "jpeg", "webp", "avif", "gif", "bmp", "tif", "tiff", "pgm")


def read_upload(name: str, content: bytes, pixel_range: PixelRange | None = None) -> Decoded:
    """Upright RGB, as `score` would read the same file."""
    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as opened:
            if opened.width * opened.height > PICTURE_MEGAPIXELS * 10**6:
                raise Image.DecompressionBombError
            return decode(opened, pixel_range)
    except Image.DecompressionBombError as error:
        raise ExplorerError(
            f"{name} is past the limit of {PICTURE_MEGAPIXELS} megapixels: scale it down."
        ) from error
    except UnreadableError as error:
        raise ExplorerError(f"{name} {error.template}.") from error
    except Exception as error:  # Pillow's decoders raise errors of many kinds
        raise ExplorerError(
            f"{name} cannot be read as a picture: save it as PNG or JPEG."
        ) from error
