"""The rows of one blind spot: beside their originals, with their reasons, and on the map."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import streamlit as st

from ood_core.analysis.blind_spots import BlindSpots, Spot, Ways, explain_damaged
from ood_core.analysis.reasons import Explanation
from ood_core.base.arrays import Integers, Mask
from ood_core.inputs.pictures.distortions import DISTORTIONS
from ood_core.inputs.pictures.lookup import has_picture
from ood_core.inputs.registry import takes_pictures
from ood_core.study.damaged import DamagedRows
from ood_core.study.study import Study
from ood_ui import navigation, palette, url
from ood_ui.study import explained, row_parts, side_gallery
from ood_ui.study.colourings import BY_AU, BY_BOTH, BY_EU, MISSED, QUIET
from ood_ui.study.feature_map import map_panel
from ood_ui.study.judged_sets import OF_MISSES, JudgedSets, Listing
from ood_ui.study.listing import show_listing
from ood_ui.study.marking import StudyMarks
from ood_ui.study.picture_download import picture_help
from ood_ui.study.view import PLANE, TITLES, View, projections_of
from ood_ui.text import plain, shortened
from ood_ui.widgets.canvas import Layer, Line, Pin, Style, canvas
from ood_ui.widgets.gallery import Page, Tile, tiles
from ood_ui.widgets.served import study_address

FLAGGED = [
    style._replace(label=f"flagged through {kind}")
    for style, kind in ((BY_EU, "EU"), (BY_AU, "AU"), (BY_BOTH, "both"))
]
NOTICED = [
    MISSED._replace(label="never noticed"),
    BY_EU._replace(label="EU noticed first"),
    BY_AU._replace(label="AU noticed first"),
    BY_BOTH._replace(label="both at once"),
]
START = Style("original", palette.INK, "ring", 4, opacity=1, level=2)
PAIRS, LINES = 4, 2  # of pictures, on a page
PASSAGES = 4  # sentences or rows, on a page


def _mark_hint(judged: JudgedSets) -> None:
    navigation.link("improve", "Mark some (! or ✓), then try remedies", study=judged.name)


def clean_rows(view: View, found: BlindSpots, row: int | None) -> Explanation | None:
    judged, clean = view.judged, found.clean
    title = f"{clean.silent.fraction} clean test rows are silent errors"
    empty = "The classifier makes no error that the judge lets through."
    listing = Listing(judged, title, clean.silent_rows, empty, OF_MISSES)
    listing = listing if found.has_accuracy else side_gallery.false_alarms(judged)
    rows = show_listing(view, listing, row, lines=3)
    row = int(rows[0]) if row is None and len(rows) else row
    explanation = None if row is None else explained.row_summary(listing, row)
    _mark_hint(judged)
    picture_help(judged.study, ())
    return explanation


def _lists(found: BlindSpots, spot: Spot) -> dict[str, tuple[str, Mask]]:
    """The first is the default."""
    wrong, flagged = spot.is_wrong, spot.is_flagged
    if not found.has_accuracy:
        return {"passed": ("Let through", ~flagged), "flagged": ("Flagged", flagged)}
    lists = {
        "silent": ("Silent errors", wrong & ~flagged),
        "caught": ("Errors that are flagged", wrong & flagged),
        "alarms": ("Right, yet flagged", ~wrong & flagged),
        "right": ("Right, and let through", ~wrong & ~flagged),
    }
    return {"alarms": lists["alarms"]} | lists if spot.is_false_alarm else lists


def _listed(found: BlindSpots, spot: Spot) -> Integers:
    """Shows the control. Rows that the damage has turned come first, the surest first."""
    lists = _lists(found, spot)
    labels = {
        key: f"{title}: {kept.sum():,} of {len(kept):,}" for key, (title, kept) in lists.items()
    }
    usual = next((key for key, (_, kept) in lists.items() if kept.any()), next(iter(lists)))
    chosen = url.choice("show", lists, usual)
    offered = url.options("show", labels, chosen, start=None, copy=None)
    st.selectbox("Rows", label_visibility="collapsed", **offered)
    assert found.damaged
    before, sure = found.originals, found.damaged.table["confidence"].to_numpy()[spot.rows]
    order = np.lexsort((-sure, before.is_flagged, before.is_wrong))
    return spot.rows[order[lists[chosen][1][order]]]


def _answers(study: Study, damaged: DamagedRows, row: int) -> str:
    """Such as `cat → dog`."""
    label = str(study.rows["label"].iat[damaged.originals[row]])
    return (
        f"{label} → {study.classes[damaged.predicted[row]]}".strip()
        if damaged.labelled[row]
        else label
    )


def _pictures(study: Study, damaged: DamagedRows, row: int) -> tuple[str, str]:
    """The addresses of the damaged picture and of its original."""
    address, own = study_address(study), int(damaged.originals[row])
    if "thumbnail" not in damaged.table or not has_picture(study, own):
        return "", ""
    # A function of the user's may be changed and tried again, and a browser keeps what it fetches.
    return f"{address}/damaged/{row}?made={id(damaged)}", f"{address}/pictures/{own}"


def _text(damaged: DamagedRows, row: int) -> str:
    return str(damaged.table["text"].iat[row]) if "text" in damaged.table else ""


def _tile(study: Study, damaged: DamagedRows, row: int, code: int) -> Tile:
    passed = (
        MISSED._replace(label="a silent error")
        if damaged.wrong[row]
        else QUIET._replace(label="let through")
    )
    picture, original = _pictures(study, damaged, row)
    return Tile(
        row,
        damaged.ids[row],
        _answers(study, damaged, row),
        [passed, *FLAGGED][code],
        picture,
        shortened(_text(damaged, row), 400),
        original or shortened(study.sentence(damaged.originals[row]), 400),
    )


def _reason(judged: JudgedSets, damaged: DamagedRows, spot: Spot, row: int) -> Explanation:
    study, own = judged.study, int(damaged.originals[row])
    explanation, own_id = explain_damaged(study, judged.asked, row), study.rows["id"].iat[own]
    was = "flagged" if judged.verdicts.flagged[own] else "accepted"
    if damaged.labelled[row]:
        was += f", as “{study.classes[study.predicted[own]]}”"
    sentence = f", “{shortened(study.sentence(own), 200)}”," if study.has_sentences else ""
    title = ": ".join(filter(None, [spot.name, _answers(study, damaged, row)]))
    picture, more = _pictures(study, damaged, row)[0], f"Its original{sentence} is {was}."
    origin = f"A damaged copy of {own_id}. {spot.meaning}"
    quoted, tracing = _text(damaged, row), row_parts.of_damaged(study, explanation, row)
    explained.summary(study, explanation, title, picture, origin, more, {}, quoted, tracing)
    with st.container(horizontal=True):
        place = {"study": judged.name, **judged.parameters, "row": own_id}
        navigation.link("feature_map", "Show the original", **place)
        if spot.kind in DISTORTIONS and picture and takes_pictures(study):
            amount = DISTORTIONS[spot.kind].strengths[spot.strength - 1]
            navigation.link("try_picture", "Try it by degrees", **place, **{spot.kind: amount})
    return explanation


def copies(
    judged: JudgedSets, found: BlindSpots, spot: Spot
) -> tuple[Explanation | None, Sequence[int]]:
    """Returns the open row's explanation, and the rows on show, that one first."""
    study, damaged = judged.study, found.damaged
    assert damaged
    right = f"{spot.accuracy.share:.0%} right, " * found.has_accuracy
    told = f"{right}{spot.flagged.share:.0%} flagged. {found.worst_column(spot)}"
    st.markdown(f"**{plain(spot.name)}**: {plain(told)}")
    if not len(rows := _listed(found, spot)):
        st.info("There are none. Choose other rows, or another strength.", icon=":material/info:")
        return None, []
    page = Page.of(rows, PASSAGES if "text" in damaged.table else PAIRS * LINES)
    shown: list[int] = page.take(rows).tolist()
    by_id = dict(zip(damaged.ids[spot.rows], spot.rows.tolist(), strict=True))
    opened = by_id.get(url.raw("copy") or "", shown[0])
    codes = damaged.ranked.verdicts(found.judge).codes
    tiles(
        "copies",
        [_tile(study, damaged, row, codes[row]) for row in shown],
        columns=PAIRS,
        worded=not (_pictures(study, damaged, opened)[0] or _text(damaged, opened)),
        page=page,
        opened=opened,
        on_row=lambda row: url.write(copy=damaged.ids[row]),
        marking=StudyMarks(study, damaged.ids).in_gallery(rows),
    )
    explanation = _reason(judged, damaged, spot, opened)
    _mark_hint(judged)
    picture_help(study, ())
    return explanation, [opened, *shown]


