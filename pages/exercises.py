"""Exercises, whose scenes vary by seed and whose answers come from running them."""

import streamlit as st

from ood_core.teaching.exercises import OFFERED
from ood_ui import navigation
from ood_ui.views.learning import asking, exercises

with st.spinner("Training the network"):
    sheet = exercises.open_sheet()

asking.heading(sheet.text.title, "exercise", sheet.number, exercises.TOPICS, [OFFERED], "seed")
picture, words = st.columns([1.6, 1], gap="medium")
with picture:
    exercises.scene(sheet)
with words:
    if navigation.presenting():
        exercises.presented_question(sheet)
    else:
        exercises.question(sheet)
