"""What the map shows, read from the URL: its projection, its colours and its selection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import parse_qsl, quote, unquote, urlencode

import numpy as np
import streamlit as st

from ood_core.base.arrays import Floats, Integers
from ood_core.maps import places, plane
from ood_core.study.cache import per_study
from ood_core.study.layouts import PROJECTIONS
from ood_core.study.study import Study
from ood_ui import url
from ood_ui.study import judges
from ood_ui.study.colourings import COLOURINGS, OF_COLUMN, Subject, colouring
from ood_ui.study.judged_sets import JudgedSets, judged_sets_from
from ood_ui.study.row_filter import filter_control, filter_parameters, filtered
from ood_ui.widgets.canvas import Layer, Style

PLANE = "plane"
TITLES = {**PROJECTIONS, PLANE: "AU against EU"}
MOST_CORNERS = 200
FIXED_PLACES = ("catch", "score")  # colourings whose labels change, and whose places do not


@dataclass(frozen=True)
class View:
    judged: JudgedSets
    projection: str
    colouring: str
    by: str
    hide: tuple[int | str, ...]  # styles of this colouring, by place or by label

    @cached_property
    def about(self) -> JudgedSets:
        """Whose verdicts the colours are, and so the captions and the gallery too."""
        return self.judged.judged_by(self.by) if self.colouring == "catch" else self.judged

    def places_in(self, projection: str) -> Floats:
        """Of every row of the study, shown or not."""
        if projection == PLANE:
            return plane.plane(self.judged.study, self.judged.judge)
        return self.judged.study.layout(projection).xy

    @cached_property
    def layer(self) -> Layer:
        paint = colouring(self.colouring).paint(Subject(self.judged, self.by, self.projection))
        xy = self.places_in(self.projection).take(self.judged.rows, axis=0)
        if self.projection == PLANE:  # all rows crowd one corner, where none may bury the iD ones
            finer = [s._replace(size=0.75 * s.size, level=s.level or 1) for s in paint.styles]
            paint = paint._replace(styles=finer)
        hidden = [
            at
            for place, at in enumerate(self._linked_order(paint.styles))
            if place in self.hide or paint.styles[at].label in self.hide
        ]
        return Layer(xy, *paint, legend=True, hidden=hidden)

    def _linked_order(self, styles: Sequence[Style]) -> list[int]:
        """A link counts a combination's "through both" last, so that it shifts no other place."""
        is_combined = self.judged.judge.detector in self.judged.study.ranked.combinations
        is_last = [is_combined and style.label.endswith("through both") for style in styles]
        return sorted(range(len(styles)), key=is_last.__getitem__)

    @property
    def hidden(self) -> list[int]:
        return list(self.layer.hidden) if self.hide else []

    def hide_text(self, hidden: list[int]) -> str | None:
        """By label, since a style's place changes with the sets and the judge."""
        if self.colouring in FIXED_PLACES:
            return joined(hidden) or None
        styles = enumerate(self.layer.styles)
        return "".join(f"{quote(s.label, safe=' ')}," for at, s in styles if at in hidden) or None

    def selection_text(self, outline: list[list[float]]) -> str:
        """An outline together with all that decided which points were under it."""
        filters = {"sets": self.judged.parameters["sets"], "map": self.projection}
        filters |= filter_parameters(self.judged.where)
        if self.hidden:
            hide = joined(list(map(self._linked_order(self.layer.styles).index, self.hidden)))
            filters |= {"colour": self.colouring, "by": self.by, "hide": hide}
        if self.projection == PLANE:
            filters["smooth"] = "1"
        if self.hidden or self.projection == PLANE:
            filters |= self.judged.parameters
        return urlencode({**filters, "outline": joined([n for corner in outline for n in corner])})


def joined(numbers: tuple[float, ...] | list[float] | list[int]) -> str:
    return "_".join(map(str, numbers))


def projections_of(study: Study) -> list[str]:
    return [*sorted(study.projections, key=lambda name: name != "input"), PLANE]


def colourings_of(study: Study, projection: str) -> list[str]:
    lacking = {"expert": "moe" not in study.detectors, "kept": projection == PLANE}
    own = (OF_COLUMN + column for column in study.metadata.columns)
    return [*(name for name in COLOURINGS if not lacking.get(name)), *own]


def _read_hide(text: str) -> tuple[int | str, ...]:
    """Labels, each ended by a comma, or places in the legend."""
    if text.endswith(","):
        return tuple(map(unquote, text.split(",")[:-1]))
    return tuple(map(int, text.split("_")))


def view_from(judged: JudgedSets, read: judges.Reader = url.read) -> View:
    study = judged.study
    projections = projections_of(study)
    projection = read("map", judges.one_of(projections), projections[0])
    return View(
        judged,
        projection,
        read("colour", judges.one_of(colourings_of(study, projection)), "verdict"),
        read("by", judges.one_of(judges.detector_keys(study)), study.detectors[0]),
        read("hide", _read_hide, ()),
    )


@dataclass(frozen=True, eq=False)
class Selection:
    rows: Integers
    projection: str
    outline: Floats
    sets: tuple[str, ...]  # those on the map when it was drawn
    words: str = ""  # what their sentences were searched for


@per_study
def _selection(study: Study, text: str) -> Selection:
    parameters = dict(parse_qsl(text, strict_parsing=True))
    read = judges.strictly(parameters)
    drawn_in = view_from(filtered(judged_sets_from("", study, read), read), read)
    numbers = [url.bounded(part, -1e30, 1e30) for part in parameters["outline"].split("_")]
    outline = np.reshape(numbers, (-1, 2))
    if not 3 <= len(outline) <= MOST_CORNERS or "map" not in parameters:
        raise ValueError(text)
    rows = drawn_in.judged.rows
    if drawn_in.projection == PLANE and "smooth" not in parameters:
        xy = plane.banded_plane(study, drawn_in.judged.judge)
    else:
        xy = drawn_in.places_in(drawn_in.projection)
    under = places.inside(xy.take(rows, axis=0), outline)
    if drawn_in.hidden:
        styles = drawn_in.layer.styles_at(drawn_in.judged.verdicts.limit)
        under &= ~np.isin(styles, drawn_in.hidden)
    return Selection(rows[under], drawn_in.projection, outline, drawn_in.judged.sets)


def read_selection(judged: JudgedSets) -> Selection | None:
    """Without the rows that have left the map since it was drawn."""
    drawn = url.read("selection", lambda text: _selection(judged.study, text), None)
    if drawn is None or (set(drawn.sets) <= set(judged.sets) and not judged.where):
        return drawn
    return replace(drawn, rows=drawn.rows[np.isin(drawn.rows, judged.rows, kind="table")])


def view_controls(view: View) -> None:
    """Belongs in a horizontal container."""
    study = view.judged.study
    st.selectbox(
        "Colour by",
        colourings_of(study, view.projection),
        format_func=lambda name: colouring(name).title,
        width=185,
        **url.bound("colour", view.colouring, hide=None, start=None),
    )
    if colouring(view.colouring).asks:
        st.selectbox(
            "Detector",
            judges.detector_keys(study),
            format_func=lambda key: judges.detector_title(study, key),
            width=170,
            **url.bound("by", view.by, start=None),
        )
    # The plane is no layout, so it has no neighbours to keep.
    also = {"colour": None, "hide": None} if view.colouring == "kept" else {}
    st.selectbox(
        "Map",
        projections_of(study),
        format_func=TITLES.__getitem__,
        width=160,
        **url.control(
            "map",
            view.projection,
            lambda new: url.write(map=new, **(also if new == PLANE else {})),
        ),
    )
    filter_control(view.judged)
