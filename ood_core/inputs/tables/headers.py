"""What a table's header says: its names, those that a user asks for, and its saved indexes."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa

from ood_core.base.errors import ExplorerError
from ood_core.base.names import fitting, natural
from ood_core.rows.roles import numbered

STANDARD = ("label", "id", "image", "features", "embedding", "logits")
TEXT_COLUMNS = ("label", "id", "image", "uuid", "guid")
PREFIX, LOGIT = "feature_", "logit_"
CATEGORY = b"category"  # marks the field of a column whose numbers are only names
DOUBTED = b"doubted"  # and those of a text file whose header may be its first row
REMARK = b"remark"  # among a table's own marks: what its reader wants the user to know
LONG_COUNT = 16  # no row counts so far by chance
LAYER = 16  # so many numbered columns are a network's layer, or a picture's pixels
_UNNAMED = re.compile(r"unnamed: ?\d+(\.\d+|-\d+)?|__index_level_\d+__|__null_dask_index__")
_RESET_INDEX = re.compile(r"index|level_\d+")
_SPACED = re.compile(r"^(logit|feature(?= \d+$)) ", re.IGNORECASE)  # as in `Logit Cat`
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?(-\d+)?")  # a repeat ends in -2, -3


def tidy_name(name: str) -> str:
    return _SPACED.sub(r"\1_", name.strip())


def tidied(table: pa.Table, shown: str) -> pa.Table:
    """The table with distinct, trimmed names."""
    names = [tidy_name(name) or f"Unnamed: {at}" for at, name in enumerate(table.column_names)]
    folded = [name.casefold() for name in names]
    logits = [name for name in names if name.casefold().startswith(LOGIT)]
    twice = [name for name in STANDARD if folded.count(name) > 1]
    twice += [a for a, b in zip(logits, numbered(logits), strict=True) if a != b]
    if twice:
        raise ExplorerError(f"{shown} has two columns called {twice[0]}: remove or rename one.")
    return table.rename_columns(numbered(names)).replace_schema_metadata(table.schema.metadata)


def remark_on(table: pa.Table) -> list[str]:
    remark = (table.schema.metadata or {}).get(REMARK)
    return remark.decode(errors="replace").splitlines() if remark else []


def with_remark(table: pa.Table, remark: str) -> pa.Table:
    remarks = "\n".join([*remark_on(table), remark])
    return table.replace_schema_metadata((table.schema.metadata or {}) | {REMARK: remarks})


def is_score(name: str) -> bool:
    return name.casefold().startswith("score_")


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text


def matching(wanted: str, names: Sequence[str]) -> list[str]:
    """The columns that a user's name or pattern means."""
    return fitting(tidy_name(wanted), names)


def series(name: str) -> str:
    """What `pixel_0_1` and `Pixel_7_7` have in common."""
    return re.sub(r"\d+", "#", name.casefold())


def words(name: str) -> list[str]:
    """Those of `y_pred`, `orderID` or `p1`, in lower case."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def outside_layers(names: Sequence[str]) -> list[str]:
    """Those that are not among many numbered alike, as a network's features and pixels are."""
    sizes = Counter(map(series, names))
    return [name for name in names if sizes[series(name)] < LAYER]


def are_prefixed(names: Sequence[str]) -> bool:
    return all(name.casefold().startswith(PREFIX) for name in names)


@lru_cache(16)
def _numbered_alike(names: tuple[str, ...]) -> bool:
    return are_prefixed(names) and len(set(map(series, names))) <= 1


def are_numbered(names: Sequence[str]) -> bool:
    """As `feature_0` and `feature_1` are, whose numbers are their places in an array."""
    return _numbered_alike(tuple(names))


def array_order(names: Sequence[str]) -> list[str]:
    return sorted(names, key=natural) if are_numbered(names) else list(names)


def certain_order(names: Sequence[str]) -> tuple[str, ...] | None:
    """An array's, where names leave no doubt: `feature_0`, or `x0`, `x1` in that order."""
    order = array_order(names)
    by_number = len(set(map(series, names))) <= 1 and order == sorted(names, key=natural)
    return tuple(order) if by_number else None


def may_be_a_row(names: Sequence[str], table: pa.Table) -> bool:
    """Above whole numbers, a short first line such as 1,2,3 is as likely a row as a header."""
    whole = all(pa.types.is_integer(each) for each in table.schema.types)
    return whole and len(names) < LONG_COUNT and all(map(str.isdigit, names))


def check_is_header(table: pa.Table, shown: str, names: Sequence[str] = ()) -> None:
    """For names that nothing vouches for. pandas calls its columns 0, 1, 2 and so on."""
    names = names or table.column_names
    numbers = [name for name in names if _NUMBER.fullmatch(name)]
    counting = any(numbers == [str(at + first) for at in range(len(numbers))] for first in (0, 1))
    doubted = DOUBTED in (table.field(0).metadata or {})
    if doubted or (2 * len(numbers) >= len(names) and not counting):
        raise ExplorerError(f"{shown} has no header: add a first line that names its columns.")


def saved_indexes(table: pa.Table) -> list[str]:
    """The columns that pandas wrote from a DataFrame's index."""
    saved = (table.schema.pandas_metadata or {}).get("index_columns", [])
    return [each["name"] if isinstance(each, dict) else each for each in saved]


def categoricals(table: pa.Table) -> set[str]:
    columns = (table.schema.pandas_metadata or {}).get("columns", [])
    declared = {str(each["name"]) for each in columns if each["pandas_type"] == "categorical"}
    return declared | {each.name for each in table.schema if CATEGORY in (each.metadata or {})}


def is_index(table: pa.Table, name: str) -> bool:
    """One with no name, or with a name of `reset_index` and numbers that could be rows'."""
    if not _RESET_INDEX.fullmatch(name.casefold()):
        return bool(_UNNAMED.fullmatch(name.casefold()))
    if not pa.types.is_integer(table[name].type):
        return False
    values = table[name].drop_null().to_numpy()
    distinct = len(np.unique(values))
    # Tables that were stacked repeat their numbers, in runs or shuffled.
    stacked = 2 * (np.diff(values) == 1).sum() >= len(values) or (
        name == "index" and 2 * distinct >= len(values)
    )
    return bool((values >= 0).all() and (distinct == len(values) or stacked))


def counts_rows(column: pa.ChunkedArray) -> bool:
    """Whether it goes 0, 1, 2 or 1, 2, 3."""
    if not pa.types.is_integer(column.type):
        return False
    values = column.drop_null().to_numpy()
    return len(values) > 9 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())
