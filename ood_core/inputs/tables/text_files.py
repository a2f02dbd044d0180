"""A text file, plain or gzipped, measured before it is held in memory."""

import codecs
import io
import json
import re
from collections.abc import Callable
from typing import NamedTuple, TextIO

import pyarrow as pa
import pyarrow.compute as pc

from ood_core.base.errors import as_utf8
from ood_core.base.names import class_name, plain_number
from ood_core.inputs.options import Limits

Opener = Callable[[], pa.NativeFile]  # gives the bytes from the start, each time
BLOCK = 2**24


class TextSize(NamedTuple):
    lines: int
    marks: int


def measure(opener: Opener, shown: str, limits: Limits, mark: bytes = b"") -> TextSize:
    """Counts its lines, and each `mark`. It must be UTF-8."""
    size = lines = marks = 0
    decoder = codecs.getincrementaldecoder("utf-8")()
    with as_utf8(shown), opener() as file:
        while block := file.read(BLOCK):
            decoder.decode(block)
            if not size and b"\0" in block[:2]:  # as UTF-16 begins, without its mark
                raise UnicodeDecodeError("utf-8", block[:2], 0, 2, "a zero byte")
            size += len(block)
            limits.check(shown, at_least=True, bytes=size)
            lines += block.count(b"\n") or block.count(b"\r")
            marks += block.count(mark) if mark else 0
    decoder.decode(b"", final=True)
    return TextSize(lines, marks)


def open_text(opener: Opener) -> TextIO:
    return io.TextIOWrapper(opener(), encoding="utf-8-sig", newline="")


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
