"""Decodes a picture's pixels into the 8-bit RGB that every network is given."""

import io
import math
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from PIL import Image, ImageOps
from PIL.ExifTags import Base as Tag

from ood_core.base.arrays import Array
from ood_core.base.errors import ExplorerError

PixelRange = tuple[float, float]
"""The values that stand for black and white, in pictures of more than 8 bits."""

Opening = Literal["upright", "stored", "unknown"]
"""How a study's training pictures were opened: by `decode`; by torchvision, which turns none and
drops transparency; or by a Dataset's own code."""

BYTE, WORD = 255, 65535
OVERSHOOT = 1.25  # as resampling leaves it
LITTLE = 0.25  # of a range, as 14 bits are of 16
# For a stranger's bytes, since Pillow hands some other formats to outside programs.
FORMATS = ("PNG", "JPEG", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "PPM")
THUMBNAIL = 128  # pixels
LARGEST_EXACT = 64  # pixels; smaller thumbnails are PPM or PGM, and larger ones JPEG
_NATIVE = "L" if sys.byteorder == "little" else "B"
_NEW_SUBFILE_TYPE, _PREVIEW_OR_MASK = 254, 0b101


class UnreadableError(ExplorerError):
    """Its message lacks its subject, the picture's name."""


@dataclass(frozen=True)
class Depth:
    """What was made of a picture of more than 8 bits."""

    lowest: float
    highest: float
    read_as: PixelRange
    guessed: bool  # neither the user nor the format gave the range
    gaps: bool  # it holds NaN or infinities


@dataclass(frozen=True)
class Decoded:
    picture: Image.Image
    depth: Depth | None
    transparent: bool


def thumbnail(levels: Array) -> bytes:
    """A picture file of those bytes, H x W or H x W x 3."""
    height, width = levels.shape[:2]
    if max(height, width) <= LARGEST_EXACT:  # a PNG would take longer than a small network does
        return b"P%d %d %d 255\n" % (levels.ndim + 3, width, height) + levels.tobytes()
    picture, buffer = Image.fromarray(levels), io.BytesIO()
    picture.thumbnail((THUMBNAIL, THUMBNAIL))
    picture.save(buffer, "jpeg", quality=90)
    return buffer.getvalue()


def decode(
    image: Image.Image, pixel_range: PixelRange | None = None, opening: Opening = "upright"
) -> Decoded:
    """Upright RGB, whatever its mode, with any transparency laid on white."""
    if (pages := _pages(image)) > 1:
        raise UnreadableError(f"holds {pages:,} pages or frames: give each as a picture of its own")
    if opening == "stored":
        return Decoded(image.convert("RGB"), None, False)
    turned = opening == "unknown" and image.getexif().get(Tag.Orientation, 1) in range(2, 9)
    upright, depth = _eight_bits(image, pixel_range)
    transparent = False
    if upright.has_transparency_data:
        layer = upright.convert("RGBA")
        transparent = bool(np.asarray(layer)[..., 3].min() < BYTE)
        upright = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), layer)
    if opening == "unknown" and (turned or transparent or depth):
        raise UnreadableError(
            "is transparent, rotated by EXIF or of more than 8 bits, and only the study's Dataset "
            "knows how to open those: open it in that way, and give the PIL picture or its tensor"
        )
    return Decoded(upright.convert("RGB"), depth, transparent)


def _pages(image: Any) -> int:
    """A camera's previews, and a pyramid's smaller copies, are no pictures of their own."""
    if image.format in ("MPO", "PSD") or not getattr(image, "is_animated", False):
        return 1
    if image.format != "TIFF":
        return int(image.n_frames)
    shown, pages = image.tell(), 0
    for page in range(image.n_frames):
        image.seek(page)
        pages += not image.tag_v2.get(_NEW_SUBFILE_TYPE, 0) & _PREVIEW_OR_MASK
    image.seek(shown)
    return pages


