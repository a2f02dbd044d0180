"""Two studies side by side: linked maps, paired changes, and the rows whose verdicts turned."""

from dataclasses import replace
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import streamlit as st

from ood_core.analysis.comparison import Comparison
from ood_core.analysis.pairing import NEWLY_WRONG, TURNS, Measure, Part
from ood_core.base.arrays import Integers
from ood_core.inputs.pictures.lookup import pictured_sets
from ood_core.judging.judge import CLASS, MODES, Judge
from ood_core.rows.sets import SetKind
from ood_core.study.cache import per_study
from ood_core.study.layouts import PROJECTIONS
from ood_core.study.study import Study
from ood_ui import navigation, palette, url
from ood_ui.study import judges, studies
from ood_ui.study.cards import after_words, row_title
from ood_ui.study.judged_sets import JudgedSets, Listing, open_row, show_row
from ood_ui.study.listing import ANOTHER_LIST, show_listing
from ood_ui.study.picture_download import picture_help
from ood_ui.study.studies import titles
from ood_ui.study.view import view_from
from ood_ui.text import plain
from ood_ui.views.improve.fixing import TRIAL, change_table, extremes, figure, headline, part_key
from ood_ui.views.improve.trial import Trial
from ood_ui.widgets.canvas import Layer, Panel, Pin, Rows, Style, canvas
from ood_ui.widgets.presets import remarks
from ood_ui.widgets.served import study_address

EXAMPLE = {"study": "cifar10", "step": "compare", "against": "cifar10-resnet50"}
MOST_SLICES = 20
RIGHT = Style("other rows", palette.QUIET, size=1.5, opacity=0.5, level=0)
ERRORS = {  # with whether such a row is flagged
    SetKind.OOD: (Style("missed", palette.MISSED, "cross", 2, 0.6), False),
    SetKind.IN: (Style("false alarm", palette.FALSE_ALARM, "ring", 2.5), True),
    SetKind.UNLABELLED: (Style("flagged", palette.category(2), "plus"), True),
}
STYLES = {
    NEWLY_WRONG: Style("newly wrong", palette.category(2), "wedge", 2.5),
    "newly_caught": Style("newly caught", palette.BOTH, "circle", 2),
    "newly_missed": Style("newly missed", palette.ACCENT, "diamond", 2),
    "new_false_alarms": Style("new false alarms", palette.INK, "triangle", 3, level=2),
    "cleared_false_alarms": Style("false alarms gone", palette.category(8), "square", 2, level=2),
    "newly_flagged": Style("newly flagged", palette.category(6), "wedge"),
    "newly_accepted": Style("newly accepted", palette.category(3), "square"),
}


def _partner(judged: JudgedSets) -> str:
    """A study that was improved from this one, or else the one that it is shipped beside."""
    for name, study in reversed(studies.catalogue().items()):
        origin = study and study.manifest.provenance.get("improved")
        if isinstance(origin, dict) and origin.get("build") == judged.study.manifest.build:
            return name
    first, second = EXAMPLE["study"], EXAMPLE["against"]
    return {first: second, second: first}.get(judged.name, TRIAL)


def _against(judged: JudgedSets) -> str:
    offered = [TRIAL, *studies.names()]
    return url.choice("against", offered, _partner(judged))


def _second_judge(judged: JudgedSets, study: Study) -> Judge:
    """As in `compare`: a judge that the visitor chose serves for both, or else each has its own."""
    first, own, keys = judged.asked, study.manifest.judge, judges.judge_keys(study)
    is_chosen = (
        replace(judges.read_judge(judged.study, None, judges.strictly({})), alpha=first.alpha)
        != first
    )
    detector = url.choice(
        "after", keys, first.detector if is_chosen and _has(study, first) else own.detector
    )
    if detector == first.detector and _has(study, first) and (is_chosen or url.raw("after")):
        return replace(first, fitted_on=Judge.fitted_on, ood_set=None)
    return replace(own, detector=detector, alpha=first.alpha)


def _has(study: Study, judge: Judge) -> bool:
    needed = judge.indicators if judge.detector in MODES else [judge.detector]
    has_column = judge.per in (None, CLASS, *study.metadata.columns)
    return has_column and set(needed) <= set(judges.detector_keys(study))


def _tell_of_judges(judged: JudgedSets, comparison: Comparison, can_match: bool) -> None:
    """Above the figures, since unlike judges explain a change as well as unlike studies do."""
    sides = zip((comparison.before, comparison.after), comparison.judges, strict=True)
    first, second = (study.ranked.short_name(judge) for study, judge in sides)
    if first == second:
        was, now = comparison.judge_names
        whose = "" if was == now else f" Each has its own: {was} before, and {now} after."
        st.caption(plain(f"Both are judged by {first}.{whose}"))
        return
    st.markdown(f"**The judges differ:** {plain(first)} before, and {plain(second)} after.")
    if can_match:
        both = {"after": judged.asked.detector}
        st.button(plain(f"Judge both by {first}"), on_click=url.write, kwargs=both)


