"""Reads CSV and TSV files as people save them."""

import codecs
import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ood_core.base.errors import ExplorerError, as_utf8
from ood_core.base.names import class_name, plain_number
from ood_core.inputs.options import Limits
from ood_core.inputs.tables.cells import GAPS, MOST_CODES, PADDED, THOUSANDS_DOT, WRITTEN
from ood_core.inputs.tables.headers import (
    DOUBTED,
    TEXT_COLUMNS,
    matching,
    may_be_a_row,
    outside_layers,
)

SEPARATORS = "\t;|,"  # the comma is last, since it also stands within numbers and lists
SAMPLE_LINES = 60
_DECIMAL_COMMA = re.compile(r"(?![-+]?[1-9]\d{0,2},\d{3}$)[-+]?\d+,\d+([eE][-+]?\d+)?")
_NUMERIC = re.compile(r"[-+\[.]*\d[\d.,]*$|\[|list$")
_THOUSANDS = r"^\s*[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?\s*$"

_OFFSET = r"[T ]\d\d[\d:.]*(?P<offset>Z|[-+]\d\d:?\d*)$"
BLOCK = 2**24

Opener = Callable[[], pa.NativeFile]  # gives the bytes from the start, each time


def measure(opener: Opener, shown: str, limits: Limits, mark: bytes = b"") -> tuple[int, int]:
    """Counts its lines, and each `mark`. It must be UTF-8."""
    size = lines = marks = 0
    decoder = codecs.getincrementaldecoder("utf-8")()
    with as_utf8(shown), opener() as file:
        while block := file.read(BLOCK):
            decoder.decode(block)
            if not size and b"\0" in block[:2]:  # as UTF-16 begins, without its mark
                raise UnicodeDecodeError("utf-8", block[:2], 0, 2, "a zero byte")
            size += len(block)
            limits.check(shown, at_least=True, bytes=size)
            lines += block.count(b"\n") or block.count(b"\r")
            marks += block.count(mark) if mark else 0
        decoder.decode(b"", final=True)
    return lines, marks


def open_text(opener: Opener) -> TextIO:
    return io.TextIOWrapper(opener(), encoding="utf-8-sig", newline="")


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: list[str]
    first_line: int  # of the header, from 0
    last_line: int  # of the header, from 1
    decimal: str


def _names_any(cells: list[str], names: Set[str]) -> bool:
    return any(cell.casefold() in names for cell in cells)


def _dialect(lines: list[str], separator: str, ours: Set[str]) -> Dialect | None:
    """The header names a column of ours, or else is the first row that is as wide as most."""
    # The sample may end inside a quoted cell, and no header needs the inside of a long one.
    short = (re.sub(r'"\[[^"]*"', "list", line) for line in lines)
    reader = csv.reader(short, delimiter=separator, skipinitialspace=True)
    rows, start = [], 0
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows.append(([cell.strip() for cell in cells], start, reader.line_num))
            start = reader.line_num
    except csv.Error:
        pass  # not this separator, or a cell so long that the rows before it must do
    widths = Counter(len(cells) for cells, _, _ in rows)
    width = max(widths, key=lambda each: (widths[each], each), default=0)
    wordy = takewhile(lambda row: not any(map(_NUMERIC.match, row[0])), rows)
    titled = any(len(cells) > 1 and _names_any(cells, ours) for cells, _, _ in wordy)
    for at, (cells, first, last) in enumerate(rows):
        full = len(cells) == width and sum(map(bool, cells)) >= min(width - 1, 3)
        if len(cells) > 1 and (_names_any(cells, ours) or (full and not titled)):
            body = (cell for later, _, _ in rows[at + 1 :] for cell in later)
            commas = separator != "," and any(map(_DECIMAL_COMMA.fullmatch, body))
            return Dialect(separator, cells, first, last, "," if commas else ".")
    return None


def find_dialect(opener: Opener, shown: str, chosen: Sequence[str]) -> Dialect:
    """The columns that a user has `chosen` mark the header, as ours do."""
    named, lists = {"label", *map(str.casefold, chosen)}, {"features", "embedding"}
    with open_text(opener) as file:
        lines = list(islice(file, SAMPLE_LINES))
    filled = [at for at, line in enumerate(lines) if line.strip()]
    if not filled:
        raise ExplorerError(f"{shown} is empty: give a table with a header and some rows.")
    first = filled[0]
    column = Dialect("\t", [lines[first].strip().strip('"')], first, first + 1, ".")
    found = [dialect for each in SEPARATORS if (dialect := _dialect(lines, each, named | lists))]
    headed = any(_names_any(each.header, named) for each in found)
    if _names_any(column.header, lists if headed else lists | named) or not found:
        return column
    # A title may hold a separator too, but it does not name a column of ours.
    return min(found, key=lambda d: (not _names_any(d.header, named), d.first_line))


