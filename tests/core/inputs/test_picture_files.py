"""TIFFs that Pillow alone would misread, and files of several pictures."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

from ood_core import ExplorerError
from ood_core.base.progress import silent
from ood_core.inputs.options import Choices
from ood_core.inputs.pictures.files import PictureReader, opened
from ood_core.inputs.pictures.sources import album_of

GREY = np.arange(256).reshape(16, 16)
COLOUR = np.dstack([GREY, 255 - GREY, GREY.T])
WHITE_IS_ZERO, SIGNED, FLOATS = {262: [0]}, {339: [2]}, {339: [3]}


def tiff(strips, bits, order="<", squeezed=False, tags=None):
    """A 16 x 16 picture, written as the TIFF 6.0 specification says."""
    strips = [zlib.compress(strip) if squeezed else strip for strip in strips]
    sizes = [len(strip) for strip in strips]
    body = b"".join(strips) + bytes(sum(sizes) % 2)
    fields = {256: [16], 257: [16], 258: bits, 259: [8 if squeezed else 1], 278: [16]}
    fields |= {262: [2 if len(bits) > 1 else 1], 277: [len(bits)], 284: [1 + (len(strips) > 1)]}
    fields |= {273: np.cumsum([8, *sizes[:-1]]), 279: sizes, **(tags or {})}
    entries = b""
    for tag, values in sorted(fields.items()):
        held = struct.pack(f"{order}{len(values)}H", *values)
        if len(held) > 4:
            held, body = struct.pack(f"{order}I", 8 + len(body)), body + held
        entries += struct.pack(f"{order}HHI", tag, 3, len(values)) + held.ljust(4, b"\0")
    head = {"<": b"II", ">": b"MM"}[order] + struct.pack(f"{order}HI", 42, 8 + len(body))
    return head + body + struct.pack(f"{order}H", len(fields)) + entries + bytes(4)


def assert_shows(file, wanted, pixel_range=None):
    wanted = np.broadcast_to(np.atleast_3d(wanted), (16, 16, 3))
    np.testing.assert_array_equal(opened(file, pixel_range), wanted)


@pytest.mark.parametrize("squeezed", [False, True])
@pytest.mark.parametrize("order", "<>")
def test_deep_tiffs_show_their_values(order, squeezed):
    def file(values, kind, tags=None, planes=False):
        stored = values.astype(order + kind)
        strips = [it.tobytes() for it in (np.moveaxis(stored, 2, 0) if planes else [stored])]
        return tiff(strips, [8 * stored.itemsize] * (stored.size // 256), order, squeezed, tags)

    assert_shows(file(COLOUR * 256 + 9, "u2"), COLOUR)
    assert_shows(file(COLOUR * 256 + 9, "u2", planes=True), COLOUR)
    assert_shows(file(COLOUR * 16, "u2"), COLOUR, (0, 4095))
    assert_shows(file(1 - GREY / 255, "f4", WHITE_IS_ZERO | FLOATS), GREY)
    assert_shows(file(GREY * 10 - 1000, "i2", SIGNED), GREY, (-1000, 1550))
    if order == "<":  # Pillow refuses these two in the other
        assert_shows(file(65535 - GREY * 257, "u2", WHITE_IS_ZERO), GREY)
        assert_shows(file(GREY * 2**24, "u4"), GREY, (0, 2**32))
    if squeezed:
        with pytest.raises(ExplorerError, match="only the top 8 bits"):
            opened(file(COLOUR * 16, "u2", planes=True), (0, 4095))


def test_twelve_bits_end_at_4095():
    bits = np.unpackbits((GREY * 16).astype(">u2").view("u1")).reshape(256, 16)[:, 4:]
    file = tiff([np.packbits(bits).tobytes()], [12])
    assert_shows(file, GREY)
    assert_shows(file, GREY, (0, 4095))


def test_an_open_picture_reads_alike_each_time():
    picture = Image.open(io.BytesIO(tiff([(COLOUR * 16).astype("<u2").tobytes()], [16] * 3)))
    for _ in range(2):
        assert_shows(picture, COLOUR, (0, 4095))


@pytest.mark.parametrize("suffix", ["tif", "gif", "png", "webp"])
def test_a_file_of_several_pictures_is_refused(tmp_path, suffix):
    first, *rest = (Image.new("RGB", (9, 9), name) for name in ("red", "green", "blue"))
    first.save(path := tmp_path / f"stack.{suffix}", save_all=True, append_images=rest)
    for given in (path, [path], path.read_bytes()):
        with pytest.raises(ExplorerError, match="holds 3 pages or frames"):
            album_of(given, PictureReader(), silent, Choices(), ())


def test_a_preview_is_no_page(tmp_path):
    whole = Image.fromarray(COLOUR.astype("u1"))
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "a.tif", new=True) as file:
        for picture, kind in ((whole, 0), (whole.reduce(4), 1)):
            picture.save(file, "tiff", tiffinfo={254: kind})
            file.newFrame()
    assert_shows(tmp_path / "a.tif", COLOUR)
    whole.save(tmp_path / "phone.jpg", "mpo", save_all=True, append_images=[whole.reduce(4)])
    assert opened(tmp_path / "phone.jpg").size == (16, 16)
