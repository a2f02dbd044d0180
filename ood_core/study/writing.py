"""Changes a study's folder so that no interruption or second writer can damage it.

Each build writes parts of its own, `view-<build>` and so on, then renames a new `study.json`
into place. Until that one rename, the folder still holds the old study, whole. A file is deleted
only if it has a name that we write, in a part that `study.json` or the journal has named.
"""

import json
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ood_core.base.atomic import replacing
from ood_core.base.errors import ExplorerError
from ood_core.detectors.combinations.fitting import Fit
from ood_core.judging.judge import Judge
from ood_core.study import storage
from ood_core.study.damaged import DAMAGED_FILE, FEATURES_FILE
from ood_core.study.layouts import LAYOUT_FILES
from ood_core.study.manifest import Manifest
from ood_core.study.view_part import METADATA_FILE, THUMBNAILS_FILE, write_fits

LOCK = ".study.lock"
JOURNAL = ".study.builds"  # those that were begun or replaced, and are not yet tidied away
BUILD_WAITS = 600  # seconds; it has much work to lose
JUDGE_WAITS = 10
PART_FILES = {
    "view": {
        "rows.parquet",
        "train.parquet",
        "neighbours.npz",
        "fits.npz",
        "intervals.npz",
        "lengths.npz",
        "bank.npz",
        METADATA_FILE,
        THUMBNAILS_FILE,
        DAMAGED_FILE,
    },
    "layouts": LAYOUT_FILES,
    "scoring": {"train.npz", "rows.npz", "indicators.npz", FEATURES_FILE},
}
_PARTIAL = re.compile(r"^\.partial-[0-9a-f]{8}-")
_JUDGES = ("judge", "resolved_judge")  # which may be saved while a build is being amended
_IDENTITY = ("name", "detector", "fitted_on", "ood_set")  # of an entry of `sets` or `fits`


def _final_name(path: Path) -> str:
    return _PARTIAL.sub("", path.name)


def check_writable(folder: Path) -> None:
    """Refuse a folder that holds anything but a study which this version may replace."""
    if (folder / storage.MANIFEST).exists():
        try:
            storage.read_manifest(folder)
            return
        except storage.DamagedStudyError:  # or else that study.json is some other program's
            views = (path.parent.name for path in folder.glob("view-*/neighbours.npz"))
            usable = any(map(storage.PART.fullmatch, views))
    else:
        usable = not folder.is_file() and all(
            storage.PART.fullmatch(entry.name)
            or _final_name(entry) in (storage.MANIFEST, LOCK, JOURNAL)
            for entry in folder.glob("*")
        )
    if not usable:
        raise ExplorerError(f"{folder} is in use and is not a study: name a new or empty folder.")


@contextmanager
def locked(folder: Path, seconds: float = BUILD_WAITS) -> Iterator[None]:
    """Be the folder's one writer. The system frees the lock however this process ends."""
    from filelock import FileLock, Timeout

    created, lock = not folder.exists(), FileLock(folder / LOCK, timeout=seconds)
    try:
        lock.acquire()
    except Timeout:
        raise ExplorerError(
            f"Another program is writing the study in {folder}: try again when it has finished."
        ) from None
    try:
        yield
    finally:
        # A waiter notices that its file has gone. On Windows the release deletes it instead.
        with suppress(OSError):
            (folder / LOCK).unlink()
        lock.release()
        if created:
            with suppress(OSError):
                folder.rmdir()


def remove_part(folder: Path, part: str, build: str) -> bool:
    """Delete our files in it, and the part if that empties it. False if one of ours remains."""
    path, cleared = folder / f"{part}-{build}", True
    if path.is_symlink():  # another study may share what it leads to
        return True
    for file in path.glob("*"):
        if _final_name(file) in PART_FILES[part] and file.is_file() and not file.is_symlink():
            try:
                file.unlink(missing_ok=True)
            except OSError:  # Windows spares a file that a reader has open
                cleared = False
    with suppress(OSError):
        path.rmdir()
    return cleared


def _read_journal(folder: Path) -> set[str]:
    try:
        return set(re.findall(r"\b[0-9a-f]{8}\b", (folder / JOURNAL).read_text("latin-1")))
    except FileNotFoundError:
        return set()


def _write_journal(folder: Path, builds: set[str]) -> None:
    if not builds:
        (folder / JOURNAL).unlink(missing_ok=True)
        return
    with replacing(folder / JOURNAL) as partial:
        partial.write_text("\n".join(sorted(builds)) + "\n", "ascii")


def _tidy(folder: Path, builds: set[str]) -> set[str]:
    """Delete those builds. Returns the ones that must be tried again."""
    for file in folder.glob(".partial-*"):
        if file.name != _final_name(file) in (storage.MANIFEST, JOURNAL):
            file.unlink()
    return {b for b in builds for part in PART_FILES if not remove_part(folder, part, b)}


@contextmanager
def committing(
    folder: Path, manifest: Manifest, fits: Sequence[Fit], amended: str | None = None
) -> Iterator[dict[str, Path]]:
    """Yield a new build's parts for the caller, who has the lock, to fill. Then it is the study.

    `amended` is the build that it was made from, if any, which must still be the study.
    """
    check_writable(folder)
    update = {"build": secrets.token_hex(4), "fits": tuple(fit.info for fit in fits)}
    manifest = manifest.model_copy(update=update)
    parts = {part: storage.part_folder(folder, manifest, part) for part in PART_FILES}
    record = manifest.model_dump(mode="json")
    if amended:
        stored = _still(folder, amended)
        record = _merged(stored, record) | {key: stored[key] for key in _JUDGES if key in stored}
    earlier, old = _read_journal(folder), storage.current_build(folder)
    journal = earlier | {manifest.build, old or manifest.build}
    try:
        _write_journal(folder, journal)
        write_fits(parts["view"], fits)
        yield parts
        storage.write_record(folder, record)
    finally:
        # The file says which build won, wherever an interruption fell.
        with suppress(OSError):
            if current := storage.current_build(folder):
                _write_journal(folder, _tidy(folder, journal - {current}))
            elif not old:
                _write_journal(folder, earlier | _tidy(folder, {manifest.build}))


def write_judge(folder: Path, build: str, judge: Judge, resolved: Judge | None) -> None:
    with locked(folder, JUDGE_WAITS):
        stored = _still(folder, build)
        new = {"judge": asdict(judge), "resolved_judge": resolved and asdict(resolved)}
        storage.write_record(folder, _merged(stored, new))


def _still(folder: Path, build: str) -> dict[str, Any]:
    """All that `study.json` holds, provided that it is still that build's."""
    if storage.read_manifest(folder).build != build:
        raise storage.rebuilt_error(folder)
    stored: dict[str, Any] = json.loads(storage.manifest_bytes(folder))
    return stored


def _merged(stored: Any, new: Any) -> Any:
    """`new`, with the keys that a later version has added to `stored`, at any depth."""
    if isinstance(stored, dict) and isinstance(new, dict):
        return stored | {key: _merged(stored.get(key), value) for key, value in new.items()}
    if isinstance(stored, list) and isinstance(new, list):
        known = {_identity(entry): entry for entry in stored}
        return [_merged(known.get(_identity(entry)), entry) for entry in new]
    return new


def _identity(entry: Any) -> str | None:
    return repr([entry.get(key) for key in _IDENTITY]) if isinstance(entry, dict) else None
