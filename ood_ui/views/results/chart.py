"""The headline chart: a panel for each OOD set and a line for each detector."""

from collections.abc import Sequence
from dataclasses import replace
from html import escape
from pathlib import Path

import streamlit as st

from ood_core.base.stats.bootstrap import Estimate
from ood_core.reproduction.experiments import BASELINES, ENSEMBLE
from ood_core.reproduction.measuring import Evaluation
from ood_core.reproduction.tables import ResultCell, Table
from ood_ui import palette
from ood_ui.widgets.charts import Spec, band, dots, note, plot, rule, ticks, whiskers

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


def estimate_dots(found: Sequence[Estimate], places: Sequence[float], names: Sequence[str]) -> Spec:
    """Each on its line, with whiskers."""
    values = [each.value for each in found]
    hints = [f"{escape(name)}: {each.text()}" for name, each in zip(names, found, strict=True)]
    intervals = whiskers(values, [each.interval for each in found])
    return dots(values, places, palette.INK, hints=hints) | {"error_x": intervals}


def lines_axis(titles: Sequence[str]) -> Spec:
    """From the top."""
    font = {"size": 13, "color": palette.INK.now}
    across = {"tickfont": font, "range": [len(titles) - 0.5, -0.5], "zeroline": False}
    return across | ticks(dict(enumerate(titles)))


def _ours(on: Evaluation, cells: Sequence[ResultCell], lines: list[str], fitted_on: str) -> Spec:
    found = {c.entry: c.ours for c in cells if c.ours and c.entry.fitted_on == fitted_on}
    _, symbol, offset = _SYMBOLS[fitted_on]
    colours = [(palette.INK if each.detector in PAPERS else palette.ACCENT).now for each in found]
    places = [lines.index(entry.detector) + offset for entry in found]
    trace = estimate_dots([*found.values()], places, [*map(on.title, found)])
    return trace | {"marker": {"symbol": symbol, "size": 8, "color": colours}}


def _printed(cells: Sequence[ResultCell], lines: list[str]) -> Spec:
    found = [cell for cell in cells if cell.printed]
    places = [lines.index(cell.entry.detector) for cell in found]
    hints = [f"The paper: {cell.printed}<br>{cell.doubt}" for cell in found]
    trace = dots([float(cell.printed) for cell in found], places, palette.BOTH, "x-thin", 8, hints)
    trace["marker"]["line"] = {"width": 1.8, "color": palette.BOTH.now}
    return trace


def _off_scale(cells: Sequence[ResultCell]) -> tuple[list[ResultCell], list[Spec], Spec]:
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
    line, hint = lines.index(cells[at].entry.detector), f"{value:.1f}: off this scale"
    pin = dots([edge], [line], palette.INK, "triangle-left", 10, [hint]) | {
        "mode": "markers+text",
        "text": [f"{value:.1f}"],
        "textposition": "top right",
        "textfont": {"color": palette.INK.now},
    }
    left = [replace(cell, ours=None) if cell is cells[at] else cell for cell in cells]
    highest = max(*rest, *(cell.ours.interval[1] for cell in left if cell.ours))
    return left, [pin], {"range": [edge - 0.06 * span, highest + 0.08 * span]}


def _legend(cells: Sequence[ResultCell], paper: str) -> list[Spec]:
    """Traces without points."""
    drawn = {cell.entry.fitted_on for cell in cells}
    keys = [
        dots([None], [None], palette.FALSE_ALARM, symbol, 8) | {"name": words}
        for fitted_on, (words, symbol, _) in _SYMBOLS.items()
        if fitted_on in drawn
    ]
    cross = _printed([], []) | {
        "x": [None],
        "y": [None],
        "name": f"the paper's figure, on its {paper}",
    }
    return [*keys, cross] if any(cell.printed for cell in cells) else keys


def _line_title(on: Evaluation, key: str) -> str:
    title = escape(on.study.ranked.title(key))
    if key in PAPERS:
        return title
    best = "Best indicator:<br>" if key in on.study.manifest.indicators else ""
    return f'<span style="color:{palette.ACCENT.now}">{best}{title}</span>'


def _draw(on: Evaluation, table: Table, paper: str, names: list[str | None], is_wide: bool) -> None:
    shown = [cell for cell in table.cells if cell.ood_set in names]
    lines = list(dict.fromkeys(cell.entry.detector for cell in shown))
    keys, traces = _legend(shown, paper), []
    layout: Spec = {
        "yaxis": lines_axis([_line_title(on, key) for key in lines]),
        "showlegend": is_wide,  # Plotly's cannot wrap
        "legend": {"orientation": "h", "y": -0.08, "itemclick": False, "itemdoubleclick": False},
        "margin": {"l": 0, "r": 0, "t": 24, "b": 0},
        "dragmode": False,
        "shapes": [],
        "annotations": [],
    }
    for number, name in enumerate(names):
        cells, pins, scale = _off_scale([cell for cell in shown if cell.ood_set == name])
        suffix = str(number + 1) if number else ""
        domain = number / len(names) + GAP / 2, (number + 1) / len(names) - GAP / 2
        axis = {"domain": domain, "nticks": 5, "tickangle": 0, "anchor": "y"}
        layout[f"xaxis{suffix}"] = axis | scale
        parts = [*pins, _printed(cells, lines), *(_ours(on, cells, lines, it) for it in _SYMBOLS)]
        traces += [
            part | {"xaxis": f"x{suffix}", "showlegend": False} for part in parts if part["x"]
        ]
        heading = f"<b>{escape(on.set_title(name))}</b>"
        layout["annotations"].append(note(heading, sum(domain) / 2, 1, xanchor="center"))
        layout["shapes"].append(band("x", *domain) | {"xref": "paper"})
        for x in (cell.ours.value for cell in cells if cell.ours and cell.entry == ENSEMBLE):
            layout["shapes"].append(rule(f"x{suffix}", x, dash="dot", width=1, layer="below"))
    alt = "Each detector's figure, with its interval. The tables below hold the same."
    plot([*keys, *traces], layout, alt, 340)
    if len(shown) < len(table.cells):
        st.caption(f"The chart shows the mean of {len(on.sets)} sets. The tables show each one.")
    if not is_wide:
        st.caption("  \n".join(f"{_GLYPHS[k['marker']['symbol']]} {k['name']}" for k in keys))


def show_chart(on: Evaluation, table: Table, paper: str) -> None:
    """`table` has one metric. `paper` names the network whose printed figures it holds.

    Python cannot see the screen, so it draws a chart for each width, and chart.css shows one.
    """
    names = sorted(dict.fromkeys(cell.ood_set for cell in table.cells), key=bool)  # the mean first
    wide = names[:1] if len(names) > MOST_PANELS else names
    st.html(Path(__file__).with_name("chart.css"))
    with st.container(gap=None):
        with st.container(key="wide_chart"):
            _draw(on, table, paper, wide, is_wide=True)
        with st.container(key="narrow_chart"):
            _draw(on, table, paper, names[:1], is_wide=False)
