"""Pictures that a network is run over, whoever's network it is."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from PIL import Image

from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress
from ood_core.inputs.kind import Extractor
from ood_core.inputs.pictures.files import (
    Album,
    Prepare,
    SomeFiles,
    array_pictures,
    as_picture,
    is_one_picture,
    picture_files,
)
from ood_core.inputs.pictures.pixels import Opening, PixelRange, check_plain_range
from ood_core.inputs.sources import Piece, whole
from ood_core.inputs.tables.formats import TABLE_SUFFIXES
from ood_core.inputs.torch_models.streams import is_of_torch
from ood_core.rows.outputs import Model
from ood_core.rows.sets import RowSet, SetInfo

if TYPE_CHECKING:
    from ood_core.inputs.torch_models.torch_model import TorchModel


CHUNK_PICTURES = 512


def picture_pieces(source: Path) -> list[Piece]:
    files = picture_files(source)
    if len(files) <= CHUNK_PICTURES:
        return whole(source)
    parts = (files[at : at + CHUNK_PICTURES] for at in range(0, len(files), CHUNK_PICTURES))
    return [piece for part in parts for piece in whole(SomeFiles(source, part))]


@dataclass(frozen=True)
class PictureExtractor(Extractor):
    model: "TorchModel"
    prepare: Prepare
    pixel_range: PixelRange | None = field(default=None, kw_only=True)
    opening: Opening = field(default="upright", kw_only=True)
    eight_bit: bool = field(default=True, kw_only=True)  # as `ModelRecord` has it

    example_source = "pictures"

    def read(self, source: Any, info: SetInfo, progress: Progress) -> RowSet:
        album = source
        if not isinstance(source, Album):
            album = album_of(source, progress, self.pixel_range, self.opening, self.eight_bit)
        place = f" on {info.source}" if info.source else ""
        model = self.model.reporting_to(lambda task, done: progress(task + place, done))
        return replace(
            album.rows(info, model, self.prepare), warnings=album.warnings, unread=album.unread
        )

    @property
    def input_side(self) -> int:
        return min(self.prepare(Image.new("RGB", (256, 256))).shape[:2])

    def pieces(self, path: Path) -> list[Piece]:
        return picture_pieces(path)

    def reading_range(self, pixel_range: PixelRange) -> Self:
        return replace(self, pixel_range=pixel_range)

    def differentiable_model(self, progress: Progress) -> Model | None:
        return self.model.reporting_to(progress)


def album_of(
    source: Any,
    progress: Progress,
    pixel_range: PixelRange | None = None,
    opening: Opening = "upright",
    eight_bit: bool = False,
) -> Album:
    """A study that was trained on `eight_bit` pictures guesses no range for deeper ones."""
    is_path = isinstance(source, str | PathLike)
    if isinstance(source, pd.DataFrame | Mapping) or (
        is_path and Path(source).suffix in TABLE_SUFFIXES
    ):
        raise ExplorerError("This study runs a model on pictures: give it those, not a table.")
    if is_of_torch(source):
        raise ExplorerError("This study prepares its own pictures: give those, not tensors.")
    if is_path or isinstance(source, SomeFiles):
        place = Path(source).expanduser() if is_path else source
        album = Album.at(place, progress, pixel_range, opening)
    else:
        lone = is_one_picture(source) or isinstance(source, np.ndarray)
        pictures: list[Any] = []
        for each in source if isinstance(source, Iterable) and not lone else [source]:
            pictures += array_pictures(each) if isinstance(each, np.ndarray) else [as_picture(each)]
        album = Album.of(pictures, pixel_range, opening)
    if eight_bit and not pixel_range:
        check_plain_range(album.depths, album.source)
    return album