def ways(view: View, found: BlindSpots, spot: Spot, shown: Sequence[int]) -> None:
    """Every row's place at this strength, and the whole way of those on show."""
    judged, damaged = view.judged, found.damaged
    assert damaged
    projection = projections_of(judged.study)[0] if view.projection == PLANE else view.projection
    went, at = Ways.of(found, spot.kind, projection), np.searchsorted(spot.rows, shown)
    here = went.places[:, spot.strength]
    panel = map_panel(View(replace(judged, sets=()), projection, "verdict", "", ()), None, None)
    styles: list[Style] = [each._replace(size=1.2 * each.size, among="damaged") for each in NOTICED]
    panel = replace(
        panel,
        layers=[
            Layer(panel.layers[0].xy, [QUIET]),
            Layer(here, styles, went.first, legend=True),
            Layer(went.places[at, 0], [START]),
        ],
        alt=f"Where the rows go on the map, with {spot.name}, and which kind notices them first.",
        lines=[
            *panel.lines,
            *(Line(went.places[row].tolist(), NOTICED[went.first[row]].colour) for row in set(at)),
        ],
        pins=[Pin(*here[row]) for row in at[:1]],
        zoom=None,
    )

    def open_nearest(_: int, x: float, y: float) -> None:
        nearest = np.square(here - (x, y)).sum(axis=1).argmin()
        url.write(copy=damaged.ids[spot.rows[nearest]])

    st.markdown(f"**Where the rows go: {plain(spot.name)}**")
    canvas("damage-map", [panel], height=380, on_click=open_nearest)
    st.caption(
        f"A marker is a damaged row's approximate place on the {TITLES[projection]} map, among the "
        "rows most like it. Its colour is the kind of indicator that flags it first, as the "
        "damage grows: EU asks how far it is from the training data, and AU how ambiguous its "
        "class is. For the rows on show, a line leads from the original, in a small ring, through "
        "all three strengths. Click a marker to open its row."
    )