def _layout(tile: Any) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def _unpacked(image: Any, layouts: list[str]) -> Image.Image:
    """The same file, upright, with the bytes of its tiles taken in those layouts."""
    twin: Any = Image.open(image.fp, formats=[image.format])
    twin.tile = [
        tile._replace(args=(layout, *tile.args[1:]) if isinstance(tile.args, tuple) else layout)
        for tile, layout in zip(twin.tile, layouts, strict=True)
    ]
    return ImageOps.exif_transpose(twin)


def _deep_colours(image: Any, layouts: list[str]) -> tuple[Image.Image, Array | None]:
    """Pillow keeps one byte of each 16-bit colour. The other comes from the other byte order."""
    tags = getattr(image, "tag_v2", {})
    if planes := tags.get(Tag.PlanarConfiguration) == 2:
        order = "L" if image.tag_v2.prefix == b"II" else "B"
        layouts = [it if ";" in it else f"{it};16{order}" for it in layouts]
    high = _unpacked(image, layouts)
    if (planes and image.tile[0].codec_name == "libtiff") or layouts[0].startswith(("LA", "RGBa")):
        return high, None
    others = [it[:-1] + ("B" if it[-1].replace("N", _NATIVE) == "L" else "L") for it in layouts]
    low = _unpacked(image, others)
    return high, 256.0 * np.asarray(high)[..., :3] + np.asarray(low)[..., :3]


def _eight_bits(image: Any, given: PixelRange | None) -> tuple[Image.Image, Depth | None]:
    """Upright. Pillow would clip deeper values to 255, and misreads several kinds of TIFF."""
    tags, tiles = getattr(image, "tag_v2", {}), getattr(image, "tile", [])
    layouts, coloured = [_layout(tile) for tile in tiles], image.mode in ("RGB", "RGBA")
    bits, signed = tags.get(Tag.BitsPerSample, (8,))[0], tags.get(Tag.SampleFormat, (1,))[0] == 2
    if signed and bits == 8:
        raise UnreadableError("holds signed bytes: save it with unsigned ones")
    white = WORD if image.mode.startswith("I;16") else None
    values: Array | None = None
    if tiles and image.format == "PPM" and image.mode in ("I", "RGB"):
        stated = tiles[0].args[-1] if isinstance(tiles[0].args, tuple) else 0
        white = stated if stated > BYTE else WORD if image.mode == "I" else None
        upright = _unpacked(image, layouts)
        if white and not coloured:  # Pillow has stretched them over 16 bits
            values = (np.asarray(upright) * (white / WORD)).round()
    elif tiles and coloured and (bits == 16 or layouts[0].endswith(";16B")):
        (upright, values), white = _deep_colours(image, layouts), WORD
    elif tiles and image.mode in ("I", "F") and tiles[0].codec_name == "libtiff":
        upright = _unpacked(image, [it.replace("B", "N") for it in layouts])  # as libtiff has them
    else:
        upright, white = ImageOps.exif_transpose(image), 4095 if bits == 12 else white
    if not (white or image.mode in ("I", "F")):
        return upright, None
    if values is None and coloured and white:
        if given and given[1] - given[0] < LITTLE * white:
            raise UnreadableError("shows only the top 8 bits of its colours: save it as an RGB PNG")
        values = (np.asarray(upright)[..., :3] * (white / BYTE)).round()
    elif values is None:
        values = np.asarray(upright, np.float64)
        values = values % 2**32 if image.mode == "I" and bits == 32 and not signed else values
    levels, depth = _levels(values, white, given, floats=image.mode == "F")
    inverted = tags.get(Tag.PhotometricInterpretation) == 0
    narrow = Image.fromarray(BYTE - levels if inverted else levels)
    if image.mode == "RGBA":
        narrow.putalpha(upright.getchannel("A"))
    return narrow, depth


