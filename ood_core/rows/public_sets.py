"""The public sets of pictures and of sentences, each in one `<set>.npz`."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ood_core.base.arrays import Array, Integers
from ood_core.base.atomic import replacing
from ood_core.base.errors import ExplorerError
from ood_core.base.folders import SHIPPED_PICTURES, data_folder
from ood_core.rows.roles import digest_texts

NO_DOWNLOAD = {"tinyimagenet_val", "places_scenes"}
CONTENTS = {"images", "sentences"}  # a set has one of these arrays
_DAMAGE = (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


def set_path(name: str) -> Path:
    shipped = SHIPPED_PICTURES / f"{name}.npz"
    return shipped if shipped.exists() else data_folder() / f"{name}.npz"


@lru_cache(64)
def _sound_arrays(path: Path, *version: int) -> frozenset[str]:
    try:
        with zipfile.ZipFile(path) as file:
            names = frozenset(name.removesuffix(".npy") for name in file.namelist())
            is_whole = names & CONTENTS and names >= {"labels", "class_names"}
            return names if is_whole and not file.testzip() else frozenset()
    except _DAMAGE:
        return frozenset()


def stored_arrays(name: str) -> frozenset[str]:
    """Empty if the set's file is absent or damaged. Each version of it is read through once."""
    path = set_path(name)
    try:
        facts = path.stat()
    except OSError:
        return frozenset()
    return _sound_arrays(path, facts.st_mtime_ns, facts.st_size, facts.st_ino)


@contextmanager
def reading_set(name: str) -> Iterator[Mapping[str, Any]]:
    path = set_path(name)
    fix = "put it there" if name in NO_DOWNLOAD else f"run ⟦run=download {name}⟧"
    if not path.exists():
        raise ExplorerError(f"There is no {path.name} in {path.parent}: {fix}.")
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            yield stored
    except _DAMAGE as error:
        raise ExplorerError(f"{path} is damaged: delete it and {fix}.") from error


def save_set(path: Path, rows: object) -> None:
    """Each attribute of `rows` becomes an array."""
    arrays = {name: value for name, value in vars(rows).items() if value is not None}
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


# Our copy of this set is in the official order, but its pixels have not been compared.
MATCHED_BY_POSITION = {"svhn_test"}


@dataclass(frozen=True, eq=False)
class ImageSet:
    images: NDArray[np.uint8]  # (n, height, width, channels)
    labels: NDArray[np.int64]
    class_names: tuple[str, ...]
    human_counts: Array | None = None  # CIFAR-10H's votes, (n, classes)

    def __len__(self) -> int:
        return len(self.images)

    def take(self, rows: Array | slice) -> "ImageSet":
        return ImageSet(self.images[rows], self.labels[rows], self.class_names)


def load_image_set(name: str) -> ImageSet:
    with reading_set(name) as stored:
        names, labels = tuple(stored["class_names"].tolist()), stored["labels"].astype(np.int64)
        return ImageSet(stored["images"], labels, names, stored.get("human_counts"))


@dataclass(frozen=True, eq=False)
class SentenceSet:
    sentences: Array
    labels: Integers
    class_names: tuple[str, ...]
    splits: Array  # the name of the authors' split that each sentence is in

    def __len__(self) -> int:
        return len(self.sentences)


def load_sentence_set(name: str) -> SentenceSet:
    with reading_set(name) as stored:
        names = tuple(stored["class_names"].tolist())
        return SentenceSet(stored["sentences"], stored["labels"], names, stored["splits"])


@lru_cache(4)
def _by_digest(name: str, path: Path, written: int) -> Mapping[int, str]:
    try:
        sentences = load_sentence_set(name).sentences.tolist()
    except ExplorerError:
        return {}  # as good as absent: the pages then say how to get it
    return dict(zip(digest_texts(sentences).tolist(), sentences, strict=True))


def sentences_by_digest(name: str) -> Mapping[int, str]:
    """Empty until the set has been downloaded."""
    path = set_path(name)
    return _by_digest(name, path, path.stat().st_mtime_ns) if path.exists() else {}