def second_controls(judged: JudgedSets) -> None:
    """Belongs in a horizontal container."""
    against = _against(judged)
    names = {TRIAL: "The remedy on trial", **titles(studies.catalogue())}
    offered = url.options("against", names, against, after=None, within=None, **ANOTHER_LIST)
    st.selectbox("Against", width=195, **offered)
    if against != TRIAL:
        study = studies.by_name(against)
        names = judges.detector_titles(study, judges.judge_keys(study))
        offered = url.options("after", names, _second_judge(judged, study).detector, start=None)
        st.selectbox("Its judge", width=175, **offered)


@per_study
def _compared(before: Study, after: Study, both: tuple[Judge, Judge]) -> Comparison:
    return Comparison(before, after, both)


def _offered(comparison: Comparison, kinds: set[SetKind]) -> list[str]:
    has_wrong = SetKind.IN in kinds and len(comparison.turned(NEWLY_WRONG)) > 0
    return [NEWLY_WRONG] * has_wrong + [turn for turn, (kind, _) in TURNS.items() if kind in kinds]


def _paint(comparison: Comparison) -> tuple[list[Style], Integers, Integers]:
    """The first map shows the errors, and the second what has become of them."""
    before = np.zeros(len(comparison.rows), np.int32)
    styles = [RIGHT]
    for kind, (style, flagged) in ERRORS.items():
        if len(pairs := comparison.of_kind(kind)):
            before[pairs[comparison.was[pairs] == flagged]] = len(styles)
            styles.append(style)
    after = before.copy()
    for turn in _offered(comparison, {part.kind for part in comparison.by_set}):
        after[comparison.turned(turn)] = len(styles)
        styles.append(STYLES[turn])
    return styles, before, after


def _maps(
    judged: JudgedSets, comparison: Comparison, names: tuple[str, str], part: Part | None
) -> None:
    styles, *groups = _paint(comparison)
    selected = None if part is None else np.isin(np.arange(len(comparison.rows)), part.pairs)
    opened = np.flatnonzero(comparison.rows == open_row(judged))
    study, query = judged.study, urlencode({**judged.parameters, "compared": 1})
    rows = Rows(study_address(study), comparison.rows, query, bool(pictured_sets(study)))
    sides = (comparison.before, comparison.rows), (comparison.after, comparison.after_rows)
    shared = [name for name in study.projections if name in comparison.after.projections]
    panels: list[Panel] = []
    for (own, places), name, judge in zip(sides, names, comparison.judge_names, strict=True):
        projection = (shared or own.projections)[0]
        xy = own.layout(projection).xy[places]
        layer = Layer(
            xy, styles, groups[len(panels)], link="compared", selected=selected, rows=rows
        )
        panels.append(
            Panel(
                [replace(layer, legend=not panels)],
                title=f"{'After' if panels else 'Before'}: {name}",
                alt=f"The {PROJECTIONS[projection]} map of {name}, judged by {judge}",
                pins=[Pin(*xy[at]) for at in opened],
            )
        )
    canvas("compared", panels, height=270, on_row=lambda row: show_row(judged, row))


def _after(comparison: Comparison) -> pd.DataFrame:
    study, rows = comparison.after, comparison.after_rows
    verdicts, classes = study.verdicts(comparison.judges[1]).names, np.array(study.classes, object)
    said = {"verdict": verdicts[rows], "predicted": classes[study.predicted[rows]]}
    return pd.DataFrame(said, comparison.rows)


def _turned(judged: JudgedSets, comparison: Comparison, part: Part | None) -> None:
    def pairs(turn: str) -> Integers:
        return (
            np.intersect1d(comparison.turned(turn), part.pairs) if part else comparison.turned(turn)
        )

    kinds = {part.kind} if part else {each.kind for each in comparison.by_set}
    offered = _offered(comparison, kinds)
    of_flags = part is not None and part.measure is Measure.FALSE_ALARMS
    usual = offered[of_flags and offered[0] == NEWLY_WRONG]
    turn = url.choice("turn", STYLES, usual)
    turn = turn if turn in offered else usual
    names = {each: STYLES[each].label.capitalize() for each in offered}
    chosen = url.options("turn", names, turn, **ANOTHER_LIST)
    st.pills("Rows whose verdict turned", required=True, label_visibility="collapsed", **chosen)
    rows, row = comparison.rows[pairs(turn)], open_row(judged)
    kind = TURNS[turn][0] if turn in TURNS else SetKind.IN
    among = part.pairs if part else comparison.of_kind(kind)
    title = f"{names[turn]}: {len(rows):,} of {len(among):,}"
    title += f" in {comparison.part_name(part)}" if part else ""
    empty, after = "There is none. Choose another list.", _after(comparison)
    listing = Listing(judged, title, rows, empty, badge=STYLES[turn], after=after)
    show_listing(view_from(judged), listing, row, columns=9, lines=3)
    for at in np.flatnonzero(comparison.rows == row):
        own, was = comparison.rows[at], "flagged" if comparison.was[at] else "accepted"
        name, now = row_title(judged.study, own), after_words(judged.study, own, after)
        st.caption(plain(f"{name}: {was} before, {now} after."))
        navigation.link("feature_map", "Explain it on the map", **url.current())


