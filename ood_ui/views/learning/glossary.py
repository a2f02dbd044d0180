"""The terms in `text/glossary.md`, and each indicator from its own facts."""

from collections.abc import Mapping

import streamlit as st

from ood_core.detectors.indicators import INDICATORS
from ood_ui import url
from ood_ui.views.learning.base import prose

COLUMNS = 3
TEXT = prose("glossary")
INDICATOR_ENTRIES = {
    f"{facts.title} · {facts.uncertainty.short}": f"{facts.idea} *Fails:* {facts.fails}"
    for facts in sorted((kind.facts for kind in INDICATORS.values()), key=lambda f: f.title.lower())
}


def search_box() -> str:
    query = url.raw("q") or ""
    st.text_input(
        "Search",
        type="search",
        live=True,
        placeholder="Search the terms and indicators",
        label_visibility="collapsed",
        width=420,
        **url.bound("q", query),
    )
    return query


def matching(entries: Mapping[str, str], query: str) -> list[tuple[str, str]]:
    """Those named by the query first, then those that mention it."""
    wanted = query.strip().casefold()
    found = [
        entry for entry in entries.items() if wanted in " ".join(" ".join(entry).split()).casefold()
    ]
    return sorted(found, key=lambda entry: wanted not in entry[0].casefold())


def listing(entries: list[tuple[str, str]]) -> None:
    length = -(-len(entries) // COLUMNS)
    for at, column in enumerate(st.columns(COLUMNS, gap="large")):
        part = entries[at * length : (at + 1) * length]
        column.markdown("\n\n".join(f"**{term}**  \n{meaning}" for term, meaning in part))
