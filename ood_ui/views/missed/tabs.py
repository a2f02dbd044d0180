"""The views of the Missed OODs page, and the control that chooses one."""

import streamlit as st

from ood_ui import url
from ood_ui.study import side_gallery
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.study.listing import ANOTHER_LIST
from ood_ui.views.missed.common_ground import common_ground
from ood_ui.views.missed.overlaps import pair, upset
from ood_ui.views.missed.timeline import timeline
from ood_ui.views.missed.worst_slices import worst_slices

BLIND = "blind"
QUESTIONS = {  # each with the views that answer it
    "Unlabelled rows": {"unlabelled": "The rows", "timeline": "Timeline"},
    "The errors": {"misses": "Misses", "alarms": "False alarms"},
    "Blind spots": {BLIND: ""},
    "Where they gather": {"common": "By class", "slices": "By slice"},
    "Who catches what": {"upset": "By indicator", "pair": "Two detectors"},
    "What the threshold costs": {"costs": ""},
}
TITLES = {tab: title for views in QUESTIONS.values() for tab, title in views.items()}
GALLERIES = {
    "misses": side_gallery.misses,
    "alarms": side_gallery.false_alarms,
    "unlabelled": side_gallery.unlabelled,
}
CHARTS = {
    "common": common_ground,
    "upset": upset,
    "pair": pair,
    "slices": worst_slices,
    "timeline": timeline,
}


def _offered(judged: JudgedSets) -> list[str]:
    """Those that the chosen sets have rows for."""
    has_oods = bool(len(judged.outcomes.oods))
    has = dict.fromkeys(("misses", *CHARTS.keys() - {"slices"}), has_oods)
    has["unlabelled"] = has["timeline"] = bool(len(judged.outcomes.unlabelled))
    has["common"] &= judged.study.has_classes
    return [name for name in TITLES if has.get(name, True)]


def chosen_tab(judged: JudgedSets) -> str:
    """A study of iD rows alone opens on its blind spots."""
    tab, offered = url.choice("tab", TITLES, "misses"), _offered(judged)
    return tab if tab in offered else BLIND if len(judged.study.manifest.sets) == 1 else offered[0]


def tab_controls(judged: JudgedSets, tab: str) -> None:
    offered = _offered(judged)
    answers = {name: [each for each in own if each in offered] for name, own in QUESTIONS.items()}
    question = next(name for name, own in answers.items() if tab in own)
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        st.segmented_control(
            "Question",
            [name for name in answers if answers[name]],
            required=True,
            label_visibility="collapsed",
            **url.control(
                "url.question", question, lambda new: url.write(tab=answers[new][0], **ANOTHER_LIST)
            ),
        )
        if len(answers[question]) > 1:
            titles = {each: TITLES[each] for each in answers[question]}
            chosen = url.options("tab", titles, tab, **ANOTHER_LIST)
            st.pills("View", required=True, label_visibility="collapsed", **chosen)
