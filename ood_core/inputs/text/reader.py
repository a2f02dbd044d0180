"""Reads sentences: a table's column, the lines of a .txt file, or a program's strings."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from ood_core.base.names import listed
from ood_core.inputs.options import LIMITS, LONGEST_SENTENCE, Choices
from ood_core.inputs.sources import Piece
from ood_core.inputs.tables import cells, headers, pieces
from ood_core.inputs.tables.columns import Columns
from ood_core.inputs.tables.formats import TABLE_SUFFIXES, GivenTable, given_table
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


@dataclass(frozen=True)
class SentenceReader:
    """Its rows have no features yet. Only the training table must have all the chosen columns."""

    text: str  # the column's name
    choices: Choices = field(default_factory=Choices)

    @property
    def as_text(self) -> list[str]:
        return [self.text, *self.choices.as_text]

    def open(self, source: Any, shown: str, training: bool = False) -> Sheet:
        if is_path(source):
            if lines := self._lines(path := Path(source).expanduser()):
                LIMITS.check(shown := str(path), bytes=path.stat().st_size)
                source = pa.table({self.text: [*lines]})
        elif isinstance(source, Mapping):
            source = pd.DataFrame(source)
        elif not isinstance(source, GivenTable | pd.DataFrame):
            source = self._strings(source, shown)
        given = given_table(source, shown, self.as_text, id_name=self.choices.id)
        return Sheet(Columns.of_inputs(given.table, given.shown, self.text, self.choices, training))

    def _lines(self, path: Path) -> Iterator[str] | None:
        """The sentences of a .txt file, unless its first line is a table's header."""
        if path.suffix.lower() != ".txt" or not path.is_file():
            return None
        header = _cells(next(_filled_lines(path), ""))
        headed = bool(headers.matching(self.text, header))
        return None if headed and len(header) > 1 else islice(_filled_lines(path), headed, None)

    def _chunks(self, path: Path) -> Iterator[GivenTable]:
        blocks = pieces.line_blocks(self._lines(path) or ())
        return pieces.chunks_of(path, (pa.table({self.text: block}) for block in blocks))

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


def sentence_rows(
    sheet: Sheet,
    info: SetInfo,
    classes: Iterable[str],
    joining: bool = True,
    asked: Sequence[str] = (),
) -> RowSet:
    """Rows that are `joining` a study do without those that have no sentence. Others need one."""
    name = str(sheet.columns.inputs)
    words, places = cells.texts(sheet.table[name], sheet.shown, name, LONGEST_SENTENCE)
    texts = np.array([word.strip() for word in words], object)[places]
    _refuse_swallowed_rows(texts, sheet)
    if (empty := texts == "").all() or (empty.any() and not joining):
        raise ExplorerError(
            f"{sheet.shown}, row {empty.argmax() + 1:,} has no sentence: write one, or remove "
            "the row."
        )
    if empty.any() and len(lost := np.flatnonzero(empty & ~cells.blank_rows(sheet.table))):
        sheet.warn(
            f"{len(lost):,} rows of {sheet.shown} have no sentence, and are left out: "
            f"row {listed([str(at + 1) for at in lost])}."
        )
    rows = RowSet(
        info,
        Outputs(np.empty((len(texts), 0)), np.empty((len(texts), 0))),
        digest_texts(texts),
        labels=sheet.labels(classes),
        ids=sheet.ids(),
        texts=texts,
        groups=sheet.groups(),
        metadata=sheet.metadata(joining, asked),
        warnings=sheet.columns.warnings,
    )
    rows = with_columns(rows, sentence_columns(texts))
    return rows.take(np.flatnonzero(~empty)) if empty.any() else rows
