"""The `layouts` part of a study: each row's place on each map."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from ood_core.base.arrays import Array, Floats
from ood_core.base.jobs import Job, Pool, detach
from ood_core.base.stats.gaussians import has_few_rows, mean_and_scatter, principal_axes
from ood_core.study import storage

PROJECTIONS = {
    "tsne": "t-SNE",
    "balanced": "Balanced t-SNE",
    "umap": "UMAP",
    "pca": "PCA",
    "input": "Input space",
}
KEPT_OF = 15  # the neighbours by which a layout is judged

POOL = Pool(2)
STARTING_SECONDS = 60  # that a detached process may take to begin
_FIT = "ood_core.maps.projections:complete_layouts"
_UNFINISHED, _LOCK = ".unfinished", ".lock"
LAYOUT_FILES = {*(f"{name}.npz" for name in PROJECTIONS), _UNFINISHED, _LOCK}
_jobs: WeakValueDictionary[Path, Job] = WeakValueDictionary()  # a job lives at least until its end


class Fitting(Enum):
    IDLE = auto()  # finished, or never asked for
    RUNNING = auto()
    FAILED = auto()


@dataclass(frozen=True, eq=False)
class Layout:
    name: str
    xy: Floats  # (n, 2)
    kept: Floats  # the share of each row's neighbours in feature space that stay so; NaN if unknown
    fitted_rows: int  # fewer than n if the others were placed among their neighbours

    @property
    def is_provisional(self) -> bool:
        """Rows were added since it was fitted, and only placed among their neighbours."""
        return self.fitted_rows < len(self.xy) and bool(np.isnan(self.kept).all())


def write_layout(folder: Path, layout: Layout) -> None:
    arrays: dict[str, Array] = {
        "xy": layout.xy.astype(np.float32),
        "kept": layout.kept.astype(np.float16),
        "fitted_rows": np.array(layout.fitted_rows),
    }
    storage.write_arrays(folder / f"{layout.name}.npz", arrays)


def read_layout(path: Path, rows: int) -> Layout:
    with storage.reading(path):
        arrays = storage.read_arrays(path)
        xy, kept = arrays["xy"].reshape(rows, 2), arrays["kept"].reshape(rows)
        return Layout(path.stem, xy, kept.astype(np.float32), int(arrays["fitted_rows"]))


def unrated(name: str, xy: Floats) -> Layout:
    return Layout(name, xy, np.full(len(xy), np.nan), len(xy))


def principal_plane(features: Floats) -> Floats:
    """The first two principal components, which stand in until slower layouts arrive."""
    sample = np.arange(0, len(features), max(1, len(features) // 10_000))
    if has_few_rows(features):
        mean = features.mean(axis=0, dtype=np.float64)
        found = principal_axes(features - mean)[:2].T
    else:
        mean, scatter = mean_and_scatter(features, sample)
        found = np.linalg.eigh(scatter)[1][:, :-3:-1]
    axes = np.zeros((len(mean), 2), features.dtype)
    axes[:, : found.shape[1]] = found
    plane: Floats = features @ axes - mean @ axes
    return plane


def start_layouts(scoring: Path, layouts: Path, detached: bool = False) -> None:
    """Fit t-SNE and UMAP in a process of their own, since UMAP takes minutes to compile itself.

    Each layout's file appears in `layouts` when it is complete. A `detached` process outlives ours.
    """
    if detached:
        with suppress(FileNotFoundError):  # another build has replaced this one already
            (layouts / _UNFINISHED).write_text("")
            detach(_FIT, scoring, layouts)
    else:
        queue_layouts(scoring, layouts)


def queue_layouts(scoring: Path, layouts: Path) -> Job:
    """The job that fits them. However often it is asked for, one runs."""
    job = _jobs.get(layouts)
    if job is None or job.ended.is_set():
        (layouts / _UNFINISHED).write_text("queued")
        job = _jobs[layouts] = POOL.start(_FIT, scoring, layouts)
    return job


def cancel_layouts(layouts: Path) -> None:
    if job := _jobs.get(layouts):
        job.cancel()


@contextmanager
def fitting(layouts: Path) -> Iterator[None]:
    """Holds a lock, which the system frees however this process ends. Only success is tidied."""
    from filelock import FileLock

    with FileLock(layouts / _LOCK):
        (layouts / _UNFINISHED).write_text("begun")
        yield
        (layouts / _UNFINISHED).unlink(missing_ok=True)
    with suppress(OSError):
        (layouts / _LOCK).unlink()


def fitting_state(layouts: Path) -> Fitting:
    """Whichever process started it: an unfinished fit that nobody is working on has failed."""
    if (job := _jobs.get(layouts)) and not job.ended.is_set():
        return Fitting.RUNNING
    try:
        mark = (layouts / _UNFINISHED).stat()
    except FileNotFoundError:
        return Fitting.IDLE
    if not mark.st_size and time.time() - mark.st_mtime < STARTING_SECONDS:
        return Fitting.RUNNING
    from filelock import FileLock, Timeout

    with suppress(OSError):  # a folder that cannot be written
        try:
            with FileLock(layouts / _LOCK, blocking=False):
                pass
        except Timeout:
            return Fitting.RUNNING
    return Fitting.FAILED if (layouts / _UNFINISHED).exists() else Fitting.IDLE
