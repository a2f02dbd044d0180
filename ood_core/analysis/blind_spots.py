"""What each kind of damage costs the classifier, and how much of that the judge lets through.

A silent error is a row that the classifier gets wrong, and that the judge does not flag.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ood_core.analysis.reasons import Explanation, explain
from ood_core.analysis.slices import LEVEL
from ood_core.base.arrays import Floats, Integers, Mask
from ood_core.base.names import listed
from ood_core.base.stats.rates import Change, Rate, holm, p_higher, percent
from ood_core.judging.judge import Judge
from ood_core.maps.projections import place
from ood_core.rows.sets import IN_SET
from ood_core.study.damaged import ORIGINAL, STRENGTHS
from ood_core.study.study import Study

CLEAN = "clean"  # the kind of all the iD test rows, beside the kinds of damage
HARMLESS = 0.02  # the most accuracy that a harmless change costs
NOISY = 0.05  # the least share of its rows that it must newly flag, to be worth a word
FAITHFUL = 0.95  # the share of the originals that must fare as they do in the study


@dataclass(frozen=True, eq=False)
class Spot:
    """One kind of damage at one strength. `rows` are damaged rows, or for `CLEAN` the study's."""

    kind: str
    title: str
    meaning: str
    strength: int
    amount: str
    rows: Integers
    is_wrong: Mask
    is_flagged: Mask
    right: Change  # from the originals, over those that have a label
    flags: Change
    silence: Change

    @property
    def name(self) -> str:
        return f"{self.title}, {self.amount}" if self.amount else self.title

    @property
    def accuracy(self) -> Rate:
        return self.right.after

    @property
    def flagged(self) -> Rate:
        return self.flags.after

    @property
    def silent(self) -> Rate:
        return self.silence.after

    @property
    def lost(self) -> float:
        """Of the accuracy."""
        return 0 - self.right.difference

    @property
    def silent_rows(self) -> Integers:
        return self.rows[self.is_wrong & ~self.is_flagged]

    @property
    def is_false_alarm(self) -> bool:
        """It costs next to no accuracy, and clearly raises more alarms."""
        return self.lost <= HARMLESS and self.flags.is_clear and self.flags.difference >= NOISY

    @property
    def record(self) -> dict[str, Any]:
        told: dict[str, Any] = {"kind": self.kind, "strength": self.strength, "name": self.name}
        told |= {"rows": len(self.rows), "labelled": self.accuracy.total}
        rates = {"accuracy": self.accuracy, "flagged": self.flagged, "silent": self.silent}
        for key, rate in rates.items():
            values = (rate.share, *rate.interval) if rate.total else (None,) * 3
            told |= dict(zip((key, f"{key}_low", f"{key}_high"), values, strict=True))
        lost = self.lost if self.accuracy.total else None
        return told | {"accuracy_lost": lost, "harmless_alarms": self.is_false_alarm}


def _changes(
    wrong: tuple[Mask, Mask], flagged: tuple[Mask, Mask], labelled: Mask, groups: Integers | None
) -> tuple[Change, Change, Change]:
    """Of accuracy, flags and silent errors. Each pair is of the originals and their copies."""
    known = None if groups is None else groups[labelled]
    right = [~each[labelled] for each in wrong]
    silent = [(errs & ~flags)[labelled] for errs, flags in zip(wrong, flagged, strict=True)]
    return (
        Change.of(right[0], right[1], known),
        Change.of(flagged[0], flagged[1], groups),
        Change.of(silent[0], silent[1], known),
    )


