"""What a canvas can show. Places are in the data's units, and sizes in pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Array, Floats, Integers, Mask
from ood_core.judging.calibration import RankScale
from ood_ui.palette import INK, Colour


class Bounds(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float

    @classmethod
    def around(cls, xy: Floats, margin: float) -> "Bounds":
        """With that share of the points' range to spare on every side."""
        room = margin * np.ptp(xy, axis=0)
        (left, bottom), (right, top) = xy.min(axis=0) - room, xy.max(axis=0) + room
        return cls(left, right, bottom, top)


class Zoom(NamedTuple):
    x: float
    y: float
    scale: float  # 1 shows the whole of the bounds


class Threshold(NamedTuple):
    alpha: float
    scale: RankScale
    lowest: float = 0  # the slider stops there, since a lower rate could flag nothing


class Style(NamedTuple):
    label: str
    colour: Colour
    shape: str = "circle"  # one of `palette.SHAPES`, the same after "open ", or "ring"
    size: float = 2.5  # a radius
    opacity: float = 0.85
    level: int = 1  # 0, 1 or 2; higher ones are drawn on top, and equal ones shuffled
    among: str = ""  # the legend counts it out of all the styles with this same word
    vital: bool = False  # where a crowd is shaded by density, a marker shows those it would hide


class Flags(NamedTuple):
    """Adds `weight` to the group of every point whose rank is within the threshold."""

    ranks: Integers
    weight: int = 1


class Rows(NamedTuple):
    """Which rows of a study the points are, for hover cards and thumbnails."""

    address: str  # `routes.study_address`
    numbers: Integers
    query: str  # the judge, for the cards
    pictured: bool
    pictures: Mapping[int, str] | None = None  # by row, in place of an address, for a saved page


@dataclass(frozen=True, eq=False)
class Layer:
    """Points. One's style is `styles[lookup[group + its flags' weights]]`."""

    xy: Floats
    styles: Sequence[Style]
    groups: Integers | None = None  # all 0 unless given
    flags: Sequence[Flags] = ()
    lookup: Sequence[int] | None = None  # each group is its own style unless given
    link: str = ""  # layers with one link hold the same rows, and are hovered together
    legend: bool = False
    hidden: Sequence[int] = ()  # styles that are counted but not drawn
    selected: Mask | None = None  # the others fade
    rows: Rows | None = None

    def styles_at(self, limit: int) -> Integers:
        """Each point's style, as the browser works it out."""
        groups = np.zeros(len(self.xy), np.int32) if self.groups is None else self.groups
        groups = groups + sum(weight * (ranks <= limit) for ranks, weight in self.flags)
        return groups if self.lookup is None else np.array(self.lookup)[groups]


class Backdrop(NamedTuple):
    """Bytes of shape (rows, columns, 4), RGBA, with row 0 at the bottom."""

    image: Array
    bounds: Bounds


class Region(NamedTuple):
    """Where `values` (rows, columns; row 0 at the bottom) are at most `level`, and its edge."""

    values: Floats
    bounds: Bounds
    colour: Colour = INK
    level: float | None = None  # None follows the false-alarm rate, for p-values
    opacity: float = 0.25  # of the fill; 0 leaves a contour line


class Label(NamedTuple):
    x: float
    y: float
    text: str
    colour: Colour = INK


class Pin(NamedTuple):
    """A ring around a place. With a picture's address or a row, it is a callout at the side."""

    x: float
    y: float
    text: str = ""
    colour: Colour = INK
    picture: str = ""
    row: int | None = None  # of a layer's `rows`: the callout is hovered and clicked as that point


class Line(NamedTuple):
    points: Sequence[Sequence[float]]
    colour: Colour = INK
    dashed: bool = False
    closed: bool = False
    tint: float = 0  # the opacity of its inside


class Handle(NamedTuple):
    """A named circle. Its inside moves it, and its grip resizes it."""

    name: str
    x: float
    y: float
    radius: float
    colour: Colour = INK
    resizable: bool = True


class Tally(NamedTuple):
    """How many of these ranks are within the threshold, with a bar, under the panel."""

    label: str
    ranks: Integers
    colour: Colour = INK


class Quadrants(NamedTuple):
    """The threshold across both axes, along which the first layer's ranks fall."""

    across: Integers
    up: Integers
    among: Mask  # the points that are counted
    unit: str  # what those are called
    names: Sequence[str]  # lower left, lower right, upper left, upper right
    colours: Sequence[Colour]


class Axis(NamedTuple):
    title: str
    ticks: Sequence[tuple[float, str]] = ()


@dataclass(frozen=True, eq=False)
class Panel:
    layers: Sequence[Layer]
    title: str = ""
    subtitle: str = ""
    alt: str = ""  # what it shows, for a screen reader
    finding: str = ""  # in bold, under the plot and its tallies
    note: str = ""  # in small print, under that
    bounds: Bounds | None = None  # around the points unless given
    to_scale: bool = True  # a unit is as long on both axes
    backdrop: Backdrop | None = None
    regions: Sequence[Region] = ()
    labels: Sequence[Label] = ()  # one that would cover an earlier one is left out
    pins: Sequence[Pin] = ()
    lines: Sequence[Line] = ()
    handles: Sequence[Handle] = ()
    tallies: Sequence[Tally] = ()
    axes: tuple[Axis, Axis] | None = None
    quadrants: Quadrants | None = None
    live: bool = True  # takes the canvas's clicks, strokes and outlines
    zoom: Zoom | None = None
