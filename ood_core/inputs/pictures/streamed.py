"""Runs a network over a stream's batches as they come, in one pass."""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ood_core.base.arrays import Array, Floats, Integers
from ood_core.base.errors import ExplorerError
from ood_core.base.folders import cache_folder
from ood_core.base.names import class_name, listed
from ood_core.base.progress import Progress, silent
from ood_core.inputs.batches.parts import IDS, LABELS, Batch, column, matching
from ood_core.inputs.batches.streams import Stream
from ood_core.inputs.models.onnx_networks import OnnxModel
from ood_core.inputs.options import LIMITS
from ood_core.inputs.pictures.files import (
    PictureReader,
    Prepare,
    check_finite,
    opened,
    with_measures,
)
from ood_core.inputs.pictures.pixels import (
    Depth,
    range_warnings,
    thumbnail,
)
from ood_core.inputs.pictures.tensor_form import TensorForm
from ood_core.rows.labels import JOINER
from ood_core.rows.measures import measure_pixels
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import Digests, digest_rows
from ood_core.rows.sets import RowSet, SetInfo, SetKind

if TYPE_CHECKING:
    from ood_core.inputs.pictures.networks.torch_model import TorchModel


IN_MEMORY = 2**26  # bytes
UNNEEDED = 2**30  # bytes that are kept of rows which no built-in indicator reads again


class Spool:
    def __init__(self, needed: bool) -> None:
        cache_folder().mkdir(parents=True, exist_ok=True)  # since /tmp is often held in memory
        self._file = SpooledTemporaryFile(IN_MEMORY, dir=str(cache_folder()))  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._needed, self._count = needed, 0
        self._none = np.empty(0)

    def add(self, rows: Array) -> None:
        self._count += len(rows)
        self._none = np.empty((0, *rows.shape[1:]), rows.dtype)
        if self._count * rows[0].nbytes > UNNEEDED and not self._needed:
            self._file.close()
        else:
            self._file.write(np.ascontiguousarray(rows).data)

    def read(self, places: Integers) -> Array:
        if self._file.closed:
            raise ExplorerError("The loader's rows were too many to keep: give a sample of them.")
        rows = np.empty((len(places), *self._none.shape[1:]), self._none.dtype)
        for row, place in zip(rows, places.tolist(), strict=True):
            self._file.seek(place * row.nbytes)
            self._file.readinto(row.data)
        return rows

    def inputs(self) -> "SpooledInputs":
        return SpooledInputs(self, np.arange(self._count))


@dataclass(frozen=True, eq=False)
class SpooledInputs:
    """`Inputs` of which a slice is read, and any other choice of rows stays on disk."""

    spool: Spool
    places: Integers

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: Any, /) -> Any:
        wanted = self.places[rows]
        return self.spool.read(wanted) if isinstance(rows, slice) else replace(self, places=wanted)


CHUNK_VALUES = 2**22  # that are held, and run, at once
CHUNK_ROWS = 512
SECOND_LOOK = 1024  # rows of a second pass that are compared with the first


@dataclass(frozen=True, eq=False)
class _Chunk:
    pixels: Array
    digests: Digests
    paths: Sequence[str]
    thumbnails: Mapping[int, bytes]
    measures: Sequence[Floats]
    depths: Sequence[Depth] = ()


