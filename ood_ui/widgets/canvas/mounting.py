"""Turns panels into the canvas's message: for a page, with its events, or for a file of HTML."""

import base64
import json
import math
import posixpath
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

import streamlit as st

from ood_ui.widgets.canvas.parts import Bounds, Layer, Panel, Quadrants, Threshold, Zoom
from ood_ui.widgets.components import mount
from ood_ui.widgets.served import Parcel

Points = list[list[float]]


def _fields(part: NamedTuple, **replaced: object) -> dict[str, Any]:
    """As JSON, which has no NumPy scalars."""
    given = part._asdict() | replaced
    return {
        name: value.item() if hasattr(value, "item") else value for name, value in given.items()
    }


def _bounds(bounds: Bounds | None) -> list[float] | None:
    return None if bounds is None else [float(edge) for edge in bounds[:4]]


def _layer(layer: Layer, parcel: Parcel, rank_type: str) -> dict[str, Any]:
    rows = layer.rows
    return vars(layer) | {
        "xy": parcel.add(layer.xy, "float32"),
        "groups": parcel.add(layer.groups, "uint16"),
        "selected": parcel.add(layer.selected, "uint8"),
        "styles": [_fields(style) for style in layer.styles],
        "flags": [_fields(each, ranks=parcel.add(each.ranks, rank_type)) for each in layer.flags],
        "rows": rows and _fields(rows, numbers=parcel.add(rows.numbers, "int32")),
    }


def _quadrants(given: Quadrants, parcel: Parcel, rank_type: str) -> dict[str, Any]:
    across, up = (parcel.add(ranks, rank_type) for ranks in (given.across, given.up))
    return _fields(given, across=across, up=up, among=parcel.add(given.among, "uint8"))


def _panel(panel: Panel, parcel: Parcel, rank_type: str) -> dict[str, Any]:
    def grid(part: Any, name: str, dtype: str) -> dict[str, Any]:
        cells = getattr(part, name)
        packed = {name: parcel.add(cells, dtype), "bounds": _bounds(part.bounds)}
        return _fields(part, **packed, shape=cells.shape[:2])

    return vars(panel) | {
        "alt": panel.alt or panel.title,
        "bounds": _bounds(panel.bounds),
        "quadrants": panel.quadrants and _quadrants(panel.quadrants, parcel, rank_type),
        "zoom": panel.zoom and _fields(panel.zoom),
        "layers": [_layer(layer, parcel, rank_type) for layer in panel.layers],
        "backdrop": panel.backdrop and grid(panel.backdrop, "image", "uint8"),
        "regions": [grid(region, "values", "float32") for region in panel.regions],
        "labels": [_fields(label) for label in panel.labels],
        "pins": [_fields(pin) for pin in panel.pins],
        "handles": [_fields(handle) for handle in panel.handles],
        "lines": [
            _fields(line, points=[[float(x), float(y)] for x, y in line.points])
            for line in panel.lines
        ],
        "tallies": [_fields(t, ranks=parcel.add(t.ranks, rank_type)) for t in panel.tallies],
        "axes": panel.axes and [_fields(axis) for axis in panel.axes],
    }


def message(
    panels: Sequence[Panel],
    parcel: Parcel,
    columns: int | None,
    height: int | str,
    threshold: Threshold | None,
    figure_name: str = "",
) -> dict[str, Any]:
    rank_type = "uint16" if threshold and threshold.scale.never < 65_000 else "int32"
    return {
        "panels": [_panel(panel, parcel, rank_type) for panel in panels],
        "inline": parcel.inline,
        "columns": columns or len(panels),
        "height": f"{height}px" if isinstance(height, int) else height,
        "threshold": threshold and _fields(threshold, scale=None, steps=threshold.scale.steps),
        "figureName": figure_name,
    }


def canvas(
    key: str,
    panels: Sequence[Panel],
    *,
    columns: int | None = None,
    height: int | str = 360,
    threshold: Threshold | None = None,
    figure_name: str = "",
    on_alpha: Callable[[float], None] | None = None,
    on_handle: Callable[[str, float, float, float, bool], None] | None = None,
    on_click: Callable[[int, float, float], None] | None = None,
    on_row: Callable[[int], None] | None = None,
    on_paint: Callable[[Points], None] | None = None,
    on_outline: Callable[[Points], None] | None = None,
    on_zoom: Callable[[Zoom | None], None] | None = None,
    on_hide: Callable[[list[int]], None] | None = None,
) -> None:
    """Draw `panels` in a grid, each `height` high: pixels, a CSS length, or "auto" for the shape
    of the first one's bounds.

    Each callback switches its gesture on, and runs before the rerun, as a widget's does:

    - `on_alpha(alpha)`: a false-alarm slider, which every canvas on the page follows at once
    - `on_handle(name, x, y, radius, done)`: during a drag, as fast as reruns allow, and at its end
    - `on_click(panel, x, y)`, or `on_row(row)` for a point of a layer with `rows`
    - `on_paint(points)`: a stroke, in place of a click
    - `on_outline(points)`: a lasso or a box
    - `on_zoom(zoom)`: pan and zoom, of all panels at once; None is the whole
    - `on_hide(styles)`: a click in the legend

    With a `figure_name`, buttons save the panels as PNG and SVG.
    """
    data = message(panels, parcel := Parcel(), columns, height, threshold, figure_name)
    st.session_state[f"{key}.parcel"] = parcel  # so that all its arrays can be fetched
    handlers: dict[str, Callable[..., None] | None] = {
        "alpha": on_alpha,
        "handle": on_handle,
        "click": on_click,
        "row": on_row,
        "paint": on_paint,
        "outline": on_outline,
        "zoom": on_zoom and (lambda *zoom: on_zoom(Zoom(*zoom) if zoom else None)),
        "hide": on_hide,
    }
    mount("widgets/canvas/canvas", key, data, handlers)


_HERE = Path(__file__).parent
_RELATIVE_IMPORT = re.compile(r'(?<=")\.\.?/[\w./-]+\.js(?=")')


def _module(path: Path) -> tuple[str, str]:
    """Its name, and itself as a data URL, from which only an import map's names can be reached."""
    name = path.relative_to(_HERE.parent.parent).as_posix()
    source = _RELATIVE_IMPORT.sub(
        lambda found: posixpath.normpath(f"{name}/../{found[0]}"), path.read_text(encoding="utf-8")
    )
    return name, f"data:text/javascript;base64,{base64.b64encode(source.encode()).decode()}"


def standalone(panels: list[Panel], columns: int, height: int, threshold: Threshold) -> str:
    """One for a page, which sets Streamlit's `--st-` colours and font. Only its legend is live."""
    data = message(panels, Parcel(inline_bytes=math.inf), columns, height, threshold)
    return Template((_HERE / "standalone.html").read_text(encoding="utf-8")).substitute(
        css=(_HERE / "canvas.css").read_text(encoding="utf-8"),
        modules=json.dumps({"imports": dict(map(_module, sorted(_HERE.parent.rglob("*.js"))))}),
        message=json.dumps(data).replace("<", "\\u003c"),  # so that no label can end the script
    )
