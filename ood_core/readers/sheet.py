"""A table whose columns have each been given a use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ood_core.arrays import Array, Floats, Mask
from ood_core.errors import ExplorerError
from ood_core.names import counterparts, listed
from ood_core.readers import cells, headers, spellings
from ood_core.readers.columns import Columns, Use
from ood_core.readers.limits import Limits


@dataclass(frozen=True, eq=False)
class Sheet:
    columns: Columns
    folder: Path | None  # what its `image` column is relative to; None to ignore that column

    @property
    def table(self) -> pa.Table:
        return self.columns.table

    @property
    def shown(self) -> str:
        return self.columns.shown

    def text(self, name: str | None, tidy: Callable[[str], str] = str.strip) -> Array | None:
        if name is None:
            return None
        words, places = cells.texts(self.table[name], self.shown, name)
        column: Array = np.array([tidy(word) for word in words], object)[places]
        return column

    def numbers(self, names: Sequence[str], list_name: str | None) -> Floats:
        """With NaN for a gap."""
        if list_name:
            return cells.list_matrix(self.table[list_name], self.shown, list_name)
        return cells.column_matrix(self.table, names, self.shown)

    def blank_rows(self) -> Mask:
        blank: Mask = np.asarray(reduce(pc.and_, map(pc.is_null, self.table.columns)))
        return blank

    def codes(self) -> list[str]:
        """The metadata whose text, such as `01`, would not survive being read as numbers."""
        found = []
        for name in self.columns.used_as(Use.METADATA, Use.GROUP):
            if cells.is_text(column := self.table[name]):
                distinct = column.unique()[: spellings.MOST_CODES].drop_null().to_pylist()
                found += [name] * any(map(spellings.is_code, distinct))
        return found

    def check_spelt(self, codes: Sequence[str]) -> None:
        for name in filter(None, counterparts(codes, self.table.column_names)):
            own = self.table.field(name)
            if cells.is_number(own.type) and spellings.WRITTEN not in (own.metadata or {}):
                raise ExplorerError(
                    f"The column {listed([name])} of {self.shown} holds numbers, and the study has "
                    "codes there, in which a zero counts: give it as text, as read_csv does with "
                    "dtype=str."
                )

    def metadata(
        self,
        limits: Limits,
        whole: bool = True,
        asked: Sequence[str] = (),
        codes: Sequence[str] = (),
    ) -> pd.DataFrame:
        """Unless it is `whole`, only those `asked` for, and any that may hold a user's scores.

        Those, and the `codes`, keep the spelling of their file.
        """
        names = self.columns.used_as(Use.METADATA, Use.GROUP)
        names = [name for name in names if whole or headers.is_score(name)]
        if (group := self.columns.group) and group not in names:  # it is the id too
            names.append(group)
        found = filter(None, counterparts(asked, self.table.column_names))
        names += [name for name in found if name not in names and cells.is_plain(self.table[name])]
        limits.check(self.shown, bytes=sum(cells.decoded_bytes(self.table[n]) for n in names))
        categories = headers.categoricals(self.table)
        spelt = counterparts(dict.fromkeys([*asked, *codes]), names)
        columns = {
            n: spellings.as_written(self.table, n) if n in spelt else self.table[n] for n in names
        }
        try:
            kept = {name: cells.typed(columns[name], name in categories) for name in names}
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise ExplorerError(
                f"The metadata of {self.shown} cannot be read: leave it out with --ignore."
            ) from error
        return pd.DataFrame(kept, pd.RangeIndex(len(self.table)))
