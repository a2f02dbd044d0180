"""The tab of blind spots: each kind of damage as a path, and their ranking by silent errors."""

import numpy as np
import streamlit as st

from ood_core.analysis.blind_spots import CLEAN, HARMLESS, NOISY, BlindSpots, Spot
from ood_core.analysis.reasons import Explanation
from ood_core.study.damaged import set_name
from ood_ui import palette, url
from ood_ui.study.listing import ANOTHER_LIST
from ood_ui.study.view import View
from ood_ui.text import passage, plain
from ood_ui.views.missed import damaged_rows
from ood_ui.views.missed.stressing import offer
from ood_ui.widgets.canvas import Axis, Bounds, Label, Layer, Line, Panel, Pin, Style, canvas
from ood_ui.widgets.cells import Cell, cells
from ood_ui.widgets.presets import remarks

QUESTION = "What breaks the model unnoticed?"
STRENGTHS = ("Mild", "Middling", "Strong")
FLAG = "⚑"
NEAR = 0.08  # of the chart, within which a click finds a point


def _key(spot: Spot) -> str:
    return CLEAN if spot.kind == CLEAN else set_name(spot.kind, spot.strength)


def _open(key: str) -> None:
    url.write(damage=key, copy=None, show=None, **ANOTHER_LIST)


def _place(found: BlindSpots, spot: Spot) -> tuple[float, float]:
    """In points, and in percent. With no accuracy, the strength goes across."""
    return 100 * spot.lost if found.has_accuracy else spot.strength, 100 * spot.flagged.share


def _corners(right: float, usual: float) -> tuple[list[Line], list[Label]]:
    """Under the diagonal more rows go wrong than are flagged, so some must pass unnoticed."""
    edge, low = 100 * HARMLESS, usual + 100 * NOISY
    danger = [(0, 0), (right, 0), (right, right)]
    harmless = [(-edge, low), (edge, low), (edge, 100), (-edge, 100)]
    return [
        Line(danger, palette.MISSED, dashed=True, closed=True, tint=0.1),
        Line(harmless, palette.QUIET, dashed=True, closed=True, tint=0.2),
    ], [
        Label(0.78 * right, 3, "Broken, unnoticed", palette.MISSED),
        Label(0.13 * right, 110, "Harmless, yet flagged", palette.FALSE_ALARM),
    ]


def _panel(found: BlindSpots, chosen: Spot) -> Panel:
    order = list(dict.fromkeys(kind for kind, _ in found.spots))  # so no judge changes a colour
    start, styles, lines, labels = _place(found, found.originals), [], [], []
    paths = [[_place(found, spot) for spot in path] for path in found.kinds]
    for path, places in zip(found.kinds, paths, strict=True):
        number, title = order.index(path[0].kind) - 1, path[0].title
        colour, shape = palette.category(number), palette.SHAPES[number % 6]
        styles += [Style(title, colour, shape, 2 + spot.strength, opacity=1) for spot in path]
        lines.append(Line([start, *places], colour))
        labels.append(Label(*places[-1], title[:20], colour))
    xy = np.reshape(paths, (-1, 2))
    right = max(20, 1.12 * xy[:, 0].max()) if found.has_accuracy else 3.4
    left = min(-100 * HARMLESS, xy[:, 0].min()) - 0.02 * right if found.has_accuracy else -0.1
    across = Axis("Strength", list(enumerate(("None", *STRENGTHS))))
    if found.has_accuracy:
        ticks = range(0, int(right) + 1, 20 if right > 60 else 10 if right > 30 else 5)
        across = Axis("Accuracy lost, in points", [(at, str(at)) for at in ticks])
        corners, names = _corners(right, start[1])
        lines, labels = [*corners, *lines], [*names, *labels]
    return Panel(
        [Layer(xy, styles, np.arange(len(xy)))],
        alt=f"Each kind of damage over its strengths: {across.title}, against the share flagged. "
        + found.finding,
        bounds=Bounds(left, right, -2, 115),
        to_scale=False,
        labels=labels,
        lines=lines,
        pins=[] if chosen.kind == CLEAN else [Pin(*_place(found, chosen))],
        axes=(across, Axis("Flagged", [(at, f"{at}%") for at in range(0, 101, 25)])),
    )


