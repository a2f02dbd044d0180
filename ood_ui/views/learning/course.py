"""The lessons, and the path through one: predict, try, explain."""

from functools import partial

import streamlit as st

from ood_core.teaching.answers import Answer
from ood_ui import navigation, url
from ood_ui.study.sharing import answers_are_hidden
from ood_ui.text import plain
from ood_ui.views.learning import asking
from ood_ui.views.learning.abstaining import Abstaining
from ood_ui.views.learning.base import Lesson
from ood_ui.views.learning.collapse import FeatureCollapse
from ood_ui.views.learning.combining import Combining
from ood_ui.views.learning.confidence import Confidence
from ood_ui.views.learning.gap import MissingData
from ood_ui.views.learning.notebook import notebook
from ood_ui.views.learning.overlap import Overlap
from ood_ui.views.learning.people import People
from ood_ui.views.learning.shift import Shift
from ood_ui.views.learning.short_features import ShortFeatures
from ood_ui.views.learning.splitting import Splitting
from ood_ui.widgets.presets import switch

LESSONS: tuple[type[Lesson], ...] = (
    Confidence,
    Overlap,
    MissingData,
    FeatureCollapse,
    Combining,
    People,
    Splitting,
    ShortFeatures,
    Shift,
    Abstaining,
)
PARTS = range(1, 7), range(7, 11)  # a class each
TOPICS = {number: lesson.topic for number, lesson in enumerate(LESSONS, 1)}
HEIGHT = 370
PRESENTED_CHART = 455
ABOVE_CONTROLS = "max(300px, 100vh - 355px)"


def _item(number: int) -> str:
    return f"Lesson {number}"


def open_lesson(number: int) -> Lesson:
    work, item = notebook().work, _item(number)
    if navigation.presenting():
        solved = asking.is_revealed()
        trying = solved or (url.is_on("try") and not answers_are_hidden())
    else:
        trying = item in work.answers
        solved = trying and item in work.explained
    lesson = LESSONS[number - 1](trying)
    if solved and not any(map(url.raw, lesson.finish)):
        # Show the scene that the result is about. Written to the address, it would trap Back.
        url.hold(**lesson.finish)
        lesson = LESSONS[number - 1](trying)
    if trying and lesson.is_done and not navigation.presenting():
        work.explained.add(item)
        solved = True
    lesson.solved = solved
    return lesson


def pictures(lesson: Lesson) -> None:
    scene, chart = st.columns([lesson.scene_share, 1 - lesson.scene_share])
    with scene:
        lesson.scene(f"{HEIGHT}px")
    with chart:
        lesson.chart(HEIGHT + 50)
    if lesson.trying:
        _controls(lesson)
        if facts := lesson.reading():
            st.markdown(lesson.text.say("Reading", **lesson.setting() | facts))
        else:
            st.markdown("Switch on an indicator.")
    with st.container(key="notes"):
        if lesson.solved and not answers_are_hidden():
            lesson.postscript()
        with st.expander("The formula"):
            _formula(lesson)
        _credit(lesson)


def _formula(lesson: Lesson) -> None:
    st.markdown(lesson.text.sections["Formula"])  # its braces are LaTeX's
    if lesson.trying and (more := lesson.text.sections.get("After the prediction")):
        st.markdown(more)


def _credit(lesson: Lesson) -> None:
    if credit := lesson.say("Credit"):
        st.container(key="credit").caption(credit)


def _controls(lesson: Lesson) -> None:
    with st.container(horizontal=True, key="controls"):
        lesson.controls()


def story(lesson: Lesson, number: int) -> None:
    answer, question = notebook().work.answers.get(item := _item(number)), lesson.say("Question")
    if answer and lesson.solved:
        asking.solution(lesson.say, answer.prediction, lesson.result.answer)
        _way_on(number)
        return
    lead = st.container(key="lead")
    lead.markdown(lesson.say("Setup"))
    if answer:
        lead.markdown(f"{asking.bold(question)} You said “{plain(answer.prediction)}”.")
        lead.info(f"**Now try it.** {lesson.say('Task')}")
        st.button("Do it for me", on_click=lambda: url.write(**lesson.finish))
    else:
        asking.prediction_form(item, question, lesson.options(), partial(_judged, lesson, number))


def _way_on(number: int) -> None:
    if number < len(LESSONS):
        st.button(
            f"On to lesson {number + 1}",
            type="primary",
            on_click=lambda: asking.go(lesson=number + 1),
        )
    else:
        navigation.link("exercises", "Now test yourself on new scenes", exercise=6)


def _judged(lesson: Lesson, number: int, prediction: str, reason: str) -> Answer:
    shown = {"seed": url.raw("seed"), **lesson.finish, "present": 1, "answer": 1}
    link = navigation.href("lessons", lesson=number, **shown)
    return asking.as_answer(
        _item(number), lesson.say, lesson.result.answer, link, prediction, reason
    )


def shows_postscript(lesson: Lesson) -> bool:
    return lesson.trying and url.choice("plot", lesson.plots, "scene") == "postscript"


def presented_plot(lesson: Lesson) -> None:
    plot = url.choice("plot", lesson.plots, "scene")
    if shows_postscript(lesson):
        lesson.postscript()
        return
    if plot == "chart" and lesson.trying:
        lesson.chart(PRESENTED_CHART)
    else:
        lesson.scene(ABOVE_CONTROLS if lesson.trying else asking.PRESENTED_HEIGHT)
    if asking.is_explained():
        with st.popover("The formula"):
            _formula(lesson)
    elif lesson.trying:
        _controls(lesson)


def presented_story(lesson: Lesson) -> None:
    answer = lesson.result.answer if asking.is_revealed() else None
    if is_asked := not shows_postscript(lesson):  # which has a question of its own
        asking.presented(lesson.say, lesson.options(), answer)
    with st.container(horizontal=True, gap="xsmall"):
        if is_asked:
            asking.reveal_buttons(**lesson.finish, plot="chart", **{"try": None})
        if lesson.trying:
            switch("Plot", "plot", lesson.plots, url.raw("plot") or "scene")
        elif not answers_are_hidden():
            st.button("Try it", on_click=lambda: url.write(**{"try": 1}))
    _credit(lesson)
