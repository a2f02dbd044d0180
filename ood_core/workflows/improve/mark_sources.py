"""Reads the rows that a user says are outliers, or belong: ids of the study's own, or new rows."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.errors import ExplorerError, for_python
from ood_core.base.folders import own_folder
from ood_core.base.names import class_name, counterparts, listed
from ood_core.base.progress import Progress, silent
from ood_core.inputs.options import LIMITS
from ood_core.inputs.pictures.extractor import PictureExtractor
from ood_core.inputs.registry import kind_of
from ood_core.inputs.tables import cells
from ood_core.inputs.tables.formats import DELIMITED, TABLE_SUFFIXES, read_source
from ood_core.inputs.tables.headers import tidied
from ood_core.scoring.scored_rows import ScoredRows
from ood_core.scoring.scorer import Scorer
from ood_core.study.marks import MARKS_FILE, Mark, read_marks
from ood_core.study.study import Study

MARK = "mark"
_SPELLINGS = {spelt: mark for mark in Mark for spelt in (mark.value, mark.words)}


def marks_name(study: Study) -> str:
    """That of the file for someone's marks on a study that they cannot write to."""
    place = hashlib.sha256(bytes(study.folder.resolve())).hexdigest()[:16]
    return study.name if study.is_shipped else place


def marks_path(study: Study) -> Path:
    """Where the app saves the marks of the person at this computer."""
    is_writable = not study.is_shipped and os.access(study.folder, os.W_OK)
    apart = own_folder() / "marks" / f"{marks_name(study)}.csv"
    return study.folder / MARKS_FILE if is_writable or not apart.exists() else apart


def _id_columns(study: Study) -> list[str]:
    """`id`, after what the study's own tables called it."""
    records = (each for each in study.manifest.provenance.values() if isinstance(each, dict))
    own = (record.get("id") or record.get("columns", {}).get("id") for record in records)
    return [*filter(None, own), "id"]


def _named_columns(source: Any, names: Sequence[str], shown: str) -> dict[str, list[str]]:
    """Those of `names` that a table has, as text."""
    if isinstance(source, pd.DataFrame):
        present = list(map(str, source.columns))
        return {
            name: source.iloc[:, present.index(found)].astype("string").fillna("").tolist()
            for name, found in zip(names, counterparts(names, present), strict=True)
            if found
        }
    table, columns = tidied(read_source(Path(source).expanduser(), shown, LIMITS, names), shown), {}
    for name, found in zip(names, counterparts(names, table.column_names), strict=True):
        if found:
            words, places = cells.texts(table[found], shown, found)
            columns[name] = [words[at] for at in places]
    return columns


def _marks_in(column: Sequence[str], shown: str) -> list[Mark | None]:
    """A column that holds no mark at all is about something else."""
    said = [_SPELLINGS.get(each.strip().casefold()) for each in column]
    strange = [each for each, mark in zip(column, said, strict=True) if each.strip() and not mark]
    if strange and any(said):
        raise ExplorerError(f"{shown} has the mark {listed(strange, 1)}: write outlier or inlier.")
    return said