class BlindSpots:
    """What `stress` found. Print it for its outcome.

    Attributes:
        table: A line for the clean test rows, one for the originals of the damaged rows, and one
            for each kind and strength, the worst kind first. `accuracy`, `flagged` and `silent`
            are shares, each with the `_low` and `_high` ends of its 95% interval.
        remarks: What to know beside the figures.
        record: Call it for all of this, as JSON has it.

    Example:
        >>> table = ood_core.stress(study).table
        >>> print(table.kind[0], table.query("kind == 'units'").flagged.max() > 0.3)
        clean True
    """

    def __init__(self, study: Study, judge: Judge | None = None) -> None:
        self.study, self.judge = study, study.judge_or_own(judge)
        made = study.damaged
        self.damaged = made if made and made.can_judge(self.judge) else None

    @cached_property
    def clean(self) -> Spot:
        study = self.study
        rows = np.flatnonzero(study.test_rows(IN_SET))
        labelled = study.true_classes[rows] >= 0
        wrong = labelled & (study.predicted[rows] != study.true_classes[rows])
        flagged = study.verdicts(self.judge).flagged[rows]
        changes = _changes((wrong, wrong), (flagged, flagged), labelled, study.groups_of(rows))
        told = "Clean", "All the iD test rows, as they are.", 0, ""
        return Spot(CLEAN, *told, rows, wrong, flagged, *changes)

    @cached_property
    def spots(self) -> dict[tuple[str, int], Spot]:
        """By kind and strength, the originals first."""
        if not (damaged := self.damaged):
            return {}
        flagged, table, spots = damaged.ranked.verdicts(self.judge).flagged, damaged.table, {}
        first, *sets = (at[damaged.counted[at]] for at in damaged.sets.values())
        groups = self.study.groups_of(damaged.originals[first])
        for (kind, strength), rows in zip(damaged.sets, (first, *sets), strict=True):
            if not len(rows):
                return {}
            wrong, flags = ((each[first], each[rows]) for each in (damaged.wrong, flagged))
            title, meaning, amount = table[["title", "meaning", "amount"]].iloc[rows[0]]
            changes = _changes(wrong, flags, damaged.labelled[rows], groups)
            told = kind, title, meaning, strength, amount
            spots[kind, strength] = Spot(*told, rows, wrong[1], flags[1], *changes)
        return spots

    @property
    def originals(self) -> Spot:
        return self.spots[ORIGINAL, 0]

    @property
    def has_accuracy(self) -> bool:
        return bool(self.clean.accuracy.total)

    def danger(self, spot: Spot) -> float:
        """Its silent errors or, where no answer is known to be wrong, all that passes."""
        return spot.silent.share if spot.silent.total else 1 - spot.flagged.share

    @cached_property
    def kinds(self) -> list[tuple[Spot, ...]]:
        """Each by strength. They are ranked by the worst, or with no labels by the strongest."""
        keys = dict.fromkeys(kind for kind, strength in self.spots if strength)
        kinds = [tuple(self.spots[key, strength] for strength in STRENGTHS) for key in keys]
        return sorted(kinds, key=lambda path: -self.danger(self._worst_of(path)))

    def _worst_of(self, path: tuple[Spot, ...]) -> Spot:
        return max(path, key=self.danger) if self.has_accuracy else path[-1]

    @property
    def worst(self) -> list[Spot]:
        return [*map(self._worst_of, self.kinds)]

    @property
    def harmless(self) -> list[Spot]:
        """The changes that raise alarms and cost no accuracy, the loudest first."""
        found = (spot for path in self.kinds for spot in path if spot.is_false_alarm)
        return sorted(found, key=lambda spot: -spot.flagged.share)

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.record()["sets"])

    @property
    def remarks(self) -> list[str]:
        study, damaged, remarks = self.study, self.damaged, []
        if not self.has_accuracy:
            remarks.append(
                "No test row has a class, so there is no accuracy and no silent error to count: "
                "this shows only what is flagged."
            )
        if not (damaged and self.spots):
            return remarks
        rows = self.originals.rows
        own = damaged.originals[rows]
        same = study.verdicts(self.judge).flagged[own] == self.originals.is_flagged
        if (
            alike := Rate.of(same & (study.predicted[own] == damaged.predicted[rows]))
        ).share < FAITHFUL:
            remarks.append(
                f"Only {alike.fraction} originals fare as they do in the study, which has no exact "
                "copy of them: judge each kind of damage against their line."
            )
        warnings = damaged.table["warning"]
        for last in (path[-1] for path in self.kinds):
            remarks += [f"{last.name}: {said}"] if (said := warnings.iat[last.rows[0]]) else []
        if marked := len(damaged.sets[ORIGINAL, 0]) - len(rows):
            remarks.append(f"The copies of {marked:,} marked rows count in no figure.")
        return remarks

    def record(self) -> dict[str, Any]:
        """All of it, for JSON."""
        spots = [self.clean, self.originals] if self.spots else [self.clean]
        return {
            "study": self.study.name,
            "judge": self.study.ranked.judge_key(self.judge),
            "alpha": self.judge.alpha,
            "sets": [each.record for each in (*spots, *(it for own in self.kinds for it in own))],
            "remarks": self.remarks,
        }

    @property
    def finding(self) -> str:
        """What breaks the classifier unnoticed."""
        worst, who = self.worst[0], self.study.ranked.short_name(self.judge)
        flags = f"{who} flags {worst.flagged.share:.0%}"
        if not self.has_accuracy:
            return f"{worst.name}, is noticed least: {flags} of those rows."
        before, after, column = worst.silence.before, worst.silent, self.worst_column(worst)
        if worst.silence.interval[0] <= 0:
            overall = f"clearly adds to the originals' {before.share:.0%} of silent errors"
            if column:
                return f"{worst.name}, is worst. {column} Over all columns, no damage {overall}."
            return f"No damage {overall}."
        return (
            f"The worst blind spot is {worst.name}: accuracy goes from "
            f"{worst.right.before.share:.0%} to {worst.accuracy.share:.0%}, {flags}, and "
            f"{after.fraction} rows are silent errors ({after.share:.0%}, from {before.share:.0%})."
            f" {column}"
        ).strip()

    def worst_column(self, spot: Spot) -> str:
        """In a table, says so if a change to one column makes clearly more silent errors."""
        if not (self.damaged and "changed" in self.damaged.table and spot.silent.total):
            return ""
        changed = self.damaged.table["changed"].iloc[spot.rows].astype(str).str.get_dummies("\n")
        silent, names = spot.is_wrong & ~spot.is_flagged, changed.columns
        own, rest = ([Rate.of(silent[changed[name] == it]) for name in names] for it in (1, 0))
        if not len(names) or (p := holm(np.nan_to_num(p_higher(own, rest), nan=1))).min() > LEVEL:
            return ""
        rate, name = own[worst := int(p.argmin())], names[worst]
        return (
            f"Where {listed([name])} is changed, {rate.fraction} are silent errors "
            f"({rate.share:.0%})."
        )

    @property
    def needless_alarms(self) -> str:
        loudest: dict[str, str] = {}
        for spot in self.harmless:
            loudest.setdefault(spot.kind, f"{spot.name} ({spot.flagged.share:.0%} flagged)")
        told = "; ".join(loudest.values())
        return told and f"These cost next to no accuracy, and still raise alarms: {told}."

    def __str__(self) -> str:
        clean, who = self.clean, self.study.ranked.short_name(self.judge)
        rate = f"At {percent(self.judge.alpha)} false alarms, {who}"
        first = f"{rate} flags {clean.flagged.fraction} clean test rows."
        if self.has_accuracy:
            errors = clean.accuracy.total - clean.accuracy.count
            first = (
                f"{rate} lets through {clean.silent.count:,} of the classifier's {errors:,} "
                f"errors. Those silent errors are {clean.silent.share:.1%} of the "
                f"{clean.silent.total:,} clean test rows."
            )
        if not self.spots:
            return first
        told = first, self.finding, self.needless_alarms
        return " ".join(filter(None, told))

    def __repr__(self) -> str:
        return f"<BlindSpots. {self}>"


