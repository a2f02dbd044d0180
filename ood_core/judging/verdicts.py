"""What a judge says of each row."""

import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from ood_core.base.arrays import Array, Floats, Integers, Mask
from ood_core.base.errors import ExplorerError
from ood_core.base.stats.pvalues import q_values
from ood_core.base.stats.rates import percent
from ood_core.judging.calibration import RankScale
from ood_core.judging.judge import Judge


class Verdict(IntEnum):
    NONE = 0
    EPISTEMIC = 1
    ALEATORIC = 2
    BOTH = 3


_NAMES = np.array([verdict.name.lower() for verdict in Verdict])


def check_fdr(judge: Judge, fdr: float) -> None:
    if not 0 < fdr < 1:
        raise ExplorerError(
            f"The false discovery rate is a share between 0 and 1, not {fdr:g}: for 10%, give 0.1."
        )
    if judge.detector == "each":
        raise ExplorerError(
            "The false alarms of each add up, so their share cannot be bounded: use together."
        )


@dataclass(frozen=True, eq=False)
class PValueCounts:
    """All that a false discovery rate takes of some rows, however many."""

    p: Floats  # distinct, and ascending
    ranks: Integers  # the largest that has each
    counts: Integers

    @classmethod
    def of(cls, p: Floats, ranks: Integers, counts: Integers | None = None) -> "PValueCounts":
        distinct, places = np.unique(p, return_inverse=True)
        np.maximum.at(largest := np.zeros(len(distinct), ranks.dtype), places, ranks)
        return cls(distinct, largest, np.bincount(places, counts).astype(np.int64))

    def joined(self, other: "PValueCounts") -> "PValueCounts":
        pairs = zip(astuple(self), astuple(other), strict=True)
        return PValueCounts.of(*map(np.concatenate, pairs))

    @property
    def q(self) -> Floats:
        return q_values(self.p, self.counts)


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Ranks do not depend on alpha, but for what `per` pools: moving it costs one comparison."""

    judge: Judge
    scale: RankScale
    eu_ranks: Integers  # the rank limit from which an EU indicator flags the row
    au_ranks: Integers  # either is `scale.never` if none ever does
    indicator_ranks: Mapping[str, Integers]  # the same for each indicator that is consulted
    own_steps: Integers | None = None  # under `per`, the steps of each row's own stratum
    fdr: float | None = None  # which then sets the limit, in place of the judge's alpha
    among: PValueCounts | None = (
        None  # the rows that `fdr` is about, if these are only a chunk of them
    )

    def at(self, alpha: float) -> "Verdicts":
        return replace(self, judge=replace(self.judge, alpha=alpha))

    def sifted(self, fdr: float, among: PValueCounts | None = None) -> "Verdicts":
        """With a limit at which at most that share of these rows' flags is expected to be false."""
        check_fdr(self.judge, fdr)
        return replace(self, fdr=fdr, among=among)

    @cached_property
    def batch(self) -> PValueCounts:
        return self.among or PValueCounts.of(self.p, self.ranks)

    @cached_property
    def limit(self) -> int:
        if self.fdr is None:
            return self.scale.limit(self.judge.alpha)
        return int(self.batch.ranks[self.batch.q <= self.fdr * (1 + 1e-12)].max(initial=0))

    @cached_property
    def codes(self) -> Integers:
        """Each row's `Verdict`."""
        by_eu, by_au = (
            (ranks <= self.limit).view(np.uint8) for ranks in (self.eu_ranks, self.au_ranks)
        )
        return by_eu + 2 * by_au

    @property
    def names(self) -> Array:
        """Each row's verdict: `none`, `epistemic`, `aleatoric` or `both`."""
        return _NAMES[self.codes]

    @property
    def flagged(self) -> Mask:
        return self.codes > 0

    @property
    def ranks(self) -> Integers:
        """The limit from which the judge flags each row."""
        return np.minimum(self.eu_ranks, self.au_ranks)

    @property
    def p(self) -> Floats:
        """The smallest alpha at which the judge flags each row."""
        if self.own_steps is None:
            return self.scale.p(self.ranks)
        return self.ranks * self.own_steps // self.scale.steps / self.own_steps

    @cached_property
    def q(self) -> Floats:
        """The smallest false discovery rate at which each row is flagged, among these rows."""
        return self.batch.q[np.searchsorted(self.batch.p, self.p)]

    def fired(self, row: int) -> list[str]:
        """The consulted indicators that flag one row."""
        return [key for key, ranks in self.indicator_ranks.items() if ranks[row] <= self.limit]

    @property
    def warning(self) -> str | None:
        """Says so if the false discovery rate leaves nothing flagged."""
        if self.fdr is None or self.limit:
            return None
        lowest, rows = self.batch.p[0], int(self.batch.counts.sum())
        told = (
            f"No row stands out enough for {percent(self.fdr)} false discoveries: the "
            f"{self.batch.counts[0]:,} strangest of {rows:,} have p = {lowest:.2g}"
        )
        least = math.ceil(100 * self.batch.q[0]) / 100
        return told + (f", and the lowest rate that flags any is {least:g}." if least < 1 else ".")
