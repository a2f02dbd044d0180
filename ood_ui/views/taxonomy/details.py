"""One detector by itself: opened from its tile, presented to a class, or on real pictures."""

from dataclasses import replace

import streamlit as st

from ood_core.detectors.indicators import INDICATORS
from ood_core.rows.sets import IN_SET
from ood_core.teaching.taxonomy.readings import DETECTORS, STUDY, picture_metrics
from ood_core.teaching.taxonomy.training_queue import Survey
from ood_core.teaching.taxonomy.truths import Extent
from ood_core.toy import SceneResults
from ood_ui import navigation, url
from ood_ui.scene import address
from ood_ui.scene.captions import ties_sentence
from ood_ui.scene.controls import leave_button
from ood_ui.scene.panels import scene_panel, threshold
from ood_ui.study import studies
from ood_ui.text import markdown_table, passage, plain, with_and
from ood_ui.views.taxonomy.captions import PLACES, catches_sentence, following_clause
from ood_ui.views.taxonomy.tiles import tile, training_progress
from ood_ui.widgets.canvas import canvas
from ood_ui.widgets.presets import answer_button

TITLES = {key: INDICATORS[key].facts.title for key in DETECTORS}


def picture_result(key: str) -> None:
    study = studies.by_name(STUDY)
    if measured := picture_metrics(study).get(key):
        figures = [f"{each.auroc:.1f} on the {name} set" for name, each in measured.items()]
        st.markdown(f"On Fashion-MNIST pictures its AUROC is {with_and(figures)} (50 is chance).")
        label = "**See it on the Fashion-MNIST map**"
        navigation.link("feature_map", label, study=STUDY, judge=key)


def picture_table() -> None:
    study = studies.by_name(STUDY)
    sets = study.ood_sets
    headings = [f"{name.capitalize()}: {metric}" for name in sets for metric in ("TNR", "AUROC")]
    lines = [["Detector", "Filed", *headings], ["---", "---", *["--:"] * len(headings)]]
    for key, measured in picture_metrics(study).items():
        facts = INDICATORS[key].facts
        link = f"[{facts.title}]({navigation.href('feature_map', study=STUDY, judge=key)})"
        figures = (f"{figure:.1f}" for each in measured.values() for figure in each[:2])
        lines.append([link, facts.uncertainty.short, *figures])
    table, words = st.columns([3, 2], gap="medium")
    table.markdown(markdown_table(lines))
    words.markdown(passage("taxonomy", "pictures"))
    for name in (IN_SET, *sets):
        rows = study.test_rows(name)
        classes = plain(with_and(sorted(study.rows["label"][rows].unique())))
        title = "iD" if name == IN_SET else name.capitalize()
        words.markdown(f"**{title}**: {rows.sum():,} test pictures of {classes}.")


def detector_picker() -> None:
    label, chosen = "Open a detector", url.choice("detector", DETECTORS, None)
    offered = url.options("detector", TITLES, chosen)
    st.selectbox(
        label, index=None, placeholder=label, label_visibility="collapsed", width=220, **offered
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
        title = f"{TITLES[key]}, an {INDICATORS[key].facts.uncertainty.short} indicator"
        dialog = st.dialog(title, width="large", on_dismiss=lambda: url.write(detector=None))
        dialog(_details)(results, survey, key)


def presentation(results: SceneResults, survey: Survey) -> None:
    key, alpha = url.choice("detector", DETECTORS, DETECTORS[0]), address.read_alpha()
    answered, panel = url.is_on("answer"), scene_panel(results, 3)
    plot, side = st.columns([2, 1], gap="medium")
    with side:
        leave_button(detector=None)
        st.title(f"What does {TITLES[key]} flag?")
        offered = url.options("detector", TITLES, key, answer=None)
        st.selectbox("Detector", label_visibility="collapsed", **offered)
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
