"""Fills the data folder with public sets, from their mirrors or from a user's archives.

pooch is not used: it cannot resume, try another mirror or wait for a busy one.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BufferedIOBase
from pathlib import Path

from ood_core.base.atomic import replacing
from ood_core.base.errors import ExplorerError
from ood_core.base.folders import data_folder
from ood_core.base.progress import Progress, silent
from ood_core.base.stats.rates import Rate
from ood_core.inputs.pictures.lookup import matched
from ood_core.rows.public_sets import (
    CONTENTS,
    NO_DOWNLOAD,
    load_image_set,
    save_set,
    set_path,
    stored_arrays,
)
from ood_core.shipped import transfer
from ood_core.shipped.archives import ARCHIVES, Archive, File
from ood_core.shipped.recipes import CLINC150, DATASETS, RECIPES
from ood_core.study import storage
from ood_core.study.study import Study, named_studies

_SOURCES = [source for each in DATASETS.values() for source in (each.train, each.test, *each.oods)]
_TITLES = {source.image_set: source.title for source in _SOURCES} | {CLINC150: "CLINC150"}
_CERTIFICATES = (
    " For the certificate, check this computer's clock, run Python's Install Certificates.command "
    "on a Mac, or set SSL_CERT_FILE to your network's own."
)


def _sets_named(name: str) -> list[str]:
    if name in RECIPES:
        dataset = RECIPES[name].dataset
        return [source.image_set for source in (dataset.train, dataset.test, *dataset.oods)]
    found = [known for known in _TITLES if name in (known, known.partition("_")[0])]
    if not found and name != "moons":
        offered = ", ".join(dict.fromkeys(each for archive in ARCHIVES for each in archive.sets))
        raise ExplorerError(
            f"There is no study or set {name!r} to download: "
            f"give a study such as cifar10 or mnist, or one of {offered}."
        )
    return found


def wanted_sets(names: Iterable[str]) -> list[str]:
    """The sets that these studies or sets stand for, whether or not they are here."""
    return list(dict.fromkeys(each for name in names for each in _sets_named(name.lower())))


def _lacking(archive: Archive) -> list[str]:
    return [name for name in archive.sets if archive.gives not in stored_arrays(name)]


def needed(wanted: Sequence[str]) -> list[Archive]:
    """The archives that hold whichever of those sets are absent or damaged."""
    return [
        archive
        for archive in ARCHIVES
        if any(name in wanted and archive.gives not in stored_arrays(name) for name in archive.sets)
    ]


def _waiting_room() -> Path:
    """Where archives stay, whole or not, until they are unpacked."""
    return data_folder() / ".downloads"


def _kept(file: File) -> Path:
    return _waiting_room() / f"{file.md5}-{file.name}"  # MNIST and KMNIST share their names


def files_to_get(archive: Archive) -> list[File]:
    return [file for file in archive.files if not _kept(file).exists()]


def _share_here(archive: Archive) -> float:
    paths = [_kept(file) for file in archive.files]
    size = sum(map(transfer.size_of, [*paths, *map(transfer.unfinished, paths)]))
    return min(size / (archive.megabytes * 10**6), 1)


def _remark(archive: Archive) -> str:
    if (share := _share_here(archive)) >= 0.01:
        return f", of which {share:.0%} is here"
    damaged = any(set_path(n).exists() and not stored_arrays(n) for n in archive.sets)
    return ", to replace a damaged file" if damaged else ""


def size_sentence(archives: Sequence[Archive]) -> str:
    if not archives:
        return "There is nothing to download."
    parts = "; ".join(f"{each.title}, {each.megabytes} MB{_remark(each)}" for each in archives)
    if len(archives) == 1:
        return f"To download: {parts}."
    return f"To download: {sum(each.megabytes for each in archives)} MB ({parts})."


@contextmanager
def _writing() -> Iterator[None]:
    try:
        _waiting_room().mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise ExplorerError(
            f"Cannot write to {data_folder()} ({error.strerror}): put that right, "
            "or set OOD_EXPLORER_DATA to another folder."
        ) from error


def take(name: str, content: BufferedIOBase) -> Archive:
    """Keep a copy of a user's file, for `download` to use. Its checksum identifies it."""
    md5 = transfer.checksum(content)
    for archive in ARCHIVES:
        for file in archive.files:
            if (file.md5 == md5) if file.md5 else (file.name == name):
                if _lacking(archive):
                    content.seek(0)
                    with _writing(), replacing(_kept(file)) as path, path.open("wb") as copy:
                        shutil.copyfileobj(content, copy)
                return archive
    if any(file.name == name for archive in ARCHIVES for file in archive.files):
        raise ExplorerError(
            f"{name} has the wrong checksum, so it is cut short, changed or another set's: "
            "fetch it again."
        )
    raise ExplorerError(
        f"{name} is none of the archives that the sets come in: give one as it was published, "
        f"not unpacked, such as {ARCHIVES[0].files[0].name}."
    )


