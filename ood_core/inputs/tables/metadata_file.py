"""A table about pictures, joined to them by id or path."""

import posixpath
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Self

import numpy as np
import pandas as pd

from ood_core.base.arrays import Array, Integers
from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.inputs.options import Choices
from ood_core.inputs.tables.columns import NAMING_COLUMNS, Columns
from ood_core.inputs.tables.formats import given_table
from ood_core.inputs.tables.sheet import Sheet
from ood_core.rows.sets import RowSet, with_columns


def _key(name: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", name.strip()).replace("\\", "/"))


def _names_of(path: str, own_id: str) -> Iterator[str]:
    """What a line may call a picture, the most exact first: each end of its path, then its id."""
    parts = PurePosixPath(_key(path)).parts if path else ()
    ends = [posixpath.join(*parts[at:]) for at in range(len(parts))]
    yield from ends
    yield from [_key(own_id)] if own_id else []
    yield from (posixpath.splitext(end)[0] for end in ends)


@dataclass(frozen=True, eq=False)
class MetadataFile:
    sheet: Sheet
    keys: Sequence[str]  # one a line; "" where it names nothing
    folder: Path
    table: pd.DataFrame
    written: pd.DataFrame  # the same, with codes such as `1.10` as the file spells them

    @classmethod
    def read(cls, path: Path, choices: Choices) -> Self:
        given = given_table(path, "", [*NAMING_COLUMNS, *filter(None, (choices.id, choices.group))])
        sheet = Sheet(Columns.about_pictures(given.table, shown := given.shown, choices))
        keys = [key and _key(key) for key in np.asarray(sheet.text(sheet.columns.id))]
        if twice := [key for key, count in Counter(keys).items() if key and count > 1]:
            raise ExplorerError(
                f"{shown} has two lines for {listed(twice, 3)}: keep one, or give each picture's "
                "path with its folders."
            )
        about = sheet.metadata()
        return cls(
            sheet, keys, path.absolute().parent, about, sheet.metadata(codes=[*about.columns])
        )

    def _lines(self, sets: Sequence[RowSet]) -> list[Integers]:
        """Each row's line, or -1."""
        places = {_key(str(self.folder / key)): at for at, key in enumerate(self.keys) if key}
        places |= {key: at for at, key in enumerate(self.keys) if key}

        def line(path: str, own_id: str) -> int:
            return next((places[name] for name in _names_of(path, own_id) if name in places), -1)

        def texts(column: Array | None, rows: RowSet) -> Sequence[str]:
            return [""] * len(rows) if column is None else column.tolist()

        return [
            np.array([*map(line, texts(rows.pictures, rows), texts(rows.ids, rows))], int)
            for rows in sets
        ]

    def join(self, sets: Sequence[RowSet], whole: bool = True) -> tuple[list[RowSet], list[str]]:
        """The sets with their metadata and groups, and what did not match.

        Lines are expected to be left over unless the sets are the `whole` study.
        """
        lines, shown, warnings = self._lines(sets), self.sheet.shown, [*self.sheet.columns.warnings]
        every = np.concatenate(lines)
        if (every < 0).all():
            example = [] if sets[0].ids is None else sets[0].ids[:1].tolist()
            raise ExplorerError(
                f"The column {listed([str(self.sheet.columns.id)])} of {shown} names none of the "
                f"pictures: give it paths such as {listed(example)}, or name another with ⟦id⟧."
            )
        for rows, found in zip(sets, lines, strict=True):
            if lacking := int((found < 0).sum()):
                names = [] if rows.ids is None else rows.ids[found < 0].tolist()
                warnings.append(
                    f"{lacking:,} of the {len(rows):,} pictures in {rows.info.source} have no line "
                    f"in {shown}: {listed(names, 3)}."
                )
        digests = np.concatenate([rows.digests for rows in sets])
        pictures = pd.Series(digests[every >= 0]).groupby(every[every >= 0]).nunique()
        if shared := [self.keys[at] for at in pictures.index[pictures > 1]]:
            warnings.append(
                f"{len(shared):,} lines of {shown} each fit several pictures, which all get "
                f"them ({listed(shared, 3)}): give each picture's path with its folders."
            )
        spare = [self.keys[at] for at in np.setdiff1d(range(len(self.keys)), every)]
        if whole and (spare := [key for key in spare if key]):
            warnings.append(f"{len(spare):,} lines of {shown} name no picture: {listed(spare, 3)}.")
        joined = partial(self._joined, self.table if whole else self.written)
        return [*map(joined, sets, lines)], warnings

    def _joined(self, table: pd.DataFrame, rows: RowSet, lines: Integers) -> RowSet:
        if (lines < 0).any():  # or gaps would turn whole numbers into floats
            whole = table.select_dtypes(["integer", "bool"])
            table = table.astype(whole.convert_dtypes().dtypes.to_dict())
        own = self.sheet.groups()
        groups = rows.groups if own is None else np.where(lines < 0, "", own[lines])
        joined = replace(rows, metadata=table.reindex(lines).reset_index(drop=True), groups=groups)
        return with_columns(joined, rows.metadata)
