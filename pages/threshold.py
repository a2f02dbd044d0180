"""The Choose a threshold page."""

import streamlit as st

from ood_ui.study.judged_sets import method, warnings
from ood_ui.views.threshold import fairness, saving, trade_off
from ood_ui.views.threshold.goal import choice_controls, read_choice

choice = read_choice()

st.title("Which threshold should you ship?")
with st.container(horizontal=True, vertical_alignment="bottom"):
    choice_controls(choice)

left, right = st.columns([56, 44], gap="medium")
with left.container(gap="xsmall"):
    caption = trade_off.chart(choice)
    method(choice.judged, caption)
    fairness.false_alarms_by_value(choice.judged)
    trade_off.by_set(choice)
with right.container(gap="xsmall"):
    trade_off.recommendation(choice)
    trade_off.rates(choice)
    warnings(choice.judged)
    saving.save_controls(choice)
    saving.ship_it(choice.judged)
