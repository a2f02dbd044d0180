"""Finds a row's picture: in an image set by its pixels' digest, in a file, or in the study."""

import base64
import io
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from ood_core.base.arrays import Array, Integers
from ood_core.base.errors import ExplorerError
from ood_core.base.stats.rates import Rate
from ood_core.inputs.pictures.files import opened
from ood_core.inputs.pictures.pixels import PixelRange, checked_range
from ood_core.rows.public_sets import (
    MATCHED_BY_POSITION,
    ImageSet,
    load_image_set,
    set_path,
    stored_arrays,
)
from ood_core.rows.roles import Digests, digest_rows
from ood_core.rows.sets import SetInfo
from ood_core.study.study import Study
from ood_core.study.view_part import THUMBNAILS_FILE, read_thumbnails

_loading = threading.Lock()  # a gallery asks for dozens of pictures at once


@dataclass(frozen=True, eq=False)
class IndexedSet:
    name: str
    pictures: ImageSet
    digests: Digests  # sorted
    order: Integers

    def locate(self, digests: Digests, positions: Integers) -> Integers:
        """Where those pictures are in this copy of the set; -1 for any that is not."""
        at = np.minimum(np.searchsorted(self.digests, digests), len(self.digests) - 1)
        usable = (positions < len(self.digests)) & (self.name in MATCHED_BY_POSITION)
        return np.where(
            self.digests[at] == digests, self.order[at], np.where(usable, positions, -1)
        )


@lru_cache(16)
def _index(name: str, path: Path, written: int) -> IndexedSet | None:
    try:
        pictures = load_image_set(name)
    except ExplorerError:
        return None  # as good as absent: the pages then say how to get it
    digests = digest_rows(pictures.images)
    order = np.argsort(digests)
    return IndexedSet(name, pictures, digests[order], order) if len(order) else None


def indexed_set(name: str) -> IndexedSet | None:
    path = set_path(name)
    with _loading:
        return _index(name, path, path.stat().st_mtime_ns) if path.exists() else None


def _table_and_set(study: Study, row: int, train: bool) -> tuple[pd.DataFrame, SetInfo]:
    return (study.train_rows, study.manifest.train) if train else (study.rows, study.set_of(row))


def has_picture(study: Study, row: int, train: bool = False) -> bool:
    """A quick answer, which looks for no picture."""
    if not study.trusted:
        return False
    table, info = _table_and_set(study, row, train)
    if info.image_set:
        return bool(stored_arrays(info.image_set))
    return bool(table["picture"].iat[row]) or (study.part("view") / THUMBNAILS_FILE).exists()


def recorded_range(study: Study) -> PixelRange | None:
    """What the study takes for black and white, in pictures of more than 8 bits."""
    records = (each for each in study.manifest.provenance.values() if isinstance(each, dict))
    return next((checked_range(it["pixel_range"]) for it in records if it.get("pixel_range")), None)


def picture(study: Study, row: int, train: bool = False) -> Image.Image | None:
    """The picture of one of the study's rows, or of a training row, at full resolution."""
    if not has_picture(study, row, train):
        return None
    table, info = _table_and_set(study, row, train)
    if info.image_set is None:
        try:
            if path := str(table["picture"].iat[row]):
                return opened(path, recorded_range(study))
            digest = int(table["digest"].to_numpy()[row])
            return opened(read_thumbnails(study.part("view"), digest)[digest])
        except (OSError, ValueError, KeyError, ExplorerError, Image.DecompressionBombError):
            return None
    for pixels in set_pictures(table[row : row + 1], info.image_set)[0]:
        return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    return None


def png_bytes(image: Image.Image, largest: int | None = None) -> bytes:
    if largest:
        image.thumbnail((largest, largest))
    buffer = io.BytesIO()
    image.save(buffer, "png", compress_level=1)
    return buffer.getvalue()


def inline_picture(image: Image.Image, largest: int | None = None) -> str:
    """An address that holds the picture itself, so that no route serves it to anyone else."""
    return f"data:image/png;base64,{base64.b64encode(png_bytes(image, largest)).decode()}"


def absent_sets(study: Study) -> list[str]:
    """The public sets that this study refers to, and that are missing or damaged."""
    names = (info.public_set for info in (study.manifest.train, *study.manifest.sets))
    return [name for name in dict.fromkeys(names) if name and not stored_arrays(name)]


def matched(study: Study, name: str) -> Rate:
    """How many of the study's rows from that image set find their picture in our copy."""
    numbers = [at for at, info in enumerate(study.manifest.sets) if info.image_set == name]
    tables = [study.rows[np.isin(study.set_numbers, numbers)]]
    if study.manifest.train.image_set == name:
        tables.append(study.train_rows)
    digests, positions = (
        np.concatenate([table[column] for table in tables]) for column in ("digest", "position")
    )
    found = indexed_set(name)
    return Rate.of(found.locate(digests, positions) >= 0) if found else Rate(0, len(digests))


def pictured_sets(study: Study) -> list[str]:
    """The study's sets whose pictures are at hand, judging each by its first row."""
    firsts = np.searchsorted(study.set_numbers, np.arange(len(study.manifest.sets)))
    return [
        study.set_of(row).name for row in firsts if row < len(study) and has_picture(study, row)
    ]


def awaits_download(study: Study) -> bool:
    """Whether its rows are public pictures or sentences, of which none is at hand."""
    is_public = bool(study.manifest.sets[0].public_set)
    return is_public and not (study.has_sentences or pictured_sets(study))


def set_pictures(table: pd.DataFrame, image_set: str) -> tuple[Array, Integers]:
    """Those of the table's pictures that the data folder has, and their places in the table."""
    if (found := indexed_set(image_set)) is None:
        return np.empty(0), np.empty(0, int)
    places = found.locate(table["digest"].to_numpy(), table["position"].to_numpy())
    return found.pictures.images[places[places >= 0]], np.flatnonzero(places >= 0)
