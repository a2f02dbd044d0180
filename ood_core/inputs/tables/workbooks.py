"""Turns an Excel workbook's sheet into CSV, so that both are understood alike."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from ood_core.base.errors import ExplorerError
from ood_core.base.names import counterparts, listed
from ood_core.inputs.options import Limits

UNPACKED_BYTES = 200 * 10**6  # about four million cells
LAST_ROW = 2**20
Row = tuple[object, ...]
FIRST_ROWS = 60  # by which a sheet is told from a cover
_WITH_SHEET = re.compile(r"(.+\.xlsx):(.+)", re.IGNORECASE)  # no sheet's name has a colon


def with_sheet(path: Path, sheet: str) -> Path:
    """The source `book.xlsx:Sheet`, which stands wherever a table's path does."""
    return path.with_name(f"{path.name}:{sheet}")


def file_and_sheet(source: Path) -> tuple[Path, str | None]:
    found = _WITH_SHEET.fullmatch(source.name)
    return (source.with_name(found[1]), found[2]) if found else (source, None)


def _rows(sheet: Any, shown: str, limits: Limits) -> list[Row]:
    """Each without its last empty cells, and without the last empty rows."""
    sheet.reset_dimensions()  # some programs write them wrongly
    rows: list[Row] = []
    width = characters = last = 0
    for cells in sheet.iter_rows(values_only=True):
        end = max((at + 1 for at, cell in enumerate(cells) if cell is not None), default=0)
        width = max(width, end)
        characters += sum(len(cell) for cell in cells if isinstance(cell, str))
        last = len(rows) + 1 if end else last
        limits.check(shown, True, rows=last - 1, values=last * width, bytes=characters)
        if len(rows) > LAST_ROW:
            raise ValueError("No sheet has so many rows.")
        rows.append(cells[:end])
    return rows[:last]


@contextmanager
def _opened(path: Path, shown: str, limits: Limits) -> Iterator[Any]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        if size > (most := min(UNPACKED_BYTES, limits.bytes)):
            raise ExplorerError(
                f"{shown} unpacks to {size:,} bytes, and the limit is {most:,}: save it as CSV."
            )
        with (
            warnings.catch_warnings(action="ignore"),  # of styles and the like, which are not read
            closing(load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            yield book
    except (LookupError, TypeError, SyntaxError) as error:  # from its parts and their XML
        raise ValueError(path) from error


def _headers(book: Any) -> dict[str, set[object]]:
    """The visible sheets, with the cells of their headers. Covers count only if all are."""
    starts = {}
    for sheet in (each for each in book.worksheets if each.sheet_state == "visible"):
        sheet.reset_dimensions()
        rows = (
            [cell for cell in row if cell is not None] for row in islice(sheet.values, LAST_ROW)
        )
        starts[sheet.title] = list(islice(filter(None, rows), FIRST_ROWS))
    tables = [title for title, rows in starts.items() if sum(len(row) > 1 for row in rows) > 1]
    filled = sorted(filter(starts.get, starts), key=lambda title: -len(starts[title]))
    return {title: _header(starts[title]) for title in tables or filled}


def _header(rows: list[list[object]]) -> set[object]:
    widest = max(map(len, rows))
    return set(next(row for row in rows if len(row) >= min(widest, max(2, widest - 1))))


def table_sheets(path: Path, shown: str, limits: Limits) -> list[str]:
    with _opened(path, shown, limits) as book:
        return [*_headers(book)]


def _first_sheet(book: Any, shown: str) -> tuple[str, str]:
    if not (headers := _headers(book)):
        raise ExplorerError(f"{shown} is empty: give a table with some rows.")
    first, *others = headers
    if alike := [title for title in others if headers[title] == headers[first]]:
        raise ExplorerError(
            f"The sheets {listed([first, *alike])} of {shown} have the same columns: "
            f"choose one⟦as_in={shown}:{listed([first])}⟧."
        )
    remark = f"Of the sheets of {shown}, only {listed([first])} is read, and not {listed(others)}."
    return first, remark if others else ""


def sheet_text(path: Path, wanted: str | None, shown: str, limits: Limits) -> tuple[bytes, str]:
    """That sheet, or else the first with a table on it; and a remark if others have one too."""
    with _opened(path, shown, limits) as book:
        titles = [sheet.title for sheet in book.worksheets]
        title, remark = (
            (counterparts([wanted], titles)[0], "") if wanted else _first_sheet(book, shown)
        )
        if title is None:
            raise ExplorerError(f"There is no sheet {shown}: choose from {listed(titles, 40)}.")
        rows = _rows(book[title], shown, limits)
    if not rows:
        raise ExplorerError(f"{shown} is empty: give a table with some rows.")
    text, width = io.StringIO(), max(map(len, rows))
    csv.writer(text, delimiter="\t").writerows([*row, *[None] * (width - len(row))] for row in rows)
    return text.getvalue().encode(), remark
