"""The Results page."""

import streamlit as st

from ood_ui import navigation, url
from ood_ui.study.adding import add_control
from ood_ui.views.results import beyond, claims, experts, headline, networks, reproduction
from ood_ui.views.results.headline import evaluation_of
from ood_ui.widgets.presets import switch

TABS = {
    "tables": "The paper's tables",
    "claims": "The paper's claims",
    "detectors": "Beyond the paper",
    "networks": "Detector or network?",
    "duel": "Does A beat B?",
    "experts": "Mixture of experts",
}

st.title("Does the paper hold up, and can we beat it?")
name, metric = headline.controls()
evaluation = evaluation_of(name)
if not evaluation.sets:
    st.info("This study has no OOD set to measure against: add one, or choose another study.")
    with st.container(horizontal=True):
        if st.button("Find its blind spots", type="primary", icon=":material/search:"):
            navigation.go("missed", study=name, tab="blind")
        add_control(evaluation.study, "Add a set")
    navigation.link("your_data", "Build a study with an OOD set")
    st.stop()

with st.container():
    headline.show_headline(evaluation, metric)

tab = url.choice("tab", TABS, "tables")
switch("Section", "tab", TABS, tab)
match tab:
    case "tables":
        reproduction.show_reproduction(name, evaluation)
    case "claims":
        claims.show_claims(name, evaluation)
    case "detectors":
        beyond.show_detectors(name, evaluation, metric)
    case "networks":
        networks.show_networks(evaluation, metric)
    case "duel":
        beyond.show_duel(name, evaluation, metric)
    case "experts":
        experts.show_experts(name, evaluation, metric)
