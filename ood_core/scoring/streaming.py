"""From a source's chunks to a file of verdicts, in memory that does not grow with the rows.

The scores wait on disk, since repeated ids and a false discovery rate depend on all the rows.
"""

import errno
import os
import pickle
import sqlite3
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import IO

import pandas as pd

from ood_core.base.atomic import scratch_folder
from ood_core.base.stats.rates import Rate
from ood_core.base.table_files import save_chunks
from ood_core.judging.judge import Judge
from ood_core.judging.verdicts import PValueCounts
from ood_core.rows.sets import own_names
from ood_core.scoring.chunks import Warnings
from ood_core.scoring.scored_rows import UNREADABLE, ScoredRows, with_unread
from ood_core.scoring.scorer import Scorer


@contextmanager
def _as_any_file() -> Iterator[None]:
    """A full or failing disk raises what it would for any other file."""
    try:
        yield
    except sqlite3.OperationalError as error:
        number = errno.ENOSPC if error.sqlite_errorcode == sqlite3.SQLITE_FULL else errno.EIO
        raise OSError(number, os.strerror(number)) from error


class RowNames:
    """It numbers them as `rows.digests.numbered` does in memory."""

    @_as_any_file()
    def __init__(self, path: Path) -> None:
        self._base = sqlite3.connect(path)
        self._base.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
            "CREATE TABLE names (name TEXT);"
            "CREATE TABLE renamed (place INTEGER PRIMARY KEY, name TEXT)"
        )

    def close(self) -> None:
        self._base.close()

    @_as_any_file()
    def add(self, names: Iterable[str]) -> None:
        self._base.executemany("INSERT INTO names VALUES (?)", zip(names))

    @_as_any_file()
    def number_repeats(self) -> None:
        run = self._base.execute
        run("CREATE INDEX by_name ON names (name)")
        repeats = run(
            "SELECT name, rowid FROM names WHERE name IN "
            "(SELECT name FROM names GROUP BY name HAVING count(*) > 1) ORDER BY name, rowid"
        )
        for name, alike in groupby(repeats, itemgetter(0)):
            number = 1
            for _, place in islice(alike, 1, None):
                number += 1
                while run("SELECT 1 FROM names WHERE name = ?", [f"{name}-{number}"]).fetchone():
                    number += 1
                run("INSERT INTO renamed VALUES (?, ?)", [place - 1, f"{name}-{number}"])

    @_as_any_file()
    def unique(self, names: list[str], rows_before: int) -> list[str]:
        span, unique = (rows_before, rows_before + len(names) - 1), list(names)
        query = "SELECT place, name FROM renamed WHERE place BETWEEN ? AND ?"
        for place, name in self._base.execute(query, span):
            unique[place - rows_before] = name
        return unique


@dataclass(frozen=True)
class Written:
    flagged: Rate
    warnings: list[str]


class _Run:
    def __init__(
        self, scorer: Scorer, judge: Judge, fdr: float | None, spool: IO[bytes], row_names: RowNames
    ) -> None:
        self.scorer, self.judge, self.fdr = scorer, judge, fdr
        self.spool, self.row_names = spool, row_names
        self.warnings, self.groups = Warnings(), Counter[int]()
        self.batch: PValueCounts | None = None
        self.chunks = self.added = self.rows = self.flagged = 0
        self.unread = deque[tuple[int, str]]()

    def add(self, chunk: ScoredRows) -> None:
        self.warnings.add(chunk.rows.warnings)
        self.unread.extend((self.added + place, name) for place, name in chunk.rows.unread)
        if not len(chunk):
            return
        new = chunk.under(self.scorer.study)
        self.scorer.require_given(new, self.judge)
        self.warnings.add(new.ranked.strangers(self.judge))
        if self.fdr is not None:
            own = new.ranked.verdicts(self.judge).batch
            self.batch = own if self.batch is None else self.batch.joined(own)
        if new.rows.groups is not None:
            self.groups.update(new.rows.units.tolist())
        self.row_names.add(own_names(new.rows))
        pickle.dump(chunk, self.spool)
        self.chunks, self.added = self.chunks + 1, self.added + len(new)

    def tables(self) -> Iterator[pd.DataFrame]:
        self.row_names.number_repeats()
        if self.unread:
            lines = f"The lines that say {UNREADABLE} ({len(self.unread):,})"
            self.warnings.add([f"{lines} are flagged, and are in no rate."])
        self.spool.seek(0)
        for _ in range(self.chunks):
            new = pickle.load(self.spool).under(self.scorer.study)
            table = self.scorer.table(new, self.judge, self.fdr, self.batch)
            table["id"] = self.row_names.unique(own_names(new.rows), self.rows)
            unread = []
            while self.unread and self.unread[0][0] <= self.rows + len(table):
                place, name = self.unread.popleft()
                unread.append((place - self.rows, name))
            self.rows += len(table)
            self.flagged += int(table["flagged"].sum())
            yield with_unread(table, unread)
        if self.fdr is not None:
            warning = new.ranked.verdicts(self.judge).sifted(self.fdr, self.batch).warning
            self.warnings.add(filter(None, [warning]))


def write_verdicts(
    scorer: Scorer, chunks: Iterable[ScoredRows], out: Path, judge: Judge, fdr: float | None
) -> Written:
    with (
        scratch_folder(out) as folder,
        Path(folder, "scores").open("w+b") as spool,
        closing(RowNames(Path(folder, "names"))) as row_names,
    ):
        run = _Run(scorer, judge, fdr, spool, row_names)
        for chunk in chunks:
            run.add(chunk)
        save_chunks(run.tables(), out)
    squares = sum(size**2 for size in run.groups.values())
    worth = run.rows**2 / squares if squares else None
    return Written(Rate(run.flagged, run.rows, worth), list(run.warnings))
