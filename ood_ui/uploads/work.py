"""The slow work that visitors can order, and the workers that they all share."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ood_core.base.jobs import Pool
from ood_core.base.progress import Progress, stretch
from ood_ui.uploads.held_files import HeldFiles, sheets_key
from ood_ui.uploads.keeping import TABLE_LIMITS

if TYPE_CHECKING:
    from ood_core.workflows.build.drafting import Draft

STOPPED = (
    "The work stopped unexpectedly, perhaps for lack of memory: try again, or give fewer rows."
)
# Each kind has its own queue, so a preview never waits for a build.
PREVIEWS, BUILDS, ARCHIVES = Pool(2, STOPPED), Pool(2, STOPPED), Pool(1, STOPPED)

Choices = Mapping[str, Any]  # fields of `BuildOptions`, and `sheets`


class Understanding(NamedTuple):
    columns: Sequence[str] = ()  # of the training table
    facts: Mapping[str, str] = {}
    warnings: Sequence[str] = ()
    sheets: Mapping[str, Sequence[str]] = {}  # of every workbook


def _draft(files: HeldFiles, choices: Choices, name: str, progress: Progress) -> "Draft":
    from ood_core.inputs.options import BuildOptions
    from ood_core.workflows.build.drafting import draft

    sheets = (choices := dict(choices)).pop("sheets", None)
    options = BuildOptions(name=name, uploaded=True, limits=TABLE_LIMITS, **choices)
    return draft(files.sources(sheets), options, progress)


def preview(
    files: HeldFiles, choices: Choices, columns: Sequence[str], progress: Progress
) -> Iterator[Understanding]:
    """The sheets and `columns` come first, since a refusal may call for a choice."""
    from ood_core.inputs.tables.formats import read_source, sheets_of
    from ood_core.inputs.tables.headers import tidied

    sheets = {sheets_key(path): sheets_of(path, TABLE_LIMITS) for path in files.tables}
    yield Understanding(columns, sheets=sheets)
    if not columns:
        train = files.sources(choices.get("sheets")).train
        progress(f"Reading {train.name}", 0.05)
        columns = tidied(read_source(train, train.name, TABLE_LIMITS), train.name).column_names
    yield Understanding(columns, sheets=sheets)
    drafted = _draft(files, choices, "", stretch(progress, 0.3, 1))
    yield Understanding(columns, dict(drafted.facts), tuple(drafted.warnings), sheets)


def from_tables(
    files: HeldFiles, choices: Choices, name: str, folder: Path, progress: Progress
) -> Iterator[Understanding]:
    drafted = _draft(files, choices, name, stretch(progress, 0.05, 0.3))
    yield Understanding((), dict(drafted.facts), tuple(drafted.warnings))
    drafted.build(folder, stretch(progress, 0.3, 1), layouts=False)


def from_archive(archive: Path, folder: Path, progress: Progress) -> None:
    from ood_ui.uploads.study_zips import unpack

    progress("Checking the study", 0.5)
    unpack(archive, folder)
