"""The buttons of a scene that is presented to a class."""

import streamlit as st

from ood_ui import url


def leave_button(**also: object) -> None:
    """Ends the presentation, and `also` writes those parameters to the URL."""
    cleared = {"present": None, "answer": None, **also}
    st.button("Leave", icon=":material/close:", type="tertiary", on_click=url.write, kwargs=cleared)


def answer_button(answered: int) -> None:
    st.button(
        "Hide the answer" if answered else "Show the answer",
        key="answer",
        type="primary",  # another type would be another button, without the keyboard's focus
        on_click=lambda: url.write(answer=None if answered else 1),
    )
