"""Which file a command's output may replace: only one like it, that nobody has changed since."""

import csv
import hashlib
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ood_core.errors import ExplorerError
from ood_core.files.folders import cache_folder
from ood_core.study import storage
from ood_core.study.marks import MARKS_FILE
from ood_core.study.replacing import OVERWRITE

Likeness = Callable[[Path], bool]


def has_columns(*required: str, others: str) -> Likeness:
    """A table that has those, and only such others as match the pattern."""

    def is_like(path: Path) -> bool:
        try:
            if path.suffix.lower() == ".parquet":
                columns = pq.read_schema(path).names
            else:
                with path.open(encoding="utf-8-sig", newline="") as file:
                    columns = next(csv.reader(file), [])
        except (ValueError, csv.Error, pa.ArrowException):
            return False
        rest = set(columns).difference(required)
        is_noted = _note(path).exists()  # then its digest tells more
        return set(required) <= set(columns) and (
            is_noted or all(re.fullmatch(others, name) for name in rest)
        )

    return is_like


def _note(path: Path) -> Path:
    """Holds the digest of what was last written there."""
    return cache_folder() / "written" / hashlib.sha256(bytes(path.resolve())).hexdigest()[:32]


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _check(out: Path, inputs: list[Path], is_like: Likeness | None, overwrite: bool) -> None:
    places = (out.parent.resolve() / out.name, out.resolve())  # which differ for a link
    around = {folder for place in places for folder in place.parents}
    studies = [folder for folder in around if storage.current_build(folder)]
    for parts in (p.relative_to(s).parts for s in studies for p in places if p.is_relative_to(s)):
        if parts[0].casefold() == MARKS_FILE or storage.PART.fullmatch(parts[0]):
            raise ExplorerError(f"{out} belongs to a study: name a file outside it.")
    if not out.is_file():
        return
    if any(each.samefile(out) for each in inputs):
        raise ExplorerError(f"--out would overwrite {out}, which is an input: name another file.")
    if not out.stat().st_size:
        return
    is_ours = is_like is not None and is_like(out)
    if is_ours and (not _note(out).exists() or _note(out).read_bytes() == _digest(out)):
        return
    if not is_ours and (studies or around & {each.resolve() for each in inputs}):
        where = "a study" if studies else "a folder of the input"
        raise ExplorerError(f"--out would overwrite {out}, which is in {where}: name another file.")
    if not overwrite:
        why = "has been changed since it was written" if is_ours else "is there already"
        raise ExplorerError(f"{out} {why}, and would be lost: name another file, or {OVERWRITE}.")


class OutFile:
    """Made before the work, which it may refuse. `is_like` knows an earlier output of its kind."""

    def __init__(
        self,
        path: Path,
        is_like: Likeness | None,
        overwrite: bool,
        inputs: Iterable[str | PathLike[str] | None] = (),
    ) -> None:
        self.path, paths = path, (Path(each).expanduser() for each in inputs if each)
        _check(path, [each for each in paths if each.exists()], is_like, overwrite)

    def written(self) -> None:
        with suppress(OSError):  # a folder of parts has no digest, and the cache may be read-only
            digest, note = _digest(self.path), _note(self.path)
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_bytes(digest)
