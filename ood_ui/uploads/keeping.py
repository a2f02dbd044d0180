"""How much a visitor may bring, where it is kept, and for how long."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ood_core.base.errors import ExplorerError
from ood_core.base.folders import own_folder, uploads_folder
from ood_core.inputs.options import Limits

FILE_MB = 500
TABLE_LIMITS = Limits(
    rows=1_000_000, features=4_096, classes=2_000, values=100_000_000, bytes=10**9
)
MOST_OOD_SETS = 12
MOST_STUDIES = 10  # at once, for each visitor

# On a shared server:
KEPT_DAYS = 7  # after a browser's last visit
BROWSER_BYTES = 3 * 10**9  # on disk, for each browser
SERVER_BYTES = 20 * 10**9  # for all of them together

UNPACKED_BYTES = 2 * 10**9  # of a zipped study, on disk and again in memory
MOST_ZIP_ENTRIES = 1_000
MANIFEST_BYTES = 5 * 10**6

PICTURE_MB = 30
PICTURE_MEGAPIXELS = 80


UNFINISHED = ".making-"
DAY = 24 * 3600


def browsers_folder() -> Path:
    return uploads_folder() / "browsers"


def browser_folder(key: str) -> Path:
    """Its name does not give the key away, and no key can lead elsewhere."""
    return browsers_folder() / hashlib.sha256(key.encode(errors="replace")).hexdigest()[:32]


def note_visit(folder: Path) -> None:
    with suppress(OSError):  # there is none until something is uploaded
        os.utime(folder)


def sweep() -> None:
    """Delete what has expired, and what a killed server left half made."""
    lives = [(folder, KEPT_DAYS) for folder in browsers_folder().glob("*")]
    lives += [(folder, 1) for folder in own_folder().glob(f"studies/{UNFINISHED}*")]
    lives += [(folder, 1) for folder in browsers_folder().glob(f"*/studies/{UNFINISHED}*")]
    for folder, days in lives:
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > days * DAY:
                shutil.rmtree(folder)


def _bytes_in(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # others are at work meanwhile
                total += Path(parent, name).stat().st_size
    return total


def check_room(folder: Path, more: int = 0) -> None:
    """A full server takes nothing new, rather than delete anything before its time."""
    if _bytes_in(folder) + more > BROWSER_BYTES:
        raise ExplorerError(
            f"That is past the {BROWSER_BYTES / 1e9:g} GB that a browser may keep here: "
            "remove a study or a table first."
        )
    if _bytes_in(browsers_folder()) + more > SERVER_BYTES:
        raise ExplorerError(
            "This server has no more room for uploads: remove a study or a table, or come back "
            "when others' have expired."
        )


@contextmanager
def writing() -> Iterator[None]:
    try:
        uploads_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise ExplorerError(
            f"The server cannot write to its data folder ({error.strerror}): remove a study or a "
            "table, or tell whoever runs it."
        ) from error
