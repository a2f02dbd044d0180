"""Percentile bootstrap intervals for the five metrics, with all resamples computed at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ood_core.base.arrays import Floats, Integers, Scores, blocks
from ood_core.base.stats.metrics import metrics, openood_metrics

RESAMPLES = 500
LARGEST_DRAW = 10_000
ROC_METRICS = ("tnr95", "auroc", "dtacc")
PR_METRICS = ("aupr_in", "aupr_out")
OPENOOD_METRICS = ("fpr95", "trapezoid_in", "trapezoid_out")
FINEST = 4  # decimals of a point; a smaller gap is the arithmetic's, and decides nothing
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


@dataclass(frozen=True, eq=False)
class Estimate:
    """A figure and its value in each resample. Those of one study share their resamples, so a
    difference of two is paired."""

    value: float
    resampled: Floats

    @cached_property
    def interval(self) -> tuple[float, float]:
        low, high = np.percentile(self.resampled, [2.5, 97.5])
        return float(low), float(high)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.resampled - other.resampled)

    @classmethod
    def mean(cls, parts: Sequence["Estimate"]) -> "Estimate":
        value = float(np.mean([part.value for part in parts]))
        return cls(value, np.mean([part.resampled for part in parts], axis=0))

    def decimals(self, bar: float = 0) -> int:
        """One, or as many as it takes for an interval that is clear of the bar to look so."""
        low, high = self.interval
        return next(
            (n for n in range(1, FINEST + 1) if round(low, n) > bar or round(high, n) < bar), 1
        )

    def numerals(self, signed: bool = False, bar: float = 0) -> list[str]:
        """`signed` is for a lead, which is judged against the bar. Zero has no sign."""
        places = self.decimals(bar) if signed else 1
        signs = ("+" if signed and round(x, places) else "" for x in self.figures)
        return [f"{x:{sign}z.{places}f}" for x, sign in zip(self.figures, signs, strict=True)]

    def text(self, signed: bool = False, bar: float = 0) -> str:
        """Such as `87.9 (87.4 to 88.3)`."""
        return "{} ({} to {})".format(*self.numerals(signed, bar)).replace("-", "−")

    @property
    def figures(self) -> tuple[float, ...]:
        """The value, then the ends of its interval if it was resampled."""
        return (self.value, *self.interval) if len(self.resampled) else (self.value,)


class Draws:
    """How often each of a set's rows is drawn in each resample.

    A set of more than `LARGEST_DRAW` rows is dealt at random into that many lots, and the lots are
    drawn. Every row still counts, the variance is the same, and the table stays small.
    The rows of one of `groups` are always drawn together.
    """

    def __init__(self, rows: int, seed: int, groups: Integers | None = None) -> None:
        random = np.random.default_rng(seed)
        units = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        count = int(units.max(initial=-1)) + 1
        lots = min(count, LARGEST_DRAW)
        self.lots: Integers = (random.permutation(count) % lots)[units]
        self.counts = np.empty((RESAMPLES, lots), np.uint8)
        for counts in self.counts:
            counts[:] = np.bincount(random.integers(lots, size=lots), minlength=lots)


@dataclass(frozen=True)
class _Tally:
    """Some resamples of one set, with its rows in order of rising score."""

    drawn: Floats  # (resamples, n)
    running: Floats  # (resamples, n + 1); column i counts the draws of the first i rows

    @classmethod
    def of(cls, counts: Integers, lots: Integers) -> "_Tally":
        drawn = counts.take(lots, axis=1)
        running = np.zeros((len(counts), len(lots) + 1), np.int32)
        np.cumsum(drawn, axis=1, dtype=np.int32, out=running[:, 1:])
        return cls(drawn.astype(np.float32), running.astype(np.float32))

    @property
    def total(self) -> Floats:
        return self.running[:, -1]

    def first(self, rows: Integers) -> Floats:
        return self.running.take(rows, axis=1)

    def after(self, rows: Integers) -> Floats:
        return self.total[:, None] - self.first(rows)

    def average(self, values: Floats) -> Floats:
        mean: Floats = np.vecdot(self.drawn, values) / self.total
        return mean


class Resampling:
    """One detector's scores on the iD rows and on one OOD set's."""

    def __init__(self, inside: Scores, outside: Scores, draws: tuple[Draws, Draws]) -> None:
        orders = np.argsort(inside), np.argsort(outside)
        self.inside, self.outside = inside[orders[0]], outside[orders[1]]
        self._draws = [(d.counts, d.lots[order]) for d, order in zip(draws, orders, strict=True)]

    def estimates(self, names: tuple[str, ...]) -> dict[str, Estimate]:
        """`names` is one of the three groups of metrics, each of which shares most of its work."""
        ways = {ROC_METRICS: self._roc, PR_METRICS: self._precision, OPENOOD_METRICS: self._openood}
        parts = ways[names]()
        resampled = 100 * np.concatenate([np.stack(part) for part in parts], axis=1)
        values = plain_values(self.inside, self.outside, names)
        return {name: Estimate(values[name], resampled[at]) for at, name in enumerate(names)}

    def _tallies(self) -> Iterator[list[_Tally]]:
        for part in blocks(RESAMPLES, len(self.inside) + len(self.outside), 2**17):
            yield [_Tally.of(counts[part], lots) for counts, lots in self._draws]

    def _roc(self) -> Iterator[tuple[Floats, ...]]:
        below, up_to = (self.inside.searchsorted(self.outside, side) for side in ("left", "right"))
        tied = not np.array_equal(below, up_to)
        accepted = self.outside.searchsorted(self.inside, "right")
        for inside, outside in self._tallies():
            needed = np.ceil(inside.total.astype(np.float64) * 19 / 20).astype(np.float32)
            at_95 = (inside.running[:, 1:] >= needed[:, None]).argmax(axis=1)
            slipped = outside.running[np.arange(len(at_95)), accepted[at_95]]
            tpr = inside.first(below) / inside.total[:, None]
            beaten = (tpr + inside.first(up_to) / inside.total[:, None]) / 2 if tied else tpr
            widest = (tpr - outside.running[:, :-1] / outside.total[:, None]).max(axis=1)
            yield 1 - slipped / outside.total, outside.average(beaten), (1 + widest) / 2

    def _precision(self) -> Iterator[tuple[Floats, ...]]:
        both = self.inside, self.outside
        in_accepted, out_accepted = (scores.searchsorted(self.inside, "right") for scores in both)
        in_passed, out_passed = (scores.searchsorted(self.outside, "left") for scores in both)
        for inside, outside in self._tallies():
            yield (
                inside.average(_share(inside.first(in_accepted), outside.first(out_accepted))),
                outside.average(_share(outside.after(out_passed), inside.after(in_passed))),
            )

    def _openood(self) -> Iterator[tuple[Floats, ...]]:
        both = self.inside, self.outside
        at_in, at_out = (
            [[scores.searchsorted(own, side) for scores in both] for side in _SIDES] for own in both
        )
        for inside, outside in self._tallies():
            spared = outside.total - np.ceil(outside.total.astype(np.float64) * 19 / 20)
            at_95 = (outside.running[:, 1:] > spared[:, None]).argmax(axis=1)
            passed = inside.running[np.arange(len(at_95)), at_out[0][0][at_95]]
            ins = [_precision(inside.first(a), outside.first(b)) for a, b in at_in]
            outs = [_precision(outside.after(b), inside.after(a)) for a, b in at_out]
            areas = inside.average(ins[0] + ins[1]) / 2, outside.average(outs[0] + outs[1]) / 2
            yield 1 - passed / inside.total, *areas


def plain_values(inside: Scores, outside: Scores, names: tuple[str, ...]) -> dict[str, float]:
    """With no resampling: at least that group of metrics."""
    if names == OPENOOD_METRICS:
        return openood_metrics(inside, outside)
    return metrics(inside, outside)._asdict()


def _precision(hits: Floats, misses: Floats) -> Floats:
    """1 where nothing is chosen yet, which is where the curve begins."""
    return np.where(hits + misses > 0, _share(hits, misses), np.float32(1))


def _share(hits: Floats, misses: Floats) -> Floats:
    precision: Floats = hits / np.maximum(hits + misses, 1)
    return precision
