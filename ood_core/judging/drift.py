"""Whether batches of new rows are still like the calibration rows: see docs/shipping.md."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.arrays import Floats, Integers
from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.base.stats.contrasts import BatchEffect, Contrasts
from ood_core.base.stats.pvalues import ranks_among
from ood_core.base.stats.two_samples import (
    CUTS,
    OodShare,
    broad_shift,
    few_outliers,
    normal_z,
    ood_share,
    rank_test,
)
from ood_core.judging.baseline import Variation
from ood_core.judging.column_bins import ColumnBins
from ood_core.judging.judge import CLASS, Judge
from ood_core.judging.ranked_rows import RankedRows
from ood_core.judging.strata import Values
from ood_core.rows.roles import Digests

JUDGE, CLASSES, COLUMNS = "judge", "classes", "columns"
CHANCE = 0.01
MOST_BATCHES = 2_000
MOST_STRANGERS = 100  # categories without a bin of their own that are counted, in a batch's column
ORDINARY = 0.2  # a p-value above which few OODs lie
SKEW = 1  # of a clean day's mean score, which a move in any direction raises
# How the tests divide the chance of a false alarm.
WEIGHTS = {JUDGE: 0.5, "epistemic": 0.2, "aleatoric": 0.2, CLASSES: 0.1, COLUMNS: 0.5}
REASONS = {
    JUDGE: "more outliers",
    "epistemic": "higher EU",
    "aleatoric": "higher AU",
    CLASSES: "another mix of classes",
    COLUMNS: "changed columns",
}


def places(rows: RankedRows, judge: Judge) -> dict[str, Integers]:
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
    return {CLASSES: rows.columns(CLASS).codes, **found}


def _test_of(column: ColumnBins) -> str:
    return f"column {column.name}"


@dataclass(frozen=True, eq=False)
class Tally:
    rows: int
    flagged: int
    counts: Integers  # of the rows that are tested: each test's bins in turn

    def __add__(self, other: "Tally") -> "Tally":
        sums = self.rows + other.rows, self.flagged + other.flagged, self.counts + other.counts
        return Tally(*sums)


class Watch:
    """Tallies rows by batch, in any chunks and order. Its memory grows only with their groups."""

    def __init__(
        self,
        usual: RankedRows,
        judge: Judge,
        chance: float = CHANCE,
        columns: Sequence[ColumnBins] = (),
    ) -> None:
        """`usual` is the calibration rows themselves, scored. `columns` are those of a table."""
        if not 0 < chance < 1:
            raise ExplorerError(
                f"A false alarm's chance is between 0 and 1, not {chance:g}: for 1%, give 0.01."
            )
        self.judge, self.chance, self.columns = judge, chance, columns
        if judge.detector == "each":  # whose false alarms add up, so that it has no p-value
            judge = replace(judge, detector="together")
        self._tester = judge
        self.tallies: dict[str, Tally] = {}
        self._classes = usual.columns(CLASS).categories
        own = places(usual, judge)
        self._ranks = [test for test in own if test != CLASSES]
        steps = [rows.sum() + 1 for rows in usual.strata(judge)[0]]
        self._ends = np.cumsum(steps)
        self._usual_above = np.array([self._above(own[JUDGE], at) for at in range(len(steps))])
        p = np.concatenate([np.arange(1, count + 1) / count for count in steps])
        self._contrasts = {test: self._contrasts_of(test, p) for test in own}
        self._usual: dict[str, Integers] = {
            test: np.bincount(at, minlength=len(self._classes if test == CLASSES else p))
            for test, at in own.items()
        }
        self._contrasts |= {_test_of(each): each.contrasts for each in columns}
        self._usual |= {_test_of(each): np.array(each.counts) for each in columns}
        self._starts = np.cumsum([0, *map(len, self._usual.values())])
        self._spokesmen: list[pd.DataFrame] = []
        self._strangers: dict[tuple[str, str, int], Counter[str]] = defaultdict(Counter)

    def _contrasts_of(self, test: str, p: Floats) -> Contrasts:
        if test == CLASSES:
            return Contrasts.of_shares(len(self._classes))
        scores = (few_outliers if test == JUDGE else broad_shift)(p)
        weights = np.c_[(scores - scores.min()) / np.ptp(scores), p > ORDINARY]
        return Contrasts(np.ones(2), weights)  # for its test, and for the share of OODs

    def _places(self, own: Mapping[str, Integers], predictors: pd.DataFrame) -> Integers:
        """A line for each row, with its place among the `counts` for each test."""
        binned = [each.places(predictors[each.name]) for each in self.columns]
        return np.column_stack([*own.values(), *binned]) + self._starts[:-1]

    def _counts(self, own: Integers) -> Integers:
        return np.bincount(own.ravel(), minlength=self._starts[-1])

    def _by_test(self, counts: Integers) -> dict[str, Integers]:
        spans = zip(self._usual, pairwise(self._starts), strict=True)
        return {test: counts[..., start:end] for test, (start, end) in spans}

    def batch_effects(
        self, usual: RankedRows, batches: Values, predictors: pd.DataFrame
    ) -> dict[str, BatchEffect]:
        """From some iD rows, with their own batches. The empty name is no batch's."""
        own, rows = self._places(places(usual, self._tester), predictors), _rows_of(batches)
        counts = self._by_test(np.array([self._counts(own[rows[name]]) for name in rows if name]))
        return {test: each.batch_effect(counts[test]) for test, each in self._contrasts.items()}

    def add(
        self,
        rows: RankedRows,
        batches: "Values | str",
        groups: tuple[Digests, Digests] | None = None,
        predictors: pd.DataFrame | None = None,
    ) -> None:
        """`batches` names each row's, or that of all. `groups` is their units and their digests.

        Only the row with the lowest digest is tested of each group, as in the calibration.
        """
        predictors, flagged = pd.DataFrame(predictors), rows.verdicts(self.judge).flagged
        own = self._places(places(rows, self._tester), predictors)
        names = np.asarray(np.full(len(own), batches, object))
        if len({*self.tallies, *(found := _rows_of(names))}) > MOST_BATCHES:
            raise ExplorerError(
                f"There are over {MOST_BATCHES:,} batches: cut times into longer periods with "
                "⟦every⟧, use a coarser column, or give fewer sources at once."
            )
        if groups:
            told = pd.DataFrame(own).assign(batch=names, unit=groups[0], digest=groups[1])
            self._spokesmen = [_one_of_each(pd.concat([*self._spokesmen, told]))]
        for name, at in found.items():
            tally = Tally(
                len(at), int(flagged[at].sum()), self._counts(own[at[:0] if groups else at])
            )
            self.tallies[name] = self.tallies[name] + tally if name in self.tallies else tally
        for column in (each for each in self.columns if each.edges is None):
            words = predictors[column.name]
            strange = (words.notna() & ~words.isin(column.common)).to_numpy()
            for (name, word), count in Counter(
                zip(names[strange], words[strange], strict=True)
            ).items():
                seen = self._strangers[name, column.name, word not in column.rare]
                if word in seen or len(seen) < MOST_STRANGERS:
                    seen[word] += count

    def table(
        self, names: Mapping[str, str] | None = None, variation: Variation | None = None
    ) -> pd.DataFrame:
        """A line for each batch. `names` gives their order, and may give several one name."""
        names = names or {name: name for name in self.tallies}
        parts: dict[str, list[str]] = defaultdict(list)
        for name, final in names.items():
            parts[final].append(name)
        tallies = {
            final: sum((self.tallies[name] for name in rest), self.tallies[first])
            for final, (first, *rest) in parts.items()
        }
        for spokesmen in self._spokesmen:
            named = _one_of_each(spokesmen.assign(batch=spokesmen["batch"].map(names)))
            for batch, own in named.groupby("batch"):
                tallies[str(batch)] += Tally(0, 0, self._counts(own.iloc[:, :-3].to_numpy()))
        effects = variation.effects if variation else {}
        lines = [{"batch": it, **self._line(tallies[it], effects, parts[it])} for it in tallies]
        return pd.DataFrame(lines).assign(usual_batches=variation.batches if variation else 0)

    def _rank_test(self, test: str, counts: Integers, effect: BatchEffect | None) -> float:
        score = few_outliers if test == JUDGE else broad_shift
        p = rank_test(np.split(counts, self._ends[:-1]), score)
        if not effect or p > 0.4:
            return p
        move = self._contrasts[test].moves(self._usual[test], counts)[0]
        return effect.tail(0, normal_z(p), move, SKEW)

    def _line(
        self, tally: Tally, effects: Mapping[str, BatchEffect], parts: Sequence[str]
    ) -> dict[str, Any]:
        counts = self._by_test(tally.counts)
        p = {test: self._rank_test(test, counts[test], effects.get(test)) for test in self._ranks}
        found = {
            test: each.test(self._usual[test], counts[test], effects.get(test))
            for test, each in self._contrasts.items()
            if test not in self._ranks
        }
        changed = found[CLASSES].surest
        if len(self._classes) > 1:
            p[CLASSES] = found[CLASSES].p
        surest = sorted(self.columns, key=lambda each: found[_test_of(each)].p)
        if surest:
            p[COLUMNS] = found[_test_of(surest[0])].p * len(surest)
        whole = sum(WEIGHTS[test] for test in p)
        adjusted = {
            test: min(1.0, p[test] * whole / WEIGHTS[test]) for test in WEIGHTS if test in p
        }
        reasons = [test for test, own in adjusted.items() if own <= self.chance]
        changes = {
            each.name: each.change(counts[test], found[test], self._named(each, parts))
            for each, test in zip(surest, map(_test_of, surest), strict=True)
            if found[test].p * len(surest) * whole / WEIGHTS[COLUMNS] <= self.chance
        }
        share = self._share(np.split(counts[JUDGE], self._ends[:-1]), effects.get(JUDGE))
        classes, usual = counts[CLASSES], self._usual[CLASSES]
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
            "changed_columns": [*changes],
            "changes": [*changes.values()],
            "tested": int(classes.sum()),
        }

    def _named(self, column: ColumnBins, parts: Sequence[str]) -> list[list[str]]:
        """Some batches' rare categories, and their new ones, the commonest first."""
        kinds = ((self._strangers[it, column.name, new] for it in parts) for new in (False, True))
        counts = [sum(each, Counter[str]()) for each in kinds]
        return [sorted(own, key=lambda word: (-own[word], word)) for own in counts]

    def _above(self, own: Integers, stratum: int) -> list[float]:
        """The share of one stratum's calibration rows whose p-value is above each cut."""
        start, end = np.append(0, self._ends)[stratum : stratum + 2]
        # Judged as if it were new, each counted itself, so its place is its rank.
        ranks = own[(own >= start) & (own < end)] - start
        if len(ranks) < end - start - 1:  # a pool that borrows all the rows
            return list(1 - np.floor(CUTS * (end - start)) / (end - start))
        return [float((ranks > cut * (end - start)).mean()) for cut in CUTS]

    def _share(self, strata: list[Integers], effect: BatchEffect | None) -> OodShare:
        sizes, steps = np.array([own.sum() for own in strata]), np.diff(self._ends, prepend=0)
        above = [[own[int(cut * len(own)) :].sum() for cut in CUTS] for own in strata]
        weights = sizes / sizes.sum()
        usual_rows = 1 / (weights**2 / (steps - 1)).sum()
        new = np.sum(above, axis=0) / sizes.sum()
        worth = sizes.sum() / (
            1 + (sizes.sum() - 1) * (min(1, effect.variances()[1]) if effect else 0)
        )
        return ood_share(new, worth, weights @ self._usual_above, usual_rows)


