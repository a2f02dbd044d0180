"""A visitor's marks on a study: where they are kept, and how they are undone."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import streamlit as st

from ood_core.base.arrays import Integers
from ood_core.base.errors import ExplorerError
from ood_core.base.folders import uploads_folder
from ood_core.study.marks import MARKS_FILE, Mark, change_marks, read_marks
from ood_core.study.study import Study
from ood_core.workflows.improve.mark_sources import marks_name
from ood_ui.study.studies import may_change
from ood_ui.study.workspaces import own_workspace
from ood_ui.text import plain
from ood_ui.uploads import keeping
from ood_ui.widgets.gallery import Marking

Changes = Mapping[str, Mark | None]


@cache
def _spare_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="ood-explorer-marks-")


def _marks_folder() -> Path:
    """This browser's. On a read-only mount, one that lasts as long as the server."""
    folder = own_workspace().folder
    with suppress(ExplorerError), keeping.writing():
        if os.access(uploads_folder(), os.W_OK):
            return folder / "marks"
    return Path(_spare_folder().name) / folder.name


@dataclass(frozen=True)
class StudyMarks:
    study: Study
    ids: "pd.Index[str] | None" = None  # of the rows that are marked, if they are damaged ones

    @cached_property
    def _key(self) -> str:
        return marks_name(self.study)

    @property
    def _ids(self) -> "pd.Series[str] | pd.Index[str]":
        return self.study.rows["id"] if self.ids is None else self.ids

    @cached_property
    def _path(self) -> Path:
        if may_change(self.study) and os.access(self.study.folder, os.W_OK):
            return self.study.folder / MARKS_FILE
        return _marks_folder() / f"{self._key}.csv"

    @property
    def kept_where(self) -> str:
        if not self._path.is_relative_to(uploads_folder()) and self._path.name != MARKS_FILE:
            return "This server cannot store marks, so they last until it stops: export them."
        in_study = self._path.parent == self.study.folder
        return f"Marks are saved {'in the study' if in_study else 'for you, outside the study'}."

    @property
    def marks(self) -> dict[str, Mark]:
        return read_marks(self._path)

    def rows(self, mark: Mark) -> Integers:
        """The latest first."""
        ids = [row_id for row_id, its in reversed(self.marks.items()) if its is mark]
        rows = pd.Index(self.study.rows["id"]).get_indexer(pd.Index(ids, dtype="str"))
        return rows[rows >= 0]

    @property
    def _history(self) -> list[Changes]:
        history: list[Changes] = st.session_state.setdefault(f"marks.undo.{self._key}", [])
        return history

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def _change(self, changes: Changes) -> Changes:
        """Returns what undoes them. A callback has no page on which to show an error."""
        try:
            return change_marks(self._path, changes)
        except (ExplorerError, OSError) as error:
            why = error.strerror if isinstance(error, OSError) else error
            st.toast(f"The marks were not saved. {plain(why)}", duration="long")
            return {}

    def set(self, rows: Sequence[int] | Integers, mark: Mark | None) -> None:
        marks, ids = self.marks, self._ids.take(np.asarray(rows, int))
        changes = {row_id: mark for row_id in ids if marks.get(row_id) is not mark}
        if changes and (undoing := self._change(changes)):
            self._history.append(undoing)

    def undo(self) -> None:
        if self._history:
            self._change(self._history.pop())

    def table(self) -> pd.DataFrame:
        """To take away. `improve` reads it as its outliers, and as its inliers."""
        marks = pd.DataFrame(self.marks.items(), columns=["id", "mark"], dtype="str")
        return marks.merge(self.study.rows[["id", "set", "label"]], how="left", on="id")

    def in_gallery(self, listed: Integers | None, on_click: Mark | None = None) -> Marking:
        """With the whole list, a gallery gets a bar of buttons that can mark all of it."""

        def mark(rows: list[int] | None, said: str) -> None:
            chosen = listed if rows is None else [r for r in rows if 0 <= r < len(self._ids)]
            self.set([] if chosen is None else chosen, Mark(said) if said else None)

        count = None if listed is None else len(listed)
        return Marking(self.marks, mark, self.undo if self.can_undo else None, count, on_click)
