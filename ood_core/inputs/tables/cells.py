"""Turns a table's columns into arrays, and names the cell that will not turn."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ood_core.base.arrays import Array, Floats, Mask, blocks
from ood_core.base.errors import ExplorerError
from ood_core.base.names import class_name, listed
from ood_core.inputs.options import LARGEST_VALUE, LONGEST_TEXT

NO_LABEL = ("NA", "NaN", "nan", "<NA>", "#N/A", "\\N")
GAPS = ["", *NO_LABEL, "N/A", "n/a", "NULL", "null", "None"]  # where a number should be
THOUSANDS_DOT = b"thousands"  # marks a field, with the first row whose dot is ambiguous

WRITTEN = b"written"  # marks a field of numbers, with the spelling of those that have another
MOST_CODES = 1000  # distinct values; a column with more holds measurements
PADDED = r"^\s*0\d+\s*$"
SAMPLE = 10_000  # rows by which a column's kind is judged
_DATE_LIKE = r"\d[-/:]\d|^\s*\d{1,2}\.\d{1,2}\.\d{2,4}"
_TIME_LIKE = r"\d{1,4}[-/. ](\d{1,2}|\pL{3,9})[-/. ]\d{2,4}|\d:\d\d|^\d{4}-([01]\d|[QW]\d+)$"
_LIST_LIKE = r"^\s*[\[{(]\s*[-+]?\.?\d[-+.\deE]*[\s,;]+[-+.\d][-+.,;\deE\s]*[\]})]\s*$"
_TRUTH_WORDS = "false", "true", "no", "yes"
_TRUTHS = pa.array(_TRUTH_WORDS)
_VALUE_LIKE = rf"(?i)\d|^([-+]?inf(inity)?|{'|'.join(_TRUTH_WORDS)})$"
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)$"
_NUMBER_LIKE = r"^[^\pL\d]*\d[^\pL]*([eE][-+]?\d+)?$"


def _is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_number(kind: pa.DataType) -> bool:
    return any(
        test(kind) for test in (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal)
    )


def is_list(kind: pa.DataType) -> bool:
    tests = pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list
    return any(test(kind) for test in tests)


def value_type(column: pa.ChunkedArray) -> pa.DataType:
    return column.type.value_type if pa.types.is_dictionary(column.type) else column.type


def is_text(column: pa.ChunkedArray) -> bool:
    return _is_text(value_type(column))


def _share(text: pa.ChunkedArray, pattern: str) -> float:
    return pc.mean(pc.match_substring_regex(text, pattern)).as_py() or 0


def is_numeric(column: pa.ChunkedArray) -> bool:
    """Text that is mostly numbers counts, so that one bad cell cannot drop a feature unseen."""
    kind = value_type(column)
    if not _is_text(kind):
        return is_number(kind) or kind == pa.bool_()
    # Cut short before they are decoded, since one long text may be repeated in every row.
    text = pa.chunked_array(
        [
            pc.utf8_slice_codeunits(chunk.dictionary, 0, 60).take(chunk.indices)
            if pa.types.is_dictionary(chunk.type)
            else chunk
            for chunk in column[:SAMPLE].chunks
        ],
        kind,
    )
    text = text.filter(pc.invert(pc.is_in(pc.utf8_trim_whitespace(text), pa.array(GAPS))))
    codes = _share(text, PADDED)  # such as 007
    if codes or _share(text, _DATE_LIKE) >= 0.5 or _share(text, r"^\s*[\[{].*[\s,;]") >= 0.5:
        return False
    return _share(text, _NUMBER_LIKE + r"|(?i)^\s*(true|false)\s*$") >= 0.5


def is_time(column: pa.ChunkedArray) -> bool:
    if not is_text(column):
        return bool(pa.types.is_temporal(value_type(column)))
    return _share(column[:SAMPLE].cast(value_type(column)), _TIME_LIKE) >= 0.5


def list_width(column: pa.ChunkedArray) -> int:
    """How many numbers a row it holds, if it holds lists of one length; or else 0."""
    kind = value_type(column)
    if not (_is_text(kind) or pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType)):
        return 0
    if not len(sample := column[:100].drop_null()):
        return 0
    if _is_text(kind) and _share(sample.cast(kind), _LIST_LIKE) < 0.5:
        return 0
    lists = _lists(sample.combine_chunks())
    if not is_list(lists.type) or not (_is_text(kind) or is_number(lists.type.value_type)):
        return 0
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    width = int(np.median(lengths))
    return width if (lengths == width).mean() >= 0.9 else 0


def is_plain(column: pa.ChunkedArray) -> bool:
    """Whether it holds one number, text, truth or time a row."""
    kind = value_type(column)
    tests = is_number, _is_text, pa.types.is_boolean, pa.types.is_temporal, pa.types.is_null
    return any(test(kind) for test in tests)


def is_rounded(column: pa.ChunkedArray) -> bool:
    """Whether it holds floats too large to tell whole numbers apart."""
    if column.type not in (pa.float32(), pa.float64()):
        return False
    exact = 2**24 if column.type == pa.float32() else 2**53
    return bool((pc.max(pc.abs(column)).as_py() or 0) >= exact)


def decoded_bytes(column: pa.ChunkedArray) -> int:
    if not (pa.types.is_dictionary(column.type) and _is_text(column.type.value_type)):
        return int(column.nbytes)
    lengths = (pc.binary_length(part.dictionary).take(part.indices) for part in column.chunks)
    return sum(pc.sum(each).as_py() or 0 for each in lengths)


def typed(column: pa.ChunkedArray, categorical: bool) -> "pd.Series[Any]":
    """The column for a DataFrame, in which a gap changes no type."""
    kind = value_type(column)
    if pa.types.is_decimal(kind):
        column = column.cast(pa.float64())
    elif pa.types.is_time(kind) or pa.types.is_null(kind):
        column = column.cast(pa.string())
    elif not categorical:
        column = column.cast(pa.large_string() if _is_text(kind) else kind)
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    if column.null_count and pa.types.is_integer(column.type):
        column = column.cast(pa.int64())
    mapper = nullable.get if column.null_count else None
    series: pd.Series[Any] = column.to_pandas(date_as_object=False, types_mapper=mapper)
    return series


def _where(shown: str, row: int, name: str) -> str:
    return f"{shown}, row {row + 1:,}, column {listed([name])}"


def texts(
    column: pa.ChunkedArray, shown: str, name: str, longest: int = LONGEST_TEXT
) -> tuple[list[str], Array]:
    """A column's distinct texts, with "" for a gap, and each row's place among them."""
    try:
        if not pa.types.is_dictionary(column.type):
            column = pc.dictionary_encode(column)
        encoded = column.unify_dictionaries().combine_chunks()
        distinct = encoded.dictionary.to_pylist() if not pa.types.is_null(column.type) else []
        words = [_word(value) for value in distinct]
    except (pa.ArrowException, UnicodeDecodeError) as error:
        raise ExplorerError(
            f"The column {name} of {shown} is neither text nor numbers: give one value a row."
        ) from error
    if max(map(len, words), default=0) > longest:
        raise ExplorerError(
            f"The column {name} of {shown} has over {longest:,} characters in a cell: shorten it."
        )
    return [*words, ""], encoded.indices.cast(pa.int64()).fill_null(len(words)).to_numpy()


def distinct_labels(table: pa.Table, name: str, shown: str) -> set[str]:
    return set(map(class_name, texts(table[name], shown, name)[0])) - {"", *NO_LABEL}


def _word(value: object) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else str(int(value) if value.is_integer() else value)
    return "" if value is None else (value.decode() if isinstance(value, bytes) else str(value))


def _numbers(cells: pa.Array, shown: str, name: str, first: int, width: int = 1) -> Array:
    """`cells` begin at row `first`, and there are `width` of them to a row."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if _is_text(cells.type):
        cells = pc.utf8_trim_whitespace(cells)
        cells = pc.if_else(pc.is_in(cells, pa.array(GAPS)), None, cells)
        truths = pc.index_in(pc.utf8_lower(cells), _TRUTHS)
        if truths.null_count == cells.null_count:
            return np.asarray(truths.cast(pa.float64())) % 2
        at = pc.index(pc.match_substring_regex(cells, _NUMBER), False).as_py()
        if at >= 0:
            raise ExplorerError(
                f"{_where(shown, first + at // width, name)} holds {cells[at].as_py()[:40]!r}: "
                "write a plain number such as 1234.5, or remove the row."
            )
    elif not (is_number(cells.type) or cells.type in (pa.bool_(), pa.null())):
        raise ExplorerError(f"The column {name} of {shown} does not hold numbers: give it numbers.")
    if cells.type != pa.float32():
        cells = cells.cast(pa.float64(), safe=False)
    numbers: Array = cells.to_numpy(zero_copy_only=False)
    return numbers


