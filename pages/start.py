"""The Start page."""

import streamlit as st

from ood_ui.text import passage
from ood_ui.views.start import welcome
from ood_ui.views.start.welcome import first_map, shipped_studies, ways_in

st.title("Which outliers does a detector catch, which does it miss, and why?")
words, drawing = st.columns([58, 42], gap="medium")
with words:
    st.markdown(passage("start", "idea"))
    welcome.caption()
    first_map()
with drawing:
    welcome.picture()
ways_in()
shipped_studies()