@dataclass(frozen=True)
class StreamReader:
    form: TensorForm
    prepare: Prepare
    pictures: PictureReader
    label_names: Sequence[str]  # what the numbered labels of iD rows stand for

    def check(self, stream: Stream, steady: bool) -> None:
        """Ahead of the slow work. `steady` rows must be the same in every pass."""
        first = self._digests(stream.first, stream.shown)
        if steady and stream.is_indexed:
            self._changes(stream, first, len(first), steady)

    def _digests(self, batch: Batch, shown: str) -> Digests:
        bare = replace(self, pictures=replace(self.pictures, joining=False, asked=()))
        return np.concatenate([chunk.digests for chunk in bare._chunks(batch, shown)])

    def _chunks(self, batch: Batch, shown: str) -> Iterator[_Chunk]:
        given, form = batch.inputs, self.form
        inputs = given if isinstance(given, list) else form.rows(given, shown)
        others = {it.name: it.rows(batch.others, len(inputs), shown) for it in form.others}
        size = int(np.clip(CHUNK_VALUES // np.prod(form.shape), 16, CHUNK_ROWS))
        for rows in (slice(at, at + size) for at in range(0, len(inputs), size)):
            if isinstance(part := inputs[rows], list):
                album = self.pictures.given(part)
                seen = album.digests, album.paths, album.thumbnails, album.measures, album.depths
                yield _Chunk(album.inputs(self.prepare)[:], *seen)
            else:
                yield self._of_tensors(part, {name: it[rows] for name, it in others.items()}, shown)

    def _of_tensors(self, rows: Array, others: Mapping[str, Array], shown: str) -> _Chunk:
        form, thumbnails, measures = self.form, {}, []
        pixels = form.pixels(rows, shown)
        digests = digest_rows(form.joined(rows.astype(np.float32, copy=False), others))
        if form.is_picture and self.pictures.measures:
            measures = [*measure_pixels(levels := form.levels(pixels))]
            if self.pictures.joining:
                thumbnails = dict(zip(digests.tolist(), map(thumbnail, levels), strict=True))
        return _Chunk(form.joined(pixels, others), digests, [""] * len(rows), thumbnails, measures)

    def read(
        self,
        stream: Stream,
        info: SetInfo,
        model: "TorchModel | OnnxModel",
        progress: Progress,
        run_again: bool,
        steady: bool = True,
    ) -> RowSet:
        """Rows that are joining a study are checked for changing."""
        joining = self.pictures.joining
        if self.form.opening == "upright":
            stream = stream.opened_by(partial(opened, pixel_range=self.pictures.pixel_range))
        spool, quiet, expected = Spool(run_again), model.reporting_to(silent), stream.expected
        quiet.cache = None  # a stream cannot be resumed
        task = "Running the network" + (f" on {info.source}" if info.source else "")
        made, digests, paths, tables, depths = [], [], list[str](), [], list[Depth]()
        thumbnails, measures = dict[int, bytes](), list[Floats]()
        for batch in stream.batches():
            tables.append(batch.table)
            for chunk in self._chunks(batch, stream.shown):
                progress(task, min(1, len(paths) / (expected or np.inf)))
                made.append(replace(quiet.outputs(chunk.pixels), inputs=None))
                spool.add(chunk.pixels)
                digests.append(chunk.digests)
                paths += chunk.paths
                depths += chunk.depths
                measures += chunk.measures
                thumbnails |= chunk.thumbnails
                LIMITS.check(stream.shown, at_least=True, rows=len(paths))
        outputs = replace(_stacked(made), inputs=spool.inputs(), model=model)
        check_finite(outputs, paths)
        table = pd.concat(tables, ignore_index=True).reindex(range(len(paths)))
        rows = RowSet(info, outputs, np.concatenate(digests), pictures=np.array(paths, object))
        rows = self._described(replace(rows, thumbnails=thumbnails), table, stream)
        rows = with_measures(rows, measures)
        self.pictures.check_depths(depths, stream.shown)
        warnings = [*range_warnings(depths, stream.shown)]
        warnings += self._changes(stream, rows.digests, SECOND_LOOK, steady) if joining else []
        is_indexed = isinstance(stream.source, pd.DataFrame) and not joining
        return replace(rows, warnings=warnings, index=stream.source.index if is_indexed else None)

    def _described(self, rows: RowSet, table: pd.DataFrame, stream: Stream) -> RowSet:
        choices, names = stream.choices, list(table.columns)
        label, own_id = column(names, choices.label, LABELS), column(names, choices.id, IDS)
        group = column(names, choices.group)
        taken = {label, own_id, group, *matching(names, choices.ignore)}
        labels = None if label is None else self._labels(table[label], stream, rows.info)
        return replace(
            rows,
            labels=labels,
            ids=rows.pictures if own_id is None else _texts(table[own_id]),
            groups=None if group is None else _texts(table[group]),
            metadata=table[[name for name in names if name not in taken]],
        )

    def _labels(self, cells: "pd.Series[int]", stream: Stream, info: SetInfo) -> Array:
        names: Sequence[str] = stream.class_names
        if info.kind is SetKind.IN and not set(names) & set(self.label_names):
            names = self.label_names
        meant, texts = {}, _texts(cells)
        if cells.dtype.kind in "iuf" or stream.first.marks:
            meant = {str(number): class_name(name) for number, name in enumerate(names)}
            meant |= {"-1": ""} if names else {}
        spelt = {it: JOINER.join(meant.get(p, p) for p in it.split(JOINER)) for it in set(texts)}
        return np.array([spelt[text] for text in texts], object)

    def _changes(self, stream: Stream, digests: Digests, most: int, steady: bool) -> list[str]:
        """Thresholds and rates come from `steady` rows, so those may not change."""
        again: list[int] = []
        for batch in stream.second_pass():
            again += self._digests(batch, stream.shown).tolist()
            if len(again) >= most:
                break
        if not (new := len(again) - int(np.isin(np.array(again, np.uint64), digests).sum())):
            return []
        found = (
            f"The rows of {stream.shown} change between passes, as with augmentation "
            f"({new:,} of {len(again):,} were new)"
        )
        if steady:
            raise ExplorerError(
                f"{found}: give it your evaluation transform, or if rows in use are as random, "
                "draw them once with list(loader)."
            )
        return [f"{found}. The false-alarm rate holds, but plain ones may catch more outliers."]


def check_columns(stream: Stream, joined_later: bool) -> None:
    """Refuse a training source that lacks what the user named."""
    choices, names = stream.choices, list(stream.first.table.columns)
    asked = [choices.label, *([] if joined_later else [choices.id, choices.group, *choices.meta])]
    if lacking := [each for each in asked if each and not column(names, each)]:
        raise ExplorerError(
            f"{stream.shown} has no {listed(lacking)}: beside its inputs, it gives "
            f"{listed(names) or 'nothing'}."
        )


def _texts(cells: "pd.Series[int]") -> Array:
    spelt = cache(class_name)  # labels repeat
    return np.array(["" if pd.isna(it) else spelt(str(it)) for it in cells.tolist()], object)


def _stacked(parts: Sequence[Outputs]) -> Outputs:
    stages = zip(*(part.stages for part in parts), strict=True)
    return replace(
        parts[0],
        features=np.concatenate([part.features for part in parts]),
        logits=np.concatenate([part.logits for part in parts]),
        stages=tuple(map(np.concatenate, stages)),
        nudged={key: np.concatenate([it.nudged[key] for it in parts]) for key in parts[0].nudged},
    )
