"""A table's file that holds pictures: as paths, as bytes, or in Hugging Face's layout."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from ood_core.base.arrays import Array
from ood_core.base.errors import ExplorerError
from ood_core.base.names import class_name, counterparts, listed
from ood_core.base.progress import Progress
from ood_core.inputs.batches.given_pictures import Picture
from ood_core.inputs.batches.parts import INPUTS, LABELS, column
from ood_core.inputs.options import Choices
from ood_core.inputs.pictures.files import About, Album, PictureReader
from ood_core.inputs.tables import cells
from ood_core.inputs.tables.columns import NAMING_COLUMNS, Columns
from ood_core.inputs.tables.formats import given_table, is_table
from ood_core.inputs.tables.sheet import Sheet

_USUAL = (*INPUTS[:5], *NAMING_COLUMNS[:7], "img_path", *INPUTS[5:])


def _holds_files(own: pa.ChunkedArray) -> bool:
    kind = cells.value_type(own)
    if pa.types.is_struct(kind):
        return bool({"bytes", "path"} & set(kind.names))
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind))


def _picture_column(table: pa.Table, shown: str, asked: Sequence[str]) -> str | None:
    held = [name for name in table.column_names if _holds_files(table[name])]
    named = [name for name in table.column_names if cells.is_text(table[name])]
    if len(asked) == 1 and (found := column([*held, *named], asked[0])):
        return found
    found = column(held, None, _USUAL) or (None if held else column(named, None, _USUAL))
    if not found and len(held) > 1:
        raise ExplorerError(f"{shown} has files in {listed(held)}: name one with ⟦features⟧.")
    return found or next(iter(held), None)


@dataclass(frozen=True, eq=False)
class PictureTable:
    sheet: Sheet
    rows_before: int = 0

    @classmethod
    def at(cls, source: Any, choices: Choices, training: bool = False) -> Self | None:
        """None if the source is no table, or has no pictures."""
        if not is_table(source):
            return None
        given = given_table(source, "", choices.as_text)
        table, shown = given.table, given.shown
        if not (name := _picture_column(table, shown, choices.features)):
            return None
        others = [each for each in table.column_names if each != name]
        label = choices.label or column(others, None, LABELS)
        choices = replace(choices, label=label, features=())
        columns = Columns.of_inputs(table, shown, name, choices, training)
        return cls(Sheet(columns, given.folder), given.rows_before)

    @cached_property
    def _files(self) -> list[tuple[bytes | None, str]]:
        """Each row's bytes, and its path."""
        own = self.sheet.table[self.sheet.columns.inputs].to_pylist()
        parts = (it if isinstance(it, dict) else {"bytes": it, "path": it} for it in own)
        return [
            (
                it["bytes"] if isinstance(it.get("bytes"), bytes) else None,
                it["path"].strip() if isinstance(it.get("path"), str) else "",
            )
            for it in parts
        ]

    @cached_property
    def pictures(self) -> list[Picture]:
        """Paths are relative to the table, unless only the current folder has them."""
        assert self.sheet.folder
        paths = [Path(path.replace("\\", "/")).expanduser() for _, path in self._files]
        some = [path for path in paths[:100] if path.name]
        places = self.sheet.folder, Path.cwd()
        folder = max(places, key=lambda place: sum((place / path).is_file() for path in some))
        return [
            held or (folder / path if path.name else b"")
            for (held, _), path in zip(self._files, paths, strict=True)
        ]

    @property
    def class_names(self) -> list[str]:
        """Those that its numbered labels stand for, if Hugging Face's datasets wrote it."""
        notes = (self.sheet.table.schema.metadata or {}).get(b"huggingface", "{}")
        try:
            names = json.loads(notes)["info"]["features"][self.sheet.columns.label]["names"]
            return [class_name(name) for name in names]
        except (LookupError, TypeError, ValueError):
            return []

    @property
    def class_count(self) -> int:
        return len(self.class_names or set(self._labels(())) - {""})

    def _labels(self, numbered: Sequence[str]) -> Array:
        sheet, names = self.sheet, self.class_names or numbered
        if (labels := sheet.labels(names)) is None:
            return np.full(len(sheet.table), "", object)
        are_names = None not in counterparts(set(labels) - {""}, names)
        if not names or (are_names and not self.class_names):
            return labels
        meant = {"-1": ""} | {str(at): name for at, name in enumerate(names)}
        return np.array([meant.get(label, label) for label in labels], object)

    def album(self, reader: PictureReader, progress: Progress, numbered: Sequence[str]) -> Album:
        """`numbered` is what numbered labels stand for, if the table does not say."""
        sheet, paths = self.sheet, np.array([path for _, path in self._files], object)
        names = [
            f"{sheet.shown}, row {row:,}" + (f" ({listed([path])})" if path else "")
            for row, path in enumerate(paths, self.rows_before + 1)
        ]
        own = sheet.text(sheet.columns.id)
        ids = paths if own is None else np.where(own == "", paths, own)
        about = About(
            ids, self._labels(numbered), sheet.groups(), sheet.metadata(codes=sheet.codes())
        )
        return reader.listed(self.pictures, names, about, Path(sheet.shown), progress)
