"""What a tile opens on."""

from dataclasses import replace

import streamlit as st

from ood_core.detectors.indicators import INDICATORS
from ood_core.teaching.taxonomy.table import DETECTORS
from ood_core.teaching.taxonomy.training_queue import Survey
from ood_core.teaching.taxonomy.truths import Extent
from ood_core.toy import SceneResults
from ood_ui import url
from ood_ui.scene import address
from ood_ui.scene.captions import ties_sentence
from ood_ui.scene.panels import threshold
from ood_ui.text import plain, with_and
from ood_ui.views.taxonomy.captions import PLACES, following_clause
from ood_ui.views.taxonomy.pictures import picture_result
from ood_ui.views.taxonomy.tiles import scene_panel, tile
from ood_ui.widgets.canvas import canvas


def title_of(key: str) -> str:
    return INDICATORS[key].facts.title


def detector_picker() -> None:
    st.selectbox(
        "Open a detector",
        DETECTORS,
        index=None,
        format_func=title_of,
        placeholder="Open a detector",
        label_visibility="collapsed",
        width=220,
        **url.bound("detector", url.choice("detector", DETECTORS, None)),
    )


def reading_ties(survey: Survey, results: SceneResults, key: str) -> str:
    return ties_sentence(results, survey.readings[key].test_ranks, address.read_alpha())


def _facts(key: str) -> None:
    facts = INDICATORS[key].facts
    st.markdown(plain(facts.idea))
    st.latex(facts.formula)
    lines = {
        f"Why {facts.uncertainty.short}": facts.reason,
        "Needs": with_and(sorted(facts.needs)).capitalize() + ".",
        "Where it fails": facts.fails,
        "Departures from the source": facts.adaptation or "None.",
        "Source": facts.source + ".",
    }
    st.markdown("\n\n".join(f"**{heading}.** {plain(text)}" for heading, text in lines.items()))


def _details(results: SceneResults, survey: Survey, key: str) -> None:
    picture, words = st.columns([2, 3], gap="medium")
    with picture:
        panel = replace(tile(scene_panel(results, 2.6), results, survey, key), title="")
        canvas("opened", [panel], height="auto", threshold=threshold(results, address.read_alpha()))
        if reading := survey.readings.get(key):
            clause = following_clause(reading.following(Extent.NEAR))
            ties = reading_ties(survey, results, key)
            st.markdown(f"{PLACES[Extent.NEAR]}, its score {clause}. {ties}")
        picture_result(key)
    with words:
        _facts(key)


def opened_detector(results: SceneResults, survey: Survey) -> None:
    if key := url.choice("detector", DETECTORS, None):
        title = f"{title_of(key)}, an {INDICATORS[key].facts.uncertainty.short} indicator"
        dialog = st.dialog(title, width="large", on_dismiss=lambda: url.write(detector=None))
        dialog(_details)(results, survey, key)
