"""The headline chart: a panel for each OOD set and a line for each detector."""

from collections.abc import Sequence
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Any

import streamlit as st

from ood_core.base.stats.bootstrap import Estimate
from ood_core.reproduction.experiments import BASELINES, ENSEMBLE
from ood_core.reproduction.measuring import Evaluation
from ood_core.reproduction.tables import ResultCell, Table
from ood_ui import palette

MOST_PANELS = 6  # with more sets than this, the chart shows their mean alone
GAP = 0.018
PAPERS = {entry.detector for entry in (*BASELINES, ENSEMBLE)}
# By `fitted_on`: the legend's words, the marker and its offset from the line.
_SYMBOLS = {
    "none": ("needs no OODs", "diamond", 0.0),
    "own": ("own: fitted on the OOD set that it is scored on", "circle", -0.16),
    "others": ("others: fitted on the other sets, as a user's would be", "circle-open", 0.16),
}
_GLYPHS = {"diamond": "◆", "circle": "●", "circle-open": "○", "x-thin": "✕"}


def whiskers(estimates: Sequence[Estimate]) -> dict[str, Any]:
    return {
        "array": [each.interval[1] - each.value for each in estimates],
        "arrayminus": [each.value - each.interval[0] for each in estimates],
        "color": palette.FALSE_ALARM.now,
        "thickness": 1.2,
        "width": 0,
    }


def _ours(
    on: Evaluation, cells: Sequence[ResultCell], lines: list[str], fitted_on: str
) -> dict[str, Any]:
    found = [
        (cell.entry, cell.ours) for cell in cells if cell.ours and cell.entry.fitted_on == fitted_on
    ]
    _, symbol, offset = _SYMBOLS[fitted_on]
    colours = [palette.INK if entry.detector in PAPERS else palette.ACCENT for entry, _ in found]
    return {
        "x": [ours.value for _, ours in found],
        "y": [lines.index(entry.detector) + offset for entry, _ in found],
        "marker": {"symbol": symbol, "size": 8, "color": [colour.now for colour in colours]},
        "error_x": whiskers([ours for _, ours in found]),
        "hovertext": [f"{escape(on.title(entry))}: {ours.text()}" for entry, ours in found],
    }


def _printed(cells: Sequence[ResultCell], lines: list[str]) -> dict[str, Any]:
    found = [cell for cell in cells if cell.printed]
    return {
        "x": [float(cell.printed) for cell in found],
        "y": [lines.index(cell.entry.detector) for cell in found],
        "marker": _cross(),
        "hovertext": [f"The paper: {cell.printed}<br>{cell.doubt}" for cell in found],
    }


def _off_scale(
    cells: Sequence[ResultCell],
) -> tuple[list[ResultCell], list[dict[str, Any]], dict[str, Any]]:
    """Pin a lone straggler to the panel's edge, with its figure, or it would squash the rest.

    Returns the cells left to draw, the pin if there is one, and the axis range that it needs.
    """
    ours = sorted((cell.ours.value, at) for at, cell in enumerate(cells) if cell.ours)
    printed = [float(cell.printed) for cell in cells if cell.printed]
    rest = [value for value, _ in ours[1:]] + printed
    span = max(rest, default=0) - min(rest, default=0)
    if not span or ours[0][0] > min(rest) - span:
        return list(cells), [], {}
    (value, at), edge = ours[0], min(rest) - 0.2 * span
    lines = list(dict.fromkeys(cell.entry.detector for cell in cells))
    pin = {
        "x": [edge],
        "y": [lines.index(cells[at].entry.detector)],
        "mode": "markers+text",
        "text": [f"{value:.1f}"],
        "textposition": "top right",
        "textfont": {"color": palette.INK.now},
        "marker": {"symbol": "triangle-left", "size": 10, "color": palette.INK.now},
        "hovertext": [f"{value:.1f}: off this scale"],
    }
    left = [replace(cell, ours=None) if cell is cells[at] else cell for cell in cells]
    highest = max(*rest, *(cell.ours.interval[1] for cell in left if cell.ours))
    return left, [pin], {"range": [edge - 0.06 * span, highest + 0.08 * span]}


def _cross() -> dict[str, Any]:
    return {"symbol": "x-thin", "size": 8, "line": {"width": 1.8, "color": palette.BOTH.now}}


def _legend(cells: Sequence[ResultCell], paper: str) -> list[dict[str, Any]]:
    drawn = {cell.entry.fitted_on for cell in cells}
    markers = {
        words: {"symbol": symbol, "size": 8, "color": palette.FALSE_ALARM.now}
        for fitted_on, (words, symbol, _) in _SYMBOLS.items()
        if fitted_on in drawn
    }
    if any(cell.printed for cell in cells):
        markers[f"the paper's figure, on its {paper}"] = _cross()
    return [{"x": [None], "y": [None], "name": name, "marker": markers[name]} for name in markers]


