"""A table's column as a few bins: all that a test for drift needs of the calibration rows."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, model_validator

from ood_core.base.arrays import Floats, Integers
from ood_core.base.names import listed
from ood_core.base.records import Record
from ood_core.base.stats.contrasts import Contrasts, Finding

LEVELS = np.array([0.01, 0.05, *np.arange(1, 10) / 10, 0.95, 0.99])  # the quantiles at the edges
FAR = np.array([0.5, 2])  # more edges, so many spans past those: for a few wild values
FEWEST_ROWS = 5  # past an edge, or of a category with a bin of its own
MOST_CATEGORIES = 30
SPREADS = (0.05, 0.25)  # the tails that are taken together
LUMPY = 0.3  # a bin's share, from which a mean rank is too far from normal
RANK_CHANCE, GAP_CHANCE = 0.4, 0.15  # their parts of a column's chance of a false alarm
RARE, NEW = "rare categories", "new categories"


class _Share(NamedTuple):
    bins: Sequence[int]
    what: str  # its rows are
    trend: str = ""  # what the column has become, if they have grown
    opposite: tuple[str, str] | None = None  # the same two of the other rows


def _roundest(value: float, low: float, high: float) -> float:
    """Which reads well, and is no row's own value unless several have it."""
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 16))
    return next((each for each in rounded if low <= each <= high), value)


def _edges(values: Floats) -> list[float]:
    if len(values) < 2 * FEWEST_ROWS:
        return []
    tails = np.minimum(LEVELS, 1 - LEVELS)
    play = np.maximum(np.minimum(tails, 0.1) / 6, 1.5 / len(values))
    spans = np.array([LEVELS, LEVELS - play, LEVELS + play])[:, tails * len(values) >= FEWEST_ROWS]
    edges = sorted({_roundest(*span) for span in np.quantile(values, spans).T.tolist()})
    if span := edges[-1] - edges[0]:
        far = [*(edges[0] - span * FAR), *(edges[-1] + span * FAR)]
        return sorted([*edges, *(_roundest(it, it - span / 5, it + span / 5) for it in far)])
    return [math.nextafter(edges[0], -math.inf), *edges]


class ColumnBins(Record):
    """A number falls over one edge and up to the next. The last bin is that of the gaps."""

    name: str
    edges: tuple[float, ...] | None = None  # None for categories
    common: tuple[str, ...] = ()  # a bin each; then one for the rare, and one for the new
    rare: tuple[str, ...] = ()
    counts: tuple[NonNegativeInt, ...] = ()

    @model_validator(mode="after")
    def _has_every_count(self) -> Self:
        if len(self.counts) not in (0, self.size):
            raise ValueError("The counts are not those of the bins.")
        return self

    @classmethod
    def of(cls, column: "pd.Series[Any]", known: Sequence[str] | None = None) -> "ColumnBins":
        """From the calibration rows. `known` are the training rows' categories, if it has any."""
        if known is None:
            bins = cls(name=str(column.name), edges=tuple(_edges(column.dropna().to_numpy())))
        else:
            sizes = column[column.isin(known)].value_counts().head(MOST_CATEGORIES)
            common = tuple(sizes.index[sizes >= FEWEST_ROWS])
            rare = tuple(each for each in known if each not in common)
            bins = cls(name=str(column.name), common=common, rare=rare)
        counts = np.bincount(bins.places(column), minlength=bins.size)
        return bins.model_copy(update={"counts": tuple(counts.tolist())})

    @property
    def size(self) -> int:
        return len(self.common) + 3 if self.edges is None else len(self.edges) + 2

    def places(self, column: "pd.Series[Any]") -> Integers:
        if self.edges is not None:
            return np.where(column.isna(), self.size - 1, np.searchsorted(self.edges, column))
        words = column.cat.categories
        own = pd.Index(self.common, dtype=object).get_indexer(words)
        own = np.where(own < 0, len(self.common) + ~words.isin(self.rare), own)
        places: Integers = np.append(own, self.size - 1)[column.cat.codes]
        return places

    def _ranges(self, edges: Sequence[float]) -> Iterator[_Share]:
        bins, spelt = range(len(edges) + 1), [f"{edge:.6g}" for edge in edges]
        below = np.cumsum(self.counts[:-2]) / max(1, sum(self.counts[:-1]))
        is_constant = len(edges) == 2
        for at, edge in enumerate(spelt):
            over, under = f"over {edge}", f"up to {edge}"
            if is_constant and not at:
                over, under = f"from {spelt[1]}", f"under {spelt[1]}"
            yield _Share(bins[at + 1 :], over, "higher", (under, "lower"))
        if is_constant or not edges:
            return
        for at, (low, high) in enumerate(pairwise(spelt), 1):
            yield _Share([at], f"over {low} and up to {high}")
        for tail in SPREADS:
            first, last = (int(np.abs(below - each).argmin()) for each in (tail, 1 - tail))
            if first < last and below[first] and below[last] < 1:
                outer = [*bins[: first + 1], *bins[last + 1 :]]
                span = f"{spelt[first]} to {spelt[last]}"
                within = f"within {span}", "less spread out"
                yield _Share(outer, f"outside {span}", "more spread out", within)

    @cached_property
    def _shares(self) -> list[_Share]:
        """The gaps come first."""
        gaps = _Share([self.size - 1], "gaps")
        if self.edges is not None:
            return [gaps, *self._ranges(self.edges)]
        words = [*(listed([word]) for word in self.common), RARE, NEW]
        return [gaps, *(_Share([at], word) for at, word in enumerate(words))]

    @cached_property
    def contrasts(self) -> Contrasts:
        """Each of the shares; and last, for numbers that are spread evenly, their mean rank."""
        counts, shares = np.array(self.counts[:-1]), self._shares
        weights = [np.isin(range(self.size), share.bins) for share in shares]
        chances = [GAP_CHANCE, *[(1 - GAP_CHANCE) / max(1, len(shares) - 1)] * (len(shares) - 1)]
        if self.edges and counts.max() < LUMPY * counts.sum():
            weights.append(np.append((np.cumsum(counts) - counts / 2) / counts.sum(), 0))
            chances = [*np.multiply(chances, 1 - RANK_CHANCE), RANK_CHANCE]
        among = np.ones((self.size, len(weights)))
        among[-1, 1:] = 0  # a gap has no value to compare
        return Contrasts(np.array(chances), np.array(weights, float).T, among)

    def change(self, new: Integers, found: Finding, strangers: Sequence[Sequence[str]]) -> str:
        """Such as `higher, with 72% over 45, usually 50%`. `strangers`: the rare, and the new."""
        at = found.surest
        if at == len(self._shares):  # the mean rank is told by the edge that shows it best
            at = 1 + int((found.z[1 : len(self.edges or ()) + 1] * found.z[-1]).argmax())
        elif self.edges is None and at and found.z[at] < 0 and found.z[1:].max() > -found.z[at] / 2:
            at = 1 + int(found.z[1:].argmax())  # what has come says more than what has gone
        (_, what, trend, opposite), grown = self._shares[at], found.z[at] > 0
        shares = np.array([self.contrasts.means(each)[at] for each in (new, np.array(self.counts))])
        if opposite and not grown:
            (what, trend), shares = opposite, 1 - shares
        if grown and (named := dict(zip((RARE, NEW), strangers, strict=True)).get(what)):
            what += f" ({listed(named, 3)})"
        now, usual = map(_percent, shares)
        return f"{trend}{', with ' * bool(trend)}{now} {what}, usually {usual}"


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"
