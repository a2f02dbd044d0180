"""Reads sentences: a table's column, the lines of a .txt file, or a program's strings."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ood_core.base.errors import ExplorerError, as_utf8
from ood_core.base.names import class_name, listed
from ood_core.inputs.options import LONGEST_SENTENCE
from ood_core.inputs.sources import Piece
from ood_core.inputs.tables import cells, headers, pieces
from ood_core.inputs.tables.arrays import memory_table
from ood_core.inputs.tables.columns import Columns
from ood_core.inputs.tables.formats import TABLE_SUFFIXES, read_source, remark_on
from ood_core.inputs.tables.label_columns import with_text_labels
from ood_core.inputs.tables.reader import TableReader
from ood_core.inputs.tables.sheet import Sheet
from ood_core.rows.measures import sentence_columns
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import digest_texts
from ood_core.rows.sets import RowSet, SetInfo, with_columns


def is_path(source: Any) -> bool:
    """A lone string is a sentence, unless it is the name of a table."""
    if not isinstance(source, str):
        return isinstance(source, PathLike)
    source = re.sub(r"(?i)(?<=\.xlsx):.+", "", source)  # a workbook's sheet
    named = source.lower().endswith(TABLE_SUFFIXES) and len(source) < 256
    return named and (len(source.split()) == 1 or Path(source).expanduser().exists())


def _cells(line: str) -> list[str]:
    return [cell.strip(' "') for cell in re.split("[\t;|,]", line)]


def _filled_lines(path: Path) -> Iterator[str]:
    with as_utf8(str(path)), path.open(encoding="utf-8-sig") as file:
        yield from (line.rstrip("\n") for line in file if line.strip())


def _refuse_swallowed_rows(texts: Iterable[str], sheet: Sheet) -> None:
    """Tab-separated files are often written with no quoting, and a sentence may open a quote."""
    if not re.search(r"(?i)\.(tsv|tab|txt)(\.gz)?$", sheet.shown):
        return
    for at, text in enumerate(texts):
        if 0 < text.count("\n") * (sheet.table.num_columns - 1) == text.count("\t"):
            raise ExplorerError(
                f"{sheet.shown}, row {at + 1:,} opens a quote that swallows the next rows: close "
                "it, or save the table as CSV, Parquet or JSON Lines."
            )


@dataclass
class SentenceReader(TableReader):
    """Its rows have no features yet. Only the training table must have all the chosen columns."""

    text: str = field(kw_only=True)  # the column's name

    def sentence_sheet(self, source: Any, shown: str, training: bool = False) -> Sheet:
        if isinstance(source, pieces.TableChunk):
            shown, table = str(source.path), source.table
        elif is_path(source):
            shown = str(path := Path(source).expanduser())
            table = self._file(path)
            self.warnings += remark_on(table)
        elif isinstance(source, pd.DataFrame | Mapping):
            table = memory_table(pd.DataFrame(source), shown, self.choices.id or "id")
        else:
            table = self._strings(source, shown)
        if not len(table):
            raise ExplorerError(f"{shown} is empty: give some sentences.")
        self.limits.check(shown, rows=len(table))
        table = with_text_labels(headers.tidied(table, shown), shown, self.choices.label)
        return Sheet(Columns.of_sentences(table, shown, self.text, self.choices, training), None)

    @property
    def as_text(self) -> list[str]:
        told = self.choices
        return [*filter(None, (self.text, told.label, told.id, told.group))]

    def _lines(self, path: Path) -> Iterator[str] | None:
        """The sentences of a .txt file, unless its first line is a table's header."""
        if path.suffix.lower() != ".txt" or not path.is_file():
            return None
        header = _cells(next(_filled_lines(path), ""))
        headed = bool(headers.matching(self.text, header))
        return None if headed and len(header) > 1 else islice(_filled_lines(path), headed, None)

    def _file(self, path: Path) -> pa.Table:
        if (lines := self._lines(path)) is None:
            return read_source(path, str(path), self.limits, self.as_text)
        self.limits.check(str(path), bytes=path.stat().st_size)
        return pa.table({self.text: [*lines]})

    def _chunks(self, path: Path) -> Iterator[pieces.TableChunk]:
        before = 0
        for block in pieces.line_blocks(self._lines(path) or ()):
            yield pieces.TableChunk(pa.table({self.text: block}), path, before)
            before += len(block)

    def pieces_of(self, path: Path) -> list[Piece]:
        if pieces.is_long(path) and self._lines(path):
            return [partial(self._chunks, path)]
        return pieces.table_pieces(path, self.as_text)

    def _strings(self, source: Any, shown: str) -> pa.Table:
        several = isinstance(source, Iterable) and not isinstance(source, str)
        try:
            strings = pa.array([*source] if several else [source], pa.string(), from_pandas=True)
        except (pa.ArrowException, UnicodeError) as error:
            raise ExplorerError(
                f"{shown} cannot be read: give strings, or a table with the column {self.text}."
            ) from error
        return pa.table({self.text: strings})

    def sentences(self, sheet: Sheet, info: SetInfo, classes: Iterable[str]) -> RowSet:
        columns, name = sheet.columns, str(sheet.columns.text)
        words, places = cells.texts(sheet.table[name], sheet.shown, name, LONGEST_SENTENCE)
        texts = np.array([word.strip() for word in words], object)[places]
        self.warnings += columns.doubts
        _refuse_swallowed_rows(texts, sheet)
        rows = RowSet(
            info,
            Outputs(np.empty((len(texts), 0)), np.empty((len(texts), 0))),
            digest_texts(texts),
            labels=sheet.labels(classes),
            ids=self._ids(sheet),
            texts=texts,
            groups=sheet.text(columns.group, class_name),
            metadata=sheet.metadata(self.limits, self.for_study, self.asked),
        )
        return self._filled(with_columns(rows, sentence_columns(texts)), sheet)

    def _filled(self, rows: RowSet, sheet: Sheet) -> RowSet:
        """A study does without the rows that have no sentence. New rows must all have one."""
        if not (empty := np.asarray(rows.texts) == "").any():
            return rows
        if empty.all() or not self.for_study:
            raise ExplorerError(
                f"{sheet.shown}, row {empty.argmax() + 1:,} has no sentence: write one, or remove "
                "the row."
            )
        if len(lost := np.flatnonzero(empty & ~sheet.blank_rows())):
            self.warnings.append(
                f"{len(lost):,} rows of {sheet.shown} have no sentence, and are left out: "
                f"row {listed([str(at + 1) for at in lost])}."
            )
        return rows.take(np.flatnonzero(~empty))
