"""Scores a source a chunk at a time, here or on a cluster."""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ood_core.base.cluster import spread
from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress, silent, stretch
from ood_core.inputs.sources import Piece, whole
from ood_core.inputs.tables import pieces
from ood_core.inputs.tables.formats import GivenTable
from ood_core.judging.judge import Judge
from ood_core.packs.pack import Pack
from ood_core.rows.near_copies import grouped
from ood_core.rows.outputs import Outputs
from ood_core.rows.sets import RowSet
from ood_core.scoring.new_columns import About
from ood_core.scoring.scored_rows import ScoredRows
from ood_core.scoring.scorer import NEW_ROWS, Scorer

if TYPE_CHECKING:  # a table's pack starts without Pillow
    from ood_core.inputs.pictures.files import NoPicturesError
    from ood_core.inputs.pictures.pixels import PixelRange

MOST_ALIKE = 20  # warnings that differ only in their numbers


@dataclass(frozen=True)
class Asked:
    columns: Sequence[str | None]
    metadata: About = None
    copy_distance: float | None = None  # rows this near are grouped, if they have no groups
    predictors: Callable[[RowSet], pd.DataFrame] | None = None  # gives a table's named columns
    explained: tuple[Judge, float | None] | None = None  # whose flags get reasons, and any `fdr`


class Warnings:
    """Each once, and only the first few of a kind, however many chunks there are."""

    def __init__(self) -> None:
        self._alike: dict[str, list[str]] = defaultdict(list)
        self._more = 0

    def add(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            if warning in (alike := self._alike[re.sub(r"[\d,]+", "", warning)]):
                continue
            if len(alike) < MOST_ALIKE:
                alike.append(warning)
            else:
                self._more += 1

    def __iter__(self) -> Iterator[str]:
        yield from (warning for alike in self._alike.values() for warning in alike)
        if self._more:
            yield f"There are {self._more:,} more warnings like those."


def _chunks(scorer: Scorer, asked: Asked, piece: Piece, progress: Progress) -> Iterator[ScoredRows]:
    for source in piece():
        try:
            scored = scorer.read(source, progress, columns=asked.columns, metadata=asked.metadata)
        except ExplorerError as error:
            from ood_core.inputs.pictures.files import NoPicturesError, SomeFiles

            if isinstance(error, NoPicturesError) and isinstance(source, SomeFiles):
                yield _no_rows(error)
                continue
            if isinstance(source, GivenTable):
                raise ExplorerError(
                    pieces.renumbered(error.template, source.rows_before)
                ) from error
            raise
        if asked.copy_distance and scored.rows.groups is None:
            [rows] = grouped([scored.rows], [scored.outputs.features], asked.copy_distance)
            scored = replace(scored, rows=rows)
        if asked.predictors:
            scored = replace(scored, predictors=asked.predictors(scored.rows))
        if asked.explained:
            scored = scorer.with_reasons(scored, *asked.explained, progress)
        yield scored.bare()


def _no_rows(error: "NoPicturesError") -> ScoredRows:
    """A chunk none of whose pictures can be read."""
    none = np.empty((0, 0))
    rows = RowSet(NEW_ROWS, Outputs(none, none), np.empty(0, np.uint64))
    rows = replace(rows, warnings=error.skipped, unread=error.unread)
    return ScoredRows(rows, {}, np.empty(0, int), np.empty(0))


def _prepared(
    pack: bytes, pixel_range: "PixelRange | None", asked: Asked
) -> Callable[[Piece], list[ScoredRows]]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "detector.ood")).write_bytes(pack)
        scorer = Scorer(path, pixel_range=pixel_range)
    return lambda piece: list(_chunks(scorer, asked, piece, silent))


def scored_chunks(
    scorer: Scorer, source: Any, asked: Asked, progress: Progress = silent, on_ray: bool = False
) -> Iterator[ScoredRows]:
    """In the source's order. `on_ray` takes a pack's scorer, and a cluster that is connected."""
    parts = whole(source)
    # A file of metadata is in memory anyway, and says what it lacks of the source as a whole.
    is_path = isinstance(source, str | PathLike) and os.path.exists(source)  # noqa: PTH110
    if is_path and (on_ray or asked.metadata is None):
        path = Path(source).expanduser()
        parts = scorer.extractor.pieces(path.absolute() if on_ray else path)
    found = False
    for chunk in (_on_cluster if on_ray else _here)(scorer, parts, asked, progress):
        found |= len(chunk) > 0
        yield chunk
    if not found:
        raise ExplorerError(f"{source} holds no row or picture that can be read: give some.")


def _here(
    scorer: Scorer, parts: list[Piece], asked: Asked, progress: Progress
) -> Iterator[ScoredRows]:
    for at, piece in enumerate(parts):
        step = stretch(progress, at / len(parts), (at + 1) / len(parts))
        yield from _chunks(scorer, asked, piece, step)


def _on_cluster(
    scorer: Scorer, parts: list[Piece], asked: Asked, progress: Progress
) -> Iterator[ScoredRows]:
    assert isinstance(scorer.study, Pack)
    prepare = partial(_prepared, scorer.study.folder.read_bytes(), scorer.pixel_range, asked)
    for at, chunks in enumerate(spread(prepare, parts)):
        progress("Scoring on the cluster", at / len(parts))
        yield from chunks
