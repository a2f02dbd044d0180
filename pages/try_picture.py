"""The Try a picture page."""

import streamlit as st

from ood_ui.study import explained, judges, studies
from ood_ui.study.judged_sets import warnings
from ood_ui.views.try_picture import sweep_charts
from ood_ui.views.try_picture.models import examiner_of, picture_study, running
from ood_ui.views.try_picture.tried_picture import choose_picture, choose_treatment, swept
from ood_ui.views.try_picture.tried_sentence import try_sentence

heading = st.container(horizontal=True, vertical_alignment="bottom")
title = heading.empty()
notices = st.container()
with notices:
    judged = picture_study()
noun = "sentence" if judged.study.has_sentences else "picture"
title.title(f"Would this {noun} be flagged?", width="stretch")
with heading:
    studies.picker(judged.name)
with notices:
    examiner = examiner_of(judged)
    judged, runs = running(judged, examiner)
with heading:
    judges.judge_picker(judged.study, judged.asked, runs)
    judges.indicator_picker(judged.study, judged.asked, next(iter(judged.sets), None), runs)
    judges.alpha_slider(judged.judge, judged.lowest_rate)

if judged.study.has_sentences:
    try_sentence(judged, examiner)
else:
    left, middle, right = (column.container(gap="xsmall") for column in st.columns([25, 40, 35]))
    with left:
        tried = choose_picture(judged, examiner)
        treatment = choose_treatment()
        if tried is None:
            middle.info("This study's own pictures are not at hand, so drop in one of yours.")
            st.stop()
        sweep = swept(examiner, tried, treatment)
    place, below = right.container(gap="xsmall"), right.container()
    with middle:
        explanation = sweep_charts.verdict(judged, examiner, tried, treatment, sweep, below)
        sweep_charts.p_value_chart(judged, treatment, sweep)
    with place:
        sweep_charts.place_on_map(judged, sweep, treatment.step)
    explained.details(judged.study, explanation)
    warnings(judged)
