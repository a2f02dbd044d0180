"""The names of all a source's rows, on disk, so that repeats are numbered across its chunks."""

import errno
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path


@contextmanager
def _as_any_file() -> Iterator[None]:
    """A full or failing disk raises what it would for any other file."""
    try:
        yield
    except sqlite3.OperationalError as error:
        number = errno.ENOSPC if error.sqlite_errorcode == sqlite3.SQLITE_FULL else errno.EIO
        raise OSError(number, os.strerror(number)) from error


class Ledger:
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
