"""The lessons' charts. Making a figure is slow, so each is made once for all who ask for it."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import plotly.graph_objects as go
import streamlit as st

from ood_core.base.stats.metrics import Reliability
from ood_ui import navigation, palette
from ood_ui.widgets.charts import Spec, note, rule


class Curve(NamedTuple):
    name: str
    x: Sequence[float]
    y: Sequence[float]
    colour: palette.Colour
    marker: str | None = "circle"


class Plot(NamedTuple):
    """Curves on fixed axes, beside a dashed level to compare them with."""

    title: str
    curves: Sequence[Curve]
    top: float
    level: float | None = None
    level_name: str = ""


def type_size() -> int:
    return 20 if navigation.presenting() else 13


@lru_cache(256)
def _figure(spec: str) -> go.Figure:
    return go.Figure(json.loads(spec))


def chart(traces: list[Spec], layout: Spec, height: int, alt: str, key: str = "chart") -> None:
    font = {"size": type_size(), "color": palette.INK.now}
    for name, axis in layout.items():
        if name[1:].startswith("axis"):
            axis |= {"fixedrange": True, "tickfont": font, "automargin": True}
            standoff = type_size() if name.startswith("y") else 6
            axis["title"] = {"text": axis.get("title", ""), "font": font, "standoff": standoff}
    layout = {
        "template": {},  # Streamlit brings its own, and Plotly's would be copied on every rerun
        "font": font,
        "margin": {"l": 0, "r": 8, "t": 2 * type_size(), "b": 0},
        "showlegend": False,
        "dragmode": False,  # or it would swallow a swipe
        **layout,
    }
    figure = _figure(json.dumps({"data": traces, "layout": layout}))
    st.plotly_chart(figure, height=height, key=key, config={"displayModeBar": False}, alt=alt)


def stacked(plots: Sequence[Plot], across: Spec, height: int) -> None:
    """Plots above each other, on one horizontal axis."""
    traces: list[Spec] = []
    named = len(plots[0].curves) > 1
    listed: set[str] = {""}
    layout: Spec = {
        "xaxis": {**across, "anchor": f"y{len(plots)}" if len(plots) > 1 else "y"},
        "annotations": [],
        "shapes": [],
        "showlegend": named,
        "legend": {"orientation": "h", "yref": "container", "y": 0, "font": {"size": type_size()}},
    }
    gap = 0.15
    share = (1 + gap) / len(plots)
    for at, plot in enumerate(plots):
        number, ceiling = str(at + 1) if at else "", 1 - at * share
        axis = f"y{number}"
        layout[f"yaxis{number}"] = {
            "domain": [max(0, ceiling - share + gap), ceiling],
            "range": [-0.06 * plot.top, plot.top],
            "zeroline": False,
        }
        layout["annotations"].append(note(f"<b>{plot.title}</b>", 0, ceiling, yshift=4))
        if (y := plot.level) is not None:
            layout["shapes"].append(rule(axis, y, layer="below"))
            name = note(plot.level_name, 1, y, yref=axis, xanchor="right", yshift=6)
            layout["annotations"].append(name)
        traces += [_trace(curve, axis, curve.name not in listed) for curve in plot.curves]
        listed |= {curve.name for curve in plot.curves}
    chart(traces, layout, height, alt=". ".join(plot.title for plot in plots))


def auroc_bars(
    names: Sequence[str], aurocs: Sequence[float | None], looks: Spec, height: int, room: int
) -> None:
    """Bars that start from chance, with `room` for that many. None is one not yet tried."""
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": list(names),
        "base": 50,
        "x": [0 if auroc is None else auroc - 50 for auroc in aurocs],
        "text": ["?" if auroc is None else f"{auroc:.0f}" for auroc in aurocs],
        "textposition": "outside",
        "cliponaxis": False,
        "marker": looks,
        "hoverinfo": "skip",
    }
    # Long names leave the axis too short for a long title.
    layout = {
        "xaxis": {"title": "AUROC (%)", "range": [15, 104], "dtick": 25, "showgrid": True},
        "yaxis": {"range": [room - 0.5, -0.5]},
        "shapes": [rule("x", 50)],
        "annotations": [note("guessing", 50, 1, xref="x", xanchor="center")],
    }
    chart([bars], layout, height, "Each indicator's AUROC.")


def reliability_diagram(bins: Reliability, height: int, with_ece: bool) -> None:
    places = ((100 * each).round(1).tolist() for each in (bins.confidence, bins.accuracy))
    dots = _trace(Curve("", next(places), next(places), palette.ACCENT), "y", False)
    dots["marker"]["size"] = (5 + 28 * (bins.rows / bins.rows.sum()) ** 0.5).round().tolist()
    dots["line"]["width"] = 1
    ideal = _trace(Curve("", [0, 100], [0, 100], palette.FALSE_ALARM, None), "y", False)
    ideal["line"] |= {"dash": "dash", "width": 1.5}
    title = "<b>Reliability</b>" + (f": ECE {bins.ece:.1%}" if with_ece else "")
    layout = {
        "xaxis": {"title": "Confidence (%); larger dots hold more", "range": [0, 106]},
        "yaxis": {"title": "Accuracy (%)", "range": [-3, 106]},
        "annotations": [note(title, 0, 1, yshift=4)],
    }
    chart([ideal, dots], layout, height, "Accuracy against confidence, beside the diagonal.")


def _trace(curve: Curve, axis: str, in_legend: bool) -> Spec:
    return {
        "type": "scatter",
        "name": curve.name,
        "x": list(curve.x),
        "y": list(curve.y),
        "yaxis": axis,
        "mode": "lines+markers" if curve.marker else "lines",
        "line": {"color": curve.colour.now, "width": type_size() / 5},
        "marker": {"symbol": curve.marker, "size": 0.7 * type_size()},
        "showlegend": in_legend,
        "hovertemplate": "%{x:,}: %{y:.2f}<extra></extra>",
    }
