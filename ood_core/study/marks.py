"""What a person has said of some rows, kept by id in a small CSV file."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path

from ood_core.base.atomic import replacing
from ood_core.base.errors import ExplorerError
from ood_core.rows.roles import digest_names
from ood_core.study import storage, view_part, writing

MARKS_FILE = "marks.csv"  # beside `study.json`, so that it outlives a build
_FORMULA = tuple("=@+-\t\r")  # a spreadsheet runs what starts so
_ADDED = "added"  # in a third column, since an id may also have an apostrophe of its own


class Mark(StrEnum):
    OUTLIER = "outlier"
    INLIER = "inlier"

    @property
    def words(self) -> str:
        return "outlier" if self is Mark.OUTLIER else "belongs here"


Marks = Mapping[str, Mark]


def read_marks(path: Path) -> dict[str, Mark]:
    try:
        _, *lines = csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline=""))
        marks = {}
        for row_id, mark, *rest in filter(any, lines):
            if set(rest) - {"", _ADDED}:  # the next write would drop it
                raise ValueError(rest)
            marks[row_id.removeprefix("'") if _ADDED in rest else row_id] = Mark(mark)
    except FileNotFoundError:
        return {}
    except (ValueError, csv.Error) as error:
        raise ExplorerError(
            f"The marks in {path} cannot be read: give it the columns id and mark, with outlier "
            "or inlier, or move it away."
        ) from error
    return marks


def write_marks(path: Path, marks: Marks) -> None:
    lines = [
        (f"'{row_id}", mark, _ADDED) if row_id.startswith(_FORMULA) else (row_id, mark, "")
        for row_id, mark in marks.items()
    ]
    width = 2 + any(added for *_, added in lines)
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(line[:width] for line in [("id", "mark", "apostrophe"), *lines])


def change_marks(path: Path, changes: Mapping[str, Mark | None]) -> dict[str, Mark | None]:
    """None takes a mark off. Returns the changes that undo these."""
    with writing.locked(path.parent, writing.JUDGE_WAITS):
        marks = read_marks(path)
        write_marks(path, {key: mark for key, mark in {**marks, **changes}.items() if mark})
    return {key: marks.get(key) for key in changes}


def _digests_by_id(folder: Path) -> dict[str, str]:
    manifest = storage.read_manifest(folder)
    rows = view_part.read_rows(storage.part_folder(folder, manifest, "view"), manifest)
    return dict(zip(rows["id"].tolist(), digest_names(rows["digest"].to_numpy()), strict=True))


@contextmanager
def following_rows(folder: Path, keep_gone: bool = False) -> Iterator[None]:
    """Keep each mark on its row while the caller, who has the lock, replaces the study's rows.

    An id can pass to another row, so a row is known by its digest. With `keep_gone`, the mark of a
    row that has gone waits under that digest.
    """
    marks, old = read_marks(folder / MARKS_FILE), {}
    with suppress(storage.DamagedStudyError):
        old = _digests_by_id(folder) if marks else {}
    yield
    if not old:
        return
    new, ids, moved = _digests_by_id(folder), defaultdict(list), dict[str, Mark]()
    for row_id, digest in new.items():
        ids[digest].append(row_id)
    for row_id, mark in marks.items():
        digest = old.get(row_id, row_id)
        if new.get(row_id) == digest or (row_id not in old and not ids[digest]):
            moved[row_id] = mark
        elif alike := ids[digest]:
            moved[next((each for each in alike if each not in moved), alike[0])] = mark
        elif keep_gone:
            moved[digest] = mark
    if moved != marks:
        write_marks(folder / MARKS_FILE, moved)
