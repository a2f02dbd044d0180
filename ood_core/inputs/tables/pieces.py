"""Cuts a source into pieces that can be read apart, each a chunk at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ood_core.base.errors import ExplorerError, as_utf8
from ood_core.inputs.options import LIMITS
from ood_core.inputs.sources import Piece, whole
from ood_core.inputs.tables import formats, parquet
from ood_core.inputs.tables.delimited import Opener, find_dialect, open_text, read_delimited
from ood_core.inputs.tables.formats import GivenTable, is_projector, read_json_lines

CHUNK_ROWS = 16_384
CHUNK_VALUES = 2**21
CHUNK_BYTES = 2**23  # of text


def renumbered(message: str, rows_before: int) -> str:
    """A reader counts rows from the start of its chunk."""

    def shifted(found: re.Match[str]) -> str:
        return f"{int(found[0].replace(',', '')) + rows_before:,}"

    return re.sub(r"(?<=, row )\d+(,\d{3})*", shifted, message)


def chunks_of(path: Path, tables: Iterable[pa.Table], before: int = 0) -> Iterator[GivenTable]:
    """Tables that follow each other in that file, after so many rows."""
    for table in tables:
        yield GivenTable(table, str(path), path.absolute().parent, before)
        before += len(table)


def table_pieces(path: Path, as_text: Sequence[str]) -> list[Piece]:
    """A workbook, an .npz file and TensorBoard's pair are read whole, as is any small file."""
    suffix = path.suffix.lower()
    if path.is_dir() or (suffix in parquet.PARQUET and path.is_file()):
        with formats.reading(path, str(path)):
            return _parquet_pieces(path) or whole(path)
    if suffix not in (*formats.DELIMITED, *formats.JSON_LINES, ".gz") or not is_long(path):
        return whole(path)
    chunks = _json_chunks if formats.is_json_lines(path) else _text_chunks
    return whole(path) if is_projector(path) else [partial(chunks, path, as_text)]


def is_long(path: Path) -> bool:
    squeezed = 10 if path.suffix.lower() == ".gz" else 1
    return path.is_file() and path.stat().st_size * squeezed > CHUNK_BYTES


def _parquet_pieces(path: Path) -> list[Piece]:
    pieces: list[Piece] = []
    before = 0
    for part in parquet.parts_of(path, str(path)):
        footer, groups, rows = pq.read_metadata(part), [], 0
        for group in range(footer.num_row_groups):
            groups.append(group)
            rows += footer.row_group(group).num_rows
            if rows >= CHUNK_ROWS or (rows and group == footer.num_row_groups - 1):
                pieces.append(partial(_parquet_chunks, path, part, groups, before))
                before, groups, rows = before + rows, [], 0
    return pieces


def _parquet_chunks(path: Path, part: Path, groups: list[int], before: int) -> Iterator[GivenTable]:
    with formats.reading(path, str(path)):
        tables = parquet.group_tables(path, part, groups, CHUNK_ROWS, CHUNK_VALUES)
        yield from chunks_of(path, tables, before)


def line_blocks(lines: Iterable[str], separator: str = "") -> Iterator[list[str]]:
    """With a `separator`, a block never ends inside a quoted cell."""
    cell = f'(?:"(?:[^"]|"")*+"|(?!"))[^{re.escape(separator or ",")}]*+'
    closed = re.compile(f"{cell}(?:{re.escape(separator)}{cell})*+")
    block, size, quoted = [], 0, False
    for line in lines:
        block.append(line)
        size += len(line)
        if separator and '"' in line:
            quoted = not closed.fullmatch('"' * quoted + line)
        if (size >= CHUNK_BYTES or len(block) >= CHUNK_ROWS) and not quoted:
            yield block
            block, size = [], 0
    if block:
        yield block


def _json_chunks(path: Path, as_text: Sequence[str]) -> Iterator[GivenTable]:
    """Each has a column for every key in the file, as if it had been read whole."""
    keys = {each.name: each for chunk in _text_chunks(path, as_text) for each in chunk.table.schema}
    for chunk in _text_chunks(path, as_text):
        table = chunk.table
        for name in (name for name in keys if name not in chunk.table.column_names):
            table = table.append_column(name, pa.nulls(len(table), keys[name].type))
        yield replace(chunk, table=table)


def _text_chunks(path: Path, as_text: Sequence[str]) -> Iterator[GivenTable]:
    shown, opener, before = str(path), formats.text_opener(path), 0
    with formats.reading(path, shown), as_utf8(shown), open_text(opener) as file:
        dialect = None if formats.is_json_lines(path) else find_dialect(opener, shown, as_text)
        header = "".join(islice(file, dialect.last_line if dialect else 0))
        for block in line_blocks(file, dialect.separator if dialect else ""):
            if not (text := "".join(block)).strip():
                continue
            chunk: Opener = partial(pa.BufferReader, (header + text).encode())
            try:
                table = (
                    read_delimited(chunk, shown, LIMITS, as_text, dialect)
                    if dialect
                    else read_json_lines(chunk, shown, LIMITS, as_text)
                )
            except ExplorerError as error:
                raise ExplorerError(renumbered(error.template, before)) from error
            yield from chunks_of(path, [table], before)
            before += len(table)