def words_among_numbers(text: pa.ChunkedArray) -> Mask:
    """Such as `unknown`, if most cells are no words. One with a digit may be a misspelt number."""
    tidy = pc.utf8_trim_whitespace(text)
    is_gap = np.asarray(pc.is_in(tidy, pa.array([None, *GAPS])))
    is_value = pc.match_substring_regex(tidy, _VALUE_LIKE)
    are_words: Mask = ~(is_gap | np.asarray(is_value.fill_null(False)))
    return are_words & (2 * are_words.sum() <= (~is_gap).sum())


def _checked(matrix: Floats, shown: str, names: Sequence[str]) -> Floats:
    for part in blocks(*matrix.shape):
        huge = np.abs(matrix[part]) > LARGEST_VALUE
        if not huge.any():
            continue
        row, at = divmod(int(huge.argmax()), huge.shape[1])
        value = matrix[part][row, at]
        name = names[at] if len(names) == matrix.shape[1] else f"{names[0]}[{at}]"
        where = _where(shown, part.start + row, name)
        if np.isfinite(value):
            raise ExplorerError(
                f"{where} holds {value:g}, past the limit of {LARGEST_VALUE:g}: rescale the column."
            )
        raise ExplorerError(f"{where} is infinite: give it a finite number, or remove the row.")
    return matrix


