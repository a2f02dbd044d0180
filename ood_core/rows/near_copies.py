"""Groups rows that show one object, such as a video's frames, when no column says so."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ood_core.base.arrays import Floats, Integers
from ood_core.base.neighbours import NeighbourIndex, Neighbours
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import Digests, digest_names
from ood_core.rows.sets import RowSet

SAMPLE = 200  # rows, so noticing costs only as much as the data grows
NEIGHBOURS = 400
MANY_ROWS, NEIGHBOURS_AMONG_MANY = 100_000, 100  # which the scan finds ten times as quickly
GAP = 2.5  # how much further the first stranger is than the last copy
SURPRISE = 8.0  # minus the log of the chance of such a gap among evenly spread rows
COMMON = 0.1  # the share of rows with copies from which they are grouped
FEWEST = 5
FORMED = "formed here from near-copies, such as frames of one object, so that each counts once"


def _gap(distances: Floats) -> float:
    """The distance that parts a few of a row's rising distances from all the rest, or else 0.

    Among rows spread evenly in D dimensions, the (j + 1)-th distance is t times the j-th with
    chance t^(-jD). So a gap that is telling in many dimensions is ordinary in one or two.
    """
    logs = np.log(distances[distances > 0])  # itself, and exact copies, which digests find
    near = np.arange(1, len(logs) // 4 + 1)  # a larger clump is a kind of thing, not one object
    if not len(near):
        return 0.0
    gaps = logs[near] - logs[near - 1]
    dimensions = np.log(len(logs) / (near + 1)) / np.maximum(logs[-1] - logs[near], 1e-9)
    telling = np.flatnonzero((gaps > np.log(GAP)) & (near * dimensions * gaps > SURPRISE))
    return float(np.exp(logs[telling[-1] : telling[-1] + 2].mean())) if len(telling) else 0.0


def _gaps(queries: Floats, among: NeighbourIndex, labels: Integers) -> tuple[Neighbours, Floats]:
    """Only the nearest row's class is compared, or a small class would pass for one object."""
    found = among.exact(queries, NEIGHBOURS if len(labels) < MANY_ROWS else NEIGHBOURS_AMONG_MANY)
    alike = labels[found.rows] == labels[found.rows[:, :1]]
    pairs = zip(found.distances, alike, strict=True)
    return found, np.array([_gap(distances[same]) for distances, same in pairs])


def copy_distance(train: Outputs, inside: RowSet) -> float | None:
    """How near a row's copies are, if many iD rows have some, in either set."""
    rows = inside.outputs
    if rows.cells and any(rows.cells.is_category):  # to share all categories is not to be a copy
        numeric = rows.cells.is_category.index(True)  # their features come first
        old, new = (replace(it, features=it.features[:, :numeric]) for it in (train, rows))
        plain = replace(inside, outputs=replace(new, cells=None))
        if not numeric or not copy_distance(old, plain):
            return None
    queries = rows.features[np.argsort(inside.digests)[:SAMPLE]]
    told = np.zeros(len(rows)) if inside.labels is None else inside.labels
    own: Integers = np.unique(told, return_inverse=True)[1]
    if not own.any():
        own = rows.predicted if train.labels.any() else np.zeros(len(rows), int)
    for among, labels in ((train.index, train.labels), (NeighbourIndex(rows.features), own)):
        gaps = _gaps(queries, among, labels)[1]
        if np.count_nonzero(gaps) >= max(FEWEST, COMMON * len(gaps)):
            return float(np.median(gaps[gaps > 0]))
    return None


def _leaders(features: Floats, labels: Integers, digests: Digests, distance: float) -> Integers:
    """Each row's first copy, by digest. Groups are never merged, so a crowd makes no chain."""
    index, leaders = NeighbourIndex(features), np.full(len(features), -1)
    waiting = np.argsort(digests, kind="stable")
    while len(waiting := waiting[leaders[waiting] < 0]):
        found, gaps = _gaps(features[waiting[:SAMPLE]], index, labels)
        for row, near, distances, gap in zip(waiting, *found[:2], gaps, strict=False):
            if leaders[row] < 0:
                copies = np.append(near[distances <= max(gap, distance)], row)
                known = leaders[copies] >= 0
                leaders[copies[~known]] = leaders[copies[known][0]] if known.any() else row
    return leaders


def grouped(sets: Sequence[RowSet], features: Sequence[Floats], distance: float) -> list[RowSet]:
    """The sets with groups, which may span them. `features` are theirs, on the study's scale."""
    digests, every = np.concatenate([rows.digests for rows in sets]), np.concatenate(features)
    told = [np.full(len(rows), "") if rows.labels is None else rows.labels for rows in sets]
    labels = np.concatenate(told).astype(str)
    if (unknown := labels == "").any() and not unknown.all():
        nearest = NeighbourIndex(every[~unknown]).nearest(every[unknown], 1).rows[:, 0]
        labels[unknown] = labels[~unknown][nearest]
    leaders = _leaders(every, np.unique(labels, return_inverse=True)[1], digests, distance)
    names = np.array(digest_names(digests[leaders]), object)
    names[np.bincount(leaders)[leaders] == 1] = ""
    parts = np.split(names, np.cumsum([len(rows) for rows in sets])[:-1])
    return [replace(rows, groups=own) for rows, own in zip(sets, parts, strict=True)]
