"""Shows an exercise: its scene, its question, and its solution once that is due."""

from dataclasses import dataclass
from functools import partial
from random import randint
from typing import Any

import streamlit as st

from ood_core.teaching.exercises import EXERCISES, OFFERED, exercise
from ood_core.teaching.exercises.posing import Exercise, OnThePlane
from ood_core.teaching.lessons.hand_in import Answer
from ood_core.toy import limits
from ood_ui import navigation, url
from ood_ui.scene.parameters import scene_link
from ood_ui.views.learning import asking, exercise_pictures
from ood_ui.views.learning.notebook import notebook
from ood_ui.views.learning.prose import Prose, as_text, prose
from ood_ui.views.learning.secrecy import answers_are_hidden

TOPICS = dict(
    zip(OFFERED, ("Who?", "Collapse", "Doubt", "Floor", "OR", "Verdict", "ECE"), strict=True)
)
HIGHEST_SEED = int(limits.SEED.high)


@dataclass(frozen=True)
class Assignment:
    number: int
    seed: int

    @property
    def posed(self) -> Exercise:
        return exercise(self.number, self.seed)

    @property
    def text(self) -> Prose:
        return prose(EXERCISES[self.number - 1].__name__)

    @property
    def item(self) -> str:
        return f"Exercise {self.number}, seed {self.seed}"

    def say(self, section: str) -> str:
        return self.text.say(section, **self.posed.facts)

    def judged(self, prediction: str, reason: str) -> Answer:
        link = navigation.href(
            "exercises", seed=self.seed, exercise=self.number, present=1, answer=1
        )
        question, evidence = as_text(self.say("Question")), as_text(self.say("Result"))
        return Answer(
            self.item, question, prediction, reason, self.posed.answer, evidence, link.lstrip(".")
        )


def open_assignment() -> Assignment:
    number = url.choice("exercise", OFFERED, OFFERED[0])
    own = notebook().work.seed
    if own is not None and url.raw("seed") is None and not navigation.presenting():
        url.correct(seed=own)
    seed = url.integer("seed", 0, HIGHEST_SEED, 0)
    exercise(number, seed)  # while the page shows that it is busy
    return Assignment(number, seed)


def scene(assignment: Assignment) -> None:
    exercise_pictures.draw(EXERCISES[assignment.number - 1].__name__, assignment.posed)


def _solution(assignment: Assignment, prediction: str) -> None:
    asking.verdict(prediction, assignment.posed.answer, assignment.say("Result"))
    st.markdown(assignment.say("Why"))
    if isinstance(assignment.posed, OnThePlane):
        st.markdown(f"[Open this scene in the playground](./{scene_link(assignment.posed.scene)})")


def _take_seed(seed: int | None) -> None:
    if seed is not None:
        notebook().work.edit(seed=seed)
        url.write(seed=seed)


def _seed_box(**control: Any) -> None:
    hint = "Each seed has pictures of its own. Your teacher may give you one."
    st.number_input("Your seed", 0, HIGHEST_SEED, width=160, help=hint, **control)


def _ask_for_seed() -> None:
    """A prediction stands for good, so none is taken for a seed that nobody chose."""
    st.info("**First type your seed, and press Enter.** It decides the picture and the answer.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _seed_box(**url.typed(url.control("first_seed", None, _take_seed)))
        st.button("I have none: pick one", on_click=lambda: _take_seed(randint(1, HIGHEST_SEED)))


def _judged(assignment: Assignment, prediction: str, reason: str) -> Answer | None:
    # The click may also have committed a seed that was being typed.
    if (seed := st.session_state["url.seed"]) != assignment.seed:
        st.toast(f"Seed {seed} has another picture, so nothing is locked in yet.")
        return None
    notebook().work.edit(seed=seed)
    return assignment.judged(prediction, reason)


def question(assignment: Assignment) -> None:
    st.markdown(assignment.say("Setup"))
    if url.raw("seed") is None:
        _ask_for_seed()
        return
    _seed_box(**url.typed(url.control("url.seed", assignment.seed, _take_seed)))
    if given := notebook().work.answers.get(assignment.item):
        st.markdown(asking.bold(assignment.say("Question")))
        if answers_are_hidden():
            asking.withheld(given.prediction)
        else:
            _solution(assignment, given.prediction)
    else:
        options = assignment.posed.options
        asking.prediction_form(assignment.item, assignment.say("Question"), options, partial(_judged, assignment))


def presented_question(assignment: Assignment) -> None:
    revealed = asking.is_revealed()
    if asking.is_explained():
        st.markdown(assignment.say("Why"))
    else:
        if not revealed:
            st.markdown(assignment.say("Setup"))
        answer = assignment.posed.answer if revealed else None
        asking.poll(assignment.say("Question"), assignment.posed.options, answer)
        if revealed:
            st.markdown(assignment.say("Result"))
    with st.container(horizontal=True, gap="xsmall"):
        asking.reveal_buttons()