def _chart(name: str, found: BlindSpots, chosen: Spot) -> None:
    panel, spots = _panel(found, chosen), [spot for path in found.kinds for spot in path]
    assert panel.bounds
    left, right, bottom, top = panel.bounds

    def open_nearest(_: int, x: float, y: float) -> None:
        gaps = np.hypot(*((panel.layers[0].xy - (x, y)) / (right - left, top - bottom)).T)
        if gaps.min() < NEAR:
            _open(_key(spots[gaps.argmin()]))

    canvas("damage-paths", [panel], height=365, figure_name=f"{name}-damage", on_click=open_nearest)


def _cell(found: BlindSpots, spot: Spot, highest: float) -> Cell:
    hint = f"{spot.name}: {spot.flagged} flagged"
    if not found.has_accuracy:
        share = spot.flagged.share
        return Cell(f"{share:.0%}", _key(spot), hint, "heat", share, palette.EU)
    hint = f"{hint}; {spot.accuracy.percent} right; {spot.silent} silent errors"
    text = f"{spot.silent.share:.0%}" + f" {FLAG}" * spot.is_false_alarm
    return Cell(text, _key(spot), hint, "heat", spot.silent.share / highest)


def _ranking(found: BlindSpots, chosen: Spot) -> None:
    highest = max(0.1, *map(found.danger, [found.originals, *found.worst]))
    # The very rows that were damaged: all the clean ones would differ from them by chance.
    first = _cell(found, found.originals, highest)
    clean = [first._replace(text=f"Undamaged: {first.text}", value=CLEAN), Cell(), Cell(), Cell()]
    kinds = [
        [
            Cell(path[0].title, path[0].kind, f"{path[0].title}. {path[0].meaning}"),
            *(_cell(found, s, highest) for s in path),
        ]
        for path in found.kinds
    ]
    what = "Silent errors" if found.has_accuracy else "Flagged"
    alt = f"{what}, by kind of damage and strength"
    cells("damage-ranking", alt, [what, *STRENGTHS], [clean, *kinds], _key(chosen), _open)


def _method(found: BlindSpots) -> str:
    told = "Each point is a strength, and the largest marker the strongest."
    if found.has_accuracy:
        told = (
            "A **silent error** is a row that the classifier gets wrong and the judge lets "
            f"through. {told} In the red corner, more rows go wrong than are flagged."
        )
    return f"{told} Each is measured on the same {len(found.originals.rows):,} test rows."


def blind_spots(view: View, row: int | None) -> Explanation | None:
    """Returns that of the open row."""
    judged = view.judged
    found = BlindSpots(judged.study, judged.asked)
    chosen = found.clean
    if found.spots:
        spots = {_key(spot): spot for path in ([chosen], *found.kinds) for spot in path}
        spots |= {spot.kind: spot for spot in found.worst}
        chosen = spots[url.choice("damage", spots, _key(found.worst[0]))]
    left, right = (column.container(gap="xsmall") for column in st.columns([66, 34]))
    with right:
        if chosen.kind == CLEAN:
            explanation = damaged_rows.clean_rows(view, found, row)
        else:
            explanation, shown = damaged_rows.copies(judged, found, chosen)
    with left:
        if not found.spots:
            st.markdown(plain(found))
            offer(judged, passage("missed", "blind_spots"))
        else:
            st.markdown(f"**{plain(found.finding)}**")
            chart, ranking = st.columns([60, 40], gap="small")
            with chart:
                _chart(judged.name, found, chosen)
            with ranking:
                _ranking(found, chosen)
            st.caption(_method(found))
            if found.harmless:
                st.markdown(f"{FLAG} {plain(found.needless_alarms)}")
        remarks(*found.remarks)
        if chosen.kind != CLEAN:
            damaged_rows.ways(view, found, chosen, shown)
    return explanation
