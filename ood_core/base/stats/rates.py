"""A count with its denominator and its interval, and how two such rates differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ood_core.base.arrays import Floats, Integers, Mask

Z_95 = 1.959964


@dataclass(frozen=True)
class Rate:
    count: int
    total: int
    worth: float | None = None  # how many independent rows the total is worth, if it is grouped

    @classmethod
    def of(cls, hits: Mask, groups: Integers | None = None) -> "Rate":
        """`groups` numbers each row's group. At worst, a group's rows all fare alike.

        The rows are then worth Kish's effective number: that of the groups, if they are of a size.
        """
        if groups is None or not hits.size:
            return cls(int(hits.sum()), hits.size)
        sizes = np.bincount(groups)
        return cls(int(hits.sum()), hits.size, hits.size**2 / float(sizes @ sizes))

    @property
    def share(self) -> float:
        return self.count / self.total if self.total else math.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% score interval."""
        if not self.total:
            return 0.0, 1.0
        total = self.worth or self.total
        count = self.count * (total / self.total)
        spread = Z_95 * math.sqrt(count * (1 - self.share) + Z_95**2 / 4)
        centre, scale = count + Z_95**2 / 2, total + Z_95**2
        return max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale)

    @property
    def fraction(self) -> str:
        return f"{self.count:,} of {self.total:,}"

    @property
    def percent(self) -> str:
        """Such as `7.9% (6.8 to 9.3)`."""
        low, high = self.interval
        return f"{self.share:.1%} ({100 * low:.1f} to {100 * high:.1f})" if self.total else "n/a"

    def __str__(self) -> str:
        return f"{self.fraction}, {self.percent}" if self.total else self.fraction


def percent(share: float) -> str:
    """With three digits at most: 5%, 0.5%, 12.3%."""
    return f"{100 * share:.3g}%"


def _worth(rates: Sequence[Rate]) -> tuple[Floats, Floats]:
    """The hits and the rows, counted as independent rows."""
    totals = np.rint([rate.worth or rate.total for rate in rates])
    return np.round(totals * [rate.share for rate in rates], 6), totals


def p_higher(rates: Sequence[Rate], others: Sequence[Rate]) -> Floats:
    """Fisher's exact test, one-sided, of each pair. Part of a group's hit counts against it."""
    from scipy.stats import hypergeom

    (hits, rows), (other_hits, other_rows) = _worth(rates), _worth(others)
    hits, other_hits = np.floor(hits), np.ceil(other_hits)
    p: Floats = hypergeom.sf(hits - 1, rows + other_rows, hits + other_hits, rows)
    return p


def holm(p: Floats) -> Floats:
    """Corrected so that any false finding at all has at most that chance (Holm, 1979)."""
    order = np.argsort(p)
    corrected = np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1)


@dataclass(frozen=True)
class Change:
    before: Rate
    after: Rate
    gained: int  # rows that are hits only afterwards
    lost: int
    error: float  # the standard error of `difference`, as if no row were added
    luck: float = 0.0  # the variance that anything but the draw of these rows adds

    @classmethod
    def of(cls, before: Mask, after: Mask, groups: Integers | None = None) -> "Change":
        """A group's rows may all change alike, so the error is taken over the groups' sums."""
        steps = after.astype(np.float64) - before
        centred = steps - steps.sum() / max(len(steps), 1)
        sums = centred if groups is None else np.bincount(groups, centred)
        error = math.sqrt(sums @ sums) / max(len(steps), 1)
        rates = Rate.of(before, groups), Rate.of(after, groups)
        return cls(*rates, int((steps > 0).sum()), int((steps < 0).sum()), error)

    @property
    def rows(self) -> int:
        return self.before.total

    @property
    def difference(self) -> float:
        return self.after.share - self.before.share

    @property
    def interval(self) -> tuple[float, float]:
        """At 95%, with half a row added to each of the four outcomes (Agresti and Min, 2005)."""
        if not self.rows:
            return -1.0, 1.0
        count, step = self.before.worth or self.rows, self.difference
        squares = (self.error * count) ** 2 + count * step**2 + 1
        centre = count * step / (count + 2)
        spread = Z_95 * math.sqrt((squares / (count + 2) - centre**2) / (count + 2) + self.luck)
        return max(-1.0, centre - spread), min(1.0, centre + spread)

    @property
    def is_clear(self) -> bool:
        low, high = self.interval
        return low > 0 or high < 0

    @property
    def p(self) -> float:
        """Of no change, two-sided: McNemar's test with its continuity correction, over groups."""
        count = self.before.worth or self.rows
        if not self.difference:
            return 1.0
        spread = math.sqrt(self.error**2 + self.difference**2 / count + self.luck)
        return math.erfc(max(abs(self.difference) - 1 / count, 0) / spread / math.sqrt(2))

    @property
    def points(self) -> str:
        """Such as `+7.9 (+6.8 to +9.3)`."""
        low, high = (100 * end for end in self.interval)
        return f"{100 * self.difference:+.1f} ({low:+.1f} to {high:+.1f})" if self.rows else "n/a"
