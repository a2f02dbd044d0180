"""Finds a user's pictures, and reads them only as a network asks for them."""

import hashlib
import io
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from ood_core.base.arrays import Array, Floats
from ood_core.base.errors import ExplorerError
from ood_core.base.names import class_name, natural
from ood_core.base.progress import Progress
from ood_core.inputs.batches.given_pictures import Picture
from ood_core.inputs.options import LIMITS
from ood_core.inputs.pictures.pixels import (
    FORMATS,
    Decoded,
    Depth,
    Opening,
    PixelRange,
    UnreadableError,
    check_plain_range,
    decode,
    range_warnings,
    thumbnail,
)
from ood_core.rows.measures import OF_PICTURES, measure_picture, picture_columns
from ood_core.rows.outputs import Model, Outputs
from ood_core.rows.roles import Digests
from ood_core.rows.sets import RowSet, SetInfo, with_columns

Prepare = Callable[[Image.Image], Array]
"""From an upright RGB picture to what the network takes, H x W x C."""

Unread = Sequence[tuple[int, str]]
"""The files that should have given a row and did not: the rows before each, and its id."""

BATCH = 64
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}
_NOTES = {".txt", ".md", ".csv", ".tsv", ".json", ".jsonl", ".xml", ".yaml", ".parquet", ".xlsx"}


@dataclass(frozen=True)
class SomeFiles:
    """A part of a folder's files."""

    folder: Path
    files: Sequence[Path]


class NoPicturesError(ExplorerError):
    skipped: Sequence[str] = ()  # a warning for each file
    unread: Unread = ()


def no_pictures(picture: Image.Image) -> Any:
    """The `Prepare` of a model that was only ever given tensors."""
    raise ExplorerError(
        "This study does not know how a picture becomes its model's input: give tensors like its "
        "training rows, or in Python, the transform that makes them as transform=."
    )


def decoded(picture: Picture | str, pixel_range: PixelRange | None, opening: Opening) -> Decoded:
    if isinstance(picture, Path | str | bytes):
        file, formats = (
            (io.BytesIO(picture), FORMATS) if isinstance(picture, bytes) else (picture, None)
        )
        with Image.open(file, formats=formats) as image:
            return decode(image, pixel_range, opening)
    if isinstance(picture, np.ndarray):
        picture = Image.fromarray(picture[..., 0] if picture.shape[2:] == (1,) else picture)
    return decode(picture, pixel_range, "stored" if opening == "unknown" else opening)


def opened(
    picture: Picture | str, pixel_range: PixelRange | None = None, opening: Opening = "upright"
) -> Image.Image:
    return decoded(picture, pixel_range, opening).picture


def first_readable(pictures: Iterable[Picture]) -> Image.Image | None:
    looks = (PictureReader().look(picture, keep=True) for picture in pictures)
    return next((look.picture for look in looks if isinstance(look, Look)), None)


