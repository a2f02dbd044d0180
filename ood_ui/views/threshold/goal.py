"""The goal and the judge on the threshold page, read from the URL, with their controls."""

from dataclasses import dataclass, replace

import streamlit as st

from ood_core.analysis import thresholds
from ood_core.analysis.thresholds import Budget, Candidate, Catch, Goal
from ood_core.base.stats.rates import percent
from ood_core.judging.judge import Judge
from ood_core.rows.roles import SMALLEST_SPLIT
from ood_core.study.study import Study
from ood_ui import url
from ood_ui.study import judges, studies
from ood_ui.study.judged_sets import JudgedSets, read_judged_sets

RECOMMENDED, SAVED = "recommended", "saved"
# A link with any of these asks what is recommended, unless it says otherwise.
QUESTIONS = {"alpha", "goal", "catch", "judge"}
GOALS = {"budget": "A false-alarm budget", "catch": "A share to catch"}
SHARES = (*(whole / 100 for whole in range(10, 100)), 0.995, 0.999)


@dataclass(frozen=True)
class Choice:
    judged: JudgedSets  # every OOD set, under the chosen judge
    goal: Goal
    pick: str  # `RECOMMENDED`, `SAVED`, or a detector
    recommended: Judge

    @property
    def can_compare(self) -> bool:
        return bool(len(thresholds.choosing_rows(self.judged.study)))


def _read_pick(study: Study) -> str:
    """A judge that was being tried on the map is the one picked here, until another is."""
    field, carried = thresholds.candidates(study), url.raw("judge") or ""
    if url.raw("pick") is None and not study.is_shipped and not QUESTIONS & url.current().keys():
        url.hold(pick=SAVED)  # so that it stays while the goal is moved
    pick = url.choice("pick", [RECOMMENDED, SAVED, *field], "")
    return carried if pick in ("", SAVED) and carried in field else pick or RECOMMENDED


def _choose(pick: str) -> None:
    url.write(pick=pick, **({"judge": None} if pick == SAVED else {}))


def read_choice() -> Choice:
    tried = read_judged_sets(tell=False)
    study = tried.study
    goal: Goal = Budget(url.number("alpha", 1e-6, 1 - 1e-6, study.manifest.judge.alpha))
    goals = GOALS if len(thresholds.choosing_rows(study)) else ["budget"]
    if url.choice("goal", goals, "budget") == "catch":
        goal = Catch(url.number("catch", 0.001, 0.999, 0.9))

    def meeting(judge: Judge) -> Judge:
        return Candidate.of(study, replace(judge, per=tried.asked.per)).meeting(goal)

    recommended = thresholds.recommended(study, goal, tried.asked.per)
    pick, judge = _read_pick(study), recommended
    if pick == SAVED:
        judge = meeting(study.manifest.judge)
    elif pick == "together":
        judge = meeting(Judge("together", indicators=tried.asked.indicators))
    elif pick != RECOMMENDED:
        judge = meeting(Judge(pick))
    judged = replace(tried, sets=tuple(study.ood_sets), asked=judge, shortage=None).at_usable_rate()
    judged.tell_of_rate()
    return Choice(judged, goal, pick, recommended)


def choice_controls(choice: Choice) -> None:
    """Belongs in a horizontal container."""
    judged, goal = choice.judged, choice.goal
    studies.picker(judged.name)
    st.selectbox(
        "Start from",
        width=200,
        disabled=not choice.can_compare,
        help="A *false alarm* is an in-distribution (iD) input that is flagged. A share of "
        f"out-of-distribution (OOD) inputs to catch takes an OOD set of {SMALLEST_SPLIT} rows.",
        **url.options("goal", GOALS, "budget" if isinstance(goal, Budget) else "catch"),
    )
    if isinstance(goal, Budget):
        judges.alpha_slider(judged.judge, judged.lowest_rate, width=260)
    else:
        shares = {share: percent(share) for share in sorted({*SHARES, goal.share})}
        st.select_slider("OODs to catch", width=260, **url.options("catch", shares, goal.share))
    field = thresholds.candidates(judged.study)
    keys = [key for key in judges.detector_keys(judged.study) if key in field]
    ours = {SAVED: "The saved one", RECOMMENDED: "The recommended one"}
    st.selectbox(
        "Judge",
        [*ours, *keys, "together"],
        format_func=lambda key: ours.get(key) or judges.detector_title(judged.study, key),
        width=220,
        help="A judge is a detector at a false-alarm rate.",
        **url.control("url.pick", choice.pick, _choose),
    )
    judges.per_picker(judged.study, judged.judge)
    if choice.pick == "together":
        judges.indicator_picker(judged.study, judged.judge, None, with_per=False)
