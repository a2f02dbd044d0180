"""The remedies, ranked, and what the chosen one does to rows that nobody marked."""

from collections.abc import Callable, Sequence

import numpy as np
import streamlit as st

from ood_core.analysis.comparison import Comparison
from ood_core.analysis.pairing import FLAGGING, Measure, Part
from ood_core.base.errors import FULL_INSTALL
from ood_core.base.stats.rates import Change
from ood_core.base.table_files import csv_bytes
from ood_core.rows.sets import SetKind
from ood_core.scoring.remade_part import has_features
from ood_core.study.marks import Mark
from ood_core.workflows.improve.entry import NONE_HELPS
from ood_core.workflows.improve.opinion import backbones
from ood_core.workflows.improve.remedies import TITLES, Remedy
from ood_ui import palette, url
from ood_ui.study import shared_jobs, studies
from ood_ui.study.sharing import may_write
from ood_ui.text import plain, shortened
from ood_ui.views.improve import slow_work
from ood_ui.views.improve.groups import suggested, typical_misses
from ood_ui.views.improve.trial import Trial
from ood_ui.widgets.cells import Cell, cells
from ood_ui.widgets.presets import download_button

MEASURES = {Measure.CATCH: "Caught", Measure.FLAGS: "Flagged"}  # the others go by their nouns
FULL_BAR = 0.4  # of a change


def bar(text: str, gain: float, hint: str = "") -> Cell:
    colour = palette.BOTH if gain > 0 else palette.MISSED
    return Cell(text, None, hint, "rate", min(abs(gain) / FULL_BAR, 1), colour)


def part_key(part: Part) -> str:
    measure = [] if part.measure is FLAGGING[part.kind] else [part.measure]
    return ":".join([part.set, part.column, part.value, *measure])


def _change_line(comparison: Comparison, part: Part, clickable: bool) -> list[Cell]:
    change, clickable = part.change, clickable and not part.is_damaged
    told = f"{MEASURES.get(part.measure, part.measure.noun.capitalize())}: "
    told += comparison.part_name(part) or "all damaged rows"
    counts = f"{change.gained:,} rows more, and {change.lost:,} fewer"
    return [
        Cell(shortened(told, 44), part_key(part) if clickable else None, told if clickable else ""),
        Cell(f"{change.rows:,}", look="figure"),
        Cell(f"{change.before.share:.1%} → {change.after.share:.1%}", look="figure"),
        bar(change.points + " *" * part.stands_out, part.gain, f"{change.points} points: {counts}"),
    ]


def change_table(
    key: str,
    comparison: Comparison,
    parts: Sequence[Part],
    chosen: str | None = None,
    on_choose: Callable[[str], None] | None = None,
) -> None:
    if not (parts := [part for part in parts if part.measure not in comparison.unprovable]):
        return
    headers = ["", "Test rows", "Before → after", "Change (95%)"]
    if any(part.stands_out for part in parts):
        headers[-1] = "Change (95%); * beyond chance"
    lines = [_change_line(comparison, part, on_choose is not None) for part in parts]
    cells(key, "Changes on the same test rows", headers, lines, chosen, on_choose)


