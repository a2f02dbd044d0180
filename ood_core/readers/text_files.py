"""A text file, plain or gzipped, measured before it is held in memory."""

import codecs
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TextIO

import pyarrow as pa

from ood_core.errors import ExplorerError
from ood_core.readers.limits import Limits

Opener = Callable[[], pa.NativeFile]  # gives the bytes from the start, each time
BLOCK = 2**24


class Extent(NamedTuple):
    lines: int
    marks: int


def measure(opener: Opener, shown: str, limits: Limits, mark: bytes = b"") -> Extent:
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
    return Extent(lines, marks)


@contextmanager
def as_utf8(shown: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise ExplorerError(f"{shown} is not UTF-8 text: save it as UTF-8.") from error


def open_text(opener: Opener) -> TextIO:
    return io.TextIOWrapper(opener(), encoding="utf-8-sig", newline="")
