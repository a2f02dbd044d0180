"""Two studies on the rows that both test: two checkpoints, two backbones, or before and after."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.arrays import Integers, Mask
from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.base.stats.rates import Change, holm, percent
from ood_core.judging.judge import Judge
from ood_core.rows.roles import Role
from ood_core.rows.sets import SetKind
from ood_core.study.cuts import LABEL, NO_VALUE, columns_of, cut_of
from ood_core.study.study import Study, open_study

LEAST_SLICE = 10  # rows
LEVEL = 0.05  # the chance that any slice is called out wrongly
TURNS = {  # the kind of set, and whether the row is flagged afterwards
    "newly_caught": (SetKind.OOD, True),
    "newly_missed": (SetKind.OOD, False),
    "new_false_alarms": (SetKind.IN, True),
    "cleared_false_alarms": (SetKind.IN, False),
    "newly_flagged": (SetKind.UNLABELLED, True),
    "newly_accepted": (SetKind.UNLABELLED, False),
}


@dataclass(frozen=True, eq=False)
class Part:
    """The change in the share that is flagged, in a set or in one slice of it."""

    set: str
    kind: SetKind
    change: Change
    pairs: Integers  # its places among the comparison's rows
    column: str = ""
    value: str = ""
    p: float = 1.0  # of a slice, corrected for all of them

    @property
    def stands_out(self) -> bool:
        return self.p <= LEVEL

    @property
    def gain(self) -> float:
        """Positive for the better. Fewer false alarms are a gain."""
        return -self.change.difference if self.kind is SetKind.IN else self.change.difference


def _figures(change: Change) -> dict[str, Any]:
    low, high = change.interval
    shares = {"before": change.before.share, "after": change.after.share}
    shares |= {"difference": change.difference, "low": low, "high": high}
    counts = {"newly_flagged": change.gained, "no_longer_flagged": change.lost}
    return {"rows": change.rows, **{key: 100 * share for key, share in shares.items()}, **counts}


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's lines, as JSON has them."""
    return json.loads(table.to_json(orient="records"))


class Comparison:
    """What `compare` found. Print it for a summary.

    Rows are matched by id, and count only if they are test rows of one kind in both studies. Sets,
    groups and metadata are those of the first.

    Attributes:
        sets: A line a set: the percentage flagged before and after, and the change's 95% interval.
        slices: The same for each label and each value of a metadata column.
        changed: The `id`, `set` and `change` of each row whose verdict turned.
        unmatched: How many rows do not match, by cause.
        remarks: The same, in words.
        record: Call it for all of this, as JSON has it.

    Example:
        >>> same = ood_core.compare(study, study)
        >>> len(same.sets), len(same.changed), same.remarks
        (2, 0, [])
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
    def by_set(self) -> list[Part]:
        numbers = self.before.set_numbers[self.rows]
        sets = (
            (s, np.flatnonzero(numbers == at)) for at, s in enumerate(self.before.manifest.sets)
        )
        return [Part(s.name, s.kind, self._change(own), own) for s, own in sets if len(own)]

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
                    yield Part(whole.set, whole.kind, self._change(own), own, column, cut.names[at])

    @cached_property
    def by_slice(self) -> list[Part]:
        """Of each set, by label and by each metadata column, from the worst change to the best."""
        parts = [part for whole in self.by_set for part in self._slices(whole)]
        corrected = holm(np.array([part.change.p for part in parts])).tolist()
        tested = (replace(part, p=p) for part, p in zip(parts, corrected, strict=True))
        return sorted(tested, key=lambda part: part.gain)

    def part_name(self, part: Part) -> str:
        title = self.before.set_info(part.set).title
        if not part.column:
            return title
        name = part.value if part.column == LABEL else f"{part.column}: {part.value}"
        return name if part.kind is SetKind.IN else f"{name} ({title})"

    def turned(self, turn: str) -> Integers:
        """The places of the rows whose verdict has changed in one of the ways of `TURNS`."""
        kind, flagged = TURNS[turn]
        pairs = self.of_kind(kind)
        return pairs[(self.now[pairs] == flagged) & (self.was[pairs] != flagged)]

    @property
    def sets(self) -> pd.DataFrame:
        """A line a set: the percentage that is flagged, and its change with a 95% interval."""
        lines = ({"set": p.set, "kind": str(p.kind), **_figures(p.change)} for p in self.by_set)
        return pd.DataFrame(lines)

    @property
    def slices(self) -> pd.DataFrame:
        """The same for each slice. `p` is corrected for how many there are."""
        names = ["set", "column", "value", *_figures(self.caught), "p"]
        lines = (
            [p.set, p.column, p.value, *_figures(p.change).values(), p.p] for p in self.by_slice
        )
        return pd.DataFrame(lines, columns=names)

    @property
    def changed(self) -> pd.DataFrame:
        """The id and set of each row whose verdict has changed, and how."""
        rows = self.before.rows[["id", "set"]]
        turns = [rows.iloc[self.rows[self.turned(turn)]].assign(change=turn) for turn in TURNS]
        return pd.concat(turns, ignore_index=True)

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
        return remarks

    @property
    def judge_names(self) -> tuple[str, str]:
        first, second = self.judges
        return self.before.ranked.judge_name(first), self.after.ranked.judge_name(second)

    def record(self) -> dict[str, Any]:
        """All of it, for JSON."""
        whole = pd.DataFrame([_figures(self.caught), _figures(self.false_alarms)])
        caught, false_alarms = (line if line["rows"] else None for line in records(whole))
        return {
            "studies": [self.before.name, self.after.name],
            "judges": list(self.judge_names),
            "alpha": self.judges[0].alpha,
            "rows": len(self.rows),
            "unmatched": self.unmatched,
            "caught": caught,
            "false_alarms": false_alarms,
            "sets": records(self.sets),
            "slices": records(self.slices),
            **{turn: len(self.turned(turn)) for turn in TURNS},
            "remarks": self.remarks,
        }

    def __str__(self) -> str:
        def moved(what: str, change: Change) -> str:
            shares = f"{change.before.share:.1%} to {change.after.share:.1%}"
            return f"{what} from {shares} of {change.rows:,}: {change.points} points."

        both = ("The catch goes", self.caught), ("False alarms go", self.false_alarms)
        asked = f"On the same test rows, at {percent(self.judges[0].alpha)} false alarms asked."
        return " ".join([asked, *(moved(*each) for each in both if each[1].rows)])

    def __repr__(self) -> str:
        return f"<Comparison of {self.before.name!r} and {self.after.name!r}. {self}>"


def compare(
    first: Study | str | PathLike[str],
    second: Study | str | PathLike[str],
    judge: Judge | None = None,
    *,
    alpha: float | None = None,
) -> Comparison:
    """A `Comparison` of two studies, on the test rows whose ids they share.

    Args:
        first: A study, its folder, or a shipped study's name.
        second: Another, or the same.
        judge: One for both; by default, each study's own.
        alpha: The false-alarm rate of both; by default, the first judge's.

    Example:
        >>> ood_core.compare(study, "mine").sets.difference.tolist()
        [0.0, 0.0]
    """
    before, after = open_study(first), open_study(second)
    own, other = before.judge_or_own(judge), after.judge_or_own(judge)
    rate = own.alpha if alpha is None else alpha
    judges = replace(own, alpha=rate), replace(other, alpha=rate)
    for study, its in zip((before, after), judges, strict=True):
        study.ranked.check_rate(its)
    return Comparison(before, after, judges)
