"""Writes tables for other programs to read."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pandas.api.internals import create_dataframe_from_blocks

from ood_core.base.arrays import Array
from ood_core.base.atomic import replacing, scratch_folder
from ood_core.base.errors import ExplorerError

EXCEL_MARK = b"\xef\xbb\xbf"  # without this byte-order mark, Excel garbles the accents in a name
# What a spreadsheet would run as a formula. A plain signed number is not one.
_FORMULA = r"[=@+\-\t\r]"
_NUMBER = r"[+\-]\d+(?:\.\d+)?"
_TEXT: Any = pd.StringDtype("pyarrow", np.nan)


def _guarded(cells: "pd.Series[Any]") -> "pd.Series[str]":
    text = cells.astype("str")
    return text.mask(text.str.match(_FORMULA) & ~text.str.fullmatch(_NUMBER), "'" + text)


def csv_bytes(table: pd.DataFrame, headed: bool = True) -> bytes:
    """UTF-8 CSV, with an apostrophe before any text that a spreadsheet would run."""
    safe, header = table.copy(deep=False), _guarded(pd.Series(table.columns))
    texts = list(table.select_dtypes(exclude=["number", "bool", "boolean"]))
    for column in texts:
        safe[column] = _guarded(table[column])
    # Python 3.11 quotes a carriage return only if lines end in one. Bare, it would split its row.
    returns = any(text.str.contains("\r").any() for text in (header, *(safe[c] for c in texts)))
    ending = "\r\n" if returns else "\n"
    return safe.to_csv(
        index=False, header=headed and header.tolist(), lineterminator=ending
    ).encode()


def quick_frame(columns: Mapping[str, Array | list[str]]) -> pd.DataFrame:
    """`pd.DataFrame(columns)` of numbers and text, without the millisecond of looking at them."""
    every: list[Any] = list(columns.values())
    blocks, by_type = list[Any](), defaultdict[Any, list[int]](list)
    for at, cells in enumerate(every):
        if isinstance(cells, list):
            blocks.append((_text_array(cells), np.array([at])))
        else:
            by_type[cells.dtype].append(at)
    blocks += [(np.array([every[at] for at in own]), np.array(own)) for own in by_type.values()]
    index = pd.RangeIndex(len(every[0]))
    return create_dataframe_from_blocks(blocks, index, _names(tuple(columns)).view())


@lru_cache(16)
def _names(columns: tuple[str, ...]) -> pd.Index:
    return pd.Index(columns)


def _text_array(cells: list[str]) -> Any:
    text = pa.array(cells, pa.large_string())
    return pd.arrays.ArrowStringArray(text, dtype=_TEXT)  # type: ignore[call-arg]


def parquet_bytes(table: pd.DataFrame) -> bytes:
    return table.to_parquet(index=False)


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's lines, as JSON has them."""
    return json.loads(table.to_json(orient="records"))


def check_table_path(path: Path, or_folder: bool = False) -> None:
    """Refuse a bad name before the slow work, not after it."""
    if or_folder and (path.is_dir() or not (path.suffix or path.exists())):
        if any(path.glob("*")):
            raise ExplorerError(f"The folder {path} is not empty: name a new one.")
    elif path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        folder = ", or a folder" * or_folder
        raise ExplorerError(
            f"Cannot write {path}: name a file that ends in .csv or .parquet{folder}."
        )


def save_table(table: pd.DataFrame, path: Path, for_excel: bool = False) -> None:
    check_table_path(path)
    save_chunks(iter([table]), path, for_excel)


def save_chunks(tables: Iterator[pd.DataFrame], path: Path, for_excel: bool = False) -> None:
    """As one file, or as a folder of Parquet parts. Either appears only once it is whole."""
    if path.is_dir() or not path.suffix:
        _save_parts(tables, path)
        return
    with replacing(path) as partial, partial.open("wb") as file:
        if path.suffix.lower() == ".csv":
            file.write(EXCEL_MARK * for_excel)
            file.writelines(csv_bytes(table, not at) for at, table in enumerate(tables))
            return
        arrows = (pa.Table.from_pandas(table, preserve_index=False) for table in tables)
        with pq.ParquetWriter(file, (first := next(arrows)).schema) as writer:
            for arrow in chain([first], arrows):
                writer.write_table(arrow)


def _save_parts(tables: Iterator[pd.DataFrame], folder: Path) -> None:
    with scratch_folder(folder) as beside:
        (parts := beside / "parts").mkdir()
        for number, table in enumerate(tables):
            table.to_parquet(parts / f"part-{number:06}.parquet", index=False)
        if folder.exists():
            folder.rmdir()
        parts.rename(folder)
