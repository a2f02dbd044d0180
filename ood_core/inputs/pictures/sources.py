"""Opens the sources that a user's model is run over: folders, or a program's own rows."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from ood_core.base.arrays import Array
from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress
from ood_core.inputs.batches import loaders
from ood_core.inputs.batches.given_pictures import array_pictures, as_picture, is_one_picture
from ood_core.inputs.batches.streams import Stream, is_of_torch
from ood_core.inputs.models.classes import label_names
from ood_core.inputs.options import BuildOptions, Choices
from ood_core.inputs.pictures.files import (
    Album,
    PictureReader,
    SomeFiles,
    first_readable,
    picture_files,
)
from ood_core.inputs.pictures.pixels import (
    common_range,
    range_text,
)
from ood_core.inputs.pictures.resizing import Resizing, matching_resizing
from ood_core.inputs.pictures.tables import PictureTable
from ood_core.inputs.pictures.tensor_form import OtherInput, TensorForm, are_pixels
from ood_core.inputs.sources import Piece, Source, as_source, whole
from ood_core.inputs.tables.formats import (
    GivenTable,
    given_table,
    is_table,
)
from ood_core.inputs.tables.pieces import table_pieces
from ood_core.rows.sets import SetInfo

CHUNK_PICTURES = 512


def album_of(
    source: Any,
    reader: PictureReader,
    progress: Progress,
    choices: Choices,
    numbered: Sequence[str],
) -> Album:
    """`choices` are of a table's columns, and `numbered` is what its numbered labels stand for."""
    table = source if isinstance(source, PictureTable) else PictureTable.at(source, choices)
    if not table and (isinstance(source, pd.DataFrame | Mapping) or is_table(source)):
        raise ExplorerError(
            "This study runs a model on pictures: give it those, or a table's file that has them "
            "or their paths in a column called image."
        )
    if is_of_torch(source):
        raise ExplorerError("This study prepares its own pictures: give those, not tensors.")
    if table:
        album = table.album(reader, progress, numbered)
    elif isinstance(source, str | PathLike | SomeFiles):
        album = reader.folder(as_source(source), progress)
    else:
        lone = is_one_picture(source) or isinstance(source, np.ndarray)
        pictures: list[Any] = []
        for each in source if isinstance(source, Iterable) and not lone else [source]:
            pictures += array_pictures(each) if isinstance(each, np.ndarray) else [as_picture(each)]
        album = reader.given(pictures)
    reader.check_depths(album.depths, album.source)
    return album


def stream_of(
    source: Source, info: SetInfo, choices: Choices, tables: bool, taken: Sequence[str] = ()
) -> Stream | None:
    """None for a path to pictures. A table's file is read if the model may take `tables`."""
    shown = info.source or f"The {type(source).__name__}"
    if tables and is_table(source):
        given = given_table(source, shown, ())
        return Stream(given.table.to_pandas(), given.shown, choices, taken)
    is_stored = isinstance(source, str | PathLike | SomeFiles | GivenTable)
    return None if is_stored else Stream(source, shown, choices, taken)


def pieces(path: Path, form: TensorForm | None, choices: Choices) -> list[Piece]:
    """Of a table, whose columns or pictures the model takes, or else of a folder."""
    if form and form.columns:
        return table_pieces(path, ())
    if is_table(path):
        return table_pieces(path, choices.as_text)
    if len(files := picture_files(path)) <= CHUNK_PICTURES:
        return whole(path)
    parts = (files[at : at + CHUNK_PICTURES] for at in range(0, len(files), CHUNK_PICTURES))
    return [piece for part in parts for piece in whole(SomeFiles(path, part))]


def training_album(source: Path | PictureTable, options: BuildOptions, progress: Progress) -> Album:
    """Read over the user's range, or else over the pictures' own."""
    reader = PictureReader(options.pixel_range, joining=True)
    names = label_names((), options.classes)
    train = album_of(source, reader, progress, options.choices, names)
    if options.pixel_range or not (ends := common_range(train.depths, train.source)):
        return train
    return album_of(source, replace(reader, pixel_range=ends), progress, options.choices, names)


