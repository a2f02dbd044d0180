"""The pages, their URLs, and links between them."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import NamedTuple
from urllib.parse import urlencode

import streamlit as st

from ood_core.base.errors import ExplorerError, naming_what_is_missing
from ood_ui import crowd, url
from ood_ui.hosting import ASSETS, SITE
from ood_ui.refusals import for_page
from ood_ui.text import plain


class PageInfo(NamedTuple):
    path: str
    title: str
    icon: str
    section: str = ""
    of_study: bool = False  # these pages keep one study, judge and selection between them


PAGES = {
    "start": PageInfo("", "Start", "home"),
    "moons": PageInfo("moons", "Half-moons", "gesture"),
    "feature_map": PageInfo("map", "Feature map", "scatter_plot", of_study=True),
    "missed": PageInfo("missed", "Missed OODs", "search", of_study=True),
    "improve": PageInfo("improve", "Improve", "healing", of_study=True),
    "results": PageInfo("results", "Results", "leaderboard"),
    "lessons": PageInfo("lessons", "Lessons", "school", "Learn"),
    "taxonomy": PageInfo("taxonomy", "Taxonomy", "category", "Learn"),
    "exercises": PageInfo("exercises", "Exercises", "edit_note", "Learn"),
    "glossary": PageInfo("glossary", "Glossary", "menu_book", "Learn"),
    "your_data": PageInfo("data", "Your data", "upload_file", "Your model"),
    "threshold": PageInfo("threshold", "Choose a threshold", "tune", "Your model", of_study=True),
    "try_picture": PageInfo("picture", "Try a picture", "image_search", "Your model"),
}


def page(name: str) -> st.Page:
    entry = PAGES[name]
    return st.Page(
        SITE / "pages" / f"{name}.py",
        title=entry.title,
        icon=f":material/{entry.icon}:",
        url_path=entry.path or None,
        default=not entry.path,
    )


def link(name: str, label: str, /, **parameters: object) -> None:
    """A link that stays in the visitor's session, so their uploads come along."""
    st.page_link(page(name), label=label, query_params=url.encoded(parameters))


def go(name: str, /, **parameters: object) -> None:
    st.switch_page(page(name), query_params=url.encoded(parameters))


def href(name: str, /, **parameters: object) -> str:
    """A relative address, for Markdown and HTML. Following it starts a new session."""
    query = urlencode(url.encoded(parameters))
    return f"./{PAGES[name].path}" + (f"?{query}" if query else "")


def presenting() -> bool:
    return url.raw("present") == "1"


_waiting: ContextVar[list[Callable[[], None]] | None] = ContextVar("waiting", default=None)


def afterwards(work: Callable[[], None]) -> None:
    """Slow work that fills a place on the page, once all else is drawn. A click cuts it short."""
    if (waiting := _waiting.get()) is None:
        work()
    else:
        waiting.append(work)


def show_page() -> None:
    waiting: list[Callable[[], None]] = []
    _waiting.set(waiting)
    crowd.note_action()
    st.set_page_config(layout="wide", page_icon=ASSETS / "icon.svg")
    sections: dict[str, list[st.Page]] = {}
    for name, entry in PAGES.items():
        sections.setdefault(entry.section, []).append(page(name))
    current = st.navigation(sections, position="top")
    entry = next(entry for entry in PAGES.values() if entry.path == current.url_path)
    url.begin(entry.path, group="study" if entry.of_study else entry.path)
    st.html(ASSETS / "page.css")
    url.run_script("reconnection.js")
    url.run_script("keep_focus.js")
    if presenting():
        st.html(ASSETS / "present.css")
    try:
        with naming_what_is_missing():
            current.run()
    except ExplorerError as error:
        st.error(plain(for_page(error)), icon=":material/error:")
    url.end()
    _waiting.set(None)
    for work in waiting:
        work()
