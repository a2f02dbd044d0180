"""Shows why something was refused, in the page's own terms and on the screen."""

from collections.abc import Callable
from time import monotonic

import streamlit as st

from ood_core.base.errors import ExplorerError
from ood_ui import url
from ood_ui.widgets.presets import show_error


def refuse(message: str, occasion: object) -> None:
    """It is scrolled to once for each `occasion`."""
    with st.container(gap=None):
        show_error(message)
        url.run_script("show_refusal.js", occasion=occasion)


def attempt(action: Callable[..., None], *arguments: object) -> None:
    """A callback runs before the page, so its refusal waits for `show_kept` until the next one."""
    st.session_state.pop("data.refusal", None)
    try:
        action(*arguments)
    except ExplorerError as error:
        st.session_state["data.refusal"] = error.template, monotonic()


def show_kept() -> None:
    if kept := st.session_state.get("data.refusal"):
        refuse(*kept)