def column_matrix(table: pa.Table, names: Sequence[str], shown: str) -> Floats:
    """Those columns side by side, in float32 if they all are, and with NaN for a gap."""
    chosen = table.select(names)
    for field in chosen.schema:
        if row := (field.metadata or {}).get(THOUSANDS_DOT):
            raise ExplorerError(
                f"{_where(shown, int(row), field.name)} holds "
                f"{chosen[field.name][int(row)].as_py()!r} beside decimal commas, so its dot may "
                "mark thousands: save the file without thousands separators."
            )
    single = all(kind == pa.float32() for kind in chosen.schema.types)
    matrix = np.empty((len(table), len(names)), np.float32 if single else np.float64)
    first = 0
    for batch in chosen.to_batches(max(4096, 2**20 // len(names))):
        pairs = zip(batch.columns, names, strict=True)
        columns = [_numbers(cells, shown, name, first) for cells, name in pairs]
        matrix[first : first + len(batch)] = np.array(columns).T
        first += len(batch)
    return _checked(matrix, shown, names)


def rows_with_gaps(*matrices: Floats) -> Mask:
    gaps = np.zeros(len(matrices[0]), bool)
    for matrix in (each for each in matrices if each.size):
        for part in blocks(*matrix.shape):
            gaps[part] |= np.isnan(matrix[part]).any(axis=1)
    return gaps


def blank_rows(table: pa.Table) -> Mask:
    return np.asarray(reduce(pc.and_, map(pc.is_null, table.columns)))


def check_no_total(features: Floats, shown: str, last_row: int) -> None:
    """A spreadsheet's row of sums would pass for an outlier."""
    above, last = features[:-1], features[-1]
    if (is_empty := np.isnan(last)).any():  # nobody sums True and False
        above, last = above[:, ~is_empty], last[~is_empty]
    adds_up = np.allclose(np.nansum(above, axis=0, dtype=np.float64), last, rtol=1e-4, atol=0)
    terms = (np.abs(above) > 0).sum(axis=0)
    is_no_chance = (terms > 2).sum() > 1 or (is_empty.any() and (terms > 10).any())
    if adds_up and is_no_chance:
        raise ExplorerError(
            f"{shown}, row {last_row:,} is the total of the rows above it: remove it."
        )


def _lists(cells: pa.Array) -> pa.Array:
    if isinstance(cells, pa.ExtensionArray):  # Ray's and Arrow's tensors
        cells = cells.storage
    if pa.types.is_struct(cells.type) and cells.type.names == ["type", "size", "indices", "values"]:
        dense = pc.equal(cells.field("type"), 1)  # Spark ML's vectors
        cells = pc.if_else(dense, cells.field("values"), None)
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if _is_text(cells.type):  # as Python, NumPy or Postgres print a list
        cells = pc.split_pattern_regex(pc.utf8_trim(cells, "[](){} \t\r\n"), r"\s*[,;]\s*|\s+")
    return cells


def _with_gaps(column: pa.ChunkedArray, shown: str, name: str) -> Floats:
    """A full row stands in for each gap meanwhile, so that messages keep their row numbers."""
    full = np.asarray(column.is_valid())
    matrix = list_matrix(
        column.take(np.where(full, np.arange(len(full)), full.argmax())), shown, name
    )
    return np.where(full[:, None], matrix, np.nan)


def list_matrix(column: pa.ChunkedArray, shown: str, name: str) -> Floats:
    """A column of equally long lists, or of single logits. A row with no list is all NaN."""
    if name.casefold().startswith("logit") and is_number(column.type):
        return column_matrix(pa.table({name: column}), [name], shown)
    if 0 < column.null_count < len(column):
        return _with_gaps(column, shown, name)
    matrix, first = np.empty((0, 0)), 0
    for chunk in (chunk for chunk in column.chunks if len(chunk)):
        lists = _lists(chunk)
        if not is_list(lists.type):
            raise ExplorerError(
                f"The column {name} of {shown} holds no lists: give it a list of numbers a row."
            )
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        width = matrix.shape[1] or int(np.median(lengths[:99:2]))
        if len(odd := np.flatnonzero((lengths != width) | (lengths == 0))):
            raise ExplorerError(
                f"{_where(shown, first + odd[0], name)} has {lengths[odd[0]]:,} numbers and other "
                f"rows have {width:,}: give every row a dense list of one length."
            )
        block = _numbers(lists.flatten(), shown, name, first, width).reshape(len(lists), width)
        if len(block) == len(column):
            return _checked(block, shown, [name])
        if not first:
            matrix = np.empty((len(column), width), block.dtype)
        matrix[first : first + len(block)] = block
        first += len(block)
    return _checked(matrix, shown, [name])
