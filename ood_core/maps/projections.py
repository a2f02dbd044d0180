"""Fits t-SNE and UMAP. `study.layout_jobs` does so in another process.

t-SNE gives each row about the same area. This is a cartogram of it, by diffusion (Gastner and
Newman, 2004): rows drift from heavy parts to light ones, and neighbours drift together.

iD and OOD rows are fitted together: projecting OODs into a map of iD rows would drag them onto
the known clusters.

On `cifar10`, the cartogram keeps 35.2% of the neighbours, where t-SNE keeps 35.6%, and a t-SNE of
as many OODs as iD rows 26.0%.
"""

import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import numpy as np

from ood_core.base.arrays import Floats, Integers, Mask
from ood_core.base.neighbours import NeighbourIndex, Neighbours
from ood_core.rows.sets import SetKind
from ood_core.study.layout_jobs import fitting
from ood_core.study.layouts import KEPT_OF, Layout, principal_plane, write_layout
from ood_core.study.scoring_part import read_row_features
from ood_core.study.study import Study

ID_WEIGHT = 3  # of all iD rows, against all the others
EMPTY_WEIGHT = 1.5  # of the map itself, against all rows, so that gaps stay open
CELLS = 128
MARGIN = 0.04
BLUR = 3  # in cells; anything finer keeps its shape
STEPS = 40


def is_lopsided(is_inside: Mask) -> bool:
    return bool(0 < is_inside.sum() < (~is_inside).sum())


def balanced(xy: Floats, is_inside: Mask) -> Floats:
    from scipy import fft, ndimage

    low, span = xy.min(axis=0), np.ptp(xy, axis=0).clip(1e-9)
    corner, cell = low - MARGIN * span, (1 + 2 * MARGIN) * span / CELLS
    places = ((xy - corner) / cell).astype(np.float64)
    weights = np.where(is_inside, ID_WEIGHT / is_inside.sum(), 1 / (~is_inside).sum())
    mass = np.histogram2d(places[:, 0], places[:, 1], CELLS, [(0, CELLS)] * 2, weights=weights)[0]
    waves = fft.dctn(mass / mass.mean() + EMPTY_WEIGHT)
    decay = 2 - 2 * np.cos(np.pi * np.arange(CELLS) / CELLS)
    for start, end in pairwise(np.geomspace(BLUR**2 / 2, CELLS**2 / 2, STEPS)):
        density = fft.idctn(waves * np.exp(-(decay[:, None] + decay) * np.sqrt(start * end)))
        slopes = (
            ndimage.map_coordinates(slope, places.T - 0.5, order=1, mode="nearest")
            for slope in np.gradient(np.log(density))
        )
        places -= (end - start) * np.column_stack(list(slopes))
    moved: Floats = corner + places * cell
    return moved


MOST_ROWS = 50_000  # in a fit; any others are placed among their neighbours
FEWEST_ROWS = 10
PERPLEXITY = 30
ANCHORS = 5


def place(xy: Floats, anchors: Integers) -> Floats:
    """Approximate places for new rows: the median of their nearest mapped rows' places.

    A mean would put a row whose neighbours lie in two clusters in the empty space between.
    """
    medians: Floats = np.median(xy[anchors], axis=1)
    return medians


def kept_share(xy: Floats, neighbours: Integers) -> Floats:
    """The share of each row's `neighbours` that are also its nearest on the map."""
    from scipy.spatial import KDTree

    on_map = KDTree(xy).query(xy, neighbours.shape[1] + 1)[1]
    is_self = on_map == np.arange(len(xy))[:, None]
    is_self[~is_self.any(axis=1), -1] = True
    others = on_map[~is_self].reshape(neighbours.shape)
    share: Floats = (neighbours[:, :, None] == others[:, None, :]).any(axis=2).mean(axis=1)
    return share


def _start(features: Floats, spread: float) -> Floats:
    plane = principal_plane(features).astype(np.float64)
    jitter = np.random.default_rng(0).normal(0, 1e-3, plane.shape)  # parts duplicate rows
    return spread * (plane / (plane[:, 0].std() or 1) + jitter)


def fit_tsne(features: Floats, found: Neighbours) -> Floats:
    from openTSNE import TSNE, affinity, nearest_neighbors

    index = nearest_neighbors.PrecomputedNeighbors(found.rows.astype(np.int64), found.distances)
    perplexity = min(PERPLEXITY, found.rows.shape[1] / 3)
    affinities = affinity.PerplexityBasedNN(knn_index=index, perplexity=perplexity)
    tsne = TSNE(random_state=0, n_jobs=1)
    return np.asarray(tsne.fit(affinities=affinities, initialization=_start(features, 1e-4)))


def fit_umap(features: Floats, found: Neighbours) -> Floats:
    from umap.umap_ import UMAP

    # UMAP counts a row as its own first neighbour.
    rows = np.column_stack([np.arange(len(features)), found.rows[:, : KEPT_OF - 1]])
    distances = np.pad(found.distances[:, : KEPT_OF - 1], ((0, 0), (1, 0))).astype(np.float32)
    start = _start(features, 3).astype(np.float32)
    umap = UMAP(rows.shape[1], precomputed_knn=(rows, distances), init=start, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # of `transform` and threads, both unused
        return np.asarray(umap.fit_transform(features))


def fit_layouts(features: Floats, present: list[Layout], is_inside: Mask) -> Iterator[Layout]:
    """Rate the layouts that exist, then fit the missing ones, quickest first."""
    count = len(features)
    if count < FEWEST_ROWS:
        return
    sample = np.sort(np.random.default_rng(0).permutation(count)[:MOST_ROWS])
    rest = np.setdiff1d(np.arange(count), sample)
    index = NeighbourIndex(features[sample])
    found = index.nearest_others(np.arange(len(sample)), 3 * PERPLEXITY)
    found = Neighbours(found.rows, found.distances / (found.distances.mean() or 1))

    def rated(layout: Layout) -> Layout:
        kept = np.full(count, np.nan)
        kept[sample] = kept_share(layout.xy[sample], found.rows[:, :KEPT_OF])
        return replace(layout, kept=kept)

    yield from map(rated, present)
    anchors = index.nearest(features[rest], ANCHORS).rows

    def fitted(name: str, fit: Callable[[Floats, Neighbours], Floats]) -> Layout:
        xy = np.empty((count, 2))
        xy[sample] = fit(index.features, found)
        xy[rest] = place(xy[sample], anchors)
        return rated(Layout(name, xy, np.empty(0), len(sample)))

    made = {layout.name: layout for layout in present}
    if "tsne" not in made:
        made["tsne"] = fitted("tsne", fit_tsne)
        yield made["tsne"]
    if "balanced" not in made and is_lopsided(is_inside):
        tsne = made["tsne"]
        yield rated(replace(tsne, name="balanced", xy=balanced(tsne.xy, is_inside)))
    if "umap" not in made and find_spec("umap"):  # the student's install does without
        yield fitted("umap", fit_umap)


def complete_layouts(layouts: Path) -> None:
    if hasattr(os, "nice"):
        os.nice(5)  # someone may be exploring the study meanwhile
    if not layouts.exists():  # the study has been rebuilt or deleted
        return
    with fitting(layouts):
        study = Study(layouts.parent, trusted=False, lazy=True)
        if study.part("layouts") != layouts:
            return
        features = read_row_features(study.part("scoring"))
        present = [each for each in map(study.layout, study.projections) if not each.is_provisional]
        for layout in fit_layouts(features, present, study.of_kind(SetKind.IN)):
            if not (study.part("scoring") / "rows.npz").exists():
                return
            write_layout(layouts, layout)