def _levels(
    values: Array, white: int | None, given: PixelRange | None, floats: bool
) -> tuple[Array, Depth]:
    """`white` is what the format itself calls so, if it does."""
    finite = values[np.isfinite(values)]
    lowest, highest = (float(finite.min()), float(finite.max())) if finite.size else (0, 0)
    usual = (1, BYTE) if floats else (BYTE,)
    top = white or next((top for top in usual if highest <= OVERSHOOT * top), WORD)
    low, high = given or (0, top)
    gain = 1 if (low, high) == (0, BYTE) else (BYTE + 1) / (high - low)
    levels = np.nan_to_num(((values - low) * gain).clip(0, BYTE)).astype(np.uint8)
    gaps = finite.size < values.size
    return levels, Depth(lowest, highest, (low, high), not (given or white), gaps)


def checked_range(given: str | Sequence[float]) -> PixelRange:
    """From two numbers, or from `LOW,HIGH`."""
    cells = re.split(r"[\s,]+", given.strip("[](), ")) if isinstance(given, str) else given
    try:
        low, high = map(float, cells)
    except (TypeError, ValueError):
        low = high = 0
    if not -math.inf < low < high < math.inf:
        raise ExplorerError(
            f"⟦pixel_range={given}⟧ cannot be used: give the values of black and white, as 0,4095."
        )
    return low, high


def range_text(ends: PixelRange, between: str = " to ") -> str:
    return between.join(f"{end:.10g}" for end in ends)


def _used(depths: Sequence[Depth]) -> PixelRange:
    lowest, highest = min(d.lowest for d in depths), max(d.highest for d in depths)
    return float(f"{lowest:.6g}"), float(f"{highest:.6g}")


def _ask(depths: Sequence[Depth], source: object) -> ExplorerError:
    lowest, highest = used = _used(depths)
    whole = lowest >= 0 and highest > 1
    likely = (0, 2 ** math.ceil(math.log2(highest + 1)) - 1) if whole else used
    return ExplorerError(
        f"The pictures in {source} hold values from {range_text(used)}: say which are black "
        f"and white, as with ⟦pixel_range={range_text(likely, ',')}⟧."
    )


def common_range(depths: Sequence[Depth], source: object) -> PixelRange | None:
    """One range for all those pictures, if their format leaves it open.

    Pictures that it does not hold, or that would all be nearly black, are refused.
    """
    guessed = [depth for depth in depths if depth.guessed]
    common = max((depth.read_as for depth in guessed), default=None)
    kinds = [(guessed, common[1])] if common else []
    for ends in {depth.read_as for depth in depths if not depth.guessed}:
        kinds.append(([it for it in depths if it.read_as == ends and not it.guessed], ends[1]))
    for alike, white in kinds:
        lowest, highest = _used(alike)
        beyond = lowest < (1 - OVERSHOOT) * min(white, highest) or highest > OVERSHOOT * white
        if beyond or 0 < highest < LITTLE * white:
            raise _ask(alike, source)
    return common


def check_plain_range(depths: Sequence[Depth], source: object) -> None:
    """Without a range from the user or from training, only the usual ones are taken."""
    if common_range(depths, source) not in (None, (0, 1)):
        raise _ask([depth for depth in depths if depth.guessed], source)


def range_warnings(depths: Sequence[Depth], source: object) -> Iterator[str]:
    for ends in sorted({depth.read_as for depth in depths}):
        alike = [depth for depth in depths if depth.read_as == ends]
        lowest, highest = used = _used(alike)
        count = f"{len(alike):,} pictures" if len(alike) > 1 else "A picture"
        which = f"{count} of more than 8 bits in {source}"
        found = f"{which}: values from {range_text(used)} are read with {range_text(ends)} as"
        if lowest < ends[0] or highest > ends[1]:
            yield f"{found} black to white, so some are clipped."
        elif highest - ends[0] < LITTLE * (ends[1] - ends[0]):
            yield f"{found} black to white, so they are nearly black."
        if any(depth.gaps for depth in alike):
            yield f"{which}: NaN is read as black, and infinities are clipped."
