"""Parts of the canvas that several lessons draw."""

import math

import numpy as np

from ood_core.base.arrays import Floats, Integers
from ood_core.toy import Gap
from ood_core.toy.frame import FRAME, Frame
from ood_ui import palette
from ood_ui.scene.panels import SHADE, class_name
from ood_ui.widgets.canvas import Backdrop, Bounds, Layer, Line, Mark, Region, Style

CLOSE = Bounds(-1.5, 2.5, -1.5, 2.0)  # inside FRAME, so that shading fills a squarer panel


def training_layer(points: Floats, labels: Integers, size: float = 2.6) -> Layer:
    styles = [
        Style(class_name(label), palette.CLASSES[label], palette.shape(label), size, 1.0, level=0)
        for label in range(2)
    ]
    return Layer(points, styles, labels, legend=True)


def _bytes(colour: palette.Colour) -> list[int]:
    return list(bytes.fromhex(colour.now[1:]))


def class_shading(lean: Floats, frame: Frame = FRAME) -> Backdrop:
    """`lean` is an image, from -1 for sure of the first class to 1 for sure of the second."""
    colours = np.array([_bytes(colour) for colour in palette.CLASSES])[(lean > 0).astype(int)]
    return Backdrop(np.dstack([colours, SHADE * np.abs(lean)]).astype(np.uint8), Bounds(*frame[:4]))


def shading(strength: Floats, colour: palette.Colour) -> Backdrop:
    """`strength` is an image of `FRAME`, from 0 to 1."""
    colours = np.broadcast_to(_bytes(colour), (*strength.shape, 3))
    return Backdrop(np.dstack([colours, 190 * strength]).astype(np.uint8), Bounds(*FRAME[:4]))


def boundary(lean: Floats) -> Region:
    return Region(lean, Bounds(*FRAME[:4]), palette.FALSE_ALARM, level=0.0, opacity=0.0)


def goal(name: str, place: Floats, mover: Floats, room: float) -> list[Mark]:
    """Where to drag something. Its name gives way to the mover's when they are close."""
    return [Mark(place[0], place[1], name * (math.dist(place, mover) > room), palette.ACCENT)]


def circle(disc: Gap) -> Line:
    turn = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    rim = (disc.x, disc.y) + disc.radius * np.column_stack([np.cos(turn), np.sin(turn)])
    return Line(rim.tolist(), dashed=True, closed=True)
