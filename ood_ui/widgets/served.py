"""What the browser fetches by name: arrays by their content, and studies by a token."""

import base64
import hashlib
import secrets
from threading import Lock
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, WeakValueDictionary

from cachetools import LRUCache

if TYPE_CHECKING:
    from ood_core.base.arrays import Array
    from ood_core.study.study import Study


INLINE_BYTES = 12_000  # a smaller array is not worth a request of its own
KEPT_BYTES = 96 * 2**20

# An array is served while a parcel holds it, however large, and then for as long as it is recent.
_held: WeakValueDictionary[str, memoryview] = WeakValueDictionary()
_recent: LRUCache[str, memoryview] = LRUCache(KEPT_BYTES, lambda blob: min(len(blob), KEPT_BYTES))
_lock = Lock()


def find_blob(token: str) -> memoryview | None:
    with _lock:
        return _held.get(token)


class Parcel:
    """The arrays of one message. `inline` holds the small ones, in base 64."""

    def __init__(self, inline_bytes: float = INLINE_BYTES) -> None:
        self.inline_bytes = inline_bytes
        self.inline: dict[str, str] = {}
        self._blobs: list[memoryview] = []

    def add(self, array: "Array | None", dtype: str) -> dict[str, str | int] | None:
        if array is None:
            return None
        blob = array.astype(dtype, copy=False).tobytes()
        token = hashlib.sha256(blob).hexdigest()[:32]
        if len(blob) <= self.inline_bytes:
            self.inline[token] = base64.b64encode(blob).decode()
        else:
            with _lock:
                _recent[token] = held = _held.setdefault(token, memoryview(blob))
            self._blobs.append(held)
        return {"token": token, "dtype": dtype, "size": len(blob)}


_tokens: "WeakKeyDictionary[Study, str]" = WeakKeyDictionary()
_studies: "WeakValueDictionary[str, Study]" = WeakValueDictionary()


def study_address(study: "Study") -> str:
    """Relative, so that it holds under any base path."""
    with _lock:
        token = _tokens.setdefault(study, secrets.token_hex(16))
        _studies[token] = study
    return f"api/studies/{token}"


def study_at(token: str) -> "Study | None":
    return _studies.get(token)
