"""The map on the canvas, with its names, callouts and zoom."""

import math
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import streamlit as st

from ood_core.analysis import outcomes
from ood_core.analysis.naming import HOW_NAMED, names_on_map
from ood_core.base.arrays import Floats, Integers
from ood_core.base.stats.rates import percent
from ood_core.inputs.pictures.lookup import has_picture, pictured_sets
from ood_core.judging.verdicts import Verdict
from ood_core.maps import places, plane
from ood_core.maps.places import territories
from ood_core.rows.sets import SetKind
from ood_core.study.layouts import KEPT_OF
from ood_ui import palette, url
from ood_ui.study import small_multiples
from ood_ui.study.colourings import (
    APART,
    BY_AU,
    BY_BOTH,
    BY_EU,
    MISSED,
    MOST_FIRED,
    indicator_ranks,
    through_caption,
)
from ood_ui.study.judged_sets import show_row
from ood_ui.study.view import PLANE, TITLES, Selection, View, joined, projections_of
from ood_ui.widgets.canvas import (
    Axis,
    Bounds,
    Label,
    Layer,
    Line,
    Panel,
    Pin,
    Quadrants,
    Rows,
    Style,
    Zoom,
    canvas,
)
from ood_ui.widgets.served import study_address

P_TICKS = (1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0001)
CALLOUTS = {
    Verdict.EPISTEMIC: ("EU", palette.EU),
    Verdict.ALEATORIC: ("AU", palette.AU),
    Verdict.BOTH: ("both", palette.BOTH),
}
KEY = (
    ":blue[**EU**] indicators ask: is it far from the training data? :orange[**AU**] ones: is it "
    "between classes? **iD** rows are of a known class; **OODs** are not."
)
EU_KEY = (
    ":blue[**EU**] indicators ask: is it far from the training data? :orange[**AU**] ones would "
    "ask: is it between classes? With no classes, no row can be."
)
FOUND = Style("found", palette.INK, "ring", 7, opacity=1)
_QUADRANTS = {"Missed": MISSED, "EU only": BY_EU, "AU only": BY_AU, "Both": BY_BOTH}


def _bounds(view: View, projection: str) -> Bounds:
    """Of a layout's every row, so that no filter shifts the picture."""
    if projection == PLANE:
        end = float(np.log10(view.judged.study.calibration.scale.steps / 0.5))
        return Bounds(*end * np.array([-0.02, 1.02, -0.11, 1.11]))  # with room for the names
    low, high = places.extent(view.judged.study, projection)
    margin = 0.03 * (high - low) + (high == low)
    if view.colouring == "versus" and url.raw("zoom") is None:
        margin[0] *= 7  # the callouts stand at the sides
    (left, bottom), (right, top) = low - margin, high + margin
    return Bounds(left, right, bottom, top)


def _zoom(view: View) -> Zoom | None:
    """One made in another projection follows the rows that were at its centre."""

    def parse(text: str) -> Zoom:
        made_in, *numbers = text.split("_")
        x, y, scale = (url.bounded(number, -1e30, 1e30) for number in numbers)
        if made_in not in projections_of(view.judged.study) or not 1 <= scale <= 500:
            raise ValueError(text)
        if made_in != view.projection:
            rows = view.judged.rows
            distances = np.square(view.places_in(made_in)[rows] - (x, y)).sum(axis=1)
            nearest = rows[np.argsort(distances)[:50]]
            x, y = places.central(view.places_in(view.projection)[nearest])
        return Zoom(x, y, scale)

    return url.read("zoom", parse, None)


def _group_names(view: View) -> list[Label]:
    if view.colouring == APART:  # whose small maps have no room
        return []
    judged = view.judged
    named = names_on_map(judged.study, view.projection, judged.sets, judged.where)
    return [Label(x, y, f"({name.label})") for (x, y), name in named]


