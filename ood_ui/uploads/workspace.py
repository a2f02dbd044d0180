"""One visitor's files, the jobs that are working on them, and the studies that came of it.

The folder is the truth, so that every tab, and the next server, finds the same.
"""

import json
import shutil
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from threading import Event, RLock, Thread
from typing import Any, NamedTuple

from ood_core.base.atomic import replacing
from ood_core.base.errors import ExplorerError
from ood_core.base.jobs import Job
from ood_core.study.layout_jobs import cancel_layouts, queue_layouts
from ood_core.study.study import Study
from ood_ui.uploads import keeping, work
from ood_ui.uploads.held_files import HeldFiles, Sheets, Upload, sheets_key
from ood_ui.uploads.keeping import MOST_STUDIES

LONGEST_NAME = 50  # characters, so that four-byte ones still fit in a folder's name
TRUSTED = ".trusted"  # in a study made here from one of the server's. No zip file can bring it


def study_name(wish: str, taken: Collection[str]) -> str:
    """One that needs no quoting as a folder, in a URL or in a command."""
    # Many scripts write their vowels as marks, which are no letters to a regular expression.
    kept = (each if unicodedata.category(each)[0] in "LMN" else " " for each in wish)
    name = first = "-".join("".join(kept).split())[:LONGEST_NAME] or "my-study"
    copy, folded = 1, {each.casefold() for each in taken}  # as some file systems compare them
    while name.casefold() in folded:
        copy += 1
        name = f"{first}-{copy}"
    return name


@dataclass(eq=False)
class Making:
    """A study on its way. Once it is `settled`, it is among the studies or has an `error`."""

    name: str
    job: Job
    uses_held_tables: bool
    error: str = ""
    is_cancelled: bool = False
    settled: Event = field(default_factory=Event)


class _Reading(NamedTuple):
    order: object  # the tables and choices that it was given
    train: object
    job: Job


