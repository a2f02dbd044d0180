"""The test rows that two studies share, and how the verdicts on them changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np
import pandas as pd

from ood_core.analysis.slices import LEVEL, errors_of
from ood_core.base.arrays import Integers, Mask
from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.base.stats.rates import Change, holm, percent
from ood_core.judging.judge import Judge
from ood_core.rows.roles import Role
from ood_core.rows.sets import IN_SET, SetKind
from ood_core.study.cuts import LABEL, NO_VALUE, columns_of, cut_of
from ood_core.study.study import Study

LEAST_SLICE = 10  # rows
NEWLY_WRONG = "newly_wrong"  # a turn of the classifier's answer, and not of the verdict
TURNS = {  # the kind of set, and whether the row is flagged afterwards
    "newly_caught": (SetKind.OOD, True),
    "newly_missed": (SetKind.OOD, False),
    "new_false_alarms": (SetKind.IN, True),
    "cleared_false_alarms": (SetKind.IN, False),
    "newly_flagged": (SetKind.UNLABELLED, True),
    "newly_accepted": (SetKind.UNLABELLED, False),
}


class Measure(StrEnum):
    ACCURACY = "accuracy"
    SILENT_ERRORS = "silent_errors"
    FALSE_ALARMS = "false_alarms"
    CATCH = "catch"
    FLAGS = "flags"

    @property
    def noun(self) -> str:
        return self.replace("_", " ")

    @property
    def sign(self) -> int:
        """1 if more is better."""
        return -1 if self in (Measure.SILENT_ERRORS, Measure.FALSE_ALARMS) else 1


FLAGGING = {
    SetKind.IN: Measure.FALSE_ALARMS,
    SetKind.OOD: Measure.CATCH,
    SetKind.UNLABELLED: Measure.FLAGS,
}


@dataclass(frozen=True, eq=False)
class Part:
    """The change in one rate, in a set or in one slice of it."""

    set: str  # "" for all the OOD sets
    kind: SetKind
    measure: Measure
    change: Change
    pairs: Integers  # its places among the comparison's rows
    column: str = ""
    value: str = ""
    p: float = 1.0  # corrected for all that were tested with it
    is_damaged: bool = False  # of the rows that `stress` made, which have no `pairs`

    @property
    def is_whole(self) -> bool:
        """Of all the iD rows, all the damaged ones, or all the OODs."""
        return self.set in ("", IN_SET) and not self.column

    @property
    def stands_out(self) -> bool:
        return self.p <= LEVEL

    @property
    def gain(self) -> float:
        """Positive for the better."""
        return self.measure.sign * self.change.difference


def _corrected(parts: Sequence[Part]) -> list[Part]:
    p_values = holm(np.array([part.change.p for part in parts])).tolist()
    return [replace(part, p=p) for part, p in zip(parts, p_values, strict=True)]


class Pairing:
    """Rows are matched by id, and count only if they are test rows of one kind in both studies.

    Sets, groups and metadata are those of the first.
    """

    def __init__(self, before: Study, after: Study, judges: tuple[Judge, Judge]) -> None:
        self.before, self.after, self.judges = before, after, judges
        self._places = pd.Index(after.rows["id"]).get_indexer(pd.Index(before.rows["id"]))
        matched = np.flatnonzero(self._places >= 0)
        if not len(matched):
            raise ExplorerError(
                f"{before.name} and {after.name} have no id in common: build both from tables with "
                "the same id column, or from the same pictures."
            )
        theirs = self._places[matched]
        alike = np.any([before.of_kind(k)[matched] & after.of_kind(k)[theirs] for k in SetKind], 0)
        tested = before.roles[matched] == Role.TEST, after.roles[theirs] == Role.TEST
        self._unlike, self._half_tested = matched[~alike], matched[alike & (tested[0] != tested[1])]
        self.rows = matched[alike & tested[0] & tested[1]]  # in `before`
        self.after_rows = self._places[self.rows]
        if not len(self.rows):
            raise ExplorerError(
                f"No row is a test row of one kind in both {before.name} and {after.name}: "
                "build both from the same sets."
            )
        self.was: Mask = before.verdicts(judges[0]).flagged[self.rows]
        self.now: Mask = after.verdicts(judges[1]).flagged[self.after_rows]

    def _change(self, pairs: Integers) -> Change:
        return Change.of(self.was[pairs], self.now[pairs], self.before.groups_of(self.rows[pairs]))

    def of_kind(self, kind: SetKind) -> Integers:
        return np.flatnonzero(self.before.of_kind(kind)[self.rows])

    @cached_property
    def caught(self) -> Change:
        return self._change(self.of_kind(SetKind.OOD))

    @cached_property
    def false_alarms(self) -> Change:
        return self._change(self.of_kind(SetKind.IN))

    @cached_property
    def unprovable(self) -> dict[Measure, str]:
        """Why a rate cannot be compared, if marks have taken most of the first study's errors.

        Any new judge trades some errors for others. The rows that are left then show only its
        losses, which prove nothing unless they outnumber the marked errors.
        """
        before, found, marked = self.before, {}, self._half_tested
        marked = marked[self.after.roles[self._places[marked]] == Role.MARKED]
        wrong = errors_of(before, self.judges[0])
        for kind, errors in ((SetKind.OOD, "misses"), (SetKind.IN, "false alarms")):
            pairs, measure = self.of_kind(kind), FLAGGING[kind]
            gone = int((wrong & before.of_kind(kind))[marked].sum())
            left = int(wrong[self.rows[pairs]].sum())
            loss = measure.sign * int(self.was[pairs].sum() - self.now[pairs].sum())
            if gone > left and 0 <= loss <= gone:
                found[measure] = (
                    f"Nothing can be proved of the {measure.noun}: {gone:,} of the {gone + left:,} "
                    f"{errors} are marked, so the rest can show what is lost, but hardly what is "
                    f"gained. Leave at least half of the {errors} unmarked."
                )
        return found

    @cached_property
    def by_set(self) -> list[Part]:
        numbers, parts = self.before.set_numbers[self.rows], []
        for at, info in enumerate(self.before.manifest.sets):
            if len(own := np.flatnonzero(numbers == at)):
                measure = FLAGGING[info.kind]
                parts.append(Part(info.name, info.kind, measure, self._change(own), own))
        return _corrected(parts)

    def _slices(self, whole: Part) -> Iterator[Part]:
        sides = dict.fromkeys(columns_of(self.after), (self.after, self.after_rows))
        sides |= dict.fromkeys(columns_of(self.before), (self.before, self.rows))
        for column, (study, rows) in sides.items():
            cut = cut_of(study, column)
            numbers = cut.numbers[rows[whole.pairs]]
            sizes = np.bincount(numbers)
            for at in np.flatnonzero(sizes >= LEAST_SLICE):
                is_whole = sizes[at] == len(numbers)
                if not is_whole or (column == LABEL and cut.names[at] != NO_VALUE):
                    own = whole.pairs[numbers == at]
                    named = replace(whole, column=column, value=cut.names[at])
                    yield replace(named, change=self._change(own), pairs=own)

    @cached_property
    def by_slice(self) -> list[Part]:
        """Of each set, by label and by each metadata column, from the worst change to the best."""
        parts = [part for whole in self.by_set for part in self._slices(whole)]
        return sorted(_corrected(parts), key=lambda part: part.gain)

    def part_name(self, part: Part) -> str:
        if part.is_damaged:
            return f"damaged rows ({part.value})"
        title = self.before.set_info(part.set).title
        if not part.column:
            return title
        name = part.value if part.column == LABEL else f"{part.column}: {part.value}"
        return name if part.kind is SetKind.IN else f"{name} ({title})"

    @cached_property
    def labelled(self) -> Mask:
        first, second = self.before.true_classes, self.after.true_classes
        both: Mask = (first[self.rows] >= 0) & (second[self.after_rows] >= 0)
        return both

    @cached_property
    def wrong(self) -> list[Mask]:
        """Before and after."""
        sides = (self.before, self.rows), (self.after, self.after_rows)
        return [self.labelled & (it.predicted != it.true_classes)[rows] for it, rows in sides]

    def turned(self, turn: str) -> Integers:
        """The places of the rows whose verdict has changed in one of the ways of `TURNS`."""
        if turn == NEWLY_WRONG:
            return np.flatnonzero(self.wrong[1] & ~self.wrong[0])
        kind, flagged = TURNS[turn]
        pairs = self.of_kind(kind)
        return pairs[(self.now[pairs] == flagged) & (self.was[pairs] != flagged)]

    @cached_property
    def unmatched(self) -> dict[str, int]:
        matched = int((self._places >= 0).sum())
        return {
            "only_in_first": len(self.before) - matched,
            "only_in_second": len(self.after) - matched,
            "of_another_kind": len(self._unlike),
            "test_row_in_only_one": len(self._half_tested),
        }

    @property
    def remarks(self) -> list[str]:
        """What does not match."""
        before, after, remarks = self.before, self.after, []
        for which, own, other in (("first", before, after), ("second", after, before)):
            if len(alone := own.rows[~own.rows["id"].isin(other.rows["id"])]):
                remarks.append(
                    f"{len(alone):,} rows are only in the {which} study, in "
                    f"{listed(alone['set'].unique().tolist())}, such as {alone['id'].iat[0]}."
                )
        if len(self._unlike):
            remarks.append(
                f"{len(self._unlike):,} rows are left out for being in unlike sets, such as iD in "
                f"one study and OOD in the other: {before.rows['id'].iat[self._unlike[0]]} is one."
            )
        if len(self._half_tested):
            remarks.append(
                f"{len(self._half_tested):,} rows are left out, since only one study has them as "
                "test rows: the other has marked them, or tunes or calibrates on them."
            )
        first, second = (
            study.rows["label"].iloc[rows].astype(str).to_numpy()
            for study, rows in ((before, self.rows), (after, self.after_rows))
        )
        if relabelled := int(((first != second) & (first != "") & (second != "")).sum()):
            remarks.append(
                f"{relabelled:,} matched rows have other labels in the second study: check that "
                "an id names the same row in both."
            )
        if (rate := after.manifest.judge.alpha) != before.manifest.judge.alpha:
            remarks.append(
                f"The second study's own rate is {percent(rate)} false alarms, and the first's "
                f"{percent(before.manifest.judge.alpha)}: both are compared at one rate."
            )
        return remarks

    @property
    def judge_names(self) -> tuple[str, str]:
        first, second = self.judges
        return self.before.ranked.judge_name(first), self.after.ranked.judge_name(second)
