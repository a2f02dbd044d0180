"""Two studies on the rows that both test: two checkpoints, two backbones, or before and after."""

from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import Any

import pandas as pd

from ood_core.analysis.gate import Gate
from ood_core.analysis.pairing import TURNS, Measure, Pairing
from ood_core.base.stats.rates import Change, percent
from ood_core.base.table_files import records
from ood_core.judging.judge import Judge
from ood_core.study.study import Study, open_study


def _shares(change: Change) -> dict[str, Any]:
    low, high = change.interval
    shares = {"before": change.before.share, "after": change.after.share}
    shares |= {"difference": change.difference, "low": low, "high": high}
    return {"rows": change.rows, **{key: 100 * share for key, share in shares.items()}}


def _figures(change: Change) -> dict[str, Any]:
    return _shares(change) | {"newly_flagged": change.gained, "no_longer_flagged": change.lost}


def _moved(what: str, change: Change) -> str:
    shares = f"{change.before.share:.1%} to {change.after.share:.1%}"
    return f"{what} from {shares} of {change.rows:,}: {change.points} points."


class Comparison(Pairing):
    """What `compare` found. Print it for a summary.

    Rows are matched by id, and count only if they are test rows of one kind in both studies. Sets,
    groups and metadata are those of the first.

    Attributes:
        passes: False if the second study is clearly worse anywhere.
        conclusion: The same, in a sentence.
        checks: A line for each test behind that, with its `measure` and whether it is `worse`.
        sets: A line a set: the percentage flagged before and after, and the change's 95% interval.
        slices: The same for each label and each value of a metadata column.
        changed: The `id`, `set` and `change` of each row whose verdict turned.
        unmatched: How many rows do not match, by cause.
        remarks: The same, in words.
        untested: What could not be compared, in words.
        record: Call it for all of this, as JSON has it.

    Example:
        >>> same = ood_core.compare(study, study)
        >>> same.passes, len(same.sets), len(same.changed), same.remarks
        (True, 2, 0, [])
    """

    @cached_property
    def gate(self) -> Gate:
        return Gate(self)

    @property
    def passes(self) -> bool:
        return self.gate.passes

    @property
    def conclusion(self) -> str:
        return self.gate.conclusion

    @property
    def untested(self) -> list[str]:
        return self.gate.untested

    @property
    def checks(self) -> pd.DataFrame:
        """Its intervals allow for luck in thresholds and training. `p` is one-sided."""
        names = ["measure", "damaged", "set", "column", "value", *_shares(self.caught), "p"]
        lines = (
            [
                *(str(it.measure), it.is_damaged, it.set, it.column, it.value),
                *(*_shares(it.change).values(), it.p, it.stands_out and it.gain < 0),
            ]
            for it in (*self.gate.wholes, *self.gate.details)
        )
        return pd.DataFrame(lines, columns=[*names, "worse"])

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

    def record(self) -> dict[str, Any]:
        """All of it, for JSON."""
        whole = pd.DataFrame([_figures(self.caught), _figures(self.false_alarms)])
        caught, false_alarms = (line if line["rows"] else None for line in records(whole))
        return {
            "studies": [self.before.name, self.after.name],
            "judges": list(self.judge_names),
            "alpha": self.judges[0].alpha,
            "rows": len(self.rows),
            "passes": self.passes,
            "conclusion": self.conclusion,
            "untested": self.untested,
            "unmatched": self.unmatched,
            "caught": caught,
            "false_alarms": false_alarms,
            "checks": records(self.checks),
            "sets": records(self.sets),
            "slices": records(self.slices),
            **{turn: len(self.turned(turn)) for turn in TURNS},
            "remarks": self.remarks,
        }

    @property
    def _asked(self) -> str:
        return f"On the same test rows, at {percent(self.judges[0].alpha)} false alarms asked."

    @property
    def flags_summary(self) -> str:
        """For a change to the judge alone."""
        changes = (
            (Measure.CATCH, "The catch goes", self.caught),
            (Measure.FALSE_ALARMS, "False alarms go", self.false_alarms),
        )
        told = (
            self.unprovable.get(measure) or _moved(words, change)
            for measure, words, change in changes
            if change.rows or measure in self.unprovable
        )
        return " ".join([self._asked, *told])

    def __str__(self) -> str:
        wholes = (_moved(self.gate.name(it).capitalize(), it.change) for it in self.gate.wholes)
        return "\n".join([self._asked, *wholes, self.conclusion])

    def __repr__(self) -> str:
        return f"<Comparison of {self.before.name!r} and {self.after.name!r}. {self.conclusion}>"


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