@dataclass
class GivenMarks:
    """Marks on the study's own rows, and rows that it has not got."""

    study: Study
    progress: Progress = silent
    marks: dict[str, Mark] = field(default_factory=dict)
    model: Any = None  # for `Scorer`
    new: list[tuple[Mark, ScoredRows]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def read(self, source: Any, mark: Mark) -> None:
        """A table is new rows if the study can score it, since its ids may be the study's too."""
        is_path = isinstance(source, str | PathLike)
        shown = str(source) if is_path else f"the {mark}s"
        if is_path and not Path(source).expanduser().exists():
            raise ExplorerError(f"There is no file or folder {shown}: check the path.")
        if isinstance(source, pd.DataFrame) or (
            is_path and Path(source).suffix.lower() in TABLE_SUFFIXES
        ):
            self._read_table(source, mark, shown)
        elif not is_path and (ids := self._as_ids(source)) is not None:
            self._take_ids(ids, mark, shown)
        else:
            self._take_rows(self._scored(source), mark, shown)

    @cached_property
    def _scorer(self) -> Scorer:
        given = {} if self.model is None else {"model": self.model}
        return Scorer(self.study, progress=self.progress, **self.study.live | given)

    @cached_property
    def _known(self) -> set[str]:
        return {*self.study.rows["id"], *(self.study.damaged.ids if self.study.damaged else ())}

    def _scored(self, source: Any) -> ScoredRows:
        new = self._scorer.read(source, self.progress)
        self.remarks += map(for_python, new.rows.warnings)
        return new

    def _as_ids(self, source: Any) -> list[str] | None:
        """Strings may also be sentences, or the paths of pictures."""
        if not isinstance(source, list | tuple | set | pd.Series | pd.Index | np.ndarray):
            return None
        if not all(isinstance(each, str | int | np.integer) for each in source):
            return None
        ids = list(map(str, source))
        may_be_rows = self.study.has_sentences or (ids and Path(ids[0]).is_file())
        return None if ids and may_be_rows and self._known.isdisjoint(ids) else ids

    def _read_table(self, source: Any, mark: Mark, shown: str) -> None:
        if bare := self._bare_ids(source):
            self._take_ids(bare, mark, shown)
            return
        id_columns = _id_columns(self.study)
        columns = _named_columns(source, [*dict.fromkeys(id_columns), MARK], shown)
        ids = next((columns[name] for name in id_columns if name in columns), None)
        said = _marks_in(columns.get(MARK, ()), shown)
        why = "this study reads no tables"
        if not issubclass(kind_of(self.study) or PictureExtractor, PictureExtractor):
            try:
                new = self._scored(source)
            except ExplorerError as error:
                why = error.template.rstrip(".")
            else:
                if set(said) - {mark, None}:
                    raise ExplorerError(f"{shown} holds new rows of both marks: give each a file.")
                self._take_rows(new, mark, shown)
                return
        if ids is None:
            raise ExplorerError(f"{shown} has no id column, and cannot be new rows, since {why}.")
        if any(said):
            ids = [each for each, its in zip(ids, said, strict=True) if its is mark]
        self._take_ids(ids, mark, shown, f" Nor can it be new rows, since {why}.")

    def _bare_ids(self, source: Any) -> list[str] | None:
        """The lines of a file that has one id on each, and no header."""
        if isinstance(source, pd.DataFrame) or Path(source).suffix.lower() not in DELIMITED:
            return None
        with Path(source).expanduser().open(encoding="utf-8-sig", errors="replace") as file:
            first = file.readline().strip()
            return [first, *map(str.strip, file)] if first in self._known else None

    def _take_rows(self, new: ScoredRows, mark: Mark, shown: str) -> None:
        """Any that the study already has are marked there too."""
        self.new.append((mark, new))
        if own := self.study.rows["id"][self.study.rows["digest"].isin(new.rows.digests)].tolist():
            self._take_ids(own, mark, shown)

    def _take_ids(self, ids: Sequence[str], mark: Mark, shown: str, hint: str = "") -> None:
        known = self._known

        def respelt(text: str) -> str:
            """A CSV export puts an apostrophe before what a spreadsheet would run."""
            forms = text, class_name(text), text.removeprefix("'")
            return next((form for form in forms if form in known), text)

        spelt = [respelt(each) for each in ids if each.strip()]
        unknown = [each for each in spelt if each not in known]
        if spelt and len(unknown) == len(spelt):
            raise ExplorerError(
                f"No id in {shown} is one of {self.study.name}'s, such as {listed(unknown, 3)}: "
                f"take them from ⟦run=export⟧.{hint}"
            )
        if unknown:
            self.remarks.append(
                f"{len(unknown):,} of the {len(spelt):,} ids in {shown} name no row of "
                f"{self.study.name} that can be marked: {listed(unknown, 3)}."
            )
        if not spelt:
            self.remarks.append(f"There are no {mark}s in {shown}.")
        if both := [each for each in spelt if self.marks.get(each, mark) is not mark]:
            raise ExplorerError(
                f"{listed(both, 3)} cannot be both an outlier and an inlier: take it out of one."
            )
        self.marks |= {each: mark for each in spelt if each in known}


def given_marks(
    study: Study, outliers: Any, inliers: Any, progress: Progress, model: Any = None
) -> GivenMarks:
    """With neither source, they are those that the app has saved."""
    if outliers is None and inliers is None:
        return GivenMarks(study, progress, read_marks(marks_path(study)))
    given = GivenMarks(study, progress, model=model)
    for source, mark in ((outliers, Mark.OUTLIER), (inliers, Mark.INLIER)):
        if source is not None:
            given.read(source, mark)
    return given
