"""The Missed OODs page."""

import streamlit as st

from ood_ui import navigation, url
from ood_ui.study import explained, judges
from ood_ui.study.exports import summary_button
from ood_ui.study.judged_sets import method, open_row, read_judged_sets, study_controls, warnings
from ood_ui.study.listing import show_listing
from ood_ui.study.picture_download import picture_help
from ood_ui.study.row_filter import NO_FILTER
from ood_ui.study.side_gallery import tile_noun
from ood_ui.study.view import view_from
from ood_ui.text import plain
from ood_ui.views.missed import tabs
from ood_ui.views.missed.blind_spots import QUESTION, blind_spots
from ood_ui.views.missed.costs import costs

judged = read_judged_sets()
view, row = view_from(judged), open_row(judged)
tab = tabs.chosen_tab(judged)

with st.container(horizontal=True, vertical_alignment="center"):
    st.title(QUESTION if tab == tabs.BLIND else "Which OODs get through, and why?", width="stretch")
    summary_button(judged.name, judged.study, judged.asked)
with st.container(horizontal=True, vertical_alignment="bottom"):
    study_controls(judged)
    judges.alpha_slider(judged.judge, judged.lowest_rate, width=260)
tabs.tab_controls(judged, tab)

explanation = None
if tab == "costs":
    costs(judged)
elif tab == tabs.BLIND:
    explanation = blind_spots(view, row)
else:
    left, right = (column.container(gap="xsmall") for column in st.columns([66, 34]))
    if tab in tabs.GALLERIES:
        with left:
            listing = tabs.GALLERIES[tab](judged)
            rows = show_listing(view, listing, row, columns=12, lines=5)
        row = int(rows[0]) if row is None and len(rows) else row
    else:
        with left:
            listing = tabs.CHARTS[tab](judged)
        with right:
            rows = show_listing(view, listing, row, lines=3)
    with right:
        if row is None:
            st.caption(f"Click a {tile_noun(judged.study)} for the reason behind its verdict.")
        else:
            if row not in rows:
                st.caption(":material/info: The row that you opened is not in this list.")
            explanation = explained.row_summary(listing, row)
            place = url.current() | {"row": judged.study.rows["id"].iat[row], "zoom": None}
            place |= NO_FILTER
            navigation.link("feature_map", "Show it on the map", **place)
        navigation.link("improve", "Fix the errors", study=judged.name)
        picture_help(judged.study, judged.sets)
st.markdown(plain(judged.summary))
warnings(judged)
if explanation:
    explained.details(judged.study, explanation)
method(judged)
