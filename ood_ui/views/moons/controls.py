"""The column of controls beside the scene, one pane at a time."""

import streamlit as st

from ood_ui import url
from ood_ui.scene.address import read_scene, trained
from ood_ui.scene.captions import scene_sentence
from ood_ui.scene.paint import paint_pane
from ood_ui.scene.parameters import PAPER_ALPHA
from ood_ui.scene.training_panes import data_pane, network_pane
from ood_ui.views.moons.cluster_pane import cluster_pane
from ood_ui.views.moons.detector_pane import detector_pane
from ood_ui.views.moons.probe_pane import probe_pane

OF_SCENE = {
    "data": data_pane,
    "network": network_pane,
    "clusters": cluster_pane,
    "paint": paint_pane,
}
OF_TRIAL = {"probe": probe_pane, "detectors": detector_pane}
PANES = (*OF_SCENE, *OF_TRIAL)
PANE_HEIGHT = 326
OWN_REGION = "scene.own_region"  # the shading to go back to after presenting


def open_pane() -> str:
    return url.choice("pane", PANES, "data")


def _reset() -> None:
    url.write(**{name: None for name in url.current() if name != "pane"})


def _present() -> None:
    st.session_state[OWN_REGION] = url.raw("region")
    url.write(present=1, answer=None)


def page_buttons() -> None:
    st.button(
        "Reset",
        icon=":material/restart_alt:",
        help="Back to the paper's scene",
        on_click=_reset,
        disabled=not url.current().items() - {("pane", open_pane()), ("alpha", str(PAPER_ALPHA))},
    )
    st.button("Present", icon=":material/present_to_all:", on_click=_present)


def controls() -> None:
    pane, scene = open_pane(), read_scene()
    st.pills(
        "What to change",
        PANES,
        format_func=str.capitalize,
        required=True,
        label_visibility="collapsed",
        width="stretch",
        wrap=True,
        **url.bound("pane", pane),
    )
    with st.container(height=PANE_HEIGHT, border=False, key=f"pane-{pane}"):
        if pane in OF_SCENE:
            OF_SCENE[pane](scene)
        else:
            OF_TRIAL[pane](trained(scene))
        if pane in ("data", "network"):
            st.caption(scene_sentence(trained(scene)))