def example_picture(source: Source, stream: Stream | None) -> Image.Image | None:
    """The first of the training source, unless that gives tensors."""
    if isinstance(source, PictureTable):
        return first_readable(source.pictures)
    if stream is None:
        return first_readable(picture_files(Path(source)))
    return first_readable(stream.first.inputs) if isinstance(stream.first.inputs, list) else None


def tensor_form(train: Stream, options: BuildOptions) -> TensorForm | None:
    """From the first training batch. None if that holds pictures."""
    rows, mean, std = train.first.inputs, options.mean, options.std
    if isinstance(rows, list):
        return None
    if rows.ndim < 2:
        raise ExplorerError(f"{train.shown} gives one number a row: give batches of vectors.")
    beside = (OtherInput.of(name, train.first.others[name]) for name in train.first.others)
    known: dict[str, Any] = {"columns": train.first.features, "others": [*filter(None, beside)]}
    known |= {"key": train.first.key, "opening": loaders.opening(train.source)}
    if (mean or std or options.size) and (rows.ndim != 4 or bool(mean) != bool(std)):
        raise ExplorerError(
            "size, mean and std are for tensors of N x C x H x W, and the last two go together: "
            "drop them, since tensors otherwise reach the model as they are."
        )
    if options.size:
        known |= {"shape": (rows.shape[1], *options.size), "resized": True}
    if mean:
        raw = are_pixels(rows, (0,), (1,)) and {len(mean), len(std)} <= {1, rows.shape[1]}
        if not (raw or are_pixels(rows, mean, std)):
            raise ExplorerError(
                f"{train.shown} gives neither pixels in [0, 1] nor pixels normalised by that mean "
                "and std: drop those, and its tensors reach the model as they are."
            )
        known |= {"mean": mean, "std": std, "normalised": not raw}
    elif (found := train.normalisation) and are_pixels(rows, *found):
        known |= {"mean": found[0], "std": found[1]}
    return TensorForm.of(rows, **known)


def own_resizing(stream: Stream, form: TensorForm) -> Resizing | None:
    """What its Dataset's transform does, if that alone turns its first picture into its row."""
    from ood_core.inputs.pictures.networks.preprocessing import Preprocessing, probe_pixels

    if not (found := stream.own_transform()) or isinstance(rows := found[2].inputs, list):
        return None
    transform, example, _ = found
    steps = Preprocessing(lambda it: transform(it.convert(example.mode)), (0,), (1,), "")

    def prepare(picture: Image.Image) -> Array:
        mean, std = (np.array(it, "f4") for it in (form.mean, form.std))
        return steps(picture) * std + mean if form.normalised else steps(picture)

    with suppress(ExplorerError, ValueError):  # it is random, or makes no picture of that shape
        probe_pixels(steps, example.size)
        picture = example.convert("RGB")
        made, row = prepare(picture), form.pixels(form.rows(rows, stream.shown)[:1], "")[0]
        if made.shape == row.shape and np.allclose(made, row, atol=1e-4):
            return matching_resizing(prepare, picture)
    return None


def progress_spans(
    opened: dict[SetInfo, Album | Stream], cost: float
) -> dict[SetInfo, tuple[float, float]]:
    """Each source's part of one progress bar. The first's rows cost 1, and the others' `cost`."""
    sizes = [len(it.looks) if isinstance(it, Album) else it.expected for it in opened.values()]
    if None in sizes:
        return {}
    work = np.cumsum([0, *np.multiply(np.array(sizes), [1] + [cost] * (len(sizes) - 1))])
    bounds = (work / work[-1]).tolist()
    return {info: (bounds[at], bounds[at + 1]) for at, info in enumerate(opened)}


def picture_facts(albums: Sequence[Album]) -> dict[str, str]:
    facts = {}
    if ranges := sorted({depth.read_as for album in albums for depth in album.depths}):
        ends = " or ".join(map(range_text, ranges))
        facts["Pixel range"] = f"{ends} is black to white, in pictures of more than 8 bits"
    if count := sum(look.transparent for album in albums for look in album.looks):
        facts["Transparency"] = f"laid on white, in {count:,} of the pictures"
    return facts
