"""The idea in one picture, and where a student, a teacher and an engineer each begin."""

from dataclasses import replace
from pathlib import Path

import streamlit as st

from ood_core.base.stats.rates import percent
from ood_core.judging.judge import Judge
from ood_core.rows.public_sets import set_path
from ood_core.toy import Scene, results_of
from ood_ui import navigation
from ood_ui.scene import panels
from ood_ui.study import studies
from ood_ui.study.sharing import offer_sign_in
from ood_ui.study.studies import FEATURED, FIRST_STUDY, GOOD_FOR, good_for, titles
from ood_ui.text import plain, with_and
from ood_ui.widgets.canvas import canvas

SHOWN = {"pca": ":blue[**Blue**]: flagged by an EU", "dknn": ":orange[**Orange**]: by an AU"}
ALPHA = Judge.alpha


def picture() -> None:
    results = results_of(Scene())
    panel = replace(
        panels.input_panel(results),
        title="",
        subtitle="",
        alt="Two classes and three OOD clusters, under the regions that two indicators flag.",
        backdrop=None,
        regions=[panels.region(results, key) for key in SHOWN],
    )
    canvas("idea", [panel], height="auto", threshold=panels.threshold(results, ALPHA))


def caption() -> None:
    results, sentences = results_of(Scene()), []
    for key, lead in SHOWN.items():
        catches = [
            f"{rate.fraction} of {name}" for name, rate in results.catches(key, ALPHA).items()
        ]
        sentences.append(
            f"{lead} indicator, {results.title(key)}, which catches {with_and(catches)}."
        )
    st.caption(
        f"{' '.join(sentences)} Each may raise {percent(ALPHA)} false alarms. The clusters were "
        "placed to illustrate the paper."
    )


def first_map() -> None:
    """Whoever named a study on the command line came for that one."""
    st.html(Path(__file__).with_name("start.css"))
    view = studies.first_map()
    name = view["study"]
    label = f"Open your study, {plain(name)}"
    if name in GOOD_FOR and not studies.own_name():
        title = titles(studies.catalogue())[name]
        label = f"See who catches what on a real network: {plain(title)}"
    with st.container(key="first-map"):
        navigation.link("feature_map", f"**{label}**", **view)
    offer_sign_in()


def shipped_studies() -> None:
    known = {name: study for name, study in studies.catalogue().items() if name in FEATURED}
    with st.container(horizontal=True, key="studies"):
        for name, title in titles(known).items():
            with st.container(gap=None, width=245):
                navigation.link("feature_map", f"**{plain(title)}**", study=name)
                st.caption(plain(good_for(name, known[name])))


def ways_in() -> None:
    own = studies.own_name()
    pictured = own or (FIRST_STUDY if set_path("cifar10_test").exists() else "fashion")
    student, teacher, engineer = (
        column.container(gap="xsmall") for column in st.columns(3, border=True)
    )
    with student:
        st.header("I am learning")
        navigation.link("lessons", "Predict, try, see why: ten short lessons", lesson=1)
        navigation.link("moons", "Drag the clusters, and watch the detectors")
        navigation.link("taxonomy", "Meet the paper's twelve detectors")
    with teacher:
        st.header("I am teaching")
        navigation.link("lessons", "Present the lessons, answers hidden", lesson=1, present=1)
        navigation.link("exercises", "Set exercises that differ by student", exercise=6)
        navigation.link("results", "Check the paper's claims")
    with engineer:
        st.header("I have a model")
        navigation.link("missed", "See what a detector lets through", study=pictured)
        navigation.link("improve", "Fix its misses, and prove the fix", study=own or "fashion")
        navigation.link("your_data", "Bring your own features")
        navigation.link("threshold", "Choose a threshold to ship", study=own)