def _in_threads(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """Pillow frees the GIL. Each thread gets a share, since a future costs as much as an icon."""
    if (threads := min(os.cpu_count() or 1, 8, len(items))) < 2:
        return [*map(work, items)]
    shares = np.array_split(range(len(items)), threads)
    with ThreadPoolExecutor(threads) as pool:
        return [*chain(*pool.map(lambda share: [work(items[at]) for at in share], shares))]


@dataclass(frozen=True, eq=False)
class LazyPictures:
    """`Inputs` of which a slice is read, and any other choice of rows stays on disk."""

    pictures: Sequence[Picture]
    prepare: Prepare
    pixel_range: PixelRange | None = None
    opening: Opening = "upright"

    def __len__(self) -> int:
        return len(self.pictures)

    def __getitem__(self, rows: Any, /) -> Any:
        if not isinstance(rows, slice):
            return replace(self, pictures=[self.pictures[row] for row in rows])
        arrays = _in_threads(
            lambda it: self.prepare(opened(it, self.pixel_range, self.opening)), self.pictures[rows]
        )
        if len({array.shape for array in arrays}) > 1:
            raise ExplorerError(
                "The transform gives pictures of several sizes: make it resize them."
            )
        return np.stack(arrays)


def picture_files(source: Path) -> list[Path]:
    def wanted(names: list[str]) -> list[str]:
        return [name for name in names if name[0] != "." and name.casefold() not in _CLUTTER]

    if not source.exists():
        raise ExplorerError(f"There is no file or folder {source}: check the path.")
    if not source.is_dir():
        return [source]
    files: list[Path] = []
    for folder, subfolders, names in os.walk(source, followlinks=True):
        subfolders[:] = wanted(subfolders)
        files += [Path(folder, name) for name in wanted(names)]
    LIMITS.check(str(source), rows=len(files))
    return sorted(filter(Path.is_file, files), key=lambda path: natural(path.as_posix()))


def class_folder_count(source: Path) -> int:
    within = (file.relative_to(source).parts for file in picture_files(source))
    return len({parts[0] for parts in within if len(parts) > 1})


@dataclass(frozen=True, slots=True)
class Look:
    """What one reading of a picture shows. The last three are there if they were wanted."""

    digest: int  # of its pixels, as `digest_rows` has it
    depth: Depth | None = None
    transparent: bool = False
    measures: Floats | None = None
    thumbnail: bytes = b""
    picture: Image.Image | None = None


@dataclass(frozen=True, eq=False)
class About:
    """What a source says of each of its pictures. Only a table has groups and metadata."""

    ids: Array  # such as each file's path within its folder
    labels: Array  # such as the subfolder that it is in, or ""
    groups: Array | None = None
    metadata: pd.DataFrame | None = None

    def take(self, rows: list[int]) -> "About":
        groups = None if self.groups is None else self.groups[rows]
        table = None if self.metadata is None else self.metadata.iloc[rows].reset_index(drop=True)
        return About(self.ids[rows], self.labels[rows], groups, table)


@dataclass(frozen=True)
class PictureReader:
    """Checks a source's pictures, in the one pass that also measures them if anyone asks."""

    pixel_range: PixelRange | None = None
    opening: Opening = "upright"
    eight_bit: bool = False  # as `ModelRecord` has it
    joining: bool = False  # these two as `Extractor` has them
    asked: Sequence[str] = ()

    @cached_property
    def measures(self) -> bool:
        return self.joining or any(name.casefold() in OF_PICTURES for name in self.asked)

    def look(self, picture: Picture, keep: bool = False) -> Look | str:
        """Or else why it cannot be read."""
        is_file = isinstance(picture, Path)
        if is_file and not os.path.isfile(str(picture)):  # noqa: PTH113
            return "cannot be read as a picture, since there is no such file: check its path"
        try:
            read = decoded(picture, self.pixel_range, self.opening)
        except UnreadableError as error:
            return error.template
        except Exception:  # Pillow's decoders raise errors of many kinds
            return "cannot be read as a picture: save it as PNG or JPEG"
        pixels = (picture if isinstance(picture, np.ndarray) else read.picture).tobytes()
        return Look(
            int.from_bytes(hashlib.sha256(pixels).digest()[:8]),
            read.depth,
            read.transparent,
            measure_picture(read.picture) if self.measures else None,
            thumbnail(np.asarray(read.picture)) if self.joining and not is_file else b"",
            read.picture if keep else None,
        )

    def check_depths(self, depths: Sequence[Depth], source: str) -> None:
        """A study that was trained on pictures of 8 bits guesses no range for deeper ones."""
        if self.eight_bit and not self.pixel_range:
            check_plain_range(depths, source)

    def folder(self, source: Path | SomeFiles, progress: Progress) -> "Album":
        """Or one file."""
        some = source if isinstance(source, SomeFiles) else SomeFiles(source, picture_files(source))
        root = some.folder if some.folder.is_dir() else some.folder.parent
        within = [file.relative_to(root) for file in some.files]
        labels = [class_name(_text(path.parts[0])) if path.parent.name else "" for path in within]
        about = About(
            np.array([_text(it.as_posix()) for it in within], object), np.array(labels, object)
        )
        pictures = [file.absolute() for file in some.files]
        return self.listed(pictures, [*map(_text, some.files)], about, some.folder, progress)

    def listed(
        self,
        pictures: Sequence[Picture],
        names: Sequence[str],
        about: About,
        source: Path,
        progress: Progress,
    ) -> "Album":
        """Those of a folder or a table. Any that cannot be read is skipped, and called by name."""
        looks = list[Look | str]()
        for start in range(0, len(pictures), BATCH):
            progress(f"Checking the pictures in {source.name}", start / len(pictures))
            looks += _in_threads(self.look, pictures[start : start + BATCH])
        kept, skipped, unread, is_table = dict[int, Look](), [], [], about.metadata is not None
        for at, look in enumerate(looks):
            if isinstance(look, Look):
                kept[at] = look
                continue
            skipped.append(f"{names[at]} {look}.")
            if is_table or Path(names[at]).suffix.lower() not in _NOTES:
                unread.append((len(kept), about.ids[at] or names[at].rpartition(", ")[2]))
        if not kept:
            fix = "give a folder of PNG or JPEG files"
            fix = "give PNG or JPEG files, or their paths from the table" if is_table else fix
            lack = f"{source} holds no picture that can be read: {fix}."
            error = NoPicturesError(skipped[0] if unread and len(skipped) == 1 else lack)
            error.skipped, error.unread = skipped, unread
            raise error
        readable, about = [pictures[at] for at in kept], about.take([*kept])
        return Album(self, readable, [*kept.values()], about, _text(source), skipped, unread)

    def given(self, pictures: Sequence[Picture]) -> "Album":
        """Those that a program hands over. None is skipped, so that rows keep their places."""
        if not pictures:
            raise ExplorerError("There are no pictures to score: give at least one.")
        lone = len(pictures) == 1  # as a service has them, with no time to decode it twice
        looks = _in_threads(partial(self.look, keep=lone), pictures)
        ids = np.array([_text(it) if isinstance(it, Path) else "" for it in pictures], object)
        for at, look in enumerate(looks):
            if isinstance(look, str):
                raise ExplorerError(f"{ids[at] or f'Picture {at + 1:,}'} {look}.")
        return Album(self, pictures, looks, About(ids, np.full(len(ids), "", object)))


@dataclass(frozen=True, eq=False)
class Album:
    """The readable pictures of one source."""

    reader: PictureReader
    pictures: Sequence[Picture]
    looks: Sequence[Look]
    about: About
    source: str = "those given"
    skipped: Sequence[str] = ()  # a warning for each file
    unread: Unread = ()

    @property
    def digests(self) -> Digests:
        return np.array([look.digest for look in self.looks], np.uint64)

    @property
    def paths(self) -> list[str]:
        """Absolute, or "" for a picture that is no file."""
        return [_text(it.absolute()) if isinstance(it, Path) else "" for it in self.pictures]

    @property
    def depths(self) -> list[Depth]:
        """Of those of more than 8 bits."""
        return [look.depth for look in self.looks if look.depth]

    @property
    def measures(self) -> list[Floats]:
        return [look.measures for look in self.looks if look.measures is not None]

    @property
    def thumbnails(self) -> dict[int, bytes]:
        return {look.digest: look.thumbnail for look in self.looks if look.thumbnail}

    @property
    def warnings(self) -> list[str]:
        return [*self.skipped, *range_warnings(self.depths, self.source)]

    def inputs(self, prepare: Prepare) -> LazyPictures:
        pictures = [look.picture or it for look, it in zip(self.looks, self.pictures, strict=True)]
        return LazyPictures(pictures, prepare, self.reader.pixel_range, self.reader.opening)

    def rows(self, info: SetInfo, model: Model, prepare: Prepare) -> RowSet:
        check_finite(outputs := model.outputs(self.inputs(prepare)), paths := self.paths)
        rows = RowSet(
            info,
            outputs,
            self.digests,
            pictures=np.array(paths, object),
            thumbnails=self.thumbnails,
            warnings=self.warnings,
            unread=self.unread,
            **vars(self.about),
        )
        return with_measures(rows, self.measures)


def with_measures(rows: RowSet, measures: Sequence[Floats]) -> RowSet:
    """If every row was measured."""
    is_whole = len(measures) == len(rows)
    return with_columns(rows, picture_columns(np.array(measures))) if is_whole else rows


def check_finite(outputs: Outputs, paths: Sequence[str]) -> None:
    finite = np.isfinite(outputs.features).all(axis=1) & np.isfinite(outputs.logits).all(axis=1)
    if not finite.all():
        which = paths[int(finite.argmin())] or "a picture"
        raise ExplorerError(
            f"The model gives NaN or infinite values for {which}: "
            "check its weights and its preprocessing."
        )


def _text(name: str | Path) -> str:
    """A file's name as text that can be stored, even if its bytes are not UTF-8."""
    return str(name).encode(errors="replace").decode()
