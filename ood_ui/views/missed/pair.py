"""Any two detectors side by side, at the same false-alarm rate."""

from dataclasses import replace

import streamlit as st

from ood_core.analysis.overlaps import split
from ood_core.base.stats.rates import percent
from ood_core.judging.judge import MODES
from ood_ui import palette, url
from ood_ui.study import judges
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.study.listing import ANOTHER_LIST, OF_MISSES, SUSPICION, Listing
from ood_ui.text import plain
from ood_ui.widgets.canvas import Style
from ood_ui.widgets.cells import Cell, cells


def _picked(judged: JudgedSets, label: str, name: str, default: str) -> JudgedSets:
    keys = [*MODES, *judges.detector_keys(judged.study)]
    key = url.choice(name, keys, default if default in keys else keys[-1])
    st.selectbox(
        label,
        keys,
        format_func=lambda key: judges.detector_title(judged.study, key),
        **url.bound(name, key, **ANOTHER_LIST),
    )
    return judged.judged_by(key)


def pair(judged: JudgedSets) -> Listing:
    with st.container(horizontal=True):
        first = _picked(judged, "One detector", "first", "mahalanobis")
        second = _picked(judged, "Another detector", "second", "odin")
    one, other = first.judge_name, second.judge_name
    parts, among = split(first.outcomes, second.outcomes), judged.outcomes.missed_rate
    looks = {
        "both": Style("caught by both", palette.BOTH, "diamond"),
        "first": Style(f"caught only by {one}", palette.ACCENT, "plus"),
        "second": Style(f"caught only by {other}", palette.ACCENT, "plus"),
        "neither": Style("caught by neither", palette.MISSED, "cross"),
    }

    def cell(name: str) -> Cell:
        rate, look = replace(among, count=len(parts[name])), looks[name]
        text = f"{rate.fraction}\n{look.label}\n{rate.percent}"
        return Cell(text, name, "", "heat", rate.share**0.5, look.colour)

    chosen = url.choice("part", looks, "first")
    cells(
        "pair",
        "OODs by which of two detectors catch them",
        ["", f"Caught by {other}", f"Missed by {other}"],
        [
            [Cell(f"Caught by {one}"), cell("both"), cell("first")],
            [Cell(f"Missed by {one}"), cell("second"), cell("neither")],
        ],
        chosen,
        lambda value: url.write(part=value, **ANOTHER_LIST),
    )
    st.caption(
        plain(
            f"Both were asked for {percent(judged.judge.alpha)} false alarms. Measured on iD test "
            f"rows, {one} raises {first.outcomes.false_alarm_rate}, and {other} "
            f"{second.outcomes.false_alarm_rate}. Click a cell to see its rows."
        )
    )
    leading, rival = (second, first) if chosen == "second" else (first, second)
    who = {"both": f" {one} and {other}", "neither": f" {one} nor {other}"}.get(chosen, "")
    return Listing(
        leading,
        f"{len(parts[chosen]):,} of {len(judged.outcomes.oods):,} OODs {looks[chosen].label}{who}",
        parts[chosen],
        "That cell is empty. Click another.",
        OF_MISSES if chosen == "neither" else SUSPICION,
        rival=rival,
        badge=looks[chosen],
    )
