"""What a threshold buys and costs: the chart, the recommendation and the rates on test rows."""

from html import escape
from typing import Any

import numpy as np
import streamlit as st

from ood_core.analysis import thresholds
from ood_core.analysis.outcomes import Outcomes
from ood_core.base.stats.rates import Rate, percent
from ood_ui import palette, url
from ood_ui.text import plain
from ood_ui.views.threshold.goal import RECOMMENDED, Choice
from ood_ui.widgets.charts import Spec, plot, rate_dots, ticks
from ood_ui.widgets.presets import show_warning

CURVE_POINTS = 80
TICKS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1)


def _caught(outcomes: Outcomes) -> Rate:
    return outcomes.study.rate(outcomes.flagged, outcomes.oods)


def _line(name: str, x: Any, y: Any, colour: palette.Colour, width: float) -> Spec:
    line = {"color": colour.now, "width": width}
    hover = f"{escape(name)}: %{{y:.1%}} at %{{x:.2%}}<extra></extra>"
    title = escape(name[0].upper() + name[1:])
    return {"name": title, "x": x, "y": y, "mode": "lines", "line": line, "hovertemplate": hover}


def _dot(name: str, x: float, rate: Rate) -> Spec:
    return rate_dots([x], [rate], palette.INK, "diamond") | {"name": name}


def _judges_compared(choice: Choice, alphas: Any) -> list[Spec]:
    judged = choice.judged
    traces: list[Spec] = []
    for key, each in thresholds.candidates(judged.study).items():
        line = _line(judged.study.ranked.title(key), alphas, each.curve(alphas), palette.QUIET, 1)
        traces.append(
            line | {"name": "The other judges", "legendgroup": "others", "showlegend": not traces}
        )
    chosen = thresholds.Candidate.of(judged.study, judged.judge)
    traces.append(_line(judged.judge_name, alphas, chosen.curve(alphas), palette.ACCENT, 3.5))
    dot = _dot("Your choice, on test rows", judged.judge.alpha, _caught(judged.outcomes))
    return [*traces, dot]


def _asked_and_measured(choice: Choice, alphas: Any) -> list[Spec]:
    judged = choice.judged
    p = judged.verdicts.p[judged.outcomes.inside]
    return [
        _line("As asked", alphas, alphas, palette.QUIET, 1.5),
        _line(judged.judge_name, alphas, [(p <= a).mean() for a in alphas], palette.ACCENT, 3.5),
        _dot("Your choice", judged.judge.alpha, judged.outcomes.false_alarm_rate),
    ]


def chart(choice: Choice) -> str:
    """Returns where its lines come from."""
    judged, alpha = choice.judged, choice.judged.judge.alpha
    rows, unit = judged.verdicts.scale.rows, judged.verdicts.scale.unit
    ends = min(alpha, 0.01, max(0.001, 1 / (rows + 1))), max(alpha, 0.5)
    alphas = np.union1d(np.geomspace(*ends, CURVE_POINTS), alpha)
    if choice.can_compare:
        traces, title = _judges_compared(choice, alphas), "OODs caught"
        caption = (
            f"The lines, and the recommendation, come from {rows:,} iD calibration {unit} and "
            f"{len(thresholds.choosing_rows(judged.study)):,} held-out OOD rows. The diamond comes "
            "from test rows. Hover over a line for its name."
        )
    else:
        traces, title = _asked_and_measured(choice, alphas), "iD test rows flagged"
        caption = (
            f"The threshold comes from {rows:,} iD calibration {unit}. The line shows how well it "
            "keeps its word on test rows."
        )
    across = ticks({tick: percent(tick) for tick in TICKS})
    layout = {
        "hovermode": "closest",
        "xaxis": {"title": "False-alarm rate asked for", "type": "log", **across},
        "yaxis": {"title": title, "tickformat": ".0%", "rangemode": "tozero"},
    }
    plot(traces, layout, f"{title} against the false-alarm rate", 400)
    return caption


def recommendation(choice: Choice) -> None:
    """It quotes no catch: that of the rows which chose it would promise too much."""
    ranked, advised = choice.judged.study.ranked, choice.recommended
    rate = f"At {percent(advised.alpha)} false alarms"
    if advised.detector != "best":
        why = f"{rate}, it catches far more of this study's OODs than the best judge does."
    elif choice.can_compare:
        why = f"{rate}, no judge that can be packed catches much more."
    else:
        why = "It is made to work with few OODs to learn from, or none."
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**Recommended: {plain(ranked.short_name(advised))}.** {why}")
        if ranked.members(choice.judged.judge) != ranked.members(advised):
            st.button("Use it", on_click=lambda: url.write(pick=RECOMMENDED))


def _figure(label: str, rate: Rate, rows: str) -> None:
    with st.container(border=True, gap="xxsmall"):
        st.metric(label, f"{rate.share:.1%}" if rate.total else "Unknown")
        low, high = rate.interval
        interval = f"{rate.fraction} {rows}  \n95% interval: {low:.1%} to {high:.1%}"
        st.caption(interval if rate.total else f"There are no {rows}.")


def rates(choice: Choice) -> None:
    judged = choice.judged
    uncalibrated = "" if judged.study.manifest.calibrated else " (uncalibrated)"
    st.markdown(
        f"What **{plain(judged.judge_name)}** does at **{percent(judged.judge.alpha)}** false "
        f"alarms asked{uncalibrated}:"
    )
    with st.container(horizontal=True, gap="xsmall"):
        _figure("False alarms", judged.outcomes.false_alarm_rate, "iD test rows")
        _figure("OODs caught", _caught(judged.outcomes), "OOD test rows")
    if shortfall := thresholds.shortfall(judged.study, choice.goal, judged.judge):
        show_warning(shortfall)


def by_set(choice: Choice) -> None:
    study, judge = choice.judged.study, choice.judged.judge
    if len(study.ood_sets) > 1:
        st.header("Caught in each set")
        caught = {
            plain(study.set_info(name).title): str(_caught(Outcomes(study, judge, (name,))))
            for name in study.ood_sets
        }
        st.table(caught, border="horizontal")