def _names(view: View) -> list[Label]:
    if view.projection == PLANE:
        return []
    study = view.judged.study
    named = territories(study, view.projection)
    labels = [Label(x, y, each.name[:40]) for each in named for x, y in each.centres[:1]]
    if _contours(view):
        labels += [Label(x, y, each.name[:40]) for each in named for x, y in each.centres[1:]]
    is_crowded = len(labels) > places.MOST_OUTLINED  # where the later ones find no room
    labels = [*_group_names(view), *labels] if is_crowded else [*labels, *_group_names(view)]
    if study.name == "moons":
        xy = view.places_in(view.projection)
        centres = {name: places.central(xy[study.test_rows(name)]) for name in view.judged.sets}
        labels = [
            *(Label(x, y, name, palette.cluster(name)) for name, (x, y) in centres.items()),
            *labels,
        ]
    return labels


def _callouts(view: View, xy: Floats) -> list[Pin]:
    if view.colouring != "versus":
        return []
    judged, pins = view.judged, []
    chosen = outcomes.called_out(judged.outcomes, judged.judged_by(view.by).outcomes)
    for verdict, rows in chosen.items():
        kind, colour = CALLOUTS[verdict]
        for row in rows:
            label = judged.study.rows["label"].iat[row] or judged.study.set_of(row).title
            address = f"{study_address(judged.study)}/pictures/{row}"
            picture = address if has_picture(judged.study, row) else ""
            text = f"{label[:20]}: {kind}"
            pins.append(Pin(xy[row, 0], xy[row, 1], text, colour, picture, row))
    return pins


def _contours(view: View) -> list[Line]:
    if view.projection in (PLANE, "pca", "input"):  # where classes overlap, or speak for themselves
        return []
    rings = (
        ring for each in territories(view.judged.study, view.projection) for ring in each.outlines
    )
    return [
        Line(ring.round(3).tolist(), palette.TERRITORY, closed=True, tint=0.12) for ring in rings
    ]


def _axes(view: View) -> tuple[Axis, Axis]:
    across, up = (
        Axis(f"p-value by the {kind} indicators", [(at, percent(p)) for p, at in ticks.items()])
        for kind, ticks in zip(
            ("EU", "AU"), plane.ticks(view.judged.study, view.judged.judge, P_TICKS), strict=True
        )
    )
    return across, up


def _quadrants(view: View) -> Quadrants:
    study, rows = view.judged.study, view.judged.rows
    verdicts = study.verdicts(plane.axes_judge(study, view.judged.judge))
    among, unit, names = study.of_kind(SetKind.OOD)[rows], "OODs", list(_QUADRANTS)
    if not among.any():
        among, unit, names[0] = ~among, "rows", "Accepted"
    colours = [style.colour for style in _QUADRANTS.values()]
    return Quadrants(verdicts.eu_ranks[rows], verdicts.au_ranks[rows], among, unit, names, colours)


def map_panel(view: View, selection: Selection | None, row: int | None) -> Panel:
    judged, study = view.judged, view.judged.study
    xy, on_plane = view.places_in(view.projection), view.projection == PLANE
    query = urlencode({**view.about.parameters, "map": view.projection, "colour": view.colouring})
    rows = Rows(study_address(study), judged.rows, query, bool(pictured_sets(study)))
    selected, lines, rings = None, [], []
    if selection and len(selection.rows):
        selected = np.zeros(len(study), bool)
        selected[selection.rows] = True
        selected = selected[judged.rows]
    if selection and selection.words:  # a few scattered points would be lost among the faded ones
        rings = [Layer(xy[selection.rows], [FOUND])]
    if selection and selection.projection == view.projection:
        lines = [Line(selection.outline.tolist(), dashed=True, closed=True)]
    return Panel(
        [replace(view.layer, rows=rows, selected=selected), *rings],
        alt=f"{study.manifest.title}, {TITLES[view.projection]}, by {view.about.judge_name}.",
        bounds=_bounds(view, view.projection),
        to_scale=view.projection == "input",
        labels=_names(view),
        pins=[*_callouts(view, xy), *([] if row is None else [Pin(*xy[row])])],
        lines=[*_contours(view), *lines],
        axes=_axes(view) if on_plane else None,
        quadrants=_quadrants(view) if on_plane else None,
        zoom=_zoom(view),
    )


def overview(view: View, rows: Integers) -> Panel:
    """The whole map, with all but `rows` faded."""
    panel = map_panel(view, None, None)
    layer = replace(panel.layers[0], selected=np.isin(view.judged.rows, rows))
    return replace(panel, layers=[layer], zoom=None)


