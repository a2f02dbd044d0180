"""Finds a user's pictures, and reads them only as a network asks for them."""

import hashlib
import io
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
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
    decode,
    range_warnings,
)
from ood_core.rows.measures import measure_picture, picture_columns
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


def decoded(picture: Picture, pixel_range: PixelRange | None, opening: Opening) -> Decoded:
    if isinstance(picture, Path | bytes):
        is_file = isinstance(picture, Path)
        file = picture if isinstance(picture, Path) else io.BytesIO(picture)
        with Image.open(file, formats=None if is_file else FORMATS) as image:
            return decode(image, pixel_range, opening)
    if isinstance(picture, np.ndarray):
        picture = Image.fromarray(picture[..., 0] if picture.shape[2:] == (1,) else picture)
    return decode(picture, pixel_range, "stored" if opening == "unknown" else opening)


def opened(
    picture: Picture, pixel_range: PixelRange | None = None, opening: Opening = "upright"
) -> Image.Image:
    return decoded(picture, pixel_range, opening).picture


def first_readable(pictures: Iterable[Picture]) -> Image.Image | None:
    looks = (_look(None, "upright", True, picture) for picture in pictures)
    return next((look.picture for look in looks if isinstance(look, _Look)), None)


def _in_threads(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:  # Pillow frees the GIL
        return list(pool.map(work, items))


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


@dataclass(frozen=True, slots=True)
class _Look:
    """What one reading of a picture shows."""

    digest: int  # of its pixels, as `digest_rows` has it
    depth: Depth | None
    transparent: bool
    measures: Floats  # none if the picture is kept, since it can be measured later
    picture: Image.Image | None


def _look(
    pixel_range: PixelRange | None, opening: Opening, keep: bool, picture: Picture
) -> _Look | str:
    """Or else why it cannot be read."""
    if isinstance(picture, Path) and not os.path.isfile(picture):  # noqa: PTH113
        return "cannot be read as a picture, since there is no such file: check its path"
    try:
        read = decoded(picture, pixel_range, opening)
    except UnreadableError as error:
        return error.template
    except Exception:  # Pillow's decoders raise errors of many kinds
        return "cannot be read as a picture: save it as PNG or JPEG"
    pixels = (picture if isinstance(picture, np.ndarray) else read.picture).tobytes()
    digest = int.from_bytes(hashlib.sha256(pixels).digest()[:8])
    measures = np.empty(0) if keep else measure_picture(read.picture)
    return _Look(digest, read.depth, read.transparent, measures, read.picture if keep else None)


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


@dataclass(frozen=True, eq=False)
class About:
    """What a source says of each of its pictures. Only a table has groups and metadata."""

    names: Sequence[str]  # for messages
    ids: Sequence[str]
    labels: Sequence[str]
    groups: Array | None = None
    metadata: pd.DataFrame | None = None


@dataclass(frozen=True, eq=False)
class Album:
    """The readable pictures of one source."""

    pictures: Sequence[Picture]
    digests: Digests
    ids: Array  # each file's path within its folder
    labels: Array  # the subfolder that it is in, or ""
    paths: list[str]  # absolute; "" for a picture that is no file
    pixel_range: PixelRange | None
    opening: Opening
    depths: Sequence[Depth]  # of those of more than 8 bits
    transparent: int
    measures: Floats  # a line for each, which is empty for a lone one until it is `measured`
    source: str = "those given"
    skipped: Sequence[str] = ()  # a warning for each file
    unread: Unread = ()
    groups: Array | None = None
    metadata: pd.DataFrame | None = None

    @classmethod
    def at(
        cls,
        source: Path | SomeFiles,
        progress: Progress,
        pixel_range: PixelRange | None = None,
        opening: Opening = "upright",
    ) -> "Album":
        """A folder of pictures, or one file. Those that cannot be read are listed and skipped."""
        some = source if isinstance(source, SomeFiles) else SomeFiles(source, picture_files(source))
        root = some.folder if some.folder.is_dir() else some.folder.parent
        within = [file.relative_to(root) for file in some.files]
        about = About(
            names=[_text(str(file)) for file in some.files],
            ids=[_text(path.as_posix()) for path in within],
            labels=[
                class_name(_text(path.parts[0])) if path.parent.name else "" for path in within
            ],
        )
        pictures = [file.absolute() for file in some.files]
        return cls.listed(pictures, about, some.folder, progress, pixel_range, opening)

    @classmethod
    def listed(
        cls,
        pictures: Sequence[Picture],
        about: About,
        source: Path,
        progress: Progress,
        pixel_range: PixelRange | None,
        opening: Opening,
    ) -> "Album":
        """Those of a folder or a table."""
        looks, look = list[_Look | str](), partial(_look, pixel_range, opening, False)
        for start in range(0, len(pictures), BATCH):
            progress(f"Checking the pictures in {source.name}", start / len(pictures))
            looks += _in_threads(look, pictures[start : start + BATCH])
        kept, skipped, unread, is_table = list[int](), [], [], about.metadata is not None
        for at, seen in enumerate(looks):
            if isinstance(seen, _Look):
                kept.append(at)
                continue
            skipped.append(f"{about.names[at]} {seen}.")
            if is_table or Path(about.names[at]).suffix.lower() not in _NOTES:
                unread.append((len(kept), about.ids[at] or about.names[at].rpartition(", ")[2]))
        if not kept:
            fix = "give a folder of PNG or JPEG files"
            fix = "give PNG or JPEG files, or their paths from the table" if is_table else fix
            lack = f"{source} holds no picture that can be read: {fix}."
            error = NoPicturesError(skipped[0] if unread and len(skipped) == 1 else lack)
            error.skipped, error.unread = skipped, unread
            raise error
        ids, labels = ([each[at] for at in kept] for each in (about.ids, about.labels))
        return replace(
            cls._seen([pictures[at] for at in kept], looks, ids, labels, pixel_range, opening),
            source=_text(str(source)),
            skipped=skipped,
            unread=unread,
            groups=None if about.groups is None else about.groups[kept],
            metadata=None
            if about.metadata is None
            else about.metadata.iloc[kept].reset_index(drop=True),
        )

    @classmethod
    def of(
        cls,
        pictures: Sequence[Picture],
        pixel_range: PixelRange | None = None,
        opening: Opening = "upright",
    ) -> "Album":
        """Pictures that a program hands over. None is skipped, so that rows keep their places."""
        lone = len(pictures) == 1  # as a service has them, with no time to decode it twice
        looks = _in_threads(partial(_look, pixel_range, opening, lone), pictures)
        if not looks:
            raise ExplorerError("There are no pictures to score: give at least one.")
        for at, look in enumerate(looks):
            if isinstance(look, str):
                which = (
                    str(pictures[at]) if isinstance(pictures[at], Path) else f"Picture {at + 1:,}"
                )
                raise ExplorerError(f"{which} {look}.")
        ids = [_text(str(each)) if isinstance(each, Path) else "" for each in pictures]
        return cls._seen(pictures, looks, ids, [""] * len(ids), pixel_range, opening)

    @classmethod
    def _seen(
        cls,
        pictures: Sequence[Picture],
        looks: Sequence[_Look | str],
        ids: Sequence[str],
        labels: Sequence[str],
        pixel_range: PixelRange | None,
        opening: Opening,
    ) -> "Album":
        read = [look for look in looks if isinstance(look, _Look)]
        return cls(
            [look.picture or given for look, given in zip(read, pictures, strict=True)],
            np.array([look.digest for look in read], np.uint64),
            np.array(ids, object),
            np.array(labels, object),
            [_text(str(it.absolute())) if isinstance(it, Path) else "" for it in pictures],
            pixel_range,
            opening,
            [look.depth for look in read if look.depth],
            sum(look.transparent for look in read),
            np.array([look.measures for look in read]),
        )

    @property
    def warnings(self) -> list[str]:
        return [*self.skipped, *range_warnings(self.depths, self.source)]

    def measured(self) -> "Album":
        if self.measures.size:
            return self
        return replace(self, measures=measure_picture(opened(self.pictures[0]))[None])

    def inputs(self, prepare: Prepare) -> LazyPictures:
        return LazyPictures(self.pictures, prepare, self.pixel_range, self.opening)

    def rows(self, info: SetInfo, model: Model, prepare: Prepare) -> RowSet:
        outputs = model.outputs(self.inputs(prepare))
        check_finite(outputs, self.paths)
        paths = np.array(self.paths, object)
        rows = RowSet(info, outputs, self.digests, self.labels, self.ids, paths)
        rows = replace(rows, groups=self.groups, metadata=self.metadata, unread=self.unread)
        rows = replace(rows, warnings=self.warnings)
        return with_columns(rows, picture_columns(self.measures)) if self.measures.size else rows


def check_finite(outputs: Outputs, paths: Sequence[str]) -> None:
    finite = np.isfinite(outputs.features).all(axis=1) & np.isfinite(outputs.logits).all(axis=1)
    if not finite.all():
        which = paths[int(finite.argmin())] or "a picture"
        raise ExplorerError(
            f"The model gives NaN or infinite values for {which}: "
            "check its weights and its preprocessing."
        )


def _text(name: str) -> str:
    """A file's name as text that can be stored, even if its bytes are not UTF-8."""
    return name.encode(errors="replace").decode()
