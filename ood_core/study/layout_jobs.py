"""Fits t-SNE and UMAP in a process of their own, since UMAP takes minutes to compile itself.

Each layout's file appears in the study when it is complete.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from pathlib import Path
from weakref import WeakValueDictionary

from ood_core.base.jobs import Job, Pool, detach
from ood_core.study.layouts import LOCK, UNFINISHED
from ood_core.study.stored import StoredStudy

POOL = Pool(2)
STARTING_SECONDS = 60  # that a detached process may take to begin
_FIT = "ood_core.maps.projections:complete_layouts"
_jobs: WeakValueDictionary[Path, Job] = WeakValueDictionary()  # a job lives at least until its end


class Fitting(Enum):
    IDLE = auto()  # finished, or never asked for
    RUNNING = auto()
    FAILED = auto()


def start_layouts(study: StoredStudy) -> None:
    """In a process that outlives ours."""
    with suppress(FileNotFoundError):  # another build has replaced this one already
        (study.part("layouts") / UNFINISHED).write_text("")
        detach(_FIT, study.part("layouts"))


def queue_layouts(study: StoredStudy) -> Job:
    """As a job of this process. However often it is asked for, one runs."""
    job = _jobs.get(layouts := study.part("layouts"))
    if job is None or job.ended.is_set():
        (layouts / UNFINISHED).write_text("queued")
        job = _jobs[layouts] = POOL.start(_FIT, layouts)
    return job


@contextmanager
def resuming_layouts(study: StoredStudy, out: Path) -> Iterator[None]:
    """Around a new build of `study` in `out`, which gets the maps that it was waiting for."""
    was_waiting = fitting_state(study) is Fitting.RUNNING
    yield
    if was_waiting:
        start_layouts(StoredStudy(out, lazy=True))


def cancel_layouts(layouts: Path) -> None:
    if job := _jobs.get(layouts):
        job.cancel()


@contextmanager
def fitting(layouts: Path) -> Iterator[None]:
    """Holds a lock, which the system frees however this process ends. Only success is tidied."""
    from filelock import FileLock

    with FileLock(layouts / LOCK):
        (layouts / UNFINISHED).write_text("begun")
        yield
        (layouts / UNFINISHED).unlink(missing_ok=True)
    with suppress(OSError):
        (layouts / LOCK).unlink()


def fitting_state(study: StoredStudy) -> Fitting:
    """Whichever process started it: an unfinished fit that nobody is working on has failed."""
    layouts = study.part("layouts")
    if (job := _jobs.get(layouts)) and not job.ended.is_set():
        return Fitting.RUNNING
    try:
        mark = (layouts / UNFINISHED).stat()
    except FileNotFoundError:
        return Fitting.IDLE
    if not mark.st_size and time.time() - mark.st_mtime < STARTING_SECONDS:
        return Fitting.RUNNING
    from filelock import FileLock, Timeout

    with suppress(OSError):  # a folder that cannot be written
        try:
            with FileLock(layouts / LOCK, blocking=False):
                pass
        except Timeout:
            return Fitting.RUNNING
    return Fitting.FAILED if (layouts / UNFINISHED).exists() else Fitting.IDLE
