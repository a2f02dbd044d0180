"""The entry point: `streamlit run app.py`."""

import streamlit as st

from ood_ui.navigation import show_page
from ood_ui.server.admission import ADMISSION, BROWSER_KEY
from ood_ui.server.lifespan import lifespan
from ood_ui.server.routes import ROUTES

app = st.App(show_page, routes=ROUTES, middleware=[ADMISSION, BROWSER_KEY], lifespan=lifespan)
