"""The Feature map page."""

import streamlit as st

from ood_ui import url
from ood_ui.study import explained, side_gallery, studies
from ood_ui.study.feature_map import colours_caption, feature_map, key_caption, map_caption
from ood_ui.study.judged_sets import method, open_row, read_judged_sets, study_controls, warnings
from ood_ui.study.listing import show_listing
from ood_ui.study.notices import layout_status
from ood_ui.study.picture_download import picture_help
from ood_ui.study.row_filter import filtered
from ood_ui.study.view import read_selection, view_controls, view_from
from ood_ui.text import plain

with st.spinner("Opening the study…"):
    if not url.current():
        url.correct(**studies.first_map())
    judged = filtered(read_judged_sets())
    _ = judged.verdicts  # which take seconds on millions of rows
view = view_from(judged)
selection, row = side_gallery.narrowed(judged, read_selection(judged)), open_row(judged)

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Which indicator caught each OOD?", width="stretch")
    side_gallery.clear_button(selection, row)
    side_gallery.preset_button(judged)
with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
    study_controls(judged)
    view_controls(view)

left, right = st.columns([68, 32])
with left.container(gap="xsmall"):
    panel = feature_map(view, selection, row)
    st.caption(key_caption(view))
    st.markdown(plain(view.about.summary))
    if view.colouring == "versus":
        st.caption(plain(side_gallery.callout_caption(view)))
    if colours := colours_caption(view):
        st.caption(plain(colours))
    layout_status(judged.study)
    warnings(view.about)
    method(view.about, map_caption(view))
with right.container(gap="xsmall"):
    side_gallery.search_box(judged)
    listing = side_gallery.map_listing(view, selection)
    show_listing(view, listing, row, beside=panel)
    explanation = None if row is None else explained.row_summary(listing, row, view.projection)
    picture_help(judged.study, judged.sets)
    if explanation is None:
        st.caption(side_gallery.hint(judged.study))
if explanation:
    explained.details(judged.study, explanation)
