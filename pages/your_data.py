"""The Your data page."""

import streamlit as st

from ood_ui.hosting import Hosting
from ood_ui.study.sharing import offer_sign_in
from ood_ui.study.workspaces import own_workspace
from ood_ui.text import passage
from ood_ui.views.your_data import refusal, uploaders
from ood_ui.views.your_data.preview import preview
from ood_ui.views.your_data.study_list import making_status, shelf

heading = st.container(horizontal=True, vertical_alignment="center")
heading.title("Which outliers does your own model let through?", width="stretch")

if Hosting.current().read_only:
    with heading:
        uploaders.example_download()
    st.info(passage("your_data", "read_only"), icon=":material/lock:")
    st.markdown(passage("your_data", "tables"))
    st.stop()

workspace = own_workspace()
with heading:
    uploaders.example_button(workspace)
    uploaders.example_download()

left, right = st.columns([42, 58], gap="medium")
with left.container(gap="xsmall"):
    uploaders.table_uploaders(workspace)
    uploaders.archive_uploader(workspace)
    uploaders.small_print(workspace)
    offer_sign_in()
with right:
    with st.container():
        refusal.show_kept()
        making_status(workspace)
    for part in (preview, shelf) if workspace.has_new_tables else (shelf, preview):
        with st.container():
            part(workspace)
