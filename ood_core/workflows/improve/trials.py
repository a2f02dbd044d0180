"""Tries judges on rows that they have not learnt from. No calibration row or test row is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ood_core.base.arrays import Floats, Integers, Mask
from ood_core.judging.choosing import FEWEST_ROWS, Contest
from ood_core.judging.judge import Judge
from ood_core.rows.roles import Role
from ood_core.study.marks import Mark
from ood_core.workflows.improve.case import MarkedStudy
from ood_core.workflows.improve.learning import Learning

FOLDS = 3
LEAST_PART = 20  # rows of a class or set; in fewer, a loss cannot be told from chance
TUNING_ROWS, OUTLIERS, INLIERS = "OOD tuning rows", "marked outliers", "marked inliers"


class TrialRows(NamedTuple):
    name: str
    rows: Integers
    wanted: bool  # whether they should be flagged


class Gain(NamedTuple):
    """Of one pool. Its gain is a mean over rates from 0 to twice alpha, which is less noisy."""

    rows: int
    gain: float
    error: float  # of the gain
    won: int  # rows that are now judged rightly, at alpha itself
    lost: int

    @classmethod
    def of(cls, before: Floats, after: Floats) -> "Gain":
        """For each row, the share of those rates at which it is judged rightly."""
        was, now = before >= 0.5, after >= 0.5
        counts = int((now & ~was).sum()), int((was & ~now).sum())
        gains = after - before
        return cls(len(gains), float(gains.mean()), float(gains.std() / len(gains) ** 0.5), *counts)


@dataclass(frozen=True)
class JudgeTrial:
    """How one judge fares against that of its `Ground`."""

    judge: Judge
    pools: dict[str, Gain]
    parts: dict[str, Gain]  # the OOD tuning rows, by class or else by set

    @property
    def _weights(self) -> Floats:
        """The pools count alike, unless they have only a handful of rows."""
        sizes = np.minimum([each.rows for each in self.pools.values()], FEWEST_ROWS)
        return sizes / max(sizes.sum(), 1)

    @property
    def gain(self) -> float:
        gains = [each.gain for each in self.pools.values()]
        return float(self._weights @ gains) if gains else np.nan

    @property
    def error(self) -> float:
        return float(np.linalg.norm(self._weights * [each.error for each in self.pools.values()]))

    @property
    def won(self) -> int:
        return sum(each.won for each in self.pools.values())

    @property
    def lost(self) -> int:
        return sum(each.lost for each in self.pools.values())

    @property
    def worst(self) -> tuple[str, float] | None:
        """The class or set that fares worst, with its gain."""
        gains = ((name, each.gain) for name, each in self.parts.items())
        return min(gains, key=lambda part: part[1], default=None)


class Ground:
    """The rows on which remedies are ranked.

    OOD tuning rows stand for the marks in their own sets. Other marks are judged in folds, by a
    remedy that has not seen them.
    """

    def __init__(self, case: MarkedStudy, judge: Judge) -> None:
        """Gains are over `judge`."""
        self.case, study = case, case.study
        judge = study.ranked.resolved(judge)
        # Indicators that each have the whole rate would not be compared at the same one.
        self.own = replace(judge, detector="together") if judge.detector == "each" else judge
        self._inside = np.flatnonzero((case.set_numbers == 0) & (case.roles <= Role.CHOICES))
        numbers = case.set_numbers
        tuning = np.flatnonzero(np.isin(numbers, study.ood_numbers) & (case.roles == Role.CHOICES))
        tuning = tuning if len(tuning) >= FEWEST_ROWS else tuning[:0]
        earlier = np.flatnonzero(study.roles == Role.MARKED)  # the judge may know these already
        outliers, inliers = (np.setdiff1d(case.usable_marks(mark), earlier) for mark in Mark)
        pools = [
            TrialRows(TUNING_ROWS, tuning, True),
            TrialRows(OUTLIERS, outliers[~np.isin(numbers[outliers], numbers[tuning])], True),
            TrialRows(INLIERS, inliers[(numbers[inliers] != 0) | (not len(tuning))], False),
        ]
        can_rank = len(self._inside) >= FEWEST_ROWS
        self.pools = [pool for pool in pools if len(pool.rows) and can_rank]

    def _flagged(self, learning: Learning, rows: Integers, judges: Sequence[Judge]) -> Floats:
        """(judges, rows): the share of the rates that flag each, going by the iD tuning rows."""
        ranked = learning.scores([self._inside, rows], judges)
        contest = Contest(ranked, np.repeat([0, 1], [len(self._inside), len(rows)]), {})
        rates = np.array([contest.row_rates(judge)[len(self._inside) :] for judge in judges])
        return np.maximum(1 - rates / (2 * self.own.alpha), 0)

    def _held_out(self, learning: Learning, rows: Integers, judges: Sequence[Judge]) -> Floats:
        if not np.isin(rows, [*learning.outliers, *learning.inliers]).any():
            return self._flagged(learning, rows, judges)
        units, flagged = self.case.units, np.empty((len(judges), len(rows)))
        folds = np.unique(units[rows], return_inverse=True)[1] % FOLDS
        for held in (folds == fold for fold in np.unique(folds)):
            blind = learning.without(np.flatnonzero(np.isin(units, units[rows[held]])))
            # With its only example held out, a remedy is the judge that it started from.
            asked = judges if blind.added == learning.added else [self.own] * len(judges)
            flagged[:, held] = self._flagged(blind, rows[held], asked)
        return flagged

    def _right(self, learning: Learning, pool: TrialRows, judges: Sequence[Judge]) -> Floats:
        flagged = self._held_out(learning, pool.rows, judges)
        return flagged if pool.wanted else 1 - flagged

    @cached_property
    def _before(self) -> list[Floats]:
        return [self._right(Learning(self.case), pool, [self.own])[0] for pool in self.pools]

    def _parts(self, rows: Integers) -> dict[str, Mask]:
        study = self.case.study
        titles = np.array([info.title for info in study.manifest.sets])[study.set_numbers[rows]]
        labels = study.rows["label"].iloc[rows].astype(str)
        names = pd.Series([f"{a} ({b})" if a else b for a, b in zip(labels, titles, strict=True)])
        names = names.where(names.groupby(names).transform("size") >= LEAST_PART, titles)
        parts = {name: (names == name).to_numpy() for name in names.unique()}
        return {name: own for name, own in parts.items() if own.sum() >= LEAST_PART}

    def trials(self, learning: Learning, judges: Sequence[Judge]) -> list[JudgeTrial]:
        trials = [JudgeTrial(judge, {}, {}) for judge in judges]
        for pool, before in zip(self.pools, self._before, strict=True):
            parts = self._parts(pool.rows) if pool.name == TUNING_ROWS else {}
            for trial, after in zip(trials, self._right(learning, pool, judges), strict=True):
                trial.pools[pool.name] = Gain.of(before, after)
                trial.parts.update({k: Gain.of(before[at], after[at]) for k, at in parts.items()})
        return trials

    @property
    def words(self) -> str:
        """What the ranking rests on."""
        if not self.pools:
            return (
                "The remedies cannot be ranked: that takes tuning rows, of which an OOD set has "
                "some from 200 rows on, or marked rows, and 50 iD rows."
            )
        counts = " and ".join(f"{len(pool.rows):,} {pool.name}" for pool in self.pools)
        held_out = (
            " Each marked row is judged by a remedy that has not seen it. Rows are marked "
            "where the judge errs, so those flatter any change."
        )
        return f"Ranked on {counts}, and on no test row." + (
            held_out if self.pools[-1].name != TUNING_ROWS else ""
        )
