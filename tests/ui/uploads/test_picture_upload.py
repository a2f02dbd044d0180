"""Reading a picture that a visitor drops in."""

import io

import numpy as np
import pytest
from PIL import Image

from ood_core import ExplorerError
from ood_ui.uploads import held_files
from ood_ui.uploads.held_files import read_upload

PIXELS = np.random.default_rng(0).integers(256, size=(40, 40, 3), dtype=np.uint8)


def saved(image, kind, **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def test_an_upload_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6  # taken with the camera on its side
    read = read_upload("a.png", saved(Image.fromarray(PIXELS), "png", exif=exif)).picture
    assert (np.asarray(read) == np.rot90(PIXELS, -1)).all()
    assert read_upload("a.jpg", saved(Image.new("CMYK", (3, 2)), "jpeg")).picture.mode == "RGB"


def test_what_is_no_picture_or_too_large_is_refused(monkeypatch):
    whole = saved(Image.fromarray(PIXELS), "png")
    for content in (b"", whole[:200], saved(Image.fromarray(PIXELS), "eps")):
        with pytest.raises(ExplorerError, match=r"a\.png cannot be read"):
            read_upload("a.png", content)
    monkeypatch.setattr(held_files, "PICTURE_MEGAPIXELS", 0.001)
    with pytest.raises(ExplorerError, match="scale it down"):
        read_upload("a.png", whole)
