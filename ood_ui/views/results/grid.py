"""A table of results on the page. Each figure of ours is a link to the rows that it misses."""

import re
import textwrap
from typing import Any

import streamlit as st

from ood_core.reproduction.exports import NOT_MEASURED, as_csv, as_latex
from ood_core.reproduction.findings import ClaimOutcome
from ood_core.reproduction.tables import ResultCell, Table
from ood_ui import navigation
from ood_ui.text import plain
from ood_ui.widgets.components import mount
from ood_ui.widgets.download_button import download_button

_SIDES = {
    ClaimOutcome.HOLDS: "ahead",
    ClaimOutcome.FAILS: "behind",
    ClaimOutcome.UNDECIDED: "undecided",
}


def _missed(study: str, cell: ResultCell) -> dict[str, str] | None:
    """The Missed OODs page's parameters. A mean spans several sets and fits, so it has none."""
    if cell.ours is None or cell.ood_set is None:
        return None
    fitted = {} if cell.entry.fitted_on == "none" else {"fitted_on": cell.entry.fitted_on}
    return {"study": study, "sets": cell.ood_set, "judge": cell.entry.detector, **fitted}


def _ours(table: Table, study: str, cell: ResultCell) -> dict[str, Any]:
    if cell.ours is None:
        return {"aside": NOT_MEASURED}
    figure, _, interval = cell.ours.text(signed=bool(table.less)).partition(" ")
    if table.less:
        side = _SIDES[ClaimOutcome.above(cell.ours.interval)]
        return {"figure": figure, "aside": f"{interval} {side}", "tone": side}
    missed = _missed(study, cell)
    href = missed and navigation.href("missed", **missed)
    return {"figure": figure, "aside": interval, "href": href}


def show_table(table: Table, study: str) -> None:
    cells, beside = table.cells, table.has_printed
    shown: list[dict[str, Any]] = []
    for cell in cells:
        printed = {"figure": cell.printed + "†" * bool(cell.doubt), "hint": cell.doubt}
        shown += [_ours(table, study, cell), *[printed | {"tone": "paper"}] * beside]
    width = len(table.headings) * (1 + beside)
    data = {
        "title": table.title,
        "labels": table.label_headings,
        "headings": table.headings,
        "sources": ["ours", "paper"] * beside,
        "lines": [
            {"labels": line.labels, "cells": shown[at * width : (at + 1) * width]}
            for at, line in enumerate(table.lines)
        ],
    }
    mount("views/results/grid", "results_table", data, {})
    if table.footnotes:
        st.caption("  \n".join(map(plain, table.footnotes)))
    words = " ".join(re.findall(r"\w+", f"{study} {table.title}".lower()))
    stem = textwrap.wrap(words, 80)[0].replace(" ", "-")
    with st.container(horizontal=True):
        for label, write, suffix in (("CSV", as_csv, "csv"), ("LaTeX", as_latex, "tex")):
            download_button(label, write(table), f"{stem}.{suffix}")
