"""Which study, sets and judge the visitor is looking at, and which rows are listed or open."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote, unquote

import pandas as pd
import streamlit as st

from ood_core.analysis.failing import surprises
from ood_core.analysis.outcomes import Outcomes
from ood_core.base.arrays import Integers
from ood_core.base.stats.rates import percent
from ood_core.judging.judge import SELF_CHOOSING, Judge
from ood_core.judging.verdicts import Verdicts
from ood_core.maps.places import shown_rows
from ood_core.study.cuts import Where
from ood_core.study.study import Study
from ood_ui import url
from ood_ui.study import judges, studies
from ood_ui.study.adding import add_control
from ood_ui.study.notices import failing_indicators
from ood_ui.text import plain
from ood_ui.widgets.canvas import Style, Threshold
from ood_ui.widgets.presets import remarks


@dataclass(frozen=True)
class JudgedSets:
    name: str  # the study's, in URLs
    study: Study
    sets: tuple[str, ...]  # beside the iD set
    asked: Judge  # as the URL has it, which may be `best`
    where: Where | None = None  # the map's filter
    shortage: str | None = None  # why its rate is higher than the one asked for

    @cached_property
    def judge(self) -> Judge:
        return self.study.ranked.resolved(self.asked)

    @property
    def rows(self) -> Integers:
        return shown_rows(self.study, self.sets, self.where)

    @cached_property
    def verdicts(self) -> Verdicts:
        return self.study.verdicts(self.judge)

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.study, self.judge, self.sets, self.where)

    @property
    def judge_name(self) -> str:
        return self.study.ranked.short_name(self.asked)

    @property
    def lowest_rate(self) -> float:
        return self.study.ranked.lowest_rate(self.asked)

    @property
    def threshold(self) -> Threshold:
        return Threshold(self.judge.alpha, self.verdicts.scale, self.lowest_rate)

    @property
    def parameters(self) -> dict[str, str]:
        return {"sets": sets_text(self.sets), **judges.judge_parameters(self.asked)}

    def judged_by(self, detector: str) -> "JudgedSets":
        """With the judge's own kind of weights only if `detector` is the judge."""
        if detector == self.asked.detector:
            return self
        judge = Judge(detector, self.judge.alpha, self.asked.indicators, per=self.asked.per)
        return replace(self, asked=judge).at_usable_rate()

    def at_usable_rate(self) -> "JudgedSets":
        """At the lowest rate that can be met, if nothing could be flagged at its own."""
        if not (shortage := self.study.ranked.shortage(self.asked)):
            return self
        judge = replace(self.asked, alpha=min(self.lowest_rate, 0.999))
        return replace(self, asked=judge, shortage=shortage)

    def tell_of_rate(self) -> None:
        if self.shortage:
            shown = percent(self.judge.alpha)
            st.info(plain(f"{self.shortage}, so this is at {shown}."), icon=":material/info:")

    @property
    def summary(self) -> str:
        """The finding: both error rates, and whose they are."""
        missed, alarms = self.outcomes.missed_rate, self.outcomes.false_alarm_rate
        misses = f"misses {missed.fraction} OODs ({missed.share:.1%}), and " * bool(missed.total)
        share = f"{alarms.share:.1%}, " * bool(alarms.total)
        found = (
            f"{f'where {self.where}, ' if self.where else ''}{self.judge_name} {misses}flags "
            f"{alarms.fraction} iD rows ({share}at {percent(self.judge.alpha)} asked)."
        )
        uncalibrated = "" if self.study.manifest.calibrated else "Uncalibrated."
        excess = None if self.where else self.verdicts.scale.excess(self.judge, alarms)
        return " ".join(filter(None, [found[0].upper() + found[1:], uncalibrated, excess]))

    @property
    def method(self) -> list[str]:
        """What the judge is, and how sure its figures are."""
        key = self.asked.detector
        fitted = {
            "own": f"on {self.judge.ood_set}",
            "others": f"without {self.judge.ood_set}",
            "fgsm": "on FGSM proxies",
        }.get(self.judge.fitted_on)
        rates = {"missed": self.outcomes.missed_rate, "flagged": self.outcomes.false_alarm_rate}
        measured = " and ".join(f"{r.percent} {what}" for what, r in rates.items() if r.total)
        lines = [
            self.study.choice_reason(key) if key in SELF_CHOOSING else "",
            f"The judge's weights are fitted {fitted}." if fitted else "",
            "Every figure comes from test rows, which choose nothing.",
            measured and f"With their 95% intervals, the rates are {measured}.",
        ]
        return [line for line in lines if line]


