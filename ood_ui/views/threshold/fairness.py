"""False alarms by predicted class or by a column, under one threshold and under several."""

from dataclasses import replace
from html import escape

import streamlit as st

from ood_core.analysis.slices import false_alarms_by
from ood_core.base.stats.rates import Rate, percent
from ood_core.judging.judge import CLASS
from ood_ui import palette
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.text import plain
from ood_ui.widgets.charts import Spec, plot, rate_dots, rule, ticks

MOST_VALUES = 30


def _dots(name: str, rates: list[Rate], is_chosen: bool, shift: float) -> Spec:
    colour, symbol = (
        palette.ACCENT if is_chosen else palette.QUIET,
        "diamond" if shift > 0 else "circle",
    )
    places = [at + shift for at in range(len(rates))]
    return rate_dots(places, rates, colour, symbol) | {"name": escape(name)}


def _span(rates: dict[str, Rate]) -> str:
    shares = [rate.share for rate in rates.values()]
    return f"from {min(shares):.1%} to {max(shares):.1%}"


def false_alarms_by_value(judged: JudgedSets) -> None:
    study, judge = judged.study, judged.judge
    column = judge.per or CLASS
    what = "predicted class" if column == CLASS else column
    one, apart = (
        false_alarms_by(study, replace(judge, per=per), column, MOST_VALUES)
        for per in (None, column)
    )
    if not one or (column == CLASS and not study.has_classes):
        return
    st.header(f"False alarms by {plain(what)}")
    names = [escape(value[:24]) or "(no value)" for value in one]
    layout = {
        "xaxis": ticks(dict(enumerate(names))) | {"zeroline": False},
        "yaxis": {"tickformat": ".1~%", "rangemode": "tozero"},
        "shapes": [rule("y", judge.alpha, palette.INK, width=1)],
    }
    traces = [
        _dots("One threshold", [*one.values()], not judge.per, -0.12),
        _dots(f"A threshold per {what}", [*apart.values()], bool(judge.per), 0.12),
    ]
    plot(traces, layout, f"False alarms by {what}", 260)
    some = len(study.column(column)[judged.outcomes.inside].unique()) > len(one)
    which = f", for the {len(one)} commonest" if some else ""
    st.caption(
        plain(
            f"On iD test rows, with 95% intervals{which}. "
            f"At {percent(judge.alpha)} asked, false alarms run {_span(one)} with one threshold, "
            f"and {_span(apart)} with one per {what}. A threshold of its own rests on fewer "
            "calibration rows, so it is right on average but varies more."
        )
    )
