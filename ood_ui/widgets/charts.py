"""Plotly charts, and the parts that several of them have. Each part is a plain dict."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import streamlit as st

from ood_core.base.stats.rates import Rate
from ood_ui.palette import FALSE_ALARM, QUIET, Colour

Spec = dict[str, Any]


def plot(traces: list[Spec], layout: Spec, alt: str, height: int, **arguments: Any) -> None:
    """With its legend above it. `arguments` are those of `st.plotly_chart`."""
    usual = {
        "height": height,
        "margin": {"l": 0, "r": 10, "t": 10, "b": 0},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
    }
    figure = {"data": traces, "layout": usual | layout}
    st.plotly_chart(figure, config={"displayModeBar": False}, alt=alt, **arguments)


def dots(
    x: Iterable[Any],
    y: Iterable[Any],
    colour: Colour,
    symbol: str = "circle",
    size: int = 10,
    hints: Sequence[str] = (),
) -> Spec:
    marker = {"color": colour.now, "symbol": symbol, "size": size}
    hover = {"hovertext": hints, "hoverinfo": "text"} if hints else {}
    return {"x": list(x), "y": list(y), "mode": "markers", "marker": marker, **hover}


def whiskers(
    values: Iterable[float], intervals: Iterable[Any], colour: Colour = FALSE_ALARM
) -> Spec:
    spans = [(at - low, high - at) for at, (low, high) in zip(values, intervals, strict=True)]
    arms = {"arrayminus": [below for below, _ in spans], "array": [above for _, above in spans]}
    return arms | {"color": colour.now, "thickness": 1.5, "width": 0}


def rate_dots(x: Sequence[float], rates: Sequence[Rate], colour: Colour, symbol: str) -> Spec:
    shares = [rate.share for rate in rates]
    intervals = whiskers(shares, (rate.interval for rate in rates), colour)
    return dots(x, shares, colour, symbol, hints=[*map(str, rates)]) | {"error_y": intervals}


def ticks(titles: Mapping[Any, str]) -> Spec:
    return {"tickvals": list(titles), "ticktext": list(titles.values())}


def _across(axis: str, start: float, end: float) -> Spec:
    """A shape's place on an axis such as `x` or `y2`. The other way, it spans the figure."""
    own, other = "xy" if axis.startswith("x") else "yx"
    place = {f"{own}ref": axis, f"{own}0": start, f"{own}1": end}
    return place | {f"{other}ref": "paper", f"{other}0": 0, f"{other}1": 1}


def rule(
    axis: str,
    at: float,
    colour: Colour = FALSE_ALARM,
    dash: str = "dash",
    width: float = 1.5,
    **more: object,
) -> Spec:
    line = {"color": colour.now, "dash": dash, "width": width}
    return {"type": "line", "line": line, **_across(axis, at, at), **more}


def band(axis: str, start: float, end: float, colour: Colour = QUIET) -> Spec:
    shade = {"fillcolor": colour.now, "opacity": 0.14, "line_width": 0, "layer": "below"}
    return {"type": "rect", **shade, **_across(axis, start, end)}


def note(text: str, x: float, y: float, **placing: object) -> Spec:
    """Text whose lower left corner is at a place on the figure, unless `placing` says otherwise."""
    corner = {"xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
    return {"text": text, "x": x, "y": y, "showarrow": False, **corner, **placing}
