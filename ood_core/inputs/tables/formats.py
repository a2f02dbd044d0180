"""Reads any kind of table file into one Arrow table."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from ood_core.base.errors import ExplorerError
from ood_core.base.names import counterparts, listed
from ood_core.inputs.options import LIMITS, Limits
from ood_core.inputs.tables import cells
from ood_core.inputs.tables.arrays import arrays_table, memory_table, read_arrays
from ood_core.inputs.tables.delimited import (
    BLOCK,
    Dialect,
    Opener,
    measure,
    read_delimited,
    times_as_written,
)
from ood_core.inputs.tables.headers import TEXT_COLUMNS, matching, tidied, with_remark
from ood_core.inputs.tables.parquet import PARQUET, read_parquet
from ood_core.inputs.tables.workbooks import file_and_sheet, sheet_text, table_sheets

_KEY = re.compile(rb'"([^"\n]{0,200})":')


def read_json_lines(
    opener: Opener, shown: str, limits: Limits, as_text: Sequence[str] = ()
) -> pa.Table:
    """Keys in `as_text` keep their spelling, even if it looks like a time."""
    lines, commas = measure(opener, shown, limits, b",")
    limits.check(shown, rows=lines, values=lines + commas)
    with opener() as file:
        keys = set(_KEY.findall(file.read(BLOCK)))
    limits.check(shown, values=lines * len(keys))  # every row gets every key's column
    table = _parsed(opener, shown, arrow_json.ParseOptions())
    if times := [each.name for each in table.schema if pa.types.is_timestamp(each.type)]:
        schema = pa.schema(dict.fromkeys(times, pa.string()))
        only = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
        written = _parsed(opener, shown, only)
        text = {name for wanted in (*TEXT_COLUMNS, *as_text) for name in matching(wanted, times)}
        for name in times:
            own = written[name] if name in text else times_as_written(table[name], written[name])
            table = table.set_column(table.column_names.index(name), name, own)
    return table


def _parsed(opener: Opener, shown: str, parsing: arrow_json.ParseOptions) -> pa.Table:
    try:
        with opener() as file:
            return arrow_json.read_json(file, arrow_json.ReadOptions(block_size=BLOCK), parsing)
    except pa.ArrowException as error:
        cause = re.sub(r"^JSON parse error: |\.? in row \d+$", "", str(error))  # of a block only
        raise ExplorerError(
            f"{shown} is not JSON Lines ({listed([cause])}): "
            "write an object a line, with one type for each key."
        ) from error


_VECTORS = re.compile(r"(?:(.+)([_.-]))?(?:vectors|vecs|tensors?)\.tsv", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\.?\d[\d.]*([eE][-+]?\d+)?")


def _first_cells(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(2**22).rstrip("\r\n").split("\t")


def metadata_places(path: Path) -> list[Path]:
    """Where its metadata may be, if it is named as vectors are."""
    if not _VECTORS.fullmatch(path.name):
        return []
    start = _VECTORS.sub(r"\1\2", path.name)
    return [path.with_name(f"{start}{word}.tsv") for word in ("metadata", "meta")]


def is_projector(path: Path) -> bool:
    if not (_VECTORS.fullmatch(path.name) and path.is_file()):
        return False
    first = _first_cells(path)
    by_pandas = first == [str(at) for at in range(len(first))]
    return all(map(_NUMBER.fullmatch, filter(None, first))) and bool(first[0]) and not by_pandas


def read_projector(path: Path, shown: str, limits: Limits, as_text: Sequence[str]) -> pa.Table:
    names = [str(at + 1) for at in range(len(_first_cells(path)))]
    dialect = Dialect("\t", names, 0, 0, ".")
    numbers = read_delimited(partial(pa.input_stream, path), shown, limits, dialect=dialect)
    filled = [name for name in names if numbers[name].null_count < len(numbers)]
    matrix = cells.column_matrix(numbers, filled, shown)
    vectors = pa.FixedSizeListArray.from_arrays(matrix.ravel(), len(filled))
    if (beside := next(filter(Path.is_file, metadata_places(path)), None)) is None:
        return pa.table({"features": vectors})
    header, opener = _first_cells(beside), partial(pa.input_stream, beside)
    if len(header) > 1:
        dialect = Dialect("\t", [name.strip('" ') for name in header], 0, 1, ".")
        table = read_delimited(opener, beside.name, limits, as_text, dialect)
    else:  # TensorBoard asks that a single column have no header, though some write one
        table = read_delimited(opener, beside.name, limits, (), Dialect("\t", ["label"], 0, 0, "."))
        if len(table) == len(vectors) + 1:
            table = table[1:].rename_columns([header[0] if header[0] in as_text else "label"])
    if len(table) != len(vectors):
        raise ExplorerError(
            f"{shown} has {len(vectors):,} rows and {beside.name} has {len(table):,}: "
            "give them a line for each other's."
        )
    return table.append_column("features", vectors)


DELIMITED = (".csv", ".tsv", ".tab", ".txt")
JSON_LINES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (*DELIMITED, *PARQUET, ".npz", ".xlsx", *JSON_LINES, ".gz")
OTHER_WORKBOOKS = (".xls", ".xlsb", ".xlsm", ".ods", ".numbers")  # refused, with what to do
_KINDS = {".npz": "an .npz file", ".xlsx": "an Excel workbook", ".gz": "gzip"}
_DAMAGE = (pa.ArrowException, OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error)


def source_stem(path: Path) -> str:
    """What a file's rows are called, unless the user says."""
    if sheet := file_and_sheet(path)[1]:
        return sheet
    if is_projector(path):
        return _VECTORS.sub(r"\1", path.name) or path.resolve().parent.name
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def named_source(text: str) -> tuple[str, Path]:
    """Read `NAME=SRC`, or `SRC` alone, whose stem is then its name."""
    name, equals, rest = text.partition("=")
    whole = Path(text).expanduser()
    if equals and not whole.exists():
        return name.strip(), Path(rest).expanduser()
    plain_folder = whole.is_dir() and not whole.suffix
    return (whole.resolve().name if plain_folder else source_stem(whole)), whole


