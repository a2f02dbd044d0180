"""The row of indicators that a student switches on and off, as the URL parameter `on`."""

from collections.abc import Sequence

import streamlit as st

from ood_core.detectors.indicators import INDICATORS
from ood_ui import url
from ood_ui.scene.parameters import NOTHING


def read_indicators(offered: Sequence[str], default: tuple[str, ...]) -> tuple[str, ...]:
    """In the order of `offered`."""

    def parse(text: str) -> tuple[str, ...]:
        keys = set() if text == NOTHING else set(text.split("~"))
        return tuple(sorted(keys, key=offered.index))

    return url.read("on", parse, default)


def indicator_name(key: str) -> str:
    facts = INDICATORS[key].facts
    return f"{facts.title} · {facts.uncertainty.short}"


def indicator_switches(offered: Sequence[str], on: Sequence[str]) -> None:
    st.pills(
        "Indicators",
        offered,
        selection_mode="multi",
        format_func=indicator_name,
        label_visibility="collapsed",
        wrap=True,
        **url.control("url.on", list(on), lambda keys: url.write(on="~".join(keys) or NOTHING)),
    )
