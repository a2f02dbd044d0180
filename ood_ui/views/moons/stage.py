"""The paper's Figures 1 and 2 on the first screen, or one large plot for a lecture."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ood_core.detectors.indicators import INDICATORS
from ood_core.toy import SceneResults
from ood_ui import url
from ood_ui.scene import address, captions, panels
from ood_ui.scene.address import trained
from ood_ui.scene.captions import catches_sentence, ties_sentence
from ood_ui.scene.controls import leave_button
from ood_ui.scene.paint import paint
from ood_ui.text import passage
from ood_ui.views.moons.panes import (
    DETECTORS,
    FIGURE_2,
    OWN_REGION,
    controls,
    open_pane,
    region_picker,
    shown_detector,
)
from ood_ui.widgets.canvas import Panel, canvas
from ood_ui.widgets.presets import answer_button


def drag(name: str, x: float, y: float, radius: float, done: bool) -> None:
    st.session_state["scene.dragging"] = not done
    address.edit_scene(lambda scene: panels.moved(scene, name, x, y, radius), done=done)


def _probe(_: int, x: float, y: float) -> None:
    address.write_probe(x, y, pane="probe")


def _spaces(results: SceneResults) -> None:
    probe, detector = address.read_probe(results), shown_detector()
    if detector and results.obstacle(detector):
        detector = None
    with st.spinner("Fitting the detector"):
        spaces = [
            panels.input_panel(results, detector, probe),
            panels.feature_panel(results, probe),
        ]
    painting = open_pane() == "paint"
    canvas(
        "spaces",
        spaces,
        height="auto",
        threshold=panels.threshold(results, address.read_alpha()),
        on_alpha=address.write_alpha,
        on_handle=drag,
        on_click=None if painting else _probe,
        on_paint=paint if painting else None,
    )


def _captioned(tile: Panel, results: SceneResults, key: str) -> Panel:
    """One of Figure 2's tiles, with what it catches and how it works."""
    alpha = address.read_alpha()
    finding = "" if results.obstacle(key) else captions.catches_sentence(results, key, alpha)
    if key not in INDICATORS:
        note = captions.members_sentence(results, key, FIGURE_2)
        return replace(tile, subtitle="the paper's own", finding=finding, note=note)
    ties = captions.ties_sentence(results, results.verdicts(key).ranks, alpha)
    return replace(tile, finding=finding, note=f"{ties} {INDICATORS[key].facts.idea}".strip())


def tiles(key: str, results: SceneResults, detectors: Sequence[str], slider: bool) -> None:
    probe = address.read_probe(results)
    with st.spinner("Fitting the detectors"):
        drawn = [panels.region_tile(results, detector, probe) for detector in detectors]
    if detectors == FIGURE_2:
        drawn = [_captioned(tile, results, of) for tile, of in zip(drawn, detectors, strict=True)]
    canvas(
        key,
        drawn,
        height="auto",
        threshold=panels.threshold(results, address.read_alpha()),
        on_alpha=address.write_alpha if slider else None,
        on_click=_probe,
    )


@st.fragment
def _live(drawn_for: dict[str, str], above: DeltaGenerator, below: DeltaGenerator) -> None:
    dragging = st.session_state.pop("scene.dragging", False)
    if url.current() != drawn_for and not dragging:
        st.rerun()
    results = trained(address.read_scene())
    with above:
        _spaces(results)
    with below:
        tiles("tiles", results, FIGURE_2, slider=False)


def stage() -> None:
    st.html(Path(__file__).with_name("playground.css"))
    with st.container(gap="xsmall"):
        left, above = st.container(key="stage").columns([1, 2])
        key, below = st.columns([1, 5.4])
    with left:
        controls()
    key.markdown(passage("moons", "key"))
    _live(url.current(), above, below.container())
    with below:
        address.scene_button("taxonomy", "See the paper's other detectors on this scene")


def _enlarged(panel: Panel) -> Panel:
    layers = [
        replace(layer, styles=[style._replace(size=1.5 * style.size) for style in layer.styles])
        for layer in panel.layers
    ]
    return replace(panel, layers=layers)


def presentation() -> None:
    plot, side = st.columns([2.1, 1], gap="medium")
    with side:
        leave_button(region=st.session_state.get(OWN_REGION))
    results, alpha = trained(address.read_scene()), address.read_alpha()
    key, probe = shown_detector() or FIGURE_2[0], address.read_probe(results)
    answered = url.is_on("answer")
    with side:
        st.title(f"Which clusters does {results.title(key)} catch?")
        region_picker(results, DETECTORS, key, label_visibility="collapsed")
        with st.container(horizontal=True, vertical_alignment="center"):
            answer_button(answered)
            if probe:
                st.button("Remove the probe", on_click=lambda: url.write(probe=None))
        # Unshaded: the softmax's pale band would give away every AU detector's region.
        plain = panels.input_panel(results, probe=probe)
        panel = replace(plain, backdrop=None, subtitle="with the classifier's boundary")
        if answered:
            with st.spinner("Fitting the detector"):
                st.header(catches_sentence(results, key, alpha))
        if answered and not results.obstacle(key):
            panel = panels.input_panel(results, key, probe)
            for name, rate in results.catches(key, alpha).items():
                st.markdown(f"**{name}**: {rate.fraction} caught")
            st.markdown(f"False alarms: {results.false_alarms(key, alpha).fraction}")
            if ties := ties_sentence(results, results.verdicts(key).ranks, alpha):
                st.caption(ties)
    with plot:
        canvas(
            "presented",
            [_enlarged(panel)],
            height="auto",
            threshold=panels.threshold(results, alpha),
            on_alpha=address.write_alpha,
            on_handle=drag,
            on_click=lambda _, x, y: address.write_probe(x, y),
        )