def read_delimited(
    opener: Opener,
    shown: str,
    limits: Limits,
    as_text: Sequence[str] = (),
    dialect: Dialect | None = None,
) -> pa.Table:
    """A row of empty cells is kept, and a blank line is not. `as_text` names columns."""
    lines, _ = measure(opener, shown, limits)
    dialect = dialect or find_dialect(opener, shown, as_text)
    header, separator = dialect.header, dialect.separator
    if len(header) > limits.features + limits.classes:
        limits.check(shown, features=len(header))
    ragged: list[arrow_csv.InvalidRow] = []

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip():
            return "skip"
        ragged.append(row)
        return "error"

    places = [str(at) for at in range(len(header))]
    named = {name for wanted in (*TEXT_COLUMNS, *as_text) for name in matching(wanted, header)}
    text = {at for at, name in zip(places, header, strict=True) if name in named}
    # One thread, or Arrow cannot number a ragged row.
    reading = arrow_csv.ReadOptions(
        use_threads=False, block_size=BLOCK, skip_rows=dialect.last_line, column_names=places
    )
    parsing = arrow_csv.ParseOptions(
        delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged
    )
    converting = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(text, pa.string()),
        null_values=GAPS,  # among numbers only: in text, NA may be Namibia
        decimal_point=dialect.decimal,
    )
    try:
        if lines > limits.rows or lines * len(header) > limits.values:
            _count_rows(opener, shown, limits, reading, parsing)
        with opener() as file:
            table = arrow_csv.read_csv(file, reading, parsing, converting)
        if unsure := _unsure(table, header):
            only = arrow_csv.ConvertOptions(
                include_columns=unsure, column_types=dict.fromkeys(unsure, pa.string())
            )
            with opener() as file:
                written = arrow_csv.read_csv(file, reading, parsing, only)
    except pa.ArrowInvalid as error:
        raise ExplorerError(_complaint(shown, dialect, ragged)) from error
    fields, columns, doubted = [], [], may_be_a_row(header, table)
    for place, name, column in zip(places, header, table.columns, strict=True):
        marks = {DOUBTED: ""} if doubted else {}
        if place in unsure and column.type == pa.null():  # there are no numbers to be gaps in
            column = written[place]
        elif place in unsure and pa.types.is_timestamp(column.type):
            column = times_as_written(column, written[place])
        elif place in unsure:
            column, spelling = _numbers_as_written(column, written[place])
            marks |= spelling
        if pa.types.is_string(column.type):
            column = pc.if_else(pc.equal(column, ""), None, column)
            if dialect.decimal == "," and place not in text:
                column, marks = _with_points(column)
        fields.append(pa.field(name, column.type, metadata=marks or None))
        columns.append(column)
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def _unsure(table: pa.Table, header: list[str]) -> list[str]:
    """The places of the columns whose type may have lost something of their text."""
    named = set(outside_layers(header))
    return [
        place
        for place, name, column in zip(table.column_names, header, table.columns, strict=True)
        if column.type == pa.null()
        or (pa.types.is_timestamp(column.type) and column.type.tz)
        or (name in named and _may_be_codes(column))
    ]


def _count_rows(
    opener: Opener,
    shown: str,
    limits: Limits,
    reading: arrow_csv.ReadOptions,
    parsing: arrow_csv.ParseOptions,
) -> None:
    """Lines may be blank or within cells, so rows are counted, until they are past a limit."""
    first = arrow_csv.ConvertOptions(include_columns=["0"], column_types={"0": pa.binary()})
    rows = 0
    with opener() as file, arrow_csv.open_csv(file, reading, parsing, first) as batches:
        for batch in batches:
            rows += len(batch)
            limits.check(shown, True, rows=rows, values=rows * len(reading.column_names))


def _with_points(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, dict[bytes, str]]:
    """Text beside decimal commas, rewritten so that its one bad cell is blamed, and not its first.

    If its dots may all mark thousands, it is left alone, and marked with its first such row.
    """
    thousands = pc.match_substring_regex(column, _THOUSANDS)
    dotted = pc.match_substring_regex(column, r"^\s*[-+]?\d*\.\d+([eE][-+]?\d+)?\s*$")
    if pc.any(thousands).as_py() and not pc.any(pc.and_not(dotted, thousands)).as_py():
        return column, {THOUSANDS_DOT: str(pc.index(thousands, True).as_py())}
    return pc.replace_substring_regex(column, r"^\s*([-+]?\d+),(\d\S*)$", r"\1.\2"), {}


def _complaint(shown: str, dialect: Dialect, ragged: list[arrow_csv.InvalidRow]) -> str:
    if ragged:
        row = ragged[0]
        return (
            f"{shown}, row {row.number - dialect.last_line:,} has {row.actual_columns:,} cells and "
            f"the header has {row.expected_columns:,}: complete or remove that row."
        )
    return f"{shown} has no rows that can be read: give a table with a header and some rows."


def _may_be_codes(numbers: pa.ChunkedArray) -> bool:
    if pa.types.is_integer(numbers.type):
        return True
    return numbers.type == pa.float64() and len(numbers[: 20 * MOST_CODES].unique()) <= MOST_CODES


def _numbers_as_written(
    numbers: pa.ChunkedArray, text: pa.ChunkedArray
) -> tuple[pa.ChunkedArray, dict[bytes, str]]:
    """The text, if it has a code such as `01`, or both `1.1` and `1.10`. With the field's marks."""
    text = pc.if_else(numbers.is_valid(), pc.utf8_trim_whitespace(text), None)
    if pc.any(pc.match_substring_regex(text, PADDED)).as_py():
        return text, {}
    if len(distinct := text.drop_null().unique()) > MOST_CODES:
        return numbers, {}
    words = {class_name(word.replace(",", ".")) for word in distinct.to_pylist()}
    written = {plain_number(word) or word: word for word in words}
    if len(written) < len(words):
        return text, {}
    return numbers, {WRITTEN: json.dumps({k: word for k, word in written.items() if k != word})}


def times_as_written(times: pa.ChunkedArray, text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow moves times to UTC. They get their offset back; or stay text, if they have several."""
    text = pc.if_else(times.is_valid(), text, None)
    found = pc.struct_field(pc.extract_regex(text.drop_null(), _OFFSET), "offset").unique()
    if len(found) != 1:
        return text
    if (offset := found[0].as_py()) is None:
        return times
    digits = re.sub(r"\D", "", offset).ljust(4, "0")
    zone = f"{offset[0]}{digits[:2]}:{digits[2:]}" if int(digits) else "UTC"
    return times.cast(pa.timestamp(times.type.unit, zone))
