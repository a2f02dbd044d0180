"""Shows why something was refused, in the page's own terms and on the screen."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

import streamlit as st

from ood_core.base.errors import ExplorerError
from ood_ui.refusals import for_page
from ood_ui.text import plain
from ood_ui.widgets.components import mount


def refuse(place: str, message: str, occasion: object) -> None:
    """It is scrolled to once for each `occasion`."""
    with st.container(gap=None):
        st.error(plain(for_page(message)), icon=":material/error:")
        mount("views/your_data/refusal", f"refusal-{place}", {"occasion": str(occasion)}, {})


@contextmanager
def kept_for_page() -> Iterator[None]:
    """A callback runs before the page, so its refusal waits for `show_kept` until the next one."""
    st.session_state.pop("data.refusal", None)
    try:
        yield
    except ExplorerError as error:
        st.session_state["data.refusal"] = error.template, monotonic()


def show_kept() -> None:
    if kept := st.session_state.get("data.refusal"):
        refuse("kept", *kept)
