"""The paper's Table 2: each of its detectors at work, and its filing put to the test."""

import streamlit as st

from ood_ui.navigation import presenting
from ood_ui.scene.address import read_scene, trained
from ood_ui.views.taxonomy.details import (
    detector_picker,
    opened_detector,
    picture_table,
    presentation,
)
from ood_ui.views.taxonomy.tiles import (
    rate_slider,
    scene_buttons,
    surveyed,
    tile_rows,
    training_progress,
)
from ood_ui.views.taxonomy.truths import detector_plane, ensemble_split, truth_maps

scene = read_scene()
if presenting():
    presentation(trained(scene), surveyed(scene))
    st.stop()

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("What does each kind of detector see?", width="stretch")
    detector_picker()
    scene_buttons(scene)

with st.container(gap="xsmall"):
    rate, note = st.columns([1, 2], vertical_alignment="center")
    with note:
        results, survey = trained(scene), surveyed(scene)
        training_progress(scene, survey)
        if not survey.pending:
            st.caption(
                "Shading is where a detector flags a point. Bars count the flagged test points of "
                "each OOD cluster, and of the in-distribution (iD) data. Click a tile to open it."
            )
    with rate:
        rate_slider(results)
    tile_rows(results, survey)
opened_detector(results, survey)

st.header("Does each follow the uncertainty that it is filed under?", anchor="test")
truth_maps(results)
detector_plane(results, survey)

st.header("Is all of a prediction's entropy aleatoric?", anchor="split")
ensemble_split(results, survey)

st.header("How do they do on real pictures?", anchor="pictures")
picture_table()
