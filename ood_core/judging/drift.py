"""Whether batches of new rows are still like the calibration rows: see docs/shipping.md."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.arrays import Integers
from ood_core.base.errors import ExplorerError
from ood_core.base.stats.pvalues import ranks_among
from ood_core.base.stats.two_samples import (
    CUTS,
    OodShare,
    broad_shift,
    few_outliers,
    mix_test,
    ood_share,
    rank_test,
)
from ood_core.judging.judge import CLASS, Judge
from ood_core.judging.ranked_rows import RankedRows
from ood_core.judging.strata import Values
from ood_core.rows.roles import Digests

JUDGE = "judge"


def places(rows: RankedRows, judge: Judge) -> pd.DataFrame:
    """Each row's place in a tally: by its class, by the judge, and by each kind that it consults.

    A stratum has a place for each rank among its calibration rows, and the strata follow in turn.
    """
    calibrating, numbers = rows.strata(judge)
    steps = np.array([own.sum() + 1 for own in calibrating])
    ranks = {JUDGE: np.rint(rows.verdicts(judge).p * steps[numbers]).astype(np.int32)}
    evidence, ordinary = rows.evidence(rows.consulted(judge))
    for kind, scores in evidence.items():
        ranks[str(kind)] = own = np.empty(len(scores), np.int32)
        for number, usual in enumerate(calibrating):
            here = numbers == number
            own[here] = ranks_among(np.sort(ordinary.table[kind][usual]), scores[here])
    starts = (np.cumsum(steps) - steps)[numbers]
    found = {test: starts + own - 1 for test, own in ranks.items()}
    return pd.DataFrame({CLASS: rows.columns(CLASS).codes, **found})


@dataclass(frozen=True, eq=False)
class RankCounts:
    rows: int
    flagged: int
    counts: Mapping[str, Integers]  # of the rows that are tested, at each of `places`

    def __add__(self, other: "RankCounts") -> "RankCounts":
        counts = {test: own + other.counts[test] for test, own in self.counts.items()}
        return RankCounts(self.rows + other.rows, self.flagged + other.flagged, counts)


CHANCE = 0.01
MOST_BATCHES = 2_000
# How the tests divide the chance of a false alarm.
WEIGHTS = {JUDGE: 0.5, "epistemic": 0.2, "aleatoric": 0.2, "classes": 0.1}
REASONS = {
    JUDGE: "more outliers",
    "epistemic": "higher EU",
    "aleatoric": "higher AU",
    "classes": "another mix of classes",
}


class Watch:
    """Tallies rows by batch, in any chunks and order. Its memory grows only with their groups."""

    def __init__(self, usual: RankedRows, judge: Judge, chance: float = CHANCE) -> None:
        """`usual` is the calibration rows themselves, scored, with their columns."""
        if not 0 < chance < 1:
            raise ExplorerError(
                f"A false alarm's chance is between 0 and 1, not {chance:g}: for 1%, give 0.01."
            )
        self.judge, self.chance = judge, chance
        if judge.detector == "each":  # whose false alarms add up, so that it has no p-value
            judge = replace(judge, detector="together")
        self._tester = judge
        self.tallies: dict[str, RankCounts] = {}
        self._classes = usual.columns(CLASS).categories
        own = places(usual, judge)
        self._tests = list(own.columns)
        calibrating = usual.strata(judge)[0]
        self._ends = np.cumsum([rows.sum() + 1 for rows in calibrating])
        self._usual_classes = self._counts(own)[CLASS]
        self._usual_above = np.array([self._above(own, at) for at in range(len(calibrating))])
        self._spokesmen: list[pd.DataFrame] = []

    def add(
        self,
        rows: RankedRows,
        batches: "Values | str",
        groups: tuple[Digests, Digests] | None = None,
    ) -> None:
        """`batches` names each row's, or that of all. `groups` is their units and their digests.

        Only the row with the lowest digest is tested of each group, as in the calibration.
        """
        own, flagged = places(rows, self._tester), rows.verdicts(self.judge).flagged
        names = np.full(len(own), batches, object) if isinstance(batches, str) else batches
        numbers, found = pd.factorize(pd.Series(names))
        if len({*self.tallies, *found}) > MOST_BATCHES:
            raise ExplorerError(
                f"There are over {MOST_BATCHES:,} batches: use a coarser column, such as the day "
                "in place of the time, or fewer sources at once."
            )
        if groups:
            told = own.assign(batch=found[numbers].astype(str), unit=groups[0], digest=groups[1])
            every = pd.concat([*self._spokesmen, told]).sort_values("digest", kind="stable")
            self._spokesmen = [every.drop_duplicates(["batch", "unit"])]
        for name, at in own.groupby(np.asarray(names), sort=False).indices.items():
            counts = self._counts(own.iloc[at[:0] if groups else at])
            tally, name = RankCounts(len(at), int(flagged[at].sum()), counts), str(name)
            self.tallies[name] = self.tallies[name] + tally if name in self.tallies else tally

    def table(self) -> pd.DataFrame:
        """A line for each batch, in the order in which they first came."""
        tallies = dict(self.tallies)
        for spokesmen in self._spokesmen:
            for name, own in spokesmen.groupby("batch"):
                tallies[str(name)] += RankCounts(0, 0, self._counts(own))
        return pd.DataFrame([{"batch": name, **self._line(each)} for name, each in tallies.items()])

    def _counts(self, own: pd.DataFrame) -> dict[str, Integers]:
        sizes = {
            test: len(self._classes) if test == CLASS else self._ends[-1] for test in self._tests
        }
        return {test: np.bincount(own[test], minlength=size) for test, size in sizes.items()}

    def _line(self, tally: RankCounts) -> dict[str, Any]:
        counts = {test: np.split(own, self._ends[:-1]) for test, own in tally.counts.items()}
        p = {
            test: rank_test(counts[test], few_outliers if test == JUDGE else broad_shift)
            for test in WEIGHTS
            if test in counts
        }
        classes, usual = tally.counts[CLASS], self._usual_classes
        p["classes"], changed = mix_test(usual, classes)
        whole = sum(WEIGHTS[test] for test in p)
        adjusted = {test: min(1.0, own * whole / WEIGHTS[test]) for test, own in p.items()}
        reasons = [test for test, own in adjusted.items() if own <= self.chance]
        share = self._share(counts[JUDGE])
        return {
            "rows": tally.rows,
            "alarm": bool(reasons),
            "reasons": reasons,
            "p": min(adjusted.values()),
            "flagged": tally.flagged,
            "ood_share": share.estimate,
            "ood_share_low": share.low,
            "ood_share_high": share.high,
            **{f"p_{test}": adjusted.get(test, math.nan) for test in WEIGHTS},
            "changed_class": self._classes[changed],
            "class_share": classes[changed] / classes.sum(),
            "usual_class_share": usual[changed] / usual.sum(),
            "tested": int(classes.sum()),
        }

    def _above(self, own: pd.DataFrame, stratum: int) -> list[float]:
        """The share of one stratum's calibration rows whose p-value is above each cut."""
        start, end = np.append(0, self._ends)[stratum : stratum + 2]
        # Judged as if it were new, each counted itself, so its place is its rank.
        ranks = own[JUDGE][own[JUDGE].between(start, end - 1)] - start
        if len(ranks) < end - start - 1:  # a pool that borrows all the rows
            return list(1 - np.floor(CUTS * (end - start)) / (end - start))
        return [float((ranks > cut * (end - start)).mean()) for cut in CUTS]

    def _share(self, strata: list[Integers]) -> OodShare:
        sizes, steps = np.array([own.sum() for own in strata]), np.diff(self._ends, prepend=0)
        above = [[own[int(cut * len(own)) :].sum() for cut in CUTS] for own in strata]
        weights = sizes / sizes.sum()
        usual_rows = 1 / (weights**2 / (steps - 1)).sum()
        new = np.sum(above, axis=0) / sizes.sum()
        return ood_share(new, sizes.sum(), weights @ self._usual_above, usual_rows)


def why(line: "pd.Series[Any]") -> str:
    """The reasons for the alarm in one line of `Watch.table`, in words."""
    mix = f" ({line.changed_class}: {line.class_share:.0%}, usually {line.usual_class_share:.0%})"
    return ", ".join(REASONS[test] + mix * (test == "classes") for test in line.reasons)


def share_words(line: "pd.Series[Any]") -> str:
    """Such as `4.1% (1.2 to 9.8)`."""
    low, high = 100 * line.ood_share_low, 100 * line.ood_share_high
    return f"{line.ood_share:.1%} ({low:.1f} to {high:.1f})"
