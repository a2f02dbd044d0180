"""The first screen: a tile for each detector, and the controls that change the scene."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import streamlit as st

from ood_core.detectors.indicators import INDICATORS
from ood_core.teaching.taxonomy.readings import AU_ROWS, BAYESIAN, EU_ROWS, OTHERS, SLOW
from ood_core.teaching.taxonomy.training_queue import Survey, retry, survey_of
from ood_core.toy import Scene, SceneResults, limits
from ood_core.toy.shapes import CENTRE, FRAME
from ood_ui import url
from ood_ui.scene import address
from ood_ui.scene.address import edit_scene, scene_button
from ood_ui.scene.captions import scene_sentence
from ood_ui.scene.controls import data_pane, number_box, training_knob
from ood_ui.scene.panels import BOUNDS, colour_of, scene_panel, tallies, threshold
from ood_ui.text import plain, with_and
from ood_ui.widgets.canvas import Label, Panel, Region, canvas

GROUPS = {
    "au": (AU_ROWS, "**Aleatoric uncertainty (AU)** in the paper's Table 2: the class is unsure"),
    "eu": (EU_ROWS, "**Epistemic uncertainty (EU)** in the paper's Table 2: no data is near"),
    "others": (OTHERS, "**The paper's other indicators**"),
    "bayesian": (BAYESIAN, "**Not in the paper**: cheaper stand-ins for the deep ensemble"),
}


def tile(scene: Panel, results: SceneResults, survey: Survey, key: str) -> Panel:
    facts = INDICATORS[key].facts
    named = replace(scene, title=facts.title, alt=f"The region that {facts.title} flags.")
    if (reading := survey.readings.get(key)) is None:
        word = "No result" if key in survey.failures else "Training…"
        return replace(named, alt=word, layers=[], labels=[Label(CENTRE[0], CENTRE[1], word)])
    p_values = results.toy_model.scale.p(FRAME.image(reading.cell_ranks))
    regions = [Region(p_values, BOUNDS, colour_of(key))]
    return replace(named, regions=regions, tallies=tallies(results, reading.test_ranks, "iD"))


def _row(name: str, keys: Sequence[str], panels: Sequence[Panel], results: SceneResults) -> None:
    canvas(
        f"tiles-{name}",
        panels,
        height="auto",
        columns=len(OTHERS),
        threshold=threshold(results, address.read_alpha()),
        on_click=lambda at, *_: url.write(detector=keys[at]),
    )


def rate_slider(results: SceneResults) -> None:
    rate = threshold(results, address.read_alpha())
    canvas("rate", [], columns=1, threshold=rate, on_alpha=address.write_alpha)


def tile_rows(results: SceneResults, survey: Survey) -> None:
    st.html(Path(__file__).with_name("taxonomy.css"))
    scene = scene_panel(results)
    for name, (keys, heading) in GROUPS.items():
        panels = [tile(scene, results, survey, key) for key in keys]
        if keys in (OTHERS, BAYESIAN):
            kinds = (INDICATORS[key].facts.uncertainty.short for key in keys)
            panels = [replace(p, subtitle=kind) for p, kind in zip(panels, kinds, strict=True)]
        with st.container(gap="xxsmall"):
            st.markdown(heading)
            _row(name, keys, panels, results)
    st.caption(scene_sentence(results))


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
        url.rerun()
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