def panels_of(view: View, whole: Panel) -> list[Panel]:
    is_apart = view.colouring == APART
    return small_multiples.small_multiples(view.judged, whole) if is_apart else [whole]


def feature_map(view: View, selection: Selection | None, row: int | None) -> Panel:
    judged, panel = view.judged, map_panel(view, selection, row)
    st.html(Path(__file__).with_name("feature_map.css"))
    is_apart, panels = view.colouring == APART, panels_of(view, panel)
    columns = small_multiples.columns_for(len(panels))
    lines = math.ceil(len(panels) / columns)
    small = f"clamp(140px, var(--map-height) / {lines} - 40px, 48vw)"
    canvas(
        "map-canvas",
        panels,
        columns=columns,
        height=small if is_apart else "var(--map-height)",
        threshold=judged.threshold,
        figure_name=f"{judged.name}-{view.projection}",
        on_alpha=lambda alpha: url.write(alpha=alpha, start=None),
        on_row=lambda clicked: show_row(judged, clicked),
        on_outline=lambda outline: url.write(
            selection=view.selection_text(outline), start=None, row=None
        ),
        on_zoom=lambda zoom: url.write(zoom=zoom and f"{view.projection}_{joined(zoom)}"),
        on_hide=None if is_apart else lambda styles: url.write(hide=view.hide_text(styles) or None),
    )
    return panel


def _faithfulness(view: View) -> str:
    study = view.judged.study
    layout = study.layout(view.projection)
    kept = layout.kept[view.judged.rows]
    kept = kept[~np.isnan(kept)]
    sentences = ["Verdicts are reached in feature space, not in this 2-D picture"]
    if len(kept):
        sentences[0] += f", which keeps {kept.mean():.0%} of a row's {KEPT_OF} nearest neighbours"
    if view.projection == "balanced":
        sentences.append("It is t-SNE, stretched so that the iD classes get more room")
        if not len(kept):
            sentences[-1] += "; the neighbours that it keeps are known only for plain t-SNE"
    if layout.fitted_rows < len(study):
        sentences.append(
            f"It was fitted on a sample of {layout.fitted_rows:,} of the {len(study):,} rows; "
            "the rest stand among their neighbours, and all are counted"
        )
    if "tsne" not in study.projections:
        sentences.append("PCA stands in until t-SNE and UMAP have been fitted")
    return ". ".join(sentences) + "."


def map_caption(view: View) -> str:
    """What the picture can and cannot tell."""
    judged = view.judged
    if view.projection == PLANE:
        axes = plane.axes_judge(judged.study, judged.judge)
        name = judged.judge_name if axes == judged.judge else judged.study.ranked.judge_name(axes)
        caption = (
            f"The dashed lines are the threshold of {name}. Rows with equal p-values, such as "
            "those beyond every calibration row, are spread out by their scores."
        )
        if judged.judge.detector in judged.study.ranked.combinations:
            caption += (
                " This detector has one p-value, which goes to the kind with the rarer evidence: "
                "hence the two arms."
            )
        if name != view.about.judge_name:
            caption += f" The colours follow {view.about.judge_name}."
    else:
        caption = _faithfulness(view)
    if _contours(view):
        caption += " A contour goes around the densest part of each class's iD rows."
    if view.projection != PLANE and _group_names(view):
        caption += f" Names in brackets are of dense groups. {HOW_NAMED}"
    return caption


def key_caption(view: View) -> str:
    key = EU_KEY if view.judged.study.lacks_au else KEY
    is_named = view.projection != PLANE and _group_names(view)
    return f"{key} Brackets describe nearby rows." if is_named else key


def colours_caption(view: View) -> str:
    """What the legend leaves unsaid."""
    if view.colouring == "verdict":
        return through_caption(view.judged)
    most = {APART: small_multiples.MOST_MAPS, "fired": MOST_FIRED}.get(view.colouring)
    if most is None:
        return ""
    more = f" Only the first {most} are told apart." * (len(indicator_ranks(view.judged)) > most)
    return small_multiples.caption(view.judged) + more
