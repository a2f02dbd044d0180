"""The user's other columns, which a study keeps beside its rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_bool_dtype, is_integer_dtype, is_numeric_dtype, is_string_dtype

from ood_core.names import caseless
from ood_core.rows.sets import RowSet
from ood_core.study import storage

METADATA_FILE = "metadata.parquet"


def _stacked(parts: "list[pd.Series[Any]]", rows: int) -> "pd.Series[Any]":
    """One column from the sets that have it. It is text if they disagree on its type."""
    parts = [part for part in parts if part.notna().any()] or parts[:1]
    kinds = {part.cat.categories.dtype if part.dtype == "category" else None for part in parts}
    if len(kinds) == 1 and parts[0].dtype == "category":  # each set has its own categories
        return pd.concat(parts).astype("category").reindex(range(rows))
    if any(part.dtype != parts[0].dtype for part in parts):
        parts = [part for part in parts if not part.isin(["NA"]).all()] or parts  # R's gaps
        numbers = all(is_numeric_dtype(part) and not is_bool_dtype(part) for part in parts)
        if not (numbers or all(part.dtype.kind == "M" for part in parts)):
            parts = [part.astype("str") for part in parts]
    column = pd.concat(parts)
    if len(column) < rows and (is_integer_dtype(column) or is_bool_dtype(column)):
        column = column.convert_dtypes()  # or gaps would turn them into floats
    return (column.astype("str") if column.dtype == object else column).reindex(range(rows))


def _in_one_case(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """`HULL` becomes the commoner `Hull`. Values that hardly repeat may be ids, and are kept."""
    kind = column.cat.categories if column.dtype == "category" else column
    if not is_string_dtype(kind) or 2 * len(counts := column.value_counts()) > column.count():
        return column
    usual: dict[str, str] = {}
    spelling = {value: usual.setdefault(caseless(value), value) for value in counts.index}
    if len(usual) == len(spelling):
        return column
    respelt = column.map(spelling)
    return respelt.astype("category") if column.dtype == "category" else respelt


def write_metadata(folder: Path, sets: Sequence[RowSet]) -> None:
    parts: dict[str, list[pd.Series[Any]]] = {}
    first = 0
    for rows in sets:
        for name, column in () if rows.metadata is None else rows.metadata.items():
            parts.setdefault(str(name), []).append(column.set_axis(range(first, first + len(rows))))
        first += len(rows)
    if parts:
        columns = {name: _in_one_case(_stacked(each, first)) for name, each in parts.items()}
        storage.write_table(folder / METADATA_FILE, pd.DataFrame(columns))


def read_metadata(folder: Path, rows: int) -> pd.DataFrame:
    path = folder / METADATA_FILE
    if not path.exists():
        return pd.DataFrame(index=pd.RangeIndex(rows))
    table = storage.read_table(path)
    with storage.reading(path):
        return table.set_axis(pd.RangeIndex(rows))
