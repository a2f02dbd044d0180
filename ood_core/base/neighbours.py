"""Nearest neighbours by Euclidean distance: exact, unless rows and queries are both very many."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Floats, Integers, blocks, run_blocks
from ood_core.base.scans import QUERIES, AnnoyTrees, Clusters, Scan, Sieve

SPARE = 4  # candidates beyond k, so that float32 rounding cannot decide who is last
ROUNDING = 4 * np.finfo(np.float32).eps  # of a product, relative to its factors' lengths
SIEVE_ROWS = 10_000
SIEVE_WIDTHS = range(32, 257)  # a sketch saves little of fewer features, and says little of more

# The method follows from sizes and never from a clock, so that a build can be repeated.
MANY_ROWS, MANY_QUERIES = 200_000, 20_000  # fewer of either are searched exactly
MOST_READ = 0.5  # the share of the rows from which a scan is as quick as the clusters
ANNOY_COST = 50  # Annoy looks at one row in the time that a scan takes over this many
FIRST_EFFORT = 2000
LEAST_RECALL = 0.95
CLUSTERS_AIM, ANNOY_AIM = 0.99, 0.96  # recalls on the trial, with room for its sampling error
TRIAL_QUERIES = 250
SHARING_QUERIES = 2**14  # in a block, so that each cluster is read for many at once
Finder = Callable[[Floats, int], Integers]


class Neighbours(NamedTuple):
    rows: Integers  # (n, k), nearest first
    distances: Floats  # (n, k)
    recall: float | None = None  # the share of the true ones that were found; None if exact


class NeighbourIndex:
    def __init__(self, features: Floats) -> None:
        self.features = features
        self._centre = features.mean(axis=0, dtype=np.float64).astype(features.dtype)

    def nearest(self, queries: Floats, k: int) -> Neighbours:
        """The `k` nearest rows of each query, or all of them if there are fewer."""
        large = len(self.features) >= MANY_ROWS and len(queries) >= MANY_QUERIES
        return (large and self._approximate(queries, k)) or self.exact(queries, k)

    def nearest_others(self, rows: Integers, k: int) -> Neighbours:
        """The neighbours of indexed rows, none of which is its own neighbour."""
        found = self.nearest(self.features[rows], k + 1)
        is_self = found.rows == rows[:, None]
        is_self[~is_self.any(axis=1), -1] = True  # its many duplicates have crowded it out
        others, distances = (part[~is_self].reshape(len(rows), -1) for part in found[:2])
        return Neighbours(others, distances, found.recall)

    def exact(self, queries: Floats, k: int) -> Neighbours:
        count = len(self.features)
        k, wider = min(k, count), min(k + SPARE, count)
        found = self._search(
            queries, wider, self._lone if len(queries) == 1 else self._scan.candidates
        )
        if wider < count:
            # Where even the spare rows are within rounding of the k-th, ask again in float64.
            last, spare = found.distances[:, k - 1], found.distances[:, -1]
            centred = queries - self._centre
            reach = np.sqrt(np.vecdot(centred, centred)) + spare
            doubtful = np.flatnonzero(spare**2 - last**2 <= ROUNDING * reach**2)
            if len(doubtful):
                again = self._search(queries[doubtful], wider, self._careful_scan.candidates)
                found.rows[doubtful], found.distances[doubtful] = again.rows, again.distances
        return Neighbours(found.rows[:, :k], found.distances[:, :k])

    def _approximate(self, queries: Floats, k: int) -> Neighbours | None:
        """One sample of the queries chooses the method, and another measures its recall."""
        drawn = np.random.default_rng(0).permutation(len(queries))[: 3 * TRIAL_QUERIES]
        trial, check = drawn[:TRIAL_QUERIES], drawn[TRIAL_QUERIES:]
        for finder, step in self._shortcuts(queries[trial], k):
            found = self._search(queries, k, finder, step)
            recall = _recall(found.distances[check], self.exact(queries[check], k))
            if recall >= LEAST_RECALL:
                return found._replace(recall=recall)
        return None

    def _shortcuts(self, trial: Floats, k: int) -> Iterator[tuple[Finder, int]]:
        """Those that serve the trial and are quicker than a scan, each with its size of block.

        Annoy is slower than the clusters, but it also parts what they cannot: a heap of equal rows.
        """
        truth = self.exact(trial, k)
        probes, read = self._clusters.effort(trial, truth.rows, CLUSTERS_AIM)
        if read <= MOST_READ:
            yield partial(self._clusters.candidates, probes=probes), SHARING_QUERIES
        effort = FIRST_EFFORT
        while effort * ANNOY_COST < len(self.features):
            finder = partial(self._forest.candidates, effort=effort)
            if _recall(self._search(trial, k, finder).distances, truth) >= ANNOY_AIM:
                yield finder, QUERIES
            effort += effort // 4

    def _lone(self, queries: Floats, k: int) -> Integers:
        count, width = self.features.shape
        if count >= SIEVE_ROWS and width in SIEVE_WIDTHS:
            rows = self._sieve.candidates(queries[0], k)
            if rows is not None:
                return rows[None]
        return self._scan.candidates(queries, k)

    @cached_property
    def _sieve(self) -> Sieve:
        return Sieve(self.features, self._centre)

    @cached_property
    def _scan(self) -> Scan:
        return Scan(self.features, self._centre, np.float32)

    @cached_property
    def _careful_scan(self) -> Scan:
        return Scan(self.features, self._centre, np.float64)

    @cached_property
    def _clusters(self) -> Clusters:
        return Clusters(self.features, self._centre)

    @cached_property
    def _forest(self) -> AnnoyTrees:
        return AnnoyTrees(self.features, self._centre)

    def _search(self, queries: Floats, k: int, finder: Finder, step: int = QUERIES) -> Neighbours:
        found = Neighbours(np.empty((len(queries), k), np.int32), np.empty((len(queries), k)))

        def search(part: slice) -> None:
            ranked = self._ranked(queries[part], finder(queries[part], k))
            found.rows[part], found.distances[part] = ranked.rows, ranked.distances

        parts = (slice(start, start + step) for start in range(0, len(queries), step))
        run_blocks(search, parts, cost=len(queries) * self.features.size)
        return found

    def _ranked(self, queries: Floats, candidates: Integers) -> Neighbours:
        """Order by distances taken from the differences, which no batch size can change."""
        candidates = np.sort(candidates, axis=1)
        squared = np.empty(candidates.shape)
        for part in blocks(len(queries), candidates.shape[1] * queries.shape[1], 2**17):
            offsets = self.features.take(candidates[part], axis=0)
            offsets -= queries[part, None]
            squared[part] = np.vecdot(offsets, offsets)
        order = np.argsort(squared, axis=1, kind="stable")
        nearest = np.take_along_axis(candidates, order, axis=1)
        return Neighbours(nearest, np.sqrt(np.take_along_axis(squared, order, axis=1)))


def _recall(distances: Floats, truth: Neighbours) -> float:
    """A row as near as the true k-th counts, since duplicates are as good as each other."""
    return float((distances <= truth.distances[:, -1:]).mean())
