"""The false-alarm rate that meets a goal.

Thresholds come from the calibration rows. Judges are compared on the half of the OOD tuning rows
that set no weights. No test row is read.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from ood_core.base.arrays import Floats, Integers, Mask
from ood_core.base.errors import ExplorerError
from ood_core.base.stats.rates import Change, Rate, percent
from ood_core.detectors.indicators import Family
from ood_core.judging.calibration import RankScale
from ood_core.judging.judge import Judge
from ood_core.judging.ranked_rows import RankedRows
from ood_core.rows.roles import SMALLEST_SPLIT, Role
from ood_core.rows.sets import SetKind
from ood_core.study import view_part
from ood_core.study.cache import per_study
from ood_core.study.study import Study


@dataclass(frozen=True)
class Budget:
    """Flag at most this share of iD inputs, and catch as many OODs as that allows."""

    alpha: float


@dataclass(frozen=True)
class Catch:
    """Catch this share of OODs, with as few false alarms as that allows."""

    share: float


Goal = Budget | Catch
ROUND_RATES = tuple(whole / 1000 for whole in range(1, 1000))
# `best` is guarded against unforeseen outliers, so only a large and sure lead outweighs it.
LARGE_LEAD, LEVEL = 0.1, 0.05


@per_study
def choosing_rows(study: Study) -> Integers:
    """One row of each group, since only those are like the row of a new one."""
    rows = np.flatnonzero(study.of_kind(SetKind.OOD) & (study.roles == Role.CHOICES))
    return (
        rows[view_part.speaks_for_group(study.rows.iloc[rows])]
        if view_part.GROUP in study.rows
        else rows
    )


@dataclass(frozen=True, eq=False)
class Candidate:
    """A judge, with the rank from which it flags each of the `choosing_rows`."""

    judge: Judge
    ranks: Integers
    scale: RankScale
    rows: RankedRows | None = None  # under `per`, whose ranks move as the rate pools other values

    @classmethod
    def of(cls, study: Study, judge: Judge) -> "Candidate":
        rows = study.ranked.take(choosing_rows(study))
        verdicts = rows.verdicts(judge)
        return cls(judge, verdicts.ranks, verdicts.scale, rows if judge.per else None)

    def flagged(self, alpha: float) -> Mask:
        if self.rows:
            return self.rows.verdicts(replace(self.judge, alpha=alpha)).flagged
        return self.ranks <= self.scale.limit(alpha)

    def caught(self, alpha: float) -> Rate:
        return Rate.of(self.flagged(alpha))

    def curve(self, alphas: Floats) -> Floats:
        return np.array([self.caught(alpha).share for alpha in alphas])

    def meeting(self, goal: Goal) -> Judge:
        """This judge, at the false-alarm rate that the goal calls for."""
        if isinstance(goal, Budget):
            return replace(self.judge, alpha=goal.alpha)
        if not len(self.ranks):
            raise ExplorerError(
                f"A share to catch takes an OOD set of at least {SMALLEST_SPLIT} rows, so that "
                "some can be kept from the test: add one, or give a false-alarm budget."
            )
        # As with a p-value, the 1 stands for the next OOD to come.
        needed = min(len(self.ranks), math.ceil(goal.share * (len(self.ranks) + 1) - 1e-9))
        if self.rows:
            at = bisect_left(ROUND_RATES[:-1], needed, key=lambda alpha: self.caught(alpha).count)
            return replace(self.judge, alpha=ROUND_RATES[at])
        rank = min(int(np.sort(self.ranks)[max(needed, 1) - 1]), self.scale.rows)
        return replace(self.judge, alpha=self.scale.alpha(rank))


@per_study
def candidates(study: Study) -> dict[str, Candidate]:
    """Every judge that keeps to a budget and can score new rows. `each` would overspend it."""
    slow = {key for key, info in study.ranked.indicators.items() if info.family is Family.SURVEYED}
    keys = ["together", *study.self_choosing, *(key for key in study.detectors if key not in slow)]
    return {key: Candidate.of(study, Judge(key)) for key in keys}


@per_study
def recommended(study: Study, goal: Goal, per: str | None = None) -> Judge:
    """`best`, unless a judge that can be packed catches far more at the goal's own rate."""
    best = Candidate.of(study, Judge("best", per=per))
    judge, ranked = best.meeting(goal), study.ranked
    if not len(best.ranks):
        return judge
    rivals = [
        Candidate.of(study, replace(each.judge, per=per)) if per else each
        for each in candidates(study).values()
        if not any(ranked.indicators[key].obstacle for key in ranked.consulted(each.judge))
    ]
    leader = max([best, *rivals], key=lambda each: each.caught(judge.alpha).count)
    lead = Change.of(best.flagged(judge.alpha), leader.flagged(judge.alpha))
    is_clear = lead.difference >= LARGE_LEAD and lead.p * len(rivals) <= LEVEL
    return leader.meeting(goal) if is_clear else judge


def shortfall(study: Study, goal: Goal, judge: Judge) -> str | None:
    """Says so if a share to catch cannot be promised."""
    if isinstance(goal, Budget):
        return None
    caught = Candidate.of(study, judge).caught(judge.alpha)
    if caught.share < goal.share:
        return (
            f"No threshold of {study.ranked.judge_name(judge)} catches {percent(goal.share)} "
            "short of flagging everything: ask for less, or pick another judge."
        )
    if goal.share > caught.total / (caught.total + 1):
        return (
            f"{caught.total:,} held-out OOD rows are too few to promise {percent(goal.share)}, so "
            "the threshold merely catches them all: ask for less, or add OOD rows."
        )
    return None
