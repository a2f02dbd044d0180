"""Reads the labels, ids, numbers and metadata of a table whose columns each have a use."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ood_core.base.arrays import Array, Floats
from ood_core.base.errors import ExplorerError
from ood_core.base.names import class_name, counterparts, listed, plain_number
from ood_core.inputs.options import LIMITS, Limits
from ood_core.inputs.tables import cells, headers
from ood_core.inputs.tables.categories import as_written, codes_of
from ood_core.inputs.tables.cells import MOST_CODES, WRITTEN
from ood_core.inputs.tables.columns import Columns, Use
from ood_core.rows.labels import labels_in


@dataclass(frozen=True, eq=False)
class Sheet:
    columns: Columns
    folder: Path | None = None  # what its paths are relative to; None to follow none
    limits: Limits = LIMITS

    @property
    def table(self) -> pa.Table:
        return self.columns.table

    @property
    def shown(self) -> str:
        return self.columns.shown

    def warn(self, warning: str) -> None:
        self.columns.warnings.append(warning)

    def text(self, name: str | None, tidy: Callable[[str], str] = str.strip) -> Array | None:
        if name is None:
            return None
        words, places = cells.texts(self.table[name], self.shown, name)
        column: Array = np.array([tidy(word) for word in words], object)[places]
        return column

    def labels(self, classes: Iterable[str]) -> Array | None:
        """With "" for R's NA and its like, unless that is one of the `classes`."""
        absent = set(cells.NO_LABEL) - set(classes)
        return self.text(self.columns.label, lambda x: "" if x.strip() in absent else class_name(x))

    def classes(self, named: Sequence[str]) -> list[str]:
        """Or the several labels. There may be one, or none."""
        columns, shown, most = self.columns, self.shown, self.limits.values
        if (labels := self.text(columns.label, class_name)) is None:
            headers.check_is_header(self.table, shown)
            return []
        known = [*dict.fromkeys([*named, *columns.logits])]
        if absent := _absent_labels(set(labels), known):
            self.warn(
                f"The label {listed(sorted(absent))} in {shown} is taken for a gap: "
                "if it is a class, name all the classes with ⟦classes⟧."
            )
        present = labels_in(set(labels) - absent, known)
        self.limits.check(shown, classes=len(present))
        if len(labels) * len(present) > most:
            raise ExplorerError(
                f"{shown} has {len(present):,} classes, and so many allow at most "
                f"{most // len(present):,} rows, not {len(labels):,}: "
                "merge some labels, or give a sample of its rows."
            )
        return present

    def ids(self) -> Array | None:
        if (ids := self.text(self.columns.id)) is None:
            return None
        if cells.is_rounded(self.table[self.columns.id]):
            raise ExplorerError(
                f"The ids in {self.shown} are floats too large to be exact: give them as text."
            )
        given = ids[ids != ""]
        if repeats := len(given) - len(set(given)):
            self.warn(
                f"{repeats:,} ids in {self.shown} repeat an earlier one, and get -2, -3 and so on."
            )
        return ids

    def groups(self) -> Array | None:
        return self.text(self.columns.group, class_name)

    def numbers(self, names: Sequence[str], list_name: str | None = None) -> Floats:
        """With NaN for a gap."""
        if list_name:
            return cells.list_matrix(self.table[list_name], self.shown, list_name)
        return cells.column_matrix(self.table, names, self.shown)

    def predictors(self, names: Sequence[str], known: Sequence[Sequence[str]]) -> Floats:
        """The numbers, then each category's place among those that its column is `known` for."""
        numeric = names[: len(names) - len(known)]
        pairs = zip(names[len(numeric) :], known, strict=True)
        codes = [codes_of(self.table, name, self.shown, own) for name, own in pairs]
        numbers = self.numbers(numeric) if numeric else np.empty((len(self.table), 0))
        return np.column_stack([numbers, *codes]) if codes else numbers

    def codes(self) -> list[str]:
        """The metadata whose text, such as `01`, would not survive being read as numbers."""
        found = []
        for name in (*self.columns.used_as(Use.METADATA, Use.GROUP), *self.columns.categories):
            if cells.is_text(column := self.table[name]):
                distinct = column.unique()[:MOST_CODES].drop_null().to_pylist()
                found += [name] * any(map(_is_code, distinct))
        return found

    def check_spelt(self, codes: Sequence[str]) -> None:
        for name in filter(None, counterparts(codes, self.table.column_names)):
            own = self.table.field(name)
            if cells.is_number(own.type) and WRITTEN not in (own.metadata or {}):
                raise ExplorerError(
                    f"The column {listed([name])} of {self.shown} holds numbers, and the study has "
                    "codes there, in which a zero counts: give it as text, as read_csv does with "
                    "dtype=str."
                )

    def metadata(
        self, whole: bool = True, asked: Sequence[str] = (), codes: Sequence[str] = ()
    ) -> pd.DataFrame:
        """Unless it is `whole`, only those `asked` for, and any that may hold a user's scores.

        Those, and the `codes`, keep the spelling of their file.
        """
        names = self.columns.used_as(Use.METADATA, Use.GROUP) + self.columns.categories
        names = [name for name in names if whole or headers.is_score(name)]
        if (group := self.columns.group) and group not in names:  # it is the id too
            names.append(group)
        found = filter(None, counterparts(asked, self.table.column_names))
        names += [name for name in found if name not in names and cells.is_plain(self.table[name])]
        self.limits.check(self.shown, bytes=sum(cells.decoded_bytes(self.table[n]) for n in names))
        categories = headers.categoricals(self.table)
        spelt = counterparts(dict.fromkeys([*asked, *codes]), names)
        columns = {n: as_written(self.table, n) if n in spelt else self.table[n] for n in names}
        try:
            kept = {name: cells.typed(columns[name], name in categories) for name in names}
        except (pa.ArrowException, ValueError, OverflowError) as error:
            raise ExplorerError(
                f"The metadata of {self.shown} cannot be read: leave it out with ⟦ignore⟧."
            ) from error
        return pd.DataFrame(kept, pd.RangeIndex(len(self.table)))


def _absent_labels(labels: set[str], classes: Sequence[str]) -> set[str]:
    """R's NA and its like, unless it is named as a class, or stands among codes such as EU."""
    absent = labels & set(cells.NO_LABEL) - {*classes}
    others = labels - absent - {""}
    codes = all(len(each) == 2 and each.isalpha() and each.isupper() for each in others)
    return absent - {"NA"} if codes else absent


def _is_code(word: str) -> bool:
    """Whether it would be read as a number, and come back in another spelling."""
    return plain_number(word) not in (None, class_name(word))