def explain_damaged(study: Study, judge: Judge, row: int) -> Explanation:
    damaged, alone = study.damaged, np.array([row])
    assert damaged
    answer = int(damaged.predicted[row]), float(damaged.table["confidence"].iat[row])
    return explain(study, judge, damaged.ranked.take(alone), damaged.neighbourhoods(alone), *answer)


@dataclass(frozen=True, eq=False)
class Ways:
    """Where each original goes on a map as one kind of damage grows, and who notices first."""

    places: Floats  # (originals, 4, 2), by strength: the first is the original's own place
    first: Integers  # the `Verdict` at the lowest strength that is flagged; 0 if none is

    @classmethod
    def of(cls, found: BlindSpots, kind: str, projection: str) -> "Ways":
        damaged = found.damaged
        assert damaged
        steps = [found.spots[kind, at].rows for at in STRENGTHS]
        xy, codes = found.study.layout(projection).xy, damaged.ranked.verdicts(found.judge).codes
        places = [place(xy, damaged.stacked("anchors", rows)) for rows in steps]
        said = np.column_stack([codes[rows] for rows in steps])
        first = said[np.arange(len(said)), (said > 0).argmax(axis=1)]
        return cls(np.stack([xy[damaged.originals[steps[0]]], *places], axis=1), first)
