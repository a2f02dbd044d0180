"""One detector for a lecture: one large plot, whose answer is hidden until it is asked for."""

from dataclasses import replace

import streamlit as st

from ood_core.detectors.indicators import INDICATORS
from ood_core.rows.sets import IN_SET
from ood_core.teaching.taxonomy.table import DETECTORS
from ood_core.teaching.taxonomy.training_queue import Survey
from ood_core.toy import SceneResults
from ood_ui import url
from ood_ui.scene import address
from ood_ui.scene.lecture_buttons import answer_button, leave_button
from ood_ui.scene.panels import threshold
from ood_ui.text import plain
from ood_ui.views.taxonomy.captions import catches_sentence
from ood_ui.views.taxonomy.controls import training_progress
from ood_ui.views.taxonomy.details import reading_ties, title_of
from ood_ui.views.taxonomy.tiles import scene_panel, tile
from ood_ui.widgets.canvas import canvas


def presentation(results: SceneResults, survey: Survey) -> None:
    key, alpha = url.choice("detector", DETECTORS, DETECTORS[0]), address.read_alpha()
    answered, panel = url.choice("answer", [1], 0), scene_panel(results, 3)
    plot, side = st.columns([2, 1], gap="medium")
    with side:
        leave_button(detector=None)
        st.title(f"What does {title_of(key)} flag?")
        picked = url.bound("detector", key, answer=None)
        st.selectbox("Detector", DETECTORS, 0, title_of, label_visibility="collapsed", **picked)
        st.markdown(plain(INDICATORS[key].facts.idea))
        answer_button(answered)
        if answered:
            panel = replace(tile(panel, results, survey, key), title="")
        if answered and key in survey.readings:
            flagged = survey.readings[key].flagged(results, alpha)
            del flagged[IN_SET]
            st.header(catches_sentence(flagged))
            st.caption(f"Shaded where it flags a point. {reading_ties(survey, results, key)}")
        training_progress(results.scene, survey)
    with plot:
        canvas(
            "presented",
            [replace(panel, layers=[replace(layer, legend=True) for layer in panel.layers])],
            height="auto",
            threshold=threshold(results, alpha),
            on_alpha=address.write_alpha,
        )