SUSPICION = ("Most suspicious first", "Looks most normal first")
OF_MISSES = ("Nearly caught first", "Looks most normal first")
OF_ALARMS = ("Most suspicious first", "Nearly accepted first")


class Listing(NamedTuple):
    judged: JudgedSets  # whose verdicts the list is about, who need not be the page's judge
    title: str
    rows: Integers
    empty: str  # what to do next, when there are no rows
    orders: tuple[str, str] = SUSPICION
    mixed: bool = False  # it may hold several verdicts, so it gets a filter
    rival: JudgedSets | None = None  # a second detector that the title names
    badge: Style | None = None  # for every row, in place of its verdict's
    after: pd.DataFrame | None = None  # by row, a compared study's `verdict` and `predicted`


def sets_text(sets: tuple[str, ...] | list[str]) -> str:
    return ",".join(quote(name, safe=" ") for name in sets) or "in"


def judged_sets_from(name: str, study: Study, read: judges.Reader) -> JudgedSets:
    others = [info.name for info in study.manifest.sets[1:]]

    def parse(text: str) -> tuple[str, ...]:
        given = [text] if text in others else [unquote(part) for part in text.split(",")]
        return tuple(map(url.one_of(others), (n for n in dict.fromkeys(given) if n != "in")))

    sets = read("sets", parse, tuple(info.name for info in study.manifest.sets[1:] if info.on_map))
    judge = judges.read_judge(study, next(iter(sets), None), read)
    return JudgedSets(name, study, sets, judge).at_usable_rate()


def read_judged_sets(tell: bool = True) -> JudgedSets:
    """Unless it is not to `tell`, it says so if the rate had to be raised."""
    name = studies.chosen_name()
    if url.raw("study") is None:
        url.hold(study=name)  # so that a copied link names it, whatever the server's default
    judged = judged_sets_from(name, studies.by_name(name), url.read)
    if tell:
        judged.tell_of_rate()
    return judged


def open_row(judged: JudgedSets) -> int | None:
    def find(row_id: str) -> int:
        if (row := judged.study.row_number(row_id)) is None:
            raise KeyError(row_id)
        return row

    return url.read("row", find, None)


def show_row(judged: JudgedSets, row: int) -> None:
    url.write(row=judged.study.rows["id"].iat[row])


def study_controls(judged: JudgedSets) -> None:
    """Belongs in a horizontal container."""
    study = judged.study
    studies.picker(judged.name)
    if others := [info.name for info in study.manifest.sets[1:]]:
        st.multiselect(
            "OOD sets",
            others,
            format_func=lambda name: study.set_info(name).title,
            wrap=False,
            placeholder="iD rows only",
            help="Out-of-distribution (OOD) inputs belong to none of the classifier's classes. "
            "In-distribution (iD) ones are always shown.",
            **url.control(
                "sets",
                list(judged.sets),
                lambda new: url.write(sets=sets_text(new), fitted_on=None, start=None, row=None),
            ),
        )
    add_control(study, "Add" if others else "Add a set")
    judges.judge_picker(study, judged.asked)
    judges.indicator_picker(study, judged.asked, next(iter(judged.sets), None))


def warnings(judged: JudgedSets) -> None:
    remarks(*judged.study.ranked.remarks(judged.judge))
    failing_indicators(judged.study, judged.judge)
    remarks(*surprises(judged.study, judged.outcomes.judge, judged.outcomes.sets))
    studies.caveats(judged.study)


def method(judged: JudgedSets, *more: str) -> None:
    with st.expander("How this is measured"):
        st.markdown("\n\n".join(map(plain, [" ".join(judged.method), *more])))
