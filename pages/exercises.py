"""Exercises, whose scenes vary by seed and whose answers come from running them."""

import streamlit as st

from ood_core.teaching.exercises import OFFERED
from ood_ui import navigation
from ood_ui.views.learning import asking, exercises

with st.spinner("Training the network"):
    assignment = exercises.open_assignment()

asking.heading(
    assignment.text.title, "exercise", assignment.number, exercises.TOPICS, [OFFERED], "seed"
)
picture, words = st.columns([1.6, 1], gap="medium")
with picture:
    exercises.scene(assignment)
with words:
    if navigation.presenting():
        exercises.presented_question(assignment)
    else:
        exercises.question(assignment)
