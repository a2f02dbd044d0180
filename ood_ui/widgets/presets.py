"""Streamlit's switches, notices, buttons and progress bars, as every page sets them up."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from threading import Event
from typing import Any

import streamlit as st

from ood_core.base.jobs import Job
from ood_core.base.progress import Progress
from ood_ui import url
from ood_ui.refusals import for_page
from ood_ui.text import plain

QUIET_SECONDS = 0.25  # between redraws of the bar; quicker work shows none


@contextmanager
def waiting() -> Iterator[Progress]:
    slot, drawn = st.empty(), time.monotonic()

    def report(task: str, done: float) -> None:
        nonlocal drawn
        if time.monotonic() - drawn > QUIET_SECONDS:
            slot.progress(done, plain(task))
            drawn = time.monotonic()

    yield report
    slot.empty()


@st.fragment(run_every=0.5)
def progress_of(
    job: Job, cancel: Callable[[], None] | None = None, name: str = "", until: Event | None = None
) -> None:
    """Until it has ended, unless there is more to wait for."""
    if (until or job.ended).is_set():
        url.rerun()
    status = job.status
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(min(status.done, 1.0), plain(f"{name}: {status.task}" if name else status.task))
        if cancel:
            st.button("Cancel", icon=":material/close:", on_click=cancel)


def download_button(
    label: str, content: bytes | str | Callable[[], bytes], name: str, key: str | None = None
) -> None:
    st.download_button(label, content, name, key=key, icon=":material/download:", on_click="ignore")


def switch(
    label: str,
    name: str,
    titles: Mapping[Any, str],
    value: object,
    labelled: bool = False,
    **also: object,
) -> None:
    """One of a few choices, as the URL parameter `name`. `also` is written with it."""
    st.segmented_control(
        label,
        required=True,
        wrap=True,
        label_visibility="visible" if labelled else "collapsed",
        **url.options(name, titles, value, **also),
    )


def answer_button(is_shown: bool, **also: object) -> None:
    """`also` is written to the URL with the answer, and taken away with it."""
    change = {"answer": 1, **also}
    st.button(
        "Hide the answer" if is_shown else "Show the answer",
        key="answer",
        type="primary",  # one button for both ways, so that it keeps the keyboard's focus
        on_click=lambda: url.write(**dict.fromkeys(change) if is_shown else change),
    )


def remarks(*texts: object) -> None:
    """In small print."""
    for text in texts:
        st.caption(f":material/info: {plain(text)}")


def show_error(error: object) -> None:
    st.error(plain(for_page(error)), icon=":material/error:")


def show_warning(warning: object) -> None:
    st.warning(plain(for_page(warning)), icon=":material/warning:")