def is_table(source: Any) -> bool:
    """Whether it is a table's file, a folder that holds nothing but its parts, or read from one."""
    if not isinstance(source, str | PathLike):
        return isinstance(source, GivenTable)
    path = file_and_sheet(Path(source).expanduser())[0]
    if not path.is_dir():
        return path.suffix.lower() in TABLE_SUFFIXES
    files = (
        it for it in path.rglob("[!._]*") if it.is_file() and it.suffix not in (".md", ".json")
    )
    is_part = (file.suffix.lower() in PARQUET for file in files)
    return next(is_part, False) and all(is_part)


@dataclass(frozen=True, eq=False)
class GivenTable:
    """The table that a source holds, or a chunk of it."""

    table: pa.Table
    shown: str  # what messages call the source
    folder: Path | None = None  # what its paths are relative to; None to follow none
    rows_before: int = 0
    frame: pd.DataFrame | None = None  # a program's own, whose columns are the table's first
    index: pd.Index | None = None  # its names for the rows

    def own_column(self, name: str) -> "pd.Series[Any] | None":
        """In the type that the program gave it."""
        at, frame = self.table.column_names.index(name), self.frame
        if frame is None or at >= frame.shape[1]:
            return None
        return frame.iloc[:, at].reset_index(drop=True)

    def with_words_as_gaps(self, numeric: Sequence[str]) -> "GivenTable":
        """So that one `unknown` in those columns does not keep all rows from their verdicts."""
        table = self.table
        texts = [name for name in table.column_names if cells.is_text(table[name])]
        for name in filter(None, counterparts(numeric, texts)):
            text = table[name].cast(pa.string())
            if (are_words := cells.words_among_numbers(text)).any():
                at, own = table.column_names.index(name), table.field(name).with_type(pa.string())
                table = with_remark(
                    table.set_column(at, own, pc.if_else(are_words, None, text)),
                    f"The column {listed([name])} of {self.shown} has words for numbers, which are "
                    f"judged as gaps: {listed(text.filter(are_words).unique().to_pylist(), 3)}.",
                )
        return self if table is self.table else replace(self, table=table, frame=None)


