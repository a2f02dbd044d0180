"""Chooses a detector to see large, and changes the indicators' settings."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from ood_core.detectors.indicators import INDICATORS
from ood_core.toy import Scene, SceneResults, limits
from ood_core.toy.scene_results import OWN
from ood_ui import url
from ood_ui.scene.address import edit_scene
from ood_ui.scene.knobs import knob, within

FIGURE_2 = ("mahalanobis_global", "pca", "sbp", "dknn", "ensemble")
FIGURE_3 = ("detector1", "detector2", "ensemble")
DETECTORS = tuple(dict.fromkeys([*FIGURE_2, *FIGURE_3, OWN, *INDICATORS]))
SOFTMAX = "softmax"


def shown_detector() -> str | None:
    """The detector whose region shades input space, in place of the softmax."""
    return url.choice("region", DETECTORS, None)


def region_picker(
    results: SceneResults, options: tuple[str, ...], shown: str, **arguments: Any
) -> None:
    st.selectbox(
        "Shade input space by",
        options,
        format_func=lambda key: "The softmax" if key == SOFTMAX else results.title(key),
        **arguments,
        **url.control(
            "scene.region",
            shown,
            lambda key: url.write(region=None if key == SOFTMAX else key, answer=None),
        ),
    )


def _with_setting(key: str, name: str, scene: Scene, value: float) -> Scene:
    return scene.with_setting(key, name, round(float(value), 6))


def _settings(scene: Scene, key: str) -> None:
    for name, limit in limits.SETTINGS[key].items():
        label, change = (
            f"{INDICATORS[key].facts.title}: {limit.title}",
            partial(_with_setting, key, name),
        )
        value = type(getattr(INDICATORS[key], name))(scene.setting(key, name))
        arguments = knob(f"{key}.{name}", value, change)
        if isinstance(value, bool):
            st.toggle(label, **arguments)
        else:
            st.slider(label, format="%g", **within(limit), **arguments)


def detector_pane(results: SceneResults) -> None:
    scene = results.scene
    region_picker(results, (SOFTMAX, *DETECTORS), shown_detector() or SOFTMAX)
    for key in FIGURE_2:
        if key in limits.SETTINGS:
            _settings(scene, key)
    with st.expander("Other indicators' settings"):
        st.caption("A combination that learns weights also chooses its own k for conformance.")
        for key in limits.SETTINGS:
            if key not in FIGURE_2:
                _settings(scene, key)
    if scene.settings:
        st.button("Reset the settings", on_click=edit_scene, args=(partial(replace, settings=()),))