def _rows_of(batches: Any) -> dict[str, Integers]:
    """In the order in which they first come."""
    names = pd.Series(np.asarray(batches))
    rows = names.groupby(names).indices
    return {str(name): np.asarray(rows[name]) for name in names.unique()}


def _one_of_each(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values("digest", kind="stable").drop_duplicates(["batch", "unit"])


def why(line: "pd.Series[Any]") -> str:
    """The reasons for the alarm in one line of `Watch.table`, in words."""
    mix = f" ({line.changed_class}: {line.class_share:.0%}, usually {line.usual_class_share:.0%})"
    details = {CLASSES: mix, COLUMNS: f" ({listed(line.changed_columns, 3)})"}
    return ", ".join(REASONS[test] + details.get(test, "") for test in line.reasons)


def share_words(line: "pd.Series[Any]") -> str:
    """Such as `4.1% (1.2 to 9.8)`."""
    low, high = 100 * line.ood_share_low, 100 * line.ood_share_high
    return f"{line.ood_share:.1%} ({low:.1f} to {high:.1f})"


def allowance_words(table: pd.DataFrame) -> str:
    """A sentence to add, if the usual difference between batches was known."""
    count = table["usual_batches"].iat[0]
    return f" It allows for how the iD rows' own {count:,} batches differ." if count else ""