def given_table(
    source: Any,
    shown: str,
    as_text: Sequence[str],
    limits: Limits = LIMITS,
    uploaded: bool = False,
    id_name: str | None = None,
) -> GivenTable:
    """From a path, a chunk or a program's rows, which are `shown` so. Its names are tidied.

    If it is `uploaded`, no path in it is followed, and messages give no folder.
    """
    if isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        shown = path.name if uploaded else str(path)
        source = GivenTable(
            read_source(path, shown, limits, as_text), shown, path.absolute().parent
        )
    elif not isinstance(source, GivenTable):
        table = memory_table(source, shown, id_name or "id")
        own = source[0] if isinstance(source, tuple) else source  # scikit-learn's X and y
        frame = own if isinstance(own, pd.DataFrame) else None
        row = source.to_frame().columns if isinstance(source, pd.Series) else None
        index = source.index if isinstance(source, pd.DataFrame) else row
        source = GivenTable(table, shown, frame=frame, index=index)
    table, shown = source.table, source.shown
    if not (len(table) and table.num_columns):
        raise ExplorerError(f"{shown} is empty: give a table with some rows.")
    limits.check(shown, rows=len(table))
    return replace(source, table=tidied(table, shown), folder=None if uploaded else source.folder)


def read_source(path: Path, shown: str, limits: Limits, as_text: Sequence[str] = ()) -> pa.Table:
    """`shown` is what messages call the source. Columns in `as_text` keep their spelling."""
    path, sheet = file_and_sheet(path)
    suffix = path.suffix.lower()
    if not path.exists():
        raise ExplorerError(f"There is no file or folder {shown}: check the path.")
    if not path.is_dir():
        if suffix in OTHER_WORKBOOKS:
            raise ExplorerError(
                f"{shown} is a kind of workbook that is not read: open it, and save it as .xlsx "
                "or as CSV in UTF-8."
            )
        if suffix not in TABLE_SUFFIXES:
            raise ExplorerError(
                f"{shown} is not a table: give a .csv, .tsv, .xlsx, .jsonl, .parquet or .npz file."
            )
        if not (size := path.stat().st_size):
            raise ExplorerError(f"{shown} is empty: give a table with some rows.")
        limits.check(shown, bytes=size)
    with reading(path, shown):
        return _read(path, sheet, shown, limits, as_text)


def sheets_of(path: Path, limits: Limits) -> list[str]:
    """A workbook's sheets that hold a table, the usual one first. Other files have none."""
    if path.suffix.lower() != ".xlsx":
        return []
    with reading(path, path.name):
        return table_sheets(path, path.name, limits)


@contextmanager
def reading(path: Path, shown: str) -> Iterator[None]:
    """Turn whatever a damaged table makes a library raise into one sentence."""
    try:
        yield
    except PermissionError:
        raise
    except MemoryError as error:
        raise ExplorerError(f"{shown} does not fit in memory: give a sample of it.") from error
    except _DAMAGE as error:
        suffix = path.suffix.lower()
        kind = _KINDS.get(suffix, "Parquet" if path.is_dir() or suffix in PARQUET else "a table")
        raise ExplorerError(f"{shown} is damaged, or is not {kind}: write it again.") from error


def text_opener(path: Path) -> Opener:
    return partial(pa.input_stream, path, "gzip" if path.suffix.lower() == ".gz" else None)


def is_json_lines(path: Path) -> bool:
    inner = Path(path.stem) if path.suffix.lower() == ".gz" else path
    return inner.suffix.lower() in JSON_LINES


def _read(
    path: Path, sheet: str | None, shown: str, limits: Limits, as_text: Sequence[str]
) -> pa.Table:
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in PARQUET:
        return read_parquet(path, shown, limits)
    if suffix == ".npz":
        return arrays_table(read_arrays(path, shown, limits), shown)
    if suffix == ".xlsx":
        text, remark = sheet_text(path, sheet, shown, limits)
        table = read_delimited(partial(pa.BufferReader, text), shown, limits, as_text)
        return with_remark(table, remark)
    if is_projector(path):
        return read_projector(path, shown, limits, as_text)
    opener = text_opener(path)
    if is_json_lines(path):
        return read_json_lines(opener, shown, limits, as_text)
    return read_delimited(opener, shown, limits, as_text)
