"""What an output would cost the file or the study that it replaces."""

import csv
import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ood_core.base.errors import ExplorerError
from ood_core.base.folders import cache_folder
from ood_core.base.names import listed
from ood_core.rows.roles import Digests
from ood_core.study import storage, view_part, writing
from ood_core.study.manifest import Manifest, classifier_of
from ood_core.study.marks import MARKS_FILE, read_marks
from ood_core.study.stored import StoredStudy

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
        raise ExplorerError(f"⟦out⟧ would overwrite {out}, which is an input: name another file.")
    if not out.stat().st_size:
        return
    is_ours = is_like is not None and is_like(out)
    if is_ours and (not _note(out).exists() or _note(out).read_bytes() == _digest(out)):
        return
    if not is_ours and (studies or around & {each.resolve() for each in inputs}):
        where = "a study" if studies else "a folder of the input"
        raise ExplorerError(f"⟦out⟧ would overwrite {out}, which is in {where}: name another file.")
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


TRAINING_FILE = "training_file"  # in a study's provenance: a digest of its path
OVERWRITE = "add ⟦overwrite=True⟧"


@dataclass(frozen=True, eq=False)
class Replacement:
    """What is known of a study before it is written."""

    provenance: Mapping[str, Any]
    train: Digests
    rows: Digests
    sources: Collection[str]  # the files that it reads afresh
    indicators: Collection[str]
    keeps_judge: Callable[[Manifest], bool]


def training_file(source: object) -> dict[str, str]:
    if not isinstance(source, Path):
        return {}
    return {TRAINING_FILE: hashlib.sha256(bytes(source.resolve())).hexdigest()[:16]}


def _origin(provenance: Mapping[str, Any]) -> tuple[object, ...]:
    model = Path(classifier_of(provenance)).name
    return model, provenance.get("recipe"), provenance.get("improved", {}).get("from")


def _mostly_among(table: pd.DataFrame, digests: Digests) -> bool:
    return bool(table["digest"].isin(digests).mean() >= 0.5)


def _losses(folder: Path, old: Manifest, rows: pd.DataFrame, new: Replacement) -> Iterator[str]:
    every = np.concatenate([new.train, new.rows])
    for info in old.sets:
        own = rows[rows["set"] == info.name]
        if info.source not in new.sources and not _mostly_among(own, every):
            yield f"its rows from {info.source or info.name}"
    given = [key for key, info in old.indicators.items() if info.is_given]
    if scores := [key for key in given if key not in new.indicators]:
        yield f"your score {listed(scores)}"
    marked = rows[rows["id"].isin(list(read_marks(folder / MARKS_FILE)))]
    if gone := int((~marked["digest"].isin(new.rows)).sum()):
        yield f"{gone:,} of its marks"
    if not new.keeps_judge(old):
        yield f"its saved judge, {old.judge.detector}{old.judge.per_words}"


def check_replaceable(folder: Path, new: Replacement, overwrite: bool) -> Manifest | None:
    """Refuse to lose anything without `overwrite`. Returns the old study's manifest, if `new` is
    that study again: the same model, on the same training file or mostly the same training rows.
    """
    writing.check_writable(folder)
    try:
        old = storage.read_manifest(folder)
        view = storage.part_folder(folder, old, "view")
        train, rows = view_part.read_train(view), view_part.read_rows(view, old)
    except storage.DamagedStudyError:  # there is none, or building again is its repair
        return None
    same_file = old.provenance.get(TRAINING_FILE, "") == new.provenance.get(TRAINING_FILE)
    is_again = _origin(old.provenance) == _origin(new.provenance) and (
        same_file or _mostly_among(train, np.concatenate([new.train, new.rows]))
    )
    if overwrite:
        return old if is_again else None
    fix = f"name another folder, or {OVERWRITE}"
    if not is_again:
        raise ExplorerError(f"{folder} holds another study, which would be lost: {fix}.")
    if lost := list(_losses(folder, old, rows, new)):
        raise ExplorerError(f"The study in {folder} would lose {'; and '.join(lost)}: {fix}.")
    return old


def check_copy(
    study: StoredStudy,
    folder: Path,
    overwrite: bool,
    keeps_judge: Callable[[Manifest], bool] | None = None,
    **changes: Any,
) -> None:
    """The same, for a study with the rows of `study`, and those `changes` to its manifest."""
    manifest = study.manifest.model_copy(update=changes)
    train, rows = (table["digest"].to_numpy() for table in (study.train_rows, study.rows))
    keeps_judge = keeps_judge or (lambda old: old.judge == manifest.judge)
    new = Replacement(manifest.provenance, train, rows, (), manifest.indicators, keeps_judge)
    check_replaceable(folder, new, overwrite)


def destination(
    study: StoredStudy, out: str | PathLike[str] | None, overwrite: bool, **changes: Any
) -> Path:
    """Where a changed study goes: its own `folder`, unless `out` names another that is free."""
    folder = Path(out or study.folder).expanduser().resolve()
    if folder == study.folder.resolve():
        return study.folder
    check_copy(study, folder, overwrite, **changes)
    return folder