class Workspace:
    """Shared by all of a visitor's tabs. It writes nothing until it is given something."""

    def __init__(self, folder: Path, is_shared: bool = False) -> None:
        self.folder, self.is_shared = folder, is_shared
        self.files = HeldFiles(folder / "files")
        self.making: Making | None = None  # the latest
        self._reading: _Reading | None = None
        self._columns: tuple[object, Sequence[str]] = None, ()
        self._sheets: Sheets = {}
        self._lock = RLock()

    @property
    def studies(self) -> dict[str, Path]:
        """Their folders by name, from the one that changed longest ago."""
        return {path.name: path for _, path in _stamps((self.folder / "studies").glob("[!.]*/"))}

    @property
    def has_new_tables(self) -> bool:
        """Whether a table has come since the last study did."""
        latest = max(_stamps([*self.studies.values(), *self.files.tables]), default=None)
        return latest is not None and latest[1].is_relative_to(self.files.folder)

    @property
    def is_busy(self) -> bool:
        return self.making is not None and not self.making.settled.is_set()

    @property
    def tables_are_in_use(self) -> bool:
        return self.is_busy and self.making is not None and self.making.uses_held_tables

    @property
    def form(self) -> dict[str, Any]:
        """The `name` that the study is to have, and the choices of how to read its tables."""
        try:
            return dict(json.loads((self.folder / "form.json").read_bytes()))
        except (OSError, ValueError):
            return {}

    def fill_in(self, **answers: object) -> None:
        with self._writing(), replacing(self.folder / "form.json") as partial:
            form = self.form | answers
            given = {key: value for key, value in form.items() if value not in (None, "", [], {})}
            partial.write_text(json.dumps(given), encoding="utf-8")
            self._forget_failure()

    def add(self, slot: str, uploads: Sequence[Upload]) -> None:
        with self._writing():
            if slot != "picture":
                self._before_tables_change()
            self._check_room(sum(len(upload.content) for upload in uploads))
            self.files.add(slot, uploads)

    def drop(self, *paths: Path) -> None:
        """Delete held files. The choices go with the last table."""
        with self._writing():
            if are_tables := not set(paths).isdisjoint(self.files.tables):
                self._before_tables_change()
                self._stop_reading()
            for path in paths:
                path.unlink(missing_ok=True)
            if are_tables and not self.files.tables:
                (self.folder / "form.json").unlink(missing_ok=True)

    def bring_back(self, slot: str, aside: Path) -> None:
        """Use again a table that another has replaced."""
        with self._writing():
            self._before_tables_change()
            self.files.bring_back(slot, aside)

    @property
    def sheets(self) -> Sheets:
        """Of each workbook that is held, once any reading has got that far."""
        with self._lock:
            if self._reading and (found := self._reading.job.status.result):
                self._sheets = found.sheets
            return {key: self._sheets.get(key, ()) for key in map(sheets_key, self.files.tables)}

    @property
    def _train(self) -> object:
        """All that decides the training table's columns."""
        files, chosen = self.files["train"], self.form.get("sheets", {})
        return _stamps(files), [chosen.get(sheets_key(path)) for path in files]

    @property
    def columns(self) -> Sequence[str]:
        """Of the training table, once any reading has got that far."""
        with self._lock:
            if self._reading and (found := self._reading.job.status.result):
                self._columns = self._reading.train, found.columns
            train, columns = self._columns
            return columns if train == self._train else ()

    def reading(self) -> Job | None:
        """The job that finds out what the tables hold. It starts afresh when anything changes."""
        with self._lock:
            if not self.files["train"]:
                return None
            order = _stamps(self.files.tables), self._choices
            if self._reading is None or self._reading.order != order:
                columns = self.columns
                self._stop_reading()
                job = work.PREVIEWS.start(work.preview, self.files, self._choices, columns)
                self._reading = _Reading(order, self._train, job)
            elif self._reading.job.ended.is_set() and not self._reading.job.status.error:
                self.files.drop_replaced()  # only now have their replacements proved sound
            return self._reading.job

    def build(self, name: str) -> None:
        def start(scratch: Path, study: Path) -> Job:
            return work.BUILDS.start(work.from_tables, self.files, self._choices, name, study)

        self._make(name, start, uses_held_tables=True)

    def build_from(self, tables: Mapping[str, Sequence[Upload]], name: str) -> None:
        """From other tables than the held ones, which stay as they are."""

        def start(scratch: Path, study: Path) -> Job:
            files = HeldFiles(scratch)
            for slot, uploads in tables.items():
                files.add(slot, uploads)
            return work.BUILDS.start(work.from_tables, files, {}, name, study)

        self._make(name, start)

    def open(self, archive: Upload, name: str) -> None:
        def start(scratch: Path, study: Path) -> Job:
            self._check_room(len(archive.content))
            (files := HeldFiles(scratch)).add("archive", [archive])
            return work.ARCHIVES.start(work.from_archive, files["archive"][0], study)

        self._make(name, start)

    def derive(self, name: str, write: Callable[..., None], *arguments: object) -> None:
        """From another study. `write` is given the new one's folder as its last argument."""
        self._make(name, lambda scratch, study: work.BUILDS.start(write, *arguments, study))

    def cancel(self) -> None:
        """Stop making a study. One that has been finished stays."""
        if (making := self.making) and self.is_busy:
            making.is_cancelled = True
            making.job.cancel()
            making.settled.wait()

    def remove(self, name: str) -> None:
        with self._writing():
            if folder := self.studies.get(name):
                for layouts in folder.glob("layouts-*"):
                    cancel_layouts(layouts)
                scratch = self._scratch()  # so that no page finds half a study
                folder.rename(scratch / "study")
                shutil.rmtree(scratch, ignore_errors=True)
            if self.making and self.making.name == name and not self.is_busy:
                self.making = None

    def close(self) -> None:
        """Stop all work. What has been finished stays."""
        self.cancel()
        self._stop_reading()

    @property
    def _choices(self) -> dict[str, Any]:
        return {key: value for key, value in self.form.items() if key != "name"}

    def _stop_reading(self) -> None:
        if self._reading:
            self._reading.job.cancel()
            self._reading = None

    def _scratch(self) -> Path:
        (self.folder / "studies").mkdir(parents=True, exist_ok=True)
        return Path(mkdtemp(prefix=keeping.UNFINISHED, dir=self.folder / "studies"))

    def _make(
        self, name: str, start: Callable[[Path, Path], Job], uses_held_tables: bool = False
    ) -> None:
        with self._writing():
            if self.is_busy:
                raise ExplorerError("Another study is being made: wait for it, or cancel it.")
            if len(self.studies) >= MOST_STUDIES:
                raise ExplorerError(
                    f"You have {MOST_STUDIES} studies here, which is the limit: remove one first."
                )
            self._check_room()
            scratch = self._scratch()
            try:
                job = start(scratch / "files", scratch / "study")
            except BaseException:
                shutil.rmtree(scratch, ignore_errors=True)
                raise
            self.making = Making(name, job, uses_held_tables)
            Thread(target=self._settle, args=(self.making, scratch), daemon=True).start()

    def _settle(self, making: Making, scratch: Path) -> None:
        """In a thread of its own, so that the study arrives with no page open."""
        try:
            making.job.result()
            shutil.rmtree(scratch / "files", ignore_errors=True)
            with self._writing():
                self._check_room()
                making.name = study_name(making.name, self.studies)
                folder = (scratch / "study").rename(self.folder / "studies" / making.name)
                _start_maps(folder)
        except ExplorerError as error:
            making.error = error.template
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            making.settled.set()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock, keeping.writing():
            yield

    def _check_room(self, more: int = 0) -> None:
        if self.is_shared:
            keeping.check_room(self.folder, more)

    def _forget_failure(self) -> None:
        if self.making and self.making.error:
            self.making = None

    def _before_tables_change(self) -> None:
        if self.tables_are_in_use:
            raise ExplorerError("A study is being built from these tables: wait, or cancel it.")
        self._forget_failure()


def _stamps(paths: Iterable[Path]) -> list[tuple[int, Path]]:
    """When each was last changed, from the earliest."""
    stamps = []
    for path in paths:
        with suppress(FileNotFoundError):  # another tab is removing it
            stamps.append((path.stat().st_mtime_ns, path))
    return sorted(stamps)


def _start_maps(folder: Path) -> None:
    study = Study(folder, trusted=False, lazy=True)
    if "umap" not in study.projections and study.part("scoring").exists():
        queue_layouts(study)