def extremes(parts: Sequence[Part], most: int) -> list[Part]:
    """The worst and the best of parts that are sorted by their gain."""
    return list(dict.fromkeys([*parts[: most // 2], *parts[-(most // 2) :]]))


MOST_SLICES = 4
TRIAL = "(remedy)"  # in place of a study's name, which has no brackets


def marks_bar(trial: Trial) -> None:
    marks, judged = trial.marks, trial.judged
    said = list(marks.marks.values())
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.subheader("2. Try remedies", width="stretch")
        if not said and len(judged.outcomes.misses) and has_features(judged.study):
            st.button(
                f"Mark {suggested(judged)} typical misses",
                type="primary",
                on_click=lambda: marks.set(typical_misses(judged), Mark.OUTLIER),
            )
        if marks.can_undo:
            st.button("Undo", icon=":material/undo:", on_click=marks.undo)
        if said:
            download_button(
                f"Export {len(said):,} marked", csv_bytes(marks.table()), f"{judged.name}-marks.csv"
            )


def _line(remedy: Remedy, is_best: bool) -> list[Cell]:
    trial, name = remedy.trial, remedy.learning.judge_name(remedy.judge)
    title = remedy.title + " ★" * is_best
    worst = f"{shortened(trial.worst[0], 18)} {100 * trial.worst[1]:+.0f}" if trial.worst else ""
    return [
        Cell(title, remedy.key, f"{remedy.title}, judged by {name}"),
        Cell("n/a") if np.isnan(trial.gain) else bar(f"{100 * trial.gain:+.1f}", trial.gain),
        Cell(f"{trial.won:,}", look="figure"),
        Cell(f"{trial.lost:,}", look="figure"),
        Cell(worst, look="figure"),
    ]


def ranking(trial: Trial) -> None:
    remedies = trial.remedies
    if remedies.ranked:
        cells(
            "remedies",
            "The remedies, the best first",
            ["Remedy", "Gain, points", "Won", "Lost", "Least gain"],
            [_line(each, each is remedies.chosen) for each in remedies.ranked],
            trial.improvement.remedy,
            lambda key: url.write(remedy=key),
        )
        star = " ★ is recommended." if remedies.chosen else ""
        st.caption(remedies.ground.words + star)


def figure(label: str, change: Change, measure: Measure, is_clear: bool) -> None:
    st.metric(
        f"{label}, of {change.rows:,}",
        f"{change.before.share:.1%} → {change.after.share:.1%}",
        f"{change.points} points",
        delta_color=("normal" if measure.sign > 0 else "inverse") if is_clear else "off",
        delta_arrow="off",
    )


def headline(comparison: Comparison) -> None:
    for why in comparison.unprovable.values():
        st.warning(why, icon=":material/warning:")
    with st.container(horizontal=True, key="headline"):
        for label, change, measure in (
            ("OODs caught", comparison.caught, Measure.CATCH),
            ("False alarms", comparison.false_alarms, Measure.FALSE_ALARMS),
        ):
            if change.rows and measure not in comparison.unprovable:
                figure(label, change, measure, change.is_clear)


def _silent_errors(trial: Trial) -> list[Part]:
    """On all the damaged rows, and on each kind of which some are marked."""
    if not (damaged := trial.judged.study.damaged):
        return []
    if not (kinds := {*damaged.table["title"][damaged.ids.isin(list(trial.marks.marks))]}):
        return []
    gate = trial.improvement.gain.gate
    parts = (part for part in (*gate.wholes, *gate.details) if part.value in ("", *kinds))
    return [part for part in parts if part.is_damaged and part.measure is Measure.SILENT_ERRORS]


def proof(trial: Trial) -> None:
    improvement = trial.improvement
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("3. Prove it on unmarked rows", width="stretch")
        if improvement.remedy:
            view = {"step": "compare", "against": TRIAL, "start": None, "row": None}
            st.button("See what changed", type="tertiary", on_click=url.write, kwargs=view)
    if not improvement.remedy:
        tried = bool(trial.remedies.ranked and trial.remedies.ground.pools)
        untried = (
            "Mark some rows to try a remedy."
            if has_features(trial.judged.study)
            else "No remedy can be tried."
        )
        st.info(NONE_HELPS if tried else untried, icon=":material/info:")
        return
    comparison = improvement.gain
    headline(comparison)
    if improvement.credit:
        caught = improvement.comparison.caught
        told = f"The study's own judge catches {caught.before.share:.1%}. {improvement.credit}"
        st.caption(plain(told))
    slices = [part for part in comparison.by_slice if part.kind is not SetKind.IN]
    covered = {part.set for part in slices if part.column == "label" and len(slices) <= MOST_SLICES}
    sets = [p for p in comparison.by_set if p.kind is not SetKind.IN and p.set not in covered]
    inside = (part for part in comparison.by_slice if part.kind is SetKind.IN)
    costs = [part for part in inside if part.stands_out and part.gain < 0][:2]
    parts = [*_silent_errors(trial), *costs, *sets, *extremes(slices, MOST_SLICES)]
    change_table("proof", comparison, parts)


def reasons(trial: Trial) -> None:
    improvement = trial.improvement
    for reason in improvement.reasons:
        st.markdown(f":material/help: {plain(reason)}")
    told = trial.remedies.case.remarks
    if improvement.remedy:
        told = [f"After the remedy, the judge is {improvement.comparison.judge_names[1]}.", *told]
    if told:
        st.caption(plain(" ".join(told)))


def features_offer(trial: Trial) -> None:
    """A shipped study leaves its features out. Most can be made again."""
    study = trial.judged.study
    if has_features(study) or not study.is_shipped:
        return
    with st.container(border=True, gap="xsmall"):
        told = f"Marks work through features, and those of {study.name} are not shipped."
        if not slow_work.can_run(study.name):
            told += f" Making them needs PyTorch: {FULL_INSTALL}."
        st.markdown(told)
        with st.container(horizontal=True):
            if (quick := slow_work.quick_studies()[0]) != study.name:
                st.button(
                    f"Try it all on {slow_work.QUICK[quick]}",
                    type="primary",
                    on_click=lambda: studies.switch(quick),
                )
            is_idle = shared_jobs.is_idle(study)
            if may_write() and slow_work.can_run(study.name) and is_idle:
                st.button(
                    f"Run the network over {len(study) + len(study.train_rows):,} rows",
                    on_click=slow_work.start,
                    args=(study,),
                )
        shared_jobs.is_running(study)


def _opinion_offer(trial: Trial) -> None:
    study = trial.judged.study
    if shared_jobs.is_running(study, trial.backbone):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Backbone for a second opinion",
            backbones(study),
            help="It is downloaded from Hugging Face, and reads every row once, in some minutes.",
            **url.bound("backbone", trial.backbone),
        )
        if not trial.opinion:
            st.button("Ask it", on_click=slow_work.start, args=(study, trial.backbone))


def untried(trial: Trial) -> None:
    study, why = trial.judged.study, trial.remedies.untried
    if lines := [f"*{TITLES[key]}*: {why[key]}" for key in TITLES if key in why and key != "all"]:
        st.caption("  \n".join(["**Not tried**", *lines]))
    is_allowed = study.trusted and may_write() and slow_work.has_torch()
    if trial.backbone and has_features(study) and is_allowed:
        _opinion_offer(trial)
