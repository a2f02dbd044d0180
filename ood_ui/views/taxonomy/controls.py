"""Changes the scene, and shows how far the detectors' training on it has come."""

import streamlit as st

from ood_core.detectors.indicators import INDICATORS
from ood_core.teaching.taxonomy.table import SLOW
from ood_core.teaching.taxonomy.training_queue import Survey, retry, survey_of
from ood_core.toy import Scene, limits
from ood_ui import url
from ood_ui.scene.address import edit_scene, scene_button
from ood_ui.scene.knobs import number_box, training_knob
from ood_ui.scene.training_panes import data_pane
from ood_ui.text import plain, with_and


def scene_buttons(scene: Scene) -> None:
    with st.popover("Change the scene", icon=":material/tune:"), st.container(width=400):
        data_pane(scene)
        number_box("Seed", limits.SEED, training_knob(scene, "seed"))
        scene_button("moons", "Move the clusters in the playground")
    st.button(
        "Reset",
        icon=":material/restart_alt:",
        help="Back to the paper's scene",
        on_click=lambda: edit_scene(lambda _: Scene(), strokes=None),
        disabled=scene == Scene(),
    )
    st.button("Present", icon=":material/present_to_all:", on_click=lambda: url.write(present=1))


@st.fragment(run_every=1)
def _watch(scene: Scene, pending: list[str]) -> None:
    if survey_of(scene).pending != pending:
        url.write()  # a tick that set out just after a change still carries the old address
        st.rerun()
    done, title = len(SLOW) - len(pending), INDICATORS[pending[0]].facts.title
    st.progress(done / len(SLOW), f"{done} of {len(SLOW)} trained on this scene. Next: {title}")


def training_progress(scene: Scene, survey: Survey) -> None:
    """Redraws the page whenever another detector is ready."""
    if survey.pending:
        _watch(scene, survey.pending)
    elif survey.failures:
        titles = with_and([INDICATORS[key].facts.title for key in survey.failures])
        reasons = " ".join(dict.fromkeys(survey.failures.values()))
        st.warning(plain(f"No result for {titles}. {reasons}"))
        st.button("Try again", on_click=retry, args=(scene,))


def surveyed(scene: Scene) -> Survey:
    with st.spinner("Fitting the quick detectors"):
        return survey_of(scene)
