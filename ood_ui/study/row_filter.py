"""Narrows the map to some values of one column, which the URL holds as `where` and `is`."""

from dataclasses import replace
from urllib.parse import quote, unquote

import numpy as np
import streamlit as st

from ood_core.base.names import listed
from ood_core.maps.places import shown_rows
from ood_core.study.cuts import Where, columns_of, cut_of
from ood_ui import url
from ood_ui.study import judges
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.text import plain

NO_FILTER = dict.fromkeys(("where", "is"))
MOST_OFFERED = 2_000  # values in the list; any other can be typed


def filter_parameters(where: Where | None) -> dict[str, str]:
    if where is None:
        return {}
    return {"where": where.column, "is": ",".join(quote(name, safe=" ") for name in where.names)}


def _column(judged: JudgedSets, read: judges.Reader) -> str | None:
    return read("where", lambda text: url.one_of(columns_of(judged.study))(text), None)


def filtered(judged: JudgedSets, read: judges.Reader = url.read) -> JudgedSets:
    if (column := _column(judged, read)) is None:
        return judged
    known = url.one_of(cut_of(judged.study, column).names)
    names: list[str] = read("is", lambda text: [known(unquote(x)) for x in text.split(",")], [])
    return replace(judged, where=Where(column, tuple(dict.fromkeys(names)))) if names else judged


def _values(judged: JudgedSets, column: str) -> None:
    by, chosen = cut_of(judged.study, column), [*judged.where.names] if judged.where else []
    sizes = np.bincount(by.numbers[shown_rows(judged.study, judged.sets)])
    largest = np.argsort(-sizes, kind="stable")[: min(MOST_OFFERED, np.count_nonzero(sizes))]
    has_more = bool(np.count_nonzero(sizes) > MOST_OFFERED)

    def choose(new: list[str]) -> None:
        names = tuple(name for name in new if name in by.names)
        given = filter_parameters(Where(column, names)) if names else {"is": None}
        url.write(start=None, row=None, **given)

    st.multiselect(
        "Values to show",
        list(dict.fromkeys([*(by.names[at] for at in np.sort(largest)), *chosen])),
        placeholder="All",
        accept_new_options=has_more,
        **url.control(f"is.{column}", chosen, choose),
    )
    if has_more:
        st.caption(f"The {MOST_OFFERED:,} commonest are listed. Any other can be typed.")


def filter_control(judged: JudgedSets) -> None:
    """Belongs in a horizontal container. A study without metadata has it only by a link."""
    column = _column(judged, url.read)
    if not (column or len(judged.study.metadata.columns)):
        return
    columns = columns_of(judged.study)
    with st.popover(
        f"Filter: {plain(listed([judged.where.column])[:16])}" if judged.where else "Filter",
        icon=":material/filter_alt:",
        type="primary" if judged.where else "secondary",
        key="filter",
        on_change="rerun",
    ):
        if not st.session_state["filter"]:  # a closed one would drop the values that it is sent
            return
        column = column or columns[0]
        also = {"is": None, "start": None}
        st.selectbox("Column", columns, width=280, **url.bound("where", column, **also))
        _values(judged, column)
        st.button(
            "Show all rows",
            disabled=not judged.where,
            on_click=lambda: url.write(start=None, **NO_FILTER),
        )
