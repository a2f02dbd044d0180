"""The paper's Figures 1 to 3, as a playground."""

import streamlit as st

from ood_ui.navigation import presenting
from ood_ui.scene.address import read_scene, trained
from ood_ui.views.moons.ensembles import ensemble_against_its_parts, own_ensemble
from ood_ui.views.moons.panes import page_buttons
from ood_ui.views.moons.stage import presentation, stage

if presenting():
    presentation()
    st.stop()

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Which detector catches which outlier?", width="content")
    st.caption("Drag a cluster, pull its grip to resize it, or click to probe.", width="stretch")
    page_buttons()
stage()

results = trained(read_scene())
st.header("Does the ensemble beat its parts?")
ensemble_against_its_parts(results)

st.header("Build your own ensemble")
own_ensemble(results)
