"""Reads any kind of table file into one Arrow table."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa

from ood_core.errors import ExplorerError
from ood_core.readers import projector
from ood_core.readers.arrays import arrays_table, read_arrays
from ood_core.readers.delimited import read_delimited
from ood_core.readers.json_lines import read_json_lines
from ood_core.readers.limits import Limits
from ood_core.readers.parquet import PARQUET, read_parquet
from ood_core.readers.text_files import Opener
from ood_core.readers.workbooks import file_and_sheet, sheet_text, table_sheets

DELIMITED = (".csv", ".tsv", ".tab", ".txt")
JSON_LINES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (*DELIMITED, *PARQUET, ".npz", ".xlsx", *JSON_LINES, ".gz")
OTHER_WORKBOOKS = (".xls", ".xlsb", ".xlsm", ".ods", ".numbers")  # refused, with what to do
_REMARK = b"remark"
_KINDS = {".npz": "an .npz file", ".xlsx": "an Excel workbook", ".gz": "gzip"}
_DAMAGE = (pa.ArrowException, OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error)


def source_stem(path: Path) -> str:
    """What a file's rows are called, unless the user says."""
    if sheet := file_and_sheet(path)[1]:
        return sheet
    if projector.is_projector(path):
        return projector.set_name(path)
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def remark_on(table: pa.Table) -> list[str]:
    """What its reader wanted the user to know."""
    remark = (table.schema.metadata or {}).get(_REMARK)
    return [remark.decode(errors="replace")] if remark else []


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
        return table.replace_schema_metadata({_REMARK: remark})
    if projector.is_projector(path):
        return projector.read_projector(path, shown, limits, as_text)
    opener = text_opener(path)
    if is_json_lines(path):
        return read_json_lines(opener, shown, limits, as_text)
    return read_delimited(opener, shown, limits, as_text)
