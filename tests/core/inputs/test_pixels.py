"""Pictures of more than 8 bits."""

import numpy as np
import pytest
from PIL import Image

from ood_core import ExplorerError
from ood_core.base.progress import silent
from ood_core.inputs.pictures.files import PictureReader, opened
from ood_core.inputs.pictures.pixels import checked_range, common_range

SHADES = np.arange(256).reshape(16, 16)


def saved(path, low, high, kind):
    values = low + SHADES / 255 * (high - low)
    Image.fromarray((values if kind == "float32" else values.round()).astype(kind)).save(path)
    return path


def assert_shades(picture):
    np.testing.assert_array_equal(np.asarray(picture), np.dstack([SHADES] * 3))


@pytest.mark.parametrize(
    ("name", "high", "kind", "guessed"),
    [
        ("a.png", 65535, "uint16", False),
        ("a.pgm", 65535, "uint16", False),
        ("a.tif", 65535, ">u2", False),
        ("a.tif", 65535, "int32", True),
        ("a.tif", 255, "int32", True),
        ("a.tif", 1, "float32", True),
        ("a.tif", 255, "float32", True),
    ],
)
def test_the_usual_ranges_need_no_flag(tmp_path, name, high, kind, guessed):
    assert_shades(opened(saved(tmp_path / name, 0, high, kind)))
    assert common_range(PictureReader().folder(tmp_path, silent).depths, "train") == (
        (0, high) if guessed else None
    )


@pytest.mark.parametrize("pixel_range", [None, (0, 4095)])
def test_a_pgm_states_its_own_white(tmp_path, pixel_range):
    values = (SHADES / 255 * 4095).round().astype(">u2")
    (tmp_path / "a.pgm").write_bytes(b"P5 16 16 4095\n" + values.tobytes())
    assert_shades(opened(tmp_path / "a.pgm", pixel_range))


def test_twelve_bits_in_sixteen_are_named_and_mended(tmp_path):
    scan = saved(tmp_path / "scan.png", 0, 4095, "uint16")
    with pytest.raises(ExplorerError, match=r"pixel_range=.0,4095"):
        common_range(PictureReader().folder(tmp_path, silent).depths, "train")
    assert not PictureReader((0, 4095)).folder(tmp_path, silent).warnings
    assert "clipped" in PictureReader((0, 1023)).folder(tmp_path, silent).warnings[0]
    assert_shades(opened(scan, (0, 4095)))
    assert_shades(opened(saved(tmp_path / "plain.png", 0, 255, "uint8"), (0, 4095)))


def test_training_pictures_share_one_range_or_ask_for_it(tmp_path):
    saved(tmp_path / "dark.tif", 0, 200, "float32")
    saved(tmp_path / "light.tif", 0, 60000, "float32")
    assert common_range(PictureReader().folder(tmp_path, silent).depths, "train") == (0, 65535)
    signed = saved(tmp_path / "light.tif", -1000, 3000, "float32")
    with pytest.raises(ExplorerError, match=r"pixel_range=.-1000,3000"):
        common_range(PictureReader().folder(tmp_path, silent).depths, "train")
    assert_shades(opened(signed, checked_range("-1000,3000")))


@pytest.mark.parametrize("text", ["4095", "9,1", "0,inf", "0,nan", "a,b", "1,2,3"])
def test_a_range_is_two_rising_numbers(text):
    with pytest.raises(ExplorerError, match="as 0,4095"):
        checked_range(text)
