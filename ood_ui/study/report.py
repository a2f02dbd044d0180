"""A report on some rows, as one HTML file that needs nothing else."""

import base64
from dataclasses import replace
from html import escape
from pathlib import Path
from string import Template
from typing import NamedTuple

import numpy as np
import pandas as pd

from ood_core.analysis.explanation import explain_row
from ood_core.base.arrays import Integers
from ood_core.base.names import listed
from ood_core.inputs.pictures.lookup import picture, png_bytes
from ood_core.study.study import Study
from ood_ui.study.cards import metadata_of, rival_words, row_title
from ood_ui.study.colourings import OF_COLUMN
from ood_ui.study.feature_map import colours_caption, map_caption, panels_of
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.study.small_multiples import columns_for
from ood_ui.study.view import TITLES, View
from ood_ui.text import shortened
from ood_ui.widgets.canvas import Panel, Rows
from ood_ui.widgets.canvas.standalone import standalone

MOST_ROWS = 120
MOST_THUMBNAILS = 350  # as in the canvas's overlay.js


class Excerpt(NamedTuple):
    """The rows to report on, in order, and whose verdicts they were listed by."""

    title: str
    rows: Integers
    judged: JudgedSets
    rival: JudgedSets | None
    after: "pd.Series[str] | None" = None  # by row, the verdicts of a study that is compared


def _embedded(study: Study, row: int) -> str:
    """A row's picture as a data URL, or nothing."""
    if (image := picture(study, row)) is None:
        return ""
    return f"data:image/png;base64,{base64.b64encode(png_bytes(image, 128)).decode()}"


def _zoomed_rows(view: View, panel: Panel) -> list[int]:
    """The rows in view, if they are few enough to turn into pictures."""
    if not (panel.zoom and panel.bounds):
        return []
    layer, (x, y, scale), (left, right, bottom, top) = panel.layers[0], panel.zoom, panel.bounds
    reach = np.array([right - left, top - bottom]) / (2 * scale)
    seen = (np.abs(layer.xy - (x, y)) <= reach).all(axis=1)
    seen &= ~np.isin(layer.styles_at(view.judged.verdicts.limit), layer.hidden)
    return view.judged.rows[seen].tolist() if seen.sum() <= MOST_THUMBNAILS else []


def _map(view: View, panel: Panel) -> str:
    """With its pictures inside it, in place of their addresses."""
    judged, study = view.judged, view.judged.study
    pictures = {row: found for row in _zoomed_rows(view, panel) if (found := _embedded(study, row))}
    layer = replace(panel.layers[0], rows=Rows("", judged.rows, "", bool(pictures), pictures))
    pins = [
        pin if pin.row is None else pin._replace(picture=_embedded(study, pin.row))
        for pin in panel.pins
    ]
    panels = panels_of(view, replace(panel, layers=[layer, *panel.layers[1:]], pins=pins))
    columns = columns_for(len(panels))
    return standalone(panels, columns, 520 if columns == 1 else 300, judged.threshold)


def _shown_columns(view: View) -> set[str | None]:
    """Those that the map is coloured, filtered or judged by. Any other may be private."""
    judged = view.judged
    coloured = view.colouring.removeprefix(OF_COLUMN) if OF_COLUMN in view.colouring else None
    return {coloured, judged.where.column if judged.where else None, judged.judge.per}


def _card(excerpt: Excerpt, row: int, columns: set[str | None]) -> str:
    judged, study = excerpt.judged, excerpt.judged.study
    source, told = _embedded(study, row), explain_row(study, judged.asked, row)
    words = f"{told.sentence} {rival_words(judged, excerpt.rival, row)}"
    if excerpt.after is not None:
        words = (
            f"Before: {words} After: {'accepted' if excerpt.after[row] == 'none' else 'flagged'}."
        )
    cells = metadata_of(study, row).items()
    own = listed([f"{name}: {cell}" for name, cell in cells if name in columns])
    sentence = shortened(study.sentence(row), 600)
    quote = f"<q>{escape(sentence)}</q><br>" if sentence else ""
    return (
        "<article>"
        + (f'<img alt="" src="{source}">' if source else "")
        + f"<p>{quote}<b>{escape(row_title(study, row))}</b> "
        f"<code>{escape(study.rows['id'].iat[row])}"
        f"</code><br>{escape(words)}{own and '<br>'}{escape(own)}</p></article>"
    )


def html_report(view: View, panel: Panel, excerpt: Excerpt, address: str) -> str:
    judged, study, rows = view.about, view.judged.study, excerpt.rows
    rates = {name: replace(judged.outcomes, sets=(name,)).missed_rate for name in judged.sets}
    faded = "" if panel.layers[0].selected is None else " Rows that were not selected are faded."
    texts = {
        "study": study.manifest.title,
        "summary": " ".join([judged.summary, *judged.method, *study.caveats]),
        "projection": TITLES[view.projection],
        "caption": f"{colours_caption(view)} {map_caption(view)}{faded}",
        "title": excerpt.title,
        "listed": f"The first {min(MOST_ROWS, len(rows)):,} of {len(rows):,} rows.",
        "address": address,
    }
    return Template(
        (Path(__file__).with_name("report.html")).read_text(encoding="utf-8")
    ).substitute(
        {name: escape(text) for name, text in texts.items()},
        sets="".join(
            f"<li>{escape(study.set_info(name).title)}: {rate} missed</li>"
            for name, rate in rates.items()
            if rate.total
        ),
        map=_map(view, panel),
        cards="".join(_card(excerpt, row, _shown_columns(view)) for row in rows[:MOST_ROWS]),
    )
