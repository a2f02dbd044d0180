"""Every plot of points. docs/architecture.md shows how it is used."""

from ood_ui.widgets.canvas.mounting import canvas
from ood_ui.widgets.canvas.parts import (
    Axis,
    Backdrop,
    Bounds,
    Flags,
    Handle,
    Label,
    Layer,
    Line,
    Panel,
    Pin,
    Quadrants,
    Region,
    Rows,
    Style,
    Tally,
    Threshold,
    Zoom,
)

__all__ = [
    "Axis",
    "Backdrop",
    "Bounds",
    "Flags",
    "Handle",
    "Label",
    "Layer",
    "Line",
    "Panel",
    "Pin",
    "Quadrants",
    "Region",
    "Rows",
    "Style",
    "Tally",
    "Threshold",
    "Zoom",
    "canvas",
]