def _conclusion(comparison: Comparison) -> None:
    gate = comparison.gate
    if not gate.passes:
        st.error(plain(gate.conclusion), icon=":material/block:")
    elif gate.doubts or comparison.unprovable:
        told = " ".join([gate.conclusion, *comparison.unprovable.values()])
        st.warning(plain(told), icon=":material/warning:")
    elif gate.clear(1):
        st.success(plain(gate.conclusion), icon=":material/check:")
    else:
        st.info(plain(gate.conclusion), icon=":material/info:")
    with st.container(horizontal=True, key="headline"):
        for part in gate.wholes:
            label = "OODs caught" if part.measure is Measure.CATCH else part.measure.noun
            label = f"{label[0].upper()}{label[1:]}" + ", damaged" * part.is_damaged
            figure(label, part.change, part.measure, part.stands_out)


def _flag_parts(comparison: Comparison) -> tuple[list[Part], str]:
    """A remedy changes the judge alone."""
    every, slices = comparison.by_slice, extremes(comparison.by_slice, MOST_SLICES)
    some = f"the worst and best {len(slices)} of " * (len(slices) < len(every))
    sets = sorted(comparison.by_set, key=lambda part: part.kind is SetKind.IN)
    return [*sets, *slices], f"The sets, then {some}{len(every):,} slices, the worst first."


def _checked_parts(comparison: Comparison) -> tuple[list[Part], str]:
    gate = comparison.gate
    notable = gate.notable(MOST_SLICES // 2)
    rest = [part for part in gate.details if part not in notable and not part.stands_out]
    rest = rest[: max(MOST_SLICES - len(notable), 0)]
    return [*notable, *rest], (
        f"Of {len(gate.details):,} tests of sets and slices: the sets and the clearest changes, "
        "the worst first, then the largest other falls. The intervals also allow for luck in "
        "thresholds and training, so they are wider than those that prove a remedy."
    )


def show_comparison(judged: JudgedSets) -> None:
    if (against := _against(judged)) == TRIAL:
        improvement = Trial(judged).improvement
        comparison, told = improvement.comparison, improvement.remarks
    else:
        after = studies.by_name(against)
        both = judged.asked, _second_judge(judged, after)
        after.ranked.check_rate(both[1])
        comparison = _compared(judged.study, after, both)
        theirs = (each for each in after.caveats if each not in judged.study.caveats)
        gaps = (each for each in comparison.untested if each not in comparison.unprovable.values())
        told = [*gaps, *comparison.remarks]
        told += (f"{against}: {each}" for each in theirs)
        _conclusion(comparison)
    listed, caption = _flag_parts(comparison) if against == TRIAL else _checked_parts(comparison)
    every = *comparison.by_set, *comparison.by_slice, *listed
    parts = {part_key(part): part for part in every if not part.is_damaged}
    key = url.choice("within", parts, "")
    left, right = (column.container(gap="xsmall") for column in st.columns([58, 42], gap="medium"))
    with left:
        names = judged.name, "with the remedy" if against == TRIAL else against
        _maps(judged, comparison, names, parts.get(key))
        change_table(
            "changes",
            comparison,
            listed,
            key,
            lambda new: url.write(within=None if new == key else new, **ANOTHER_LIST),
        )
        st.caption(
            f"{caption} A star is more than chance, allowing for their number. Click a name to see "
            "only its rows."
        )
    with right:
        _tell_of_judges(
            judged, comparison, against != TRIAL and _has(comparison.after, judged.asked)
        )
        if against == TRIAL:
            headline(comparison)
        _turned(judged, comparison, parts.get(key))
        picture_help(judged.study, judged.sets)
        remarks(*told)
        if (judged.name, against) != (EXAMPLE["study"], EXAMPLE["against"]):
            navigation.link("improve", "See two networks compared", **EXAMPLE)
