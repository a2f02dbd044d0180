"""Keeps what a text file's spelling says and a type would lose: `01`, `1.10`, a time's offset."""

import json
import re

import pyarrow as pa
import pyarrow.compute as pc

from ood_core.names import class_name, plain_number

WRITTEN = b"written"  # marks a field of numbers, with the spelling of those that have another
MOST_CODES = 1000  # distinct values; a column with more holds measurements
PADDED = r"^\s*0\d+\s*$"
_OFFSET = r"[T ]\d\d[\d:.]*(?P<offset>Z|[-+]\d\d:?\d*)$"


def may_be_codes(numbers: pa.ChunkedArray) -> bool:
    if pa.types.is_integer(numbers.type):
        return True
    return numbers.type == pa.float64() and len(numbers[: 20 * MOST_CODES].unique()) <= MOST_CODES


def numbers_as_written(
    numbers: pa.ChunkedArray, text: pa.ChunkedArray
) -> tuple[pa.ChunkedArray, dict[bytes, str]]:
    """The text, if it has a code such as `01`, or both `1.1` and `1.10`. With the field's marks."""
    text = pc.if_else(numbers.is_valid(), pc.utf8_trim_whitespace(text), None)
    if pc.any(pc.match_substring_regex(text, PADDED)).as_py():
        return text, {}
    if len(distinct := text.drop_null().unique()) > MOST_CODES:
        return numbers, {}
    words = {class_name(word.replace(",", ".")) for word in distinct.to_pylist()}
    written = {plain_number(word) or word: word for word in words}
    if len(written) < len(words):
        return text, {}
    return numbers, {WRITTEN: json.dumps({k: word for k, word in written.items() if k != word})}


def as_written(table: pa.Table, name: str) -> pa.ChunkedArray:
    """A column of codes, as text if its file spelt any otherwise than a number is."""
    column, marks = table[name], table.field(name).metadata or {}
    if not (written := json.loads(marks.get(WRITTEN, "{}"))):
        return column
    values = column.drop_null().unique()
    words = [written.get(word := class_name(str(value)), word) for value in values.to_pylist()]
    return pc.take(pa.array(words), pc.index_in(column, values))


def is_code(word: str) -> bool:
    """Whether it would be read as a number, and come back in another spelling."""
    return plain_number(word) not in (None, class_name(word))


def times_as_written(times: pa.ChunkedArray, text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow moves times to UTC. They get their offset back; or stay text, if they have several."""
    text = pc.if_else(times.is_valid(), text, None)
    found = pc.struct_field(pc.extract_regex(text.drop_null(), _OFFSET), "offset").unique()
    if len(found) != 1:
        return text
    if (offset := found[0].as_py()) is None:
        return times
    digits = re.sub(r"\D", "", offset).ljust(4, "0")
    zone = f"{offset[0]}{digits[:2]}:{digits[2:]}" if int(digits) else "UTC"
    return times.cast(pa.timestamp(times.type.unit, zone))
