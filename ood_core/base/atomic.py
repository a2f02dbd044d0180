"""Writes that either finish or leave the old file as it was.

Work in progress is named `.partial-*`, and its writer holds a lock on it. The system frees that
however the process ends, so the next writer in the folder can tell what a killed one has left.
"""

import os
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

if sys.platform == "win32":  # where a lock would stop the rename, so age has to tell
    DAY = 24 * 3600

    @contextmanager
    def _locked(path: Path, alone: bool) -> Iterator[None]:
        if alone and time.time() - path.stat().st_mtime < DAY:
            raise BlockingIOError
        yield

else:
    import fcntl

    @contextmanager
    def _locked(path: Path, alone: bool) -> Iterator[None]:
        handle = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
            yield
        finally:
            os.close(handle)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def _partial(target: Path, make: Callable[[Path], None]) -> Iterator[Path]:
    target.parent.mkdir(parents=True, exist_ok=True)
    for left in target.parent.glob(f".partial-{'[0-9a-f]' * 8}-*"):
        # What is still empty may be another writer's, who is about to lock it.
        with suppress(OSError):
            is_begun = any(left.iterdir()) if left.is_dir() else left.stat().st_size
            if is_begun or time.time() - left.stat().st_mtime > 1:
                with _locked(left, alone=True):
                    _remove(left)
    make(partial := target.with_name(f".partial-{uuid.uuid4().hex[:8]}-{target.name}"))
    with ExitStack() as ending:
        ending.callback(_remove, partial)
        with suppress(OSError):  # where a file system has no locks, nothing is tidied either
            ending.enter_context(_locked(partial, alone=False))
        yield partial


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path beside `target` to write to, and rename it to `target` on success."""
    with _partial(target, Path.touch) as partial:
        yield partial
        partial.replace(target)


def scratch_folder(beside: Path) -> AbstractContextManager[Path]:
    """A temporary folder on the disk of `beside`. The system's own may be in memory."""
    return _partial(beside, Path.mkdir)
