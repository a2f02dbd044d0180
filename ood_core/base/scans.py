"""Four ways to find a row's likely neighbours: a full scan, a sieve, clusters, and Annoy's trees.

A lone query's scan waits on memory. The sketch is a row's leading principal components and the
length of the rest, and no two rows are nearer than their sketches are.
"""

import math
from collections.abc import Iterator

import numpy as np

from ood_core.base.arrays import Floats, Integers, Mask, blocks
from ood_core.base.stats.gaussians import rows_by_class

QUERIES = 1024  # in a block
TILE_VALUES = 2**21  # of the product at a time: few enough to stay in the cache
SAMPLE_ONE_IN = 16
GROUPS = 128
SHORT = 2 * GROUPS * SAMPLE_ONE_IN  # rows; fewer are quicker to partition whole


class Scan:
    """A sample of the rows sets a bar for each query, and only rows that pass it are sorted."""

    def __init__(self, features: Floats, centre: Floats, dtype: type[np.floating]) -> None:
        count, width = features.shape
        self._centre = centre.astype(dtype)
        # Shuffled, so that the first rows are a fair sample even of a file sorted by class.
        self._rows = np.random.default_rng(0).permutation(count).astype(np.int32)
        # Rows are (y, -|y|^2 / 2), so a product with (x, 1) is largest for the nearest y.
        self._table = np.empty((count, width + 1), dtype)
        for part in blocks(count, width, 2**17):
            centred = features.take(self._rows[part], axis=0) - self._centre
            self._table[part, :width] = centred
            self._table[part, width] = -0.5 * np.vecdot(centred, centred)
        if dtype is np.float64:  # so that duplicate rows rank in the same order in every batch
            self._table[:, width] *= 1 + 16 * np.finfo(dtype).eps * np.arange(count)

    def candidates(self, queries: Floats, k: int) -> Integers:
        """Each query's `k` nearest rows, in no order, as far as this precision can tell."""
        extended = np.ones((len(queries), self._table.shape[1]), self._table.dtype)
        extended[:, :-1] = queries - self._centre
        places: Integers = np.empty((len(queries), k), np.int64)
        unsettled: Integers = np.arange(len(queries))
        if len(self._table) >= SHORT and k <= GROUPS:
            places, unsettled = _best_of_each(*self._passing(extended, k), len(queries), k)
        for part in blocks(len(unsettled), len(self._table), 2**22):
            places[unsettled[part]] = _largest(extended[unsettled[part]] @ self._table.T, k)
        return self._rows.take(places)

    def _passing(self, extended: Floats, k: int) -> tuple[Integers, Floats]:
        """The flat positions, in a (rows, queries) product, and the values that pass the bars."""
        count = len(extended)
        sampled = len(self._table) // SAMPLE_ONE_IN // GROUPS * GROUPS
        tile = self._table[:sampled] @ extended.T
        # The sample holds about `expected` of the k nearest, and very seldom `rank` of them.
        expected = k / SAMPLE_ONE_IN
        rank = int(expected + 3 * expected**0.5 + 3)
        maxima = tile.reshape(-1, GROUPS, count).max(axis=0)
        bars = np.partition(maxima.T.copy(), -rank, axis=1)[:, -rank].copy()
        positions = [_true_positions(tile > bars)]
        values = [tile.take(positions[0])]
        rest = self._table[sampled:]
        memory = np.empty((min(len(rest), TILE_VALUES // count), count), tile.dtype)
        for part in blocks(len(rest), count, TILE_VALUES):
            tile = np.matmul(rest[part], extended.T, out=memory[: len(rest[part])])
            passed = _true_positions(tile > bars)
            positions.append(passed + (sampled + part.start) * count)
            values.append(tile.take(passed))
        return np.concatenate(positions), np.concatenate(values)


def _true_positions(mask: Mask) -> Integers:
    """`np.flatnonzero`, but quicker on a sparse mask, whose cells it skips eight at a time."""
    if mask.size % 8:
        return np.flatnonzero(mask)
    words = mask.reshape(-1).view(np.uint64)
    used = np.flatnonzero(words != 0)
    within = np.flatnonzero(words.take(used).view(np.bool_))
    return 8 * used.take(within >> 3) + (within & 7)


def _best_of_each(
    positions: Integers, values: Floats, count: int, k: int
) -> tuple[Integers, Integers]:
    """Each query's `k` best places, and the queries for which fewer than `k` passed."""
    places = positions // count
    owners = (positions - places * count).astype(np.min_scalar_type(count))
    order = np.argsort(owners, kind="stable")
    sizes = np.bincount(owners, minlength=count)
    filled = np.arange(max(k, sizes.max())) < sizes[:, None]
    # Unequal padding, since a partition is slow on many equal values.
    padding = np.linspace(-1, -0.5, filled.shape[1]) * np.finfo(values.dtype).max
    closeness = np.tile(padding.astype(values.dtype), (count, 1))
    where = np.zeros(filled.shape, np.int64)
    closeness[filled], where[filled] = values.take(order), places.take(order)
    return np.take_along_axis(where, _largest(closeness, k), axis=1), np.flatnonzero(sizes < k)


def _largest(values: Floats, k: int) -> Integers:
    return np.argpartition(values, -k, axis=1)[:, -k:]


AXES = 14
SAMPLE = 4000  # rows, behind the axes
FIRST_ONE_IN = 32
SLACK = 1e-5  # for rounding, relative to the squared lengths
MOST_SHARE = 1 / 6  # of the rows; gathering more is slower than a scan


class Sieve:
    def __init__(self, features: Floats, centre: Floats) -> None:
        self._features, self._centre = features, centre.astype(np.float64)
        sample = features[:: max(1, len(features) // SAMPLE)] - self._centre
        self._axes = np.linalg.eigh(sample.T @ sample)[1][:, -AXES:].copy()
        # Columns are (s, -|s|^2 / 2), so a product with (t, 1) is largest for the nearest s.
        self._table = np.empty((AXES + 2, len(features)), np.float32)
        for part in blocks(len(features), features.shape[1], 2**17):
            sketches = self._sketches(features[part])
            self._table[:-1, part] = sketches.T
            self._table[-1, part] = -0.5 * np.vecdot(sketches, sketches)

    def _sketches(self, rows: Floats) -> Floats:
        centred = rows - self._centre
        leading = centred @ self._axes
        rest = np.vecdot(centred, centred) - np.vecdot(leading, leading)
        return np.column_stack([leading, np.sqrt(np.maximum(rest, 0))])

    def candidates(self, query: Floats, k: int) -> Integers | None:
        """The `k` nearest rows, in no order. None if too many rows pass the sieve."""
        [sketch] = self._sketches(query[None])
        closeness = np.append(sketch, 1).astype(np.float32) @ self._table
        rank = 3 * k // FIRST_ONE_IN + 2
        bar = np.partition(closeness[::FIRST_ONE_IN], -rank)[-rank]
        rows = np.flatnonzero(closeness >= bar)
        if not k <= len(rows) <= MOST_SHARE * len(closeness):
            return None
        reach, own = np.partition(self._squared(query, rows), k - 1)[k - 1], sketch @ sketch
        rows = np.flatnonzero(closeness >= np.float32((own - reach) / 2 - SLACK * (own + reach)))
        if not k <= len(rows) <= MOST_SHARE * len(closeness):
            return None
        return rows[np.argpartition(self._squared(query, rows), k - 1)[:k]]

    def _squared(self, query: Floats, rows: Integers) -> Floats:
        offsets = self._features.take(rows, axis=0)
        offsets -= query
        squared: Floats = np.einsum("nd,nd->n", offsets, offsets)
        return squared


BEHIND_A_MEAN = 40  # sampled rows
ROUNDS = 8  # of k-means


class Clusters:
    """An inverted file (Sivic and Zisserman, 2003): a query reads only its nearest clusters."""

    def __init__(self, features: Floats, centre: Floats) -> None:
        self._features, self._centre = features, centre
        count = math.isqrt(len(features))
        sample = features[
            np.random.default_rng(0).permutation(len(features))[: BEHIND_A_MEAN * count]
        ]
        self._means = sample[:count]
        for _ in range(ROUNDS):
            members = rows_by_class(self._homes(sample))
            self._means = np.stack([sample[rows].mean(axis=0) for rows in members])
        used, self._owners = np.unique(self._homes(features), return_inverse=True)
        self._means, self._members = self._means[used], list(rows_by_class(self._owners))

    def _gaps(self, rows: Floats) -> Iterator[Floats]:
        """In blocks, half the squared distance to each mean, but for a constant of the row's."""
        means = self._means - self._centre
        halves = 0.5 * np.vecdot(means, means)
        for part in blocks(len(rows), max(means.shape)):
            yield halves - (rows[part] - self._centre) @ means.T

    def _homes(self, rows: Floats) -> Integers:
        return np.concatenate([gaps.argmin(axis=1) for gaps in self._gaps(rows)])

    def _nearest(self, rows: Floats, count: int) -> Integers:
        parts = (gaps.argsort(axis=1)[:, :count].astype(np.int16) for gaps in self._gaps(rows))
        return np.concatenate(list(parts))

    def effort(self, queries: Floats, neighbours: Integers, recall: float) -> tuple[int, float]:
        """How many clusters hold `recall` of the true `neighbours`, and what share of the rows."""
        order, sizes = self._nearest(queries, len(self._means)), np.bincount(self._owners)
        turns = np.take_along_axis(order.argsort(axis=1), self._owners[neighbours], axis=1)
        fewest = np.searchsorted(np.sort(sizes).cumsum(), neighbours.shape[1])  # for k rows at all
        probes = 1 + int(max(np.quantile(turns, recall, method="higher"), fewest))
        return probes, float(sizes[order[:, :probes]].sum(axis=1).mean() / sizes.sum())

    def candidates(self, queries: Floats, k: int, probes: int) -> Integers:
        """Each query's `k` nearest rows, in no order, among its `probes` nearest clusters."""
        best = np.full((len(queries), k), -np.inf, self._features.dtype)
        found = np.zeros((len(queries), k), np.int32)
        # Its own cluster comes first, so that most others have nothing to add.
        for asked in np.split(self._nearest(queries, probes), [1] if probes > 1 else [], axis=1):
            for places in rows_by_class(asked.ravel()):
                cluster, asking = asked.flat[places[0]], places // asked.shape[1]
                self._read(cluster, queries, asking, best, found)
        return found

    def _read(
        self, cluster: int, queries: Floats, asking: Integers, best: Floats, found: Integers
    ) -> None:
        """Update the rows `found` so far, and `best`: minus half their squared distances."""
        members, mean, k = self._members[cluster], self._means[cluster], best.shape[1]
        table = self._features.take(members, axis=0) - mean
        table = np.column_stack([table, -0.5 * np.vecdot(table, table)])
        for part in blocks(len(asking), len(members), 2**19):
            centred = queries.take(asking[part], axis=0) - mean
            own = 0.5 * np.vecdot(centred, centred)
            tile = np.column_stack([centred, np.ones_like(own)]) @ table.T
            gains = np.flatnonzero(tile.max(axis=1) - own > best[asking[part]].min(axis=1))
            gaining = asking[part][gains]
            joined = np.hstack([best[gaining], tile[gains] - own[gains, None]])
            kept = _largest(joined, k)
            earlier = np.take_along_axis(found[gaining], kept.clip(max=k - 1), axis=1)
            found[gaining] = np.where(kept < k, earlier, members[(kept - k).clip(0)])
            best[gaining] = np.take_along_axis(joined, kept, axis=1)


TREES = 32
BUILDERS = 4  # each has a seed of its own, so a fixed number gives the same trees everywhere


class AnnoyTrees:
    def __init__(self, features: Floats, centre: Floats) -> None:
        from annoy import AnnoyIndex

        self._centre = centre
        self._annoy = AnnoyIndex(features.shape[1], "euclidean")
        self._annoy.set_seed(1)
        for part in blocks(len(features), features.shape[1], 2**16):
            for number, row in enumerate((features[part] - centre).tolist(), part.start):
                self._annoy.add_item(number, row)
        self._annoy.build(TREES, BUILDERS)

    def candidates(self, queries: Floats, k: int, effort: int) -> Integers:
        """The `k` nearest among about `effort` rows that the trees offer for each query."""
        effort = max(effort, k * TREES)  # every tree may offer the same rows
        rows = (queries - self._centre).tolist()
        return np.array([self._annoy.get_nns_by_vector(row, k, effort) for row in rows], np.int32)