def _line_title(on: Evaluation, key: str) -> str:
    title = escape(on.study.ranked.title(key))
    if key in PAPERS:
        return title
    best = "Best indicator:<br>" if key in on.study.manifest.indicators else ""
    return f'<span style="color:{palette.ACCENT.now}">{best}{title}</span>'


def _figure(on: Evaluation, table: Table, paper: str, names: list[str | None]) -> dict[str, Any]:
    shown = [cell for cell in table.cells if cell.ood_set in names]
    lines = list(dict.fromkeys(cell.entry.detector for cell in shown))
    traces = _legend(shown, paper)
    layout: dict[str, Any] = {"shapes": [], "annotations": []}
    for number, name in enumerate(names):
        cells, pins, scale = _off_scale([cell for cell in shown if cell.ood_set == name])
        suffix = str(number + 1) if number else ""
        axis = f"x{suffix}"
        domain = number / len(names) + GAP / 2, (number + 1) / len(names) - GAP / 2
        layout[f"xaxis{suffix}"] = {
            "domain": domain,
            "nticks": 5,
            "tickangle": 0,
            "anchor": "y",
        } | scale
        common = {"xaxis": axis, "showlegend": False, "hoverinfo": "text"}
        parts = [
            *pins,
            _printed(cells, lines),
            *(_ours(on, cells, lines, fitted_on) for fitted_on in _SYMBOLS),
        ]
        traces += [part | common for part in parts if part["x"]]
        heading = f"<b>{escape(on.set_title(name))}</b>"
        place = {"xref": "paper", "yref": "paper", "x": sum(domain) / 2, "y": 1}
        layout["annotations"].append(
            place | {"text": heading, "showarrow": False, "yanchor": "bottom", "xanchor": "center"}
        )
        band = {"type": "rect", "x0": domain[0], "x1": domain[1], "y0": 0, "y1": 1}
        shade = {"fillcolor": palette.QUIET.now, "opacity": 0.14, "layer": "below"}
        layout["shapes"].append(band | shade | {"xref": "paper", "yref": "paper", "line_width": 0})
        for x in (cell.ours.value for cell in cells if cell.ours and cell.entry == ENSEMBLE):
            line = {"dash": "dot", "width": 1, "color": palette.FALSE_ALARM.now}
            ends = {"x0": x, "x1": x, "y0": 0, "y1": 1, "xref": axis, "yref": "paper"}
            layout["shapes"].append({"type": "line", "line": line, "layer": "below", **ends})
    layout |= {
        "yaxis": {
            "tickvals": list(range(len(lines))),
            "ticktext": [_line_title(on, key) for key in lines],
            "tickfont": {"size": 13, "color": palette.INK.now},
            "range": [len(lines) - 0.5, -0.5],
            "zeroline": False,
        },
        "legend": {"orientation": "h", "y": -0.08, "itemclick": False, "itemdoubleclick": False},
        "margin": {"l": 0, "r": 0, "t": 24, "b": 0},
        "dragmode": False,
    }
    return {"data": [{"type": "scatter", "mode": "markers", **t} for t in traces], "layout": layout}


def _draw(on: Evaluation, figure: dict[str, Any], is_mean_alone: bool) -> None:
    st.plotly_chart(figure, height=340, config={"displayModeBar": False})
    if is_mean_alone:
        st.caption(f"The chart shows the mean of {len(on.sets)} sets. The tables show each one.")


def show_chart(on: Evaluation, table: Table, paper: str) -> None:
    """`table` has one metric. `paper` names the network whose printed figures it holds.

    Python cannot see the screen, so it draws a chart for each width, and chart.css shows one.
    """
    names = sorted(dict.fromkeys(cell.ood_set for cell in table.cells), key=bool)  # the mean first
    wide = names[:1] if len(names) > MOST_PANELS else names
    st.html(Path(__file__).with_name("chart.css"))
    with st.container(gap=None):
        with st.container(key="wide_chart"):
            _draw(on, _figure(on, table, paper, wide), wide != names)
        with st.container(key="narrow_chart"):
            figure = _figure(on, table, paper, names[:1])
            figure["layout"]["showlegend"] = False  # Plotly's cannot wrap
            _draw(on, figure, len(names) > 1)
            keys = (trace for trace in figure["data"] if "name" in trace)
            st.caption("  \n".join(f"{_GLYPHS[k['marker']['symbol']]} {k['name']}" for k in keys))
