"""Reads a Parquet file, or a folder of parts."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ood_core.base.errors import ExplorerError
from ood_core.base.names import natural
from ood_core.inputs.options import Limits
from ood_core.inputs.tables.headers import CATEGORY

PARQUET = (".parquet", ".parq", ".pq")
BATCH_VALUES, BATCH_BYTES = 2**22, 2**27
_STREAMED = {"pre_buffer": False, "buffer_size": 2**16}  # or a whole row group is held twice


def parts_of(folder: Path, shown: str) -> list[Path]:
    """Spark, Ray and Dask start the names of their bookkeeping with `_` or a dot."""
    if not folder.is_dir():
        return [folder]
    parts = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in PARQUET
        and path.is_file()
        and not any(name[0] in "._" for name in path.relative_to(folder).parts)
    ]
    if not parts:
        raise ExplorerError(
            f"The folder {shown} holds no Parquet parts: give a table, or add ⟦model⟧ for pictures."
        )
    return sorted(parts, key=lambda path: natural(str(path)))


def read_parquet(path: Path, shown: str, limits: Limits) -> pa.Table:
    parts = parts_of(path, shown)
    footers = [pq.read_metadata(part) for part in parts]
    limits.check(shown, rows=sum(footer.num_rows for footer in footers))
    groups = [footer.row_group(at) for footer in footers for at in range(footer.num_row_groups)]
    values = sum(group.column(at).num_values for group in groups for at in range(group.num_columns))
    limits.check(shown, values=values, bytes=sum(group.total_byte_size for group in groups))
    batch_rows = _rows_within(groups, BATCH_VALUES)
    tables = []
    for part, footer in zip(parts, footers, strict=True):
        with _opened(part, footer) as file:
            table = pa.Table.from_batches(file.iter_batches(batch_rows), file.schema_arrow)
        tables.append(_with_counted_index(_with_partitions(table, path, part), 0, len(table)))
    partitions = {
        f.name for table in tables for f in table.schema if CATEGORY in (f.metadata or {})
    }
    filled = [table for table in tables if len(table)] or tables
    try:
        whole = pa.concat_tables(filled, promote_options="permissive")
    except pa.ArrowException as error:
        raise ExplorerError(
            f"The parts of {shown} have unlike columns: write them all with one schema."
        ) from error
    marked = [f.with_metadata({CATEGORY: ""}) if f.name in partitions else f for f in whole.schema]
    return pa.Table.from_arrays(whole.columns, schema=pa.schema(marked, whole.schema.metadata))


def group_tables(
    path: Path, part: Path, groups: list[int], most_rows: int, most_values: int
) -> Iterator[pa.Table]:
    """Some row groups of one part of `path`, a few rows at a time."""
    footer = pq.read_metadata(part)
    before = sum(footer.row_group(at).num_rows for at in range(groups[0]))
    own = [footer.row_group(at) for at in groups]
    rows = min(most_rows, _rows_within(own, most_values))
    with _opened(part, footer) as file:
        for batch in file.iter_batches(rows, groups):
            table = _with_partitions(pa.Table.from_batches([batch], file.schema_arrow), path, part)
            yield _with_counted_index(table, before, footer.num_rows)
            before += len(table)


def _rows_within(groups: list[pq.RowGroupMetaData], most_values: int) -> int:
    """A row of a few values may still be large, as one with a picture is."""
    values = sum(group.column(at).num_values for group in groups for at in range(group.num_columns))
    size = sum(group.total_byte_size for group in groups)
    share = min(most_values / (values or 1), BATCH_BYTES / (size or 1))
    return max(1, int(share * sum(group.num_rows for group in groups)))


def _opened(part: Path, footer: pq.FileMetaData) -> pq.ParquetFile:
    # As dictionaries, repeated texts take no more memory than they do in the file.
    text = [column.path for column in footer.schema if column.physical_type == "BYTE_ARRAY"]
    return pq.ParquetFile(part, metadata=footer, read_dictionary=text, **_STREAMED)


def _with_partitions(table: pa.Table, path: Path, part: Path) -> pa.Table:
    for folder in part.relative_to(path).parts[:-1]:  # such as label=cat
        name, _, value = folder.partition("=")
        if value and name not in table.column_names:
            cell = "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            marked = pa.field(name, pa.string(), metadata={CATEGORY: ""})
            table = table.append_column(marked, pa.repeat(cell, len(table)))
    return table


def _with_counted_index(table: pa.Table, before: int, rows: int) -> pa.Table:
    """pandas notes an evenly spaced index in the footer, and writes no column for it."""
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and isinstance(name := index["name"], str):
            counted = range(index["start"], index["stop"], index["step"])
            taken = name.casefold() in map(str.casefold, table.column_names)
            if len(counted) == rows and not taken:
                own = counted[before : before + len(table)]
                table = table.append_column(name, pa.array(np.array(own)))
    return table
