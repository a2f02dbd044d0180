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
from ood_ui.widgets.canvas import Layer

PLANE = "plane"
TITLES = {**PROJECTIONS, PLANE: "AU against EU"}
MOST_CORNERS = 200


@dataclass(frozen=True)
class View:
    judged: JudgedSets
    projection: str
    colouring: str
    by: str
    hide: tuple[str, ...]  # entries of the legend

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
        entries = set(map(self._entry, self.hide))
        hidden = [
            at for at, style in enumerate(paint.styles) if self._entry(style.label) in entries
        ]
        return Layer(xy, *paint, legend=True, hidden=hidden)

    def _entry(self, label: str) -> str:
        """Without a detector's name or scores, so that it stays hidden under another detector."""
        if self.colouring == "score":
            return label.rpartition("(")[2].removesuffix(")")
        return label.partition(" by ")[0] if self.colouring == "catch" else label

    @property
    def hidden(self) -> list[int]:
        return list(self.layer.hidden) if self.hide else []

    def hide_text(self, hidden: list[int]) -> str:
        """By label, since a style's place changes with the sets and the judge."""
        labels = (style.label for at, style in enumerate(self.layer.styles) if at in hidden)
        return "".join(f"{quote(label, safe=' ')}," for label in labels)

    def selection_text(self, outline: list[list[float]]) -> str:
        """An outline together with all that decided which points were under it."""
        filters = {"sets": self.judged.parameters["sets"], "map": self.projection}
        filters |= filter_parameters(self.judged.where)
        if self.hidden:
            filters |= {
                "colour": self.colouring,
                "by": self.by,
                "hide": self.hide_text(self.hidden),
            }
        if self.hidden or self.projection == PLANE:
            filters |= self.judged.parameters
        return urlencode({**filters, "outline": joined([n for corner in outline for n in corner])})


def joined(numbers: Sequence[float]) -> str:
    return "_".join(map(str, numbers))


def projections_of(study: Study) -> list[str]:
    """The first is the default."""
    maps = sorted(study.projections, key=lambda name: name not in ("input", "balanced"))
    return maps if study.lacks_au else [*maps, PLANE]


def colourings_of(study: Study, projection: str) -> list[str]:
    lacking = {"expert": "moe" not in study.detectors, "kept": projection == PLANE}
    if not study.has_classes:
        lacking |= {"class": True, "label": not any(study.rows["label"].cat.categories)}
    own = (OF_COLUMN + column for column in study.metadata.columns)
    return [*(name for name in COLOURINGS if not lacking.get(name)), *own]


def _read_hide(text: str) -> tuple[str, ...]:
    """Labels, each ended by a comma."""
    *labels, rest = text.split(",")
    if rest:
        raise ValueError(text)
    return tuple(map(unquote, labels))


def view_from(judged: JudgedSets, read: judges.Reader = url.read) -> View:
    study = judged.study
    projections = projections_of(study)
    projection = read("map", url.one_of(projections), projections[0])
    return View(
        judged,
        projection,
        read("colour", url.one_of(colourings_of(study, projection)), "verdict"),
        read("by", url.one_of(judges.detector_keys(study)), study.detectors[0]),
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
    under = places.inside(drawn_in.places_in(drawn_in.projection).take(rows, axis=0), outline)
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
    titles = {name: colouring(name).title for name in colourings_of(study, view.projection)}
    offered = url.options("colour", titles, view.colouring, hide=None, start=None)
    st.selectbox("Colour by", width=185, **offered)
    if colouring(view.colouring).asks:
        titles = judges.detector_titles(study, judges.detector_keys(study))
        st.selectbox("Detector", width=170, **url.options("by", titles, view.by, start=None))
    # The plane is no layout, so it has no neighbours to keep.
    also = {"colour": None, "hide": None} if view.colouring == "kept" else {}
    chosen = url.control(
        "map", view.projection, lambda new: url.write(map=new, **(also if new == PLANE else {}))
    )
    st.selectbox("Map", projections_of(study), format_func=TITLES.__getitem__, width=160, **chosen)
    filter_control(view.judged)
