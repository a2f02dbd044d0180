"""Streamlit's switches, charts, buttons and progress bars, as every page sets them up."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import streamlit as st

from ood_core.base.jobs import Job
from ood_core.base.progress import Progress
from ood_ui import url
from ood_ui.text import plain

Spec = dict[str, Any]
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
    job: Job,
    has_ended: Callable[[], bool],
    cancel: Callable[[], None] | None = None,
    name: str = "",
) -> None:
    if has_ended():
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
        list(titles),
        format_func=titles.__getitem__,
        required=True,
        wrap=True,
        label_visibility="visible" if labelled else "collapsed",
        **url.bound(name, value, **also),
    )


def plot(traces: list[Spec], layout: Spec, alt: str, **arguments: Any) -> None:
    """A chart with its legend above it. `arguments` are those of `st.plotly_chart`."""
    usual = {
        "margin": {"l": 0, "r": 10, "t": 10, "b": 0},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
    }
    figure = {"data": traces, "layout": usual | layout}
    st.plotly_chart(figure, config={"displayModeBar": False}, alt=alt, **arguments)
