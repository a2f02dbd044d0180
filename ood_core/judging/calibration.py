"""The calibration rows' scores, and the ranks that follow from them."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ood_core.base.arrays import Array, Floats, Integers, Scores, ScoreTable
from ood_core.base.cache import Kept
from ood_core.base.stats.pvalues import ranks_among, together_table
from ood_core.base.stats.rates import Rate
from ood_core.detectors.combinations.fitting import Fit
from ood_core.judging.judge import Judge
from ood_core.judging.strata import Columns, Strata, no_columns
from ood_core.rows.roles import Role

FEW_ROWS = 500  # with more, a threshold for 5% strays by under two points
FINE_STEPS = 10**6  # an alpha of six decimals is a whole number of them


@dataclass(frozen=True)
class RankScale:
    """What a rank among so many calibration rows means. Whole ranks need no rounding."""

    rows: int
    grouped: bool = False  # each row stands for a group
    fine: bool = False  # it joins the ranks of several strata, each on a scale of its own

    @classmethod
    def of(cls, roles: Integers, groups: Integers | None = None) -> "RankScale":
        if groups is None:
            return cls(int((roles == Role.CALIBRATION).sum()))
        return cls(len(np.unique(groups[roles == Role.CALIBRATION])), grouped=True)

    @property
    def unit(self) -> str:
        return "groups" if self.grouped else "rows"

    @property
    def steps(self) -> int:
        """The largest rank, whose p-value is 1."""
        return FINE_STEPS if self.fine else self.rows + 1

    @property
    def never(self) -> int:
        """A rank past every limit."""
        return self.steps + 1

    def p(self, ranks: Array) -> Floats:
        return ranks / self.steps

    def limit(self, alpha: float) -> int:
        """The largest rank whose p-value is at most `alpha`."""
        return math.floor(alpha * self.steps + 1e-9)

    def alpha(self, limit: int) -> float:
        """The rate with the fewest decimals that flags up to this rank and no further."""
        exact = limit / self.steps
        rounded = (math.ceil(exact * 10**digits) / 10**digits for digits in range(2, 10))
        return next((alpha for alpha in rounded if self.limit(alpha) == limit), exact)

    def at_least(self, rank: int) -> float:
        """The lowest rate that flags that rank, to a tenth of a percent or to two digits."""
        exact = rank / (self.rows + 1)
        digits = max(3, 1 - math.floor(math.log10(exact)))
        return math.ceil(exact * 10**digits - 1e-9) / 10**digits

    def excess(self, judge: Judge, false_alarms: Rate) -> str | None:
        """Says how far few calibration rows let a threshold stray, if the rate is clearly too high.

        The true rate under the k-th of n calibration scores is Beta(k, n + 1 - k) (Vovk, 2012).
        """
        one_threshold = judge.detector != "each" and not judge.per
        limit, too_high = self.limit(judge.alpha), false_alarms.interval[0] > judge.alpha
        if not (one_threshold and too_high and limit and self.rows < FEW_ROWS):
            return None
        from scipy.special import betaincinv  # which a service's install lacks

        low, high = betaincinv(limit, self.steps - limit, [0.025, 0.975])
        return (
            f"A threshold from only {self.rows:,} calibration {self.unit} gives {low:.1%} to "
            f"{high:.1%} by luck alone: more iD {self.unit} would steady it."
        )


def _key(detector: str | Fit) -> Hashable:
    return detector.info if isinstance(detector, Fit) else detector


def evidence_by_kind(
    kinds: Mapping[str, str], ranks: Callable[[str], Integers]
) -> dict[str, Scores]:
    evidence: dict[str, Scores] = {}
    for key, kind in kinds.items():
        evidence[kind] = evidence.get(kind, 0) - np.log(ranks(key))
    return evidence


class Calibration:
    """Ranks any row's score among those of iD rows that nothing was fitted on."""

    def __init__(
        self, table: ScoreTable, grouped: bool = False, columns: Columns = no_columns
    ) -> None:
        self.table = table
        self.columns = columns
        self.scale = RankScale(len(next(iter(table.values()))), grouped)
        # What does not depend on the new rows is made once, so that a lone row is quick.
        self._sorted, self._own, self._kept = Kept(256), Kept(256), Kept(64)

    def ranks(self, detector: str | Fit, scores: Scores) -> Integers:
        """`detector` is an indicator's key, or a fitted combination."""
        ascending = self._sorted.made(_key(detector), lambda: np.sort(self._own_scores(detector)))
        return ranks_among(ascending, scores)

    def own_ranks(self, detector: str | Fit) -> Integers:
        """Each calibration row's. It is among the scores already, so it does not add the 1."""
        return self._own.made(
            _key(detector), lambda: self.ranks(detector, self._own_scores(detector)) - 1
        )

    def together(self, detectors: Sequence[str | Fit]) -> Integers:
        """Entry r is the `together` rank of a row whose smallest rank by these detectors is r."""

        def table() -> Integers:
            joint = together_table([self.own_ranks(each) for each in detectors])
            return np.append(joint, np.int32(self.scale.never))

        return self._kept.made(("together", *map(_key, detectors)), table)

    def of_evidence(self, kinds: Mapping[str, str]) -> "Calibration":
        """That of each kind's sum of -log rank. `kinds` has the kind of each indicator."""
        table = partial(evidence_by_kind, kinds, self.own_ranks)
        return self._kept.made(("evidence", *kinds.items()), lambda: Calibration(table()))

    def strata(self, per: str, alpha: float, sharing: Sequence[str | Fit]) -> Strata:
        """For a judge whose false alarms those detectors share."""
        return self._kept.made(
            ("strata", per, alpha, *map(_key, sharing)),
            lambda: Strata(per, self.columns(per), alpha, self._ties(sharing) <= 1),
        )

    def within(self, strata: Strata, sharing: Sequence[str | Fit]) -> Integers:
        """Entry (s, r) is the fine rank, in stratum s, of a row whose smallest rank overall is r.

        Detectors are joined among all the calibration rows, and only the result is ranked apart:
        ranks within a small stratum are so coarse that joining those would waste the rate.
        """
        key = "within", strata, *map(_key, sharing)
        return self._kept.made(key, partial(self._within, strata, sharing))

    def _within(self, strata: Strata, sharing: Sequence[str | Fit]) -> Integers:
        ties, possible = self._ties(sharing), np.arange(self.scale.never)
        ranks = [1 + np.searchsorted(np.sort(ties[own]), possible, "right") for own in strata.rows]
        fine = -(-np.array(ranks) * FINE_STEPS // strata.steps[:, None])
        return np.pad(fine, ((0, 0), (0, 1)), constant_values=FINE_STEPS + 1).astype(np.int32)

    def _ties(self, sharing: Sequence[str | Fit]) -> Integers:
        """From which smallest rank a new row is no stranger than each calibration row."""
        # A new row that is beyond it by one detector pushes it down, but not by the others.
        return np.min([self.own_ranks(each) for each in sharing], axis=0) + (len(sharing) == 1)

    def _own_scores(self, detector: str | Fit) -> Scores:
        return detector.score(self.table) if isinstance(detector, Fit) else self.table[detector]
