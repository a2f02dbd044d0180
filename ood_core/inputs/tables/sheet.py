"""A table whose columns have each been given a use."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ood_core.base.arrays import Array, Floats, Mask, blocks
from ood_core.base.errors import ExplorerError
from ood_core.base.names import class_name, counterparts, listed, natural, plain_number
from ood_core.inputs.options import Limits
from ood_core.inputs.tables import cells, headers
from ood_core.inputs.tables.categories import as_written, codes_of
from ood_core.inputs.tables.cells import MOST_CODES, WRITTEN
from ood_core.inputs.tables.columns import PREFIX, Columns, Use
from ood_core.inputs.tables.shape import TableShape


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

    def labels(self, classes: Iterable[str]) -> Array | None:
        """With "" for R's NA and its like, unless that is one of the `classes`."""
        absent = set(cells.NO_LABEL) - set(classes)
        return self.text(self.columns.label, lambda x: "" if x.strip() in absent else class_name(x))

    def numbers(self, names: Sequence[str], list_name: str | None) -> Floats:
        """With NaN for a gap."""
        if list_name:
            return cells.list_matrix(self.table[list_name], self.shown, list_name)
        return cells.column_matrix(self.table, names, self.shown)

    def predictors(self, names: Sequence[str], known: Sequence[Sequence[str]]) -> Floats:
        """The numbers, then each category's place among those that its column is `known` for."""
        numeric = names[: len(names) - len(known)]
        pairs = zip(names[len(numeric) :], known, strict=True)
        codes = [codes_of(self.table, name, self.shown, own) for name, own in pairs]
        numbers = self.numbers(numeric, None) if numeric else np.empty((len(self.table), 0))
        return np.column_stack([numbers, *codes]) if codes else numbers

    def blank_rows(self) -> Mask:
        blank: Mask = np.asarray(reduce(pc.and_, map(pc.is_null, self.table.columns)))
        return blank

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
        self,
        limits: Limits,
        whole: bool = True,
        asked: Sequence[str] = (),
        codes: Sequence[str] = (),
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
        limits.check(self.shown, bytes=sum(cells.decoded_bytes(self.table[n]) for n in names))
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


MOST_SET_ASIDE = 0.25  # of a table's rows; beyond that, the rest would not stand for it


def rows_with_gaps(*matrices: Floats) -> Mask:
    gaps = np.zeros(len(matrices[0]), bool)
    for matrix in (each for each in matrices if each.size):
        for part in blocks(*matrix.shape):
            gaps[part] |= np.isnan(matrix[part]).any(axis=1)
    return gaps


def _gappy_columns(sheet: Sheet, features: Floats, names: Sequence[str], rows: Mask) -> list[str]:
    """Those with the most gaps in `rows` come first."""
    columns, counts = sheet.columns, np.isnan(features[rows]).sum(axis=0)
    if not counts.any():
        return [" or ".join(columns.used_as(Use.LOGIT, Use.PROBABILITY)[:3])]
    if columns.feature_list:
        return [columns.feature_list]
    return [names[at] for at in np.argsort(-counts, kind="stable") if counts[at]]


def refuse_gaps(sheet: Sheet, features: Floats, names: Sequence[str], gaps: Mask) -> None:
    first = int(gaps.argmax())
    name = _gappy_columns(sheet, features, names, np.arange(len(gaps)) == first)[:1]
    where = f"{sheet.shown}, row {first + 1:,}"
    if sheet.blank_rows()[first]:
        raise ExplorerError(f"{where} is empty, and every row gets a verdict: fill or remove it.")
    raise ExplorerError(
        f"{where}, column {listed(name)} is empty or NaN: "
        "give it a finite number, or remove the row."
    )


def set_aside(
    sheet: Sheet, features: Floats, names: Sequence[str], gaps: Mask, ids: Array | None
) -> list[str]:
    """What to say of those rows. A wholly blank one is not worth a word."""
    blank = sheet.blank_rows()
    if blank.all():
        raise ExplorerError(f"{sheet.shown} is empty: give a table with some rows.")
    if not len(rows := np.flatnonzero(gaps & ~blank)):
        return []
    lacking = listed(_gappy_columns(sheet, features, names, gaps & ~blank))
    if len(rows) > MOST_SET_ASIDE * (~blank).sum():
        raise ExplorerError(
            f"{len(rows):,} of the {(~blank).sum():,} rows of {sheet.shown} are empty or NaN in "
            f"{lacking}, from row {rows[0] + 1:,}: fill them, or name such columns with ⟦meta⟧."
        )
    named = [f"{at + 1}" + (f" ({ids[at]})" if ids is not None and ids[at] else "") for at in rows]
    count = "1 row of {} is" if len(rows) == 1 else f"{len(rows):,} rows of {{}} are"
    return [
        f"{count.format(sheet.shown)} set aside for a gap in {lacking}: "
        f"row{'s' * (len(rows) > 1)} {listed(named, 20)}."
    ]


def are_prefixed(names: Sequence[str]) -> bool:
    return all(name.casefold().startswith(PREFIX) for name in names)


@lru_cache(16)
def _numbered_alike(names: tuple[str, ...]) -> bool:
    return are_prefixed(names) and len(set(map(headers.series, names))) <= 1


def are_numbered(names: Sequence[str]) -> bool:
    """As `feature_0` and `feature_1` are, whose numbers are their places in an array."""
    return _numbered_alike(tuple(names))


def array_order(names: Sequence[str]) -> list[str]:
    return sorted(names, key=natural) if are_numbered(names) else list(names)


def certain_order(names: Sequence[str]) -> tuple[str, ...] | None:
    """An array's, where names leave no doubt: `feature_0`, or `x0`, `x1` in that order."""
    order = array_order(names)
    by_number = len(set(map(headers.series, names))) <= 1 and order == sorted(names, key=natural)
    return tuple(order) if by_number else None


def check_order(shown: str, shape: TableShape, names: Sequence[str]) -> None:
    """One of the two tables has no names for its features."""
    if shape.array_features is None:
        raise ExplorerError(
            f"The features of {shown} have no names, and the training table's do "
            f"({listed(shape.features)}): give a table with those columns, such as "
            "pandas.DataFrame(array, columns=names)."
        )
    if certain_order(names) is None:
        raise ExplorerError(
            f"The features of {shown} have names ({listed(names)}), and the training table's do "
            f"not: call them {PREFIX}0, {PREFIX}1 and so on, in the training table's order."
        )


def _is_code(word: str) -> bool:
    """Whether it would be read as a number, and come back in another spelling."""
    return plain_number(word) not in (None, class_name(word))
