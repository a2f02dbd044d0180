"""Brings one file to disk from the first mirror that has it, carrying on from what has arrived.

torchvision's own transfer has no time limit, no resuming and no way to report progress.
"""

import hashlib
import math
import ssl
from collections.abc import Callable, Iterator
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from http import HTTPStatus
from http.client import HTTPException
from io import BufferedIOBase
from pathlib import Path
from time import sleep, time
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from ood_core.shipped.archives import File

PATIENCE = 30  # seconds of silence from a server
RETRIES, LONGEST_WAIT = 4, 120  # with a busy server; seconds
LARGEST_MB = 200  # more than any archive
UNTRUSTED = "has a certificate that this computer does not trust"
_BLOCK = 2**16


class TransferError(Exception):
    """Its text says what each mirror did."""


class _BusyError(TransferError):
    def __init__(self, reply: HTTPError) -> None:
        super().__init__(f"is busy (error {reply.code})")
        self.retry_after = reply.headers.get("Retry-After", "").strip()

    def seconds(self, retry: int) -> int:
        """As many as the server asks for, or else twice as many each time."""
        if self.retry_after.isdecimal():
            return int(self.retry_after[:12])
        date = parsedate_tz(self.retry_after)
        return math.ceil(mktime_tz(date) - time()) if date else 2**retry


def checksum(content: BufferedIOBase) -> str:
    return hashlib.file_digest(content, partial(hashlib.md5, usedforsecurity=False)).hexdigest()


def is_whole(file: File, path: Path) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as content:
        return file.md5 in ("", checksum(content))


def unfinished(path: Path) -> Path:
    return path.with_name(f"{path.name}.part")


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:  # also when a running download has just moved it
        return 0


def _blocks(url: str, start: int) -> Iterator[tuple[int, bytes]]:
    """Each block with its place in the file. A server that cannot resume begins at 0."""
    headers = {"User-Agent": "ood-explorer"} | ({"Range": f"bytes={start}-"} if start else {})
    fault = "did not answer"
    try:
        with urlopen(Request(url, headers=headers), None, PATIENCE) as reply:
            if reply.headers.get_content_type() == "text/html":  # a network's log-in page, say
                raise TransferError("sent a web page in place of the file")
            at, fault = start if reply.status == HTTPStatus.PARTIAL_CONTENT else 0, "broke off"
            while block := reply.read1(_BLOCK):
                if at > LARGEST_MB * 10**6:
                    raise TransferError("sent far too much")
                yield at, block
                at += len(block)
            if reply.length:
                raise TransferError(fault)
    except HTTPError as error:
        error.close()
        if error.code in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
            raise _BusyError(error) from error
        if not (start and error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE):  # all is here
            raise TransferError(f"answered with error {error.code}") from error
    except (OSError, HTTPException) as error:
        if isinstance(reason := getattr(error, "reason", None), ssl.SSLCertVerificationError):
            fault = f"{UNTRUSTED}: {reason.verify_message}"
        raise TransferError(fault) from error


def _complete(url: str, part: Path, on_block: Callable[[], None]) -> None:
    """A connection that breaks is made again, for as long as each one adds something."""
    retries = 0
    while True:
        start = size_of(part)
        try:
            with part.open("ab", buffering=0) as content:
                for at, block in _blocks(url, start):
                    if not at:
                        content.truncate(0)
                    content.write(block)
                    on_block()
            return
        except _BusyError as busy:
            retries += 1
            if retries > RETRIES or (seconds := busy.seconds(retries)) > LONGEST_WAIT:
                raise
            for _ in range(seconds):
                sleep(1)
                on_block()  # through which a download is cancelled
        except TransferError:
            if size_of(part) <= start:
                raise


def _fetch_from(url: str, file: File, part: Path, on_block: Callable[[], None]) -> None:
    was_begun = size_of(part) > 0
    _complete(url, part, on_block)
    if is_whole(file, part):
        return
    part.unlink()
    if not was_begun:
        raise TransferError("sent a file with the wrong checksum")
    _fetch_from(url, file, part, on_block)  # the fault may lie in what was here before


def fetch(file: File, path: Path, on_block: Callable[[], None]) -> None:
    """Afterwards `path` has the file's checksum. A failure keeps what has come for next time."""
    if is_whole(file, path):
        return
    path.unlink(missing_ok=True)
    faults = []
    for url in file.urls:
        try:
            _fetch_from(url, file, unfinished(path), on_block)
        except TransferError as fault:
            faults.append(f"{urlsplit(url).hostname} {fault}")
        else:
            unfinished(path).replace(path)
            return
    raise TransferError("; ".join(faults))
