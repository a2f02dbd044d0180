"""A visitor's files: on disk in named slots, and read as tables or as a picture."""

import io
import re
import shutil
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from PIL import Image

from ood_core.base.atomic import replacing
from ood_core.base.errors import ExplorerError
from ood_core.base.names import natural
from ood_core.inputs.pictures.pixels import FORMATS, Decoded, PixelRange, UnreadableError, decode
from ood_core.inputs.sources import Sources
from ood_core.inputs.tables.formats import is_projector, metadata_places, source_stem
from ood_core.inputs.tables.workbooks import with_sheet
from ood_core.rows.roles import numbered
from ood_ui.uploads.keeping import MOST_OOD_SETS, PICTURE_MEGAPIXELS

LONGEST_FILE_NAME = 200  # bytes
TABLE_SLOTS = ("train", "test", "oods", "unlabelled")

Sheets = Mapping[str, Sequence[str]]  # titles, by `sheets_key`


def sheets_key(workbook: Path) -> str:
    return f"{workbook.parent.name}/{workbook.name}"


class Upload(NamedTuple):
    name: str  # whatever the browser said
    content: bytes

    @property
    def file_name(self) -> str:
        """Its own, which messages show, but with no folder that the name may hold."""
        given = PureWindowsPath(re.sub(r'[\x00-\x1f<>:"|?*]', "_", self.name)).name
        if len(given.encode()) > LONGEST_FILE_NAME:  # the end says what kind of file it is
            given = f"{given[:25]}…{given[-20:]}"
        return given.strip(". ") or "upload"


@dataclass(frozen=True)
class HeldFiles:
    folder: Path

    def __getitem__(self, slot: str) -> list[Path]:
        held = (self.folder / slot).glob("[!.]*")
        return sorted(held, key=lambda path: natural(path.name))

    @property
    def tables(self) -> list[Path]:
        return [path for slot in TABLE_SLOTS for path in self[slot]]

    def add(self, slot: str, uploads: Sequence[Upload]) -> None:
        """OOD sets join those that are held. Any other table puts the old one aside.

        TensorBoard's pair of files is one table, whose halves may come one after the other.
        """
        held = self[slot]
        names = _new_names(uploads, held) if slot == "oods" else [u.file_name for u in uploads]
        given = {self.folder / slot / n: u.content for n, u in zip(names, uploads, strict=True)}
        partners = [old for old in held if any(_are_a_pair(old, new) for new in given)]
        kept = {*given, *(held if slot == "oods" else partners)}
        _check_count(slot, len(_without_metadata(kept, kept)))
        given = {path: content for path, content in given.items() if not _holds(path, content)}
        aside = self.folder / "replaced" / slot / str(time.time_ns())
        for old in (path for path in held if path in given or path not in kept):
            if slot in TABLE_SLOTS:
                aside.mkdir(parents=True, exist_ok=True)
                old.rename(aside / old.name)
        for path, content in given.items():
            with replacing(path) as partial:
                partial.write_bytes(content)
        for path in set(held) - kept:
            path.unlink(missing_ok=True)

    def replaced(self, slot: str) -> dict[Path, list[Path]]:
        """The files of each table that is aside, by their folder, the latest first."""
        folders = sorted((self.folder / "replaced" / slot).glob("*"), reverse=True)
        return {folder: files for folder in folders if (files := sorted(folder.glob("*")))}

    def bring_back(self, slot: str, aside: Path) -> None:
        if files := self.replaced(slot).get(aside):
            self.add(slot, [Upload(path.name, path.read_bytes()) for path in files])
            shutil.rmtree(aside)

    def drop_replaced(self) -> None:
        """Not where the replacement has been removed."""
        for slot in filter(self.__getitem__, TABLE_SLOTS):
            shutil.rmtree(self.folder / "replaced" / slot, ignore_errors=True)

    def _tables_in(self, slot: str, sheets: Sheets) -> list[Path]:
        files = _without_metadata(self[slot], filter(is_projector, self[slot]))
        tables = []
        for path in files:
            tables += [with_sheet(path, it) for it in sheets.get(sheets_key(path), ())] or [path]
        _check_count(slot, len(tables))
        return tables

    def sources(self, sheets: Sheets | None = None) -> Sources:
        train, test, oods, unlabelled = (self._tables_in(s, sheets or {}) for s in TABLE_SLOTS)
        if not train:
            raise ExplorerError("There are no training rows yet: add them.")
        sets = list(zip(numbered([source_stem(path) for path in oods]), oods, strict=True))
        return Sources(train[0], next(iter(test), None), sets, next(iter(unlabelled), None))


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _new_names(uploads: Sequence[Upload], held: Sequence[Path]) -> list[str]:
    """A name that is taken gets a number, unless the very same files have come again."""
    if held and all(_holds(held[0].with_name(each.file_name), each.content) for each in uploads):
        return [each.file_name for each in uploads]
    taken, names = {path.name.casefold() for path in held}, []
    for upload in uploads:
        name = upload.file_name
        stem, dot, end = name.partition(".")
        # In front of a .tsv, since TensorBoard's halves are matched by how they end.
        is_half = name.lower().endswith(".tsv")
        tries = (f"{n}-{name}" if is_half else f"{stem}-{n}{dot}{end}" for n in count(2))
        if name.casefold() in taken:
            name = next(each for each in tries if each.casefold() not in taken)
        taken.add(name.casefold())
        names.append(name)
    return names


def _are_a_pair(one: Path, other: Path) -> bool:
    return one in metadata_places(other) or other in metadata_places(one)


def _without_metadata(paths: Iterable[Path], vectors: Iterable[Path]) -> list[Path]:
    metadata = {place for path in vectors for place in metadata_places(path)}
    return [path for path in paths if path not in metadata]


def _check_count(slot: str, tables: int) -> None:
    if slot == "oods" and tables > MOST_OOD_SETS:
        raise ExplorerError(
            f"That makes {tables} OOD sets, and the limit is {MOST_OOD_SETS}: merge or remove some."
        )
    if slot != "oods" and tables > 1:
        raise ExplorerError(
            "Only OOD sets may be several tables: give one file, or TensorBoard's pair of "
            "X_vectors.tsv and X_metadata.tsv."
        )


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