def take_path(path: Path) -> Archive:
    try:
        with path.open("rb") as content:
            return take(path.name, content)
    except OSError as error:
        raise ExplorerError(f"Cannot read {path} ({error.strerror}): give an archive.") from error


def _add(archive: Archive, place: str, progress: Progress) -> None:
    def report() -> None:
        progress(f"Downloading {archive.title}{place}", _share_here(archive))

    paths = [_kept(file) for file in archive.files]
    if files_to_get(archive):
        report()
    for file, path in zip(archive.files, paths, strict=True):
        transfer.fetch(file, path, report)
    if archive.gives not in CONTENTS and not all(map(stored_arrays, archive.sets)):
        return  # it waits for the pictures that it adds to
    progress(f"Unpacking {archive.title}{place}", 1)
    try:
        read = dict(zip(archive.sets, archive.read(*paths), strict=True))
    except ValueError as error:  # only a file whose checksum is of its contents can fail here
        _discard(paths)
        raise transfer.TransferError("its contents have the wrong checksum") from error
    for name in _lacking(archive):
        _discard(data_folder().glob(f".partial-*-{name}.npz"))  # from a cancelled job
        save_set(set_path(name), read[name])
    _discard([*paths, *map(transfer.unfinished, paths)])


def _discard(paths: Iterable[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def download(archives: Sequence[Archive], progress: Progress = silent) -> None:
    """Fetch and unpack them. One failure does not stop the rest, and what has arrived stays."""
    from filelock import FileLock

    if not archives:
        return
    failures = []
    with _writing():
        lock = FileLock(_waiting_room() / "lock")  # a server and a terminal may share the folder
        try:
            lock.acquire(blocking=False)
        except TimeoutError:
            progress("Waiting for another download", 0)
            lock.acquire()
        try:
            for number, archive in enumerate(archives, 1):
                place = f" ({number} of {len(archives)})" if len(archives) > 1 else ""
                try:
                    if _lacking(archive):
                        _add(archive, place, progress)
                except transfer.TransferError as failure:
                    failures.append(f"{archive.title} ({failure})")
        finally:
            lock.release()
    if said := ", ".join(failures):
        raise ExplorerError(
            f"Could not download {said}: try again, which carries on from here, or fetch the "
            f"archive yourself.{_CERTIFICATES if transfer.UNTRUSTED in said else ''}"
        )


def _by_hand(name: str) -> str:
    return f"{_TITLES[name]} has no download: its pictures show once {set_path(name)} exists."


def require_a_download(wanted: Sequence[str]) -> None:
    if wanted and all(name in NO_DOWNLOAD and not stored_arrays(name) for name in wanted):
        raise ExplorerError(_by_hand(wanted[0]))


def _study_using(name: str) -> Study | None:
    for folder in named_studies().values():
        with suppress(ExplorerError):  # an unreadable study has nothing to match
            manifest = storage.read_manifest(folder)
            if name in (info.public_set for info in (manifest.train, *manifest.sets)):
                return Study(folder)
    return None


def _matches(study: Study, name: str) -> str:
    if study.manifest.train.sentence_set == name:
        texts = [*study.sentences(train=True), *study.sentences()]
        return f"{Rate(sum(map(bool, texts)), len(texts)).fraction} sentences"
    return f"{matched(study, name).fraction} pictures"


def match_lines(wanted: Sequence[str]) -> list[str]:
    """For each set, how many of the rows that a study refers to are in our copy of it."""
    lines = []
    for name in wanted:
        if name in NO_DOWNLOAD and not stored_arrays(name):
            lines.append(_by_hand(name))
        elif not stored_arrays(name):
            continue
        elif study := _study_using(name):
            lines.append(f"{name}: {_matches(study, name)} of the study {study.name} matched.")
        elif "images" in stored_arrays(name):
            lines.append(f"{name}: {len(load_image_set(name)):,} pictures.")
    return lines
