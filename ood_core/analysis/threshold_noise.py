"""How far two studies' rates differ by the luck of their calibration rows alone.

A threshold is the k-th strangest calibration row. One more strange row in that draw would raise it
by one step, and change a rate by the share of its rows that lie within a step. So each calibration
row has a pull on each rate, and the variance is the sum of their squares (the delta method). A row
that calibrates both studies pulls both rates, which cancels.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from ood_core.base.arrays import Floats, Integers, Mask
from ood_core.judging.judge import Judge
from ood_core.judging.ranked_rows import RankedRows
from ood_core.rows.roles import Role
from ood_core.study.study import Study
from ood_core.study.view_part import GROUP, calibrating

REACH = 1  # standard deviations of the threshold, on each side, over which a step is averaged
OWN_STEP = 0.5  # the variance, in steps, that is left where the same rows are strangest in both


class Flags(NamedTuple):
    """One judge's, on some rows."""

    flagged: Mask
    steps: Floats  # the chance that one step of its threshold turns each row's verdict
    thresholds: Integers  # which one each row meets

    def take(self, rows: Integers) -> "Flags":
        return Flags(self.flagged[rows], self.steps[rows], self.thresholds[rows])

    def among(self, counted: Mask) -> "Flags":
        """For a rate that a verdict changes only on the `counted` rows."""
        return self._replace(steps=self.steps * counted)


class Thresholds:
    """A judge has one or, with `per`, several."""

    def __init__(self, study: Study, judge: Judge) -> None:
        rows = calibrating(study.rows[study.roles == Role.CALIBRATION], study.manifest.grouped)
        self.judge, names = judge, rows["id"]
        if study.manifest.grouped:
            names = rows[GROUP].where(rows[GROUP] != "", names)
        p, pulls, bands = study.verdicts(judge).p[rows.index], [], []
        for own in study.ranked.strata(judge)[0]:
            ordered = np.sort(p[own])
            # Each is ranked among rows that include itself, so the k-th is the first unflagged.
            k = min(int((ordered <= judge.alpha).sum()), len(ordered) - 1)
            reach = math.ceil(REACH * math.sqrt(k + 1))
            low, high = max(k - reach, 0), min(k + reach, len(ordered) - 1)
            bands.append((ordered[low], ordered[high], max(high - low, 1)))
            strange = own & (p <= ordered[k])
            pulls.append(strange - own * strange.sum() / own.sum())
        self._bands = np.array(bands)
        self.pulls = pd.DataFrame(np.transpose(pulls), names.to_numpy()).groupby(level=0).sum()

    def flags(self, ranked: RankedRows) -> Flags:
        verdicts, numbers = ranked.verdicts(self.judge), ranked.strata(self.judge)[1]
        low, high, steps = self._bands[numbers].T
        return Flags(verdicts.flagged, ((low <= verdicts.p) & (verdicts.p < high)) / steps, numbers)


class ThresholdNoise:
    def __init__(self, before: Thresholds, after: Thresholds) -> None:
        self._counts = before.pulls.shape[1], after.pulls.shape[1]
        pulls = pd.concat([-before.pulls, after.pulls], axis=1).fillna(0).to_numpy()
        self._products = pulls.T @ pulls + OWN_STEP * np.eye(sum(self._counts))

    def variance(self, before: Flags, after: Flags) -> float:
        """Of the change in a rate over those rows."""
        sides = zip((before, after), self._counts, strict=True)
        slopes = np.concatenate([np.bincount(it.thresholds, it.steps, n) for it, n in sides])
        return float(slopes @ self._products @ slopes) / max(len(before.steps), 1) ** 2
