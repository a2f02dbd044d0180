"""Some rows of a study under a heading: filtered, sorted, paged, and ready to take away."""

import math
from typing import NamedTuple

import numpy as np
import streamlit as st

from ood_core.analysis.outcomes import by_suspicion
from ood_core.base.arrays import Integers
from ood_core.inputs.pictures.lookup import awaits_download
from ood_core.judging.verdicts import Verdict
from ood_core.rows.sets import SetKind
from ood_ui import url
from ood_ui.study.cards import row_title, taken_for
from ood_ui.study.colourings import row_styles
from ood_ui.study.exports import takeaway
from ood_ui.study.judged_sets import JudgedSets, Listing, show_row
from ood_ui.study.marking import StudyMarks
from ood_ui.study.row_table import UNSORTED, in_chosen_order, table_columns, table_of
from ood_ui.study.view import View
from ood_ui.text import plain
from ood_ui.widgets.canvas import Panel
from ood_ui.widgets.gallery import Page, gallery

_FLAGGED = (Verdict.EPISTEMIC, Verdict.ALEATORIC, Verdict.BOTH)


class Filter(NamedTuple):
    title: str
    kinds: tuple[SetKind, ...]
    verdicts: tuple[Verdict, ...]


FILTERS = {
    "all": Filter("Every verdict", tuple(SetKind), tuple(Verdict)),
    "missed": Filter("Missed OODs", (SetKind.OOD,), (Verdict.NONE,)),
    "caught": Filter("Caught OODs", (SetKind.OOD,), _FLAGGED),
    "epistemic": Filter("OODs caught through EU only", (SetKind.OOD,), (Verdict.EPISTEMIC,)),
    "aleatoric": Filter("OODs caught through AU only", (SetKind.OOD,), (Verdict.ALEATORIC,)),
    "both": Filter("OODs caught through both", (SetKind.OOD,), (Verdict.BOTH,)),
    "alarms": Filter("False alarms", (SetKind.IN,), _FLAGGED),
    "flagged": Filter("Flagged unlabelled rows", (SetKind.UNLABELLED,), _FLAGGED),
    "accepted": Filter("Accepted rows", (SetKind.IN, SetKind.UNLABELLED), (Verdict.NONE,)),
}


def verdict_filter(judged: JudgedSets, rows: Integers) -> tuple[str, Integers]:
    """Shows the control. Returns the filter's title, empty for none, and the rows that it keeps."""
    sets = judged.study.manifest.sets
    pairs = judged.study.set_numbers[rows].astype(np.intp) * len(Verdict)
    pairs += judged.verdicts.codes[rows]
    sizes = np.bincount(pairs, minlength=len(sets) * len(Verdict))
    keeps = {
        name: np.array([info.kind in kinds and v in verdicts for info in sets for v in Verdict])
        for name, (_, kinds, verdicts) in FILTERS.items()
    }
    chosen = url.choice("verdict", FILTERS, "all")
    labels = {
        name: f"{FILTERS[name].title} ({count:,})"
        for name, kept in keeps.items()
        if (count := sizes[kept].sum()) or name == chosen
    }
    offered = url.options("verdict", labels, chosen, start=None, row=None)
    st.selectbox("Verdict", label_visibility="collapsed", **offered)
    return ("", rows) if chosen == "all" else (labels[chosen], rows[keeps[chosen][pairs]])


TABLE_LINES = 3  # in the room of one line of pictures
SENTENCE_TILES = 4  # a sentence takes the room of so many pictures
# Written with whatever opens another list, so that nothing of the last one stays.
ANOTHER_LIST = dict.fromkeys(("start", "row", "verdict"))


def sorted_rows(judged: JudgedSets, rows: Integers) -> Integers:
    ordered = by_suspicion(judged.study, judged.judge, rows)
    ordered = ordered[::-1] if url.raw("order") == "normal" else ordered
    return in_chosen_order(judged.study, ordered)


def show_listing(
    view: View,
    listing: Listing,
    opened: int | None,
    columns: int = 7,
    lines: int = 4,
    beside: Panel | None = None,
) -> Integers:
    """Returns the rows in the order shown. `beside` is the page's map, for the report."""
    judged, study = listing.judged, listing.judged.study
    st.markdown(f"**{plain(listing.title)}**")
    if not len(listing.rows):
        st.info(listing.empty, icon=":material/info:")
        return listing.rows
    only, rows = verdict_filter(judged, listing.rows) if listing.mixed else ("", listing.rows)
    if not len(rows):
        st.info("None of them has that verdict. Choose another.", icon=":material/info:")
        return rows
    orders = dict(zip(("suspicious", "normal"), listing.orders, strict=True))
    order = url.choice("order", orders, "suspicious")
    rows = sorted_rows(judged, rows)
    with st.container(horizontal=True, wrap=False, gap="xsmall", width=340):
        offered = url.options("order", orders, order, start=None, **UNSORTED)
        st.selectbox("Order", label_visibility="collapsed", **offered)
        title = f"{listing.title}. Listed: {only}" if only else listing.title
        takeaway(view, listing._replace(title=title, rows=rows), beside)
    worded = awaits_download(study)
    size = columns * lines // (SENTENCE_TILES if study.has_sentences else 1)
    if worded:
        columns = math.ceil(columns / 2.5)
        size = columns * max(2, lines - 1)
    if is_table := bool(table_columns(study)):
        size = TABLE_LINES * lines - 2
    page = Page.of(rows, size)
    shown = page.take(rows)
    captions = [row_title(study, row) + taken_for(study, row, listing.after) for row in shown]
    gallery(
        "gallery",
        study,
        shown,
        [listing.badge] * len(shown) if listing.badge else row_styles(judged, shown),
        captions,
        columns=columns,
        worded=worded,
        page=page,
        opened=opened,
        on_row=lambda row: show_row(judged, row),
        marking=StudyMarks(study).in_gallery(rows),
        table=table_of(judged, shown) if is_table else None,
    )
    if is_table:
        st.caption("A tinted cell raises its row's :blue[EU] or :orange[AU]. A heading sorts.")
    return rows
