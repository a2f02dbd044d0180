"""Categories and gaps: which columns have them, and the features that stand for them."""

import json
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ood_core.base.arrays import Array, Floats
from ood_core.base.errors import ExplorerError
from ood_core.base.names import class_name, listed, natural
from ood_core.inputs.tables import cells
from ood_core.inputs.tables.shape import Coding, Level, TableShape
from ood_core.rows.roles import Digests, digest_rows

MOST_CATEGORIES = 1000  # in a column
MOST_SINGLE = 0.1  # of a column's cells may be the only ones of their category
LONGEST = 80  # characters
COMMON = 0.05  # of the rows; distances would flag a rarer category for its feature alone
UNSEEN = -1


def as_written(table: pa.Table, name: str) -> pa.ChunkedArray:
    """A column of codes, as text if its file spelt any otherwise than a number is."""
    column, marks = table[name], table.field(name).metadata or {}
    if not (written := json.loads(marks.get(cells.WRITTEN, "{}"))):
        return column
    values = column.drop_null().unique()
    words = [written.get(word := class_name(str(value)), word) for value in values.to_pylist()]
    return pc.take(pa.array(words), pc.index_in(column, values))


def spelt_category(word: str) -> str:
    """In lower case, or "" for a gap."""
    tidy = class_name(unicodedata.normalize("NFKC", word))
    return "" if tidy in cells.GAPS else tidy.casefold()


def words_of(table: pa.Table, name: str, shown: str) -> tuple[Array, Array]:
    """A column's distinct texts, in lower case or "" for a gap, and each row's place there."""
    words, places = cells.texts(as_written(table, name), shown, name)
    return np.array([*map(spelt_category, words)], object), places


def is_category(table: pa.Table, name: str, label: str | None) -> bool:
    """Not so are ids, free text, times, a constant, and the label in other words."""
    rows = np.random.default_rng(0).permutation(len(table))[: cells.SAMPLE]
    sample = table.select([name, *filter(None, [label])]).take(rows)
    if cells.is_time(sample[name]) or not cells.is_plain(sample[name]):
        return False
    if cells.decoded_bytes(sample[name]) > LONGEST * len(sample):
        return False
    words, places = words_of(sample, name, "")
    own = pd.Series(words[places])
    counts = own[own != ""].value_counts()
    if own.nunique() < 2 or len(counts) > MOST_CATEGORIES:
        return False
    if (counts == 1).sum() > max(1, MOST_SINGLE * counts.sum()):
        return False
    labels = pd.Series(words_of(sample, label, "")[1] if label else 0, own.index)
    return not len({*zip(own, labels, strict=True)}) == own.nunique() == labels.nunique()


def categories_of(table: pa.Table, name: str, shown: str) -> tuple[str, ...]:
    words, places = words_of(table, name, shown)
    if len(found := set(words[np.unique(places)]) - {""}) > 10 * MOST_CATEGORIES:
        raise ExplorerError(
            f"The column {listed([name])} of {shown} has {len(found):,} categories, past the limit "
            f"of {10 * MOST_CATEGORIES:,}: name it under ⟦meta⟧."
        )
    return tuple(sorted(found, key=natural))


def codes_of(table: pa.Table, name: str, shown: str, known: Sequence[str]) -> Floats:
    words, places = words_of(table, name, shown)
    found = pd.Index(known).get_indexer(pd.Index(words))
    codes: Floats = np.where(words == "", np.nan, found)[places]
    return codes


def coincide(values: Floats) -> bool:
    """Whether many rows would equal another even if the columns were drawn apart."""
    shares = (pd.Series(each).value_counts(normalize=True, dropna=False) for each in values.T)
    return bool(len(values) * np.prod([(own**2).sum() for own in shares]) > 1)


def distinct_digests(digests: Digests) -> Digests:
    """Equal rows get digests of their own, which only the same table has again."""
    repeats = pd.Series(digests).groupby(digests).cumcount().to_numpy(np.uint64)
    return digest_rows(np.column_stack([digests, repeats, np.full(len(digests), digests.sum())]))


def fit_coding(values: Floats, shape: TableShape) -> Coding:
    levels = []
    for at, column in enumerate(values.T):
        shares = pd.Series(column).value_counts(normalize=True, dropna=False).sort_index()
        least = min(COMMON, shares.max() / 2) if at >= shape.numeric else COMMON
        for code, share in zip(shares.index, shares, strict=True):
            if share >= least and (at >= shape.numeric or np.isnan(code)):
                levels.append(Level(column=at, code=None if np.isnan(code) else code, share=share))
    fills = pd.DataFrame(values[:, : shape.numeric]).median().fillna(0)
    return Coding(fills=tuple(fills.tolist()), levels=tuple(levels))


def filled(values: Floats, coding: Coding) -> Floats:
    """The numeric columns, with the median in each gap."""
    numbers = values[:, : len(coding.fills)]
    return np.where(np.isnan(numbers), np.array(coding.fills, values.dtype), numbers)


def one_hot(values: Floats, coding: Coding) -> Floats:
    """A feature for each common category or gap. Any other category is their average."""
    owners = np.array([level.column for level in coding.levels], int)
    codes = np.array([level.code for level in coding.levels], float)
    own = values[:, owners]
    has = ((own == codes) | (np.isnan(own) & np.isnan(codes))).astype(values.dtype)
    shares = np.array([level.share for level in coding.levels])
    for column in np.unique(owners[owners >= len(coding.fills)]):
        its = owners == column
        has[np.ix_(~has[:, its].any(axis=1), its)] = shares[its] / shares[its].sum()
    return has
