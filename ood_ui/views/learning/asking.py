"""Asks for a prediction, and says how it fared: for a student, or for a room."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import streamlit as st

from ood_core.teaching.answers import LONGEST_REASON, Answer
from ood_ui import navigation, url
from ood_ui.study.sharing import answers_are_hidden, is_teacher
from ood_ui.text import plain
from ood_ui.views.learning.notebook import hand_in, keep_in_browser, notebook
from ood_ui.widgets.presets import answer_button

PRESENTED_HEIGHT = "max(300px, 100vh - 270px)"
Say = Callable[[str], str]  # a section of a lesson's or an exercise's prose, with its facts


def _one_line(markdown: str) -> str:
    return " ".join(markdown.replace("*", "").split())


def as_answer(item: str, say: Say, result: str, link: str, prediction: str, reason: str) -> Answer:
    question, evidence = _one_line(say("Question")), _one_line(say("Result"))
    return Answer(item, question, prediction, reason, result, evidence, link.lstrip("."))


def prediction_form(
    item: str, question: str, options: Sequence[str], judged: Callable[[str, str], Answer | None]
) -> None:
    """`judged` runs the experiment, given the prediction and its reason. None locks nothing."""
    draft = f"{item}.{notebook().handovers}"  # the next student starts with a blank form
    choice, reason = f"choice.{draft}", f"reason.{draft}"

    def lock() -> None:
        if (prediction := st.session_state[choice]) is None:
            st.toast("Choose an answer first. A guess will do.", icon=":material/touch_app:")
        else:
            with st.spinner("Running the experiment"):
                answer = judged(prediction, st.session_state[reason])
            if answer:
                notebook().work.record(answer.without_result if answers_are_hidden() else answer)

    with st.form(f"form.{draft}", enter_to_submit=False):  # or Enter would lock half a reason
        with st.container(gap="xsmall"):
            st.markdown(bold(question))  # in a label, a screen reader would speak its asterisks
            st.radio(_one_line(question), options, None, key=choice, label_visibility="collapsed")
        st.text_input(
            "Why?",
            key=reason,
            max_chars=LONGEST_REASON,
            placeholder="Why? Your sheet will ask.",
            label_visibility="collapsed",
        )
        st.form_submit_button("Lock in my prediction", type="primary", on_click=lock)


def bold(text: str) -> str:
    return f"**{' '.join(text.split())}**"


def _why(say: Say) -> None:
    st.markdown(say("Why"))
    if moral := say("Remember"):
        st.markdown(bold(moral))


def solution(say: Say, prediction: str, answer: str) -> None:
    st.markdown(bold(say("Question")))
    said = f"You said “{plain(prediction)}”."
    if answers_are_hidden():
        st.info(
            f"{said} It is locked in, and your teacher will give the result. "
            "Nothing is sent: download your answers under *Hand in*."
        )
        return
    if prediction == answer:
        st.success(f"**You were right: {lowered(answer)}.** {say('Result')}")
    else:
        st.warning(f"{said} **The result: {lowered(answer)}.** {say('Result')}")
    _why(say)


def lowered(option: str) -> str:
    """For the middle of a sentence. Names such as AU and A keep their capitals."""
    return option[0].lower() + option[1:] if option[1:2].islower() else option


def is_revealed() -> bool:
    return url.is_on("answer") and not answers_are_hidden()


def is_explained() -> bool:
    return is_revealed() and url.is_on("why")


def presented(say: Say, options: Sequence[str], answer: str | None) -> None:
    """The question for a show of hands, then the same with its answer marked, and then why."""
    if is_explained():
        _why(say)
        return
    if not answer:
        st.markdown(say("Setup"))
    st.markdown(bold(say("Question")))
    lines = (f":green-background[**{each}** ✓]" if each == answer else each for each in options)
    st.markdown("\n".join(f"1. {line}" for line in lines))
    if answer:
        st.markdown(say("Result"))


def reveal_buttons(**also: object) -> None:
    if answers_are_hidden():
        st.caption(
            "Answers are hidden on this server, except through the teacher's link. To make your "
            "own prediction, press *Leave*."
        )
        return
    answer_button(is_revealed(), why=None, **also)
    if is_revealed():
        label, why = ("Result", None) if is_explained() else ("Explain", 1)
        st.button(label, key="why", on_click=lambda: url.write(why=why))


def go(**parameters: object) -> None:
    """To another lesson or exercise, leaving this one's controls behind."""
    url.write(**{name: None for name in url.current() if name != "present"} | parameters)


def heading(
    title: str,
    name: str,
    number: int,
    labels: Mapping[int, str],
    parts: Sequence[range],
    *kept: str,
) -> None:
    """The title, and the ways to the other lessons or exercises, which keep those parameters.

    There is room to name only those in the same one of `parts`.
    """
    st.html(Path(__file__).with_name("lessons.css"))
    url.run_script("page_top.js", title=title)
    presenting = navigation.presenting()
    part = next(each for each in parts if number in each)

    def turn(to: int) -> None:
        # Read at the click, which may also have committed a seed that was being typed.
        go(**{name: to}, **{each: url.raw(each) for each in kept})

    # A rerun that the notebook starts just after a step still reports the old choice. So each step
    # brings a new list, and the old one cannot undo it.
    steps = st.session_state.setdefault("steps_taken", 0)

    def choose(to: int) -> None:
        if to != number or steps == st.session_state["steps_taken"]:
            turn(to)

    def take_step(to: int) -> None:
        st.session_state["steps_taken"] = steps + 1
        turn(to)

    def step(label: str, icon: str, to: int) -> None:
        st.button(
            label,
            icon=f":material/{icon}:",
            type="tertiary",
            disabled=to not in labels,
            on_click=lambda: take_step(to),
        )

    with st.container(horizontal=True, vertical_alignment="center", key="steps"):
        if presenting:
            st.title(title, width="stretch")
            which = [f"{each} {url.raw(each)}" for each in kept if url.raw(each)]
            st.caption(plain(", ".join([f"{name.title()} {number}", *which])), width="content")
        step("Previous", "chevron_left", number - 1)
        if not presenting:
            st.segmented_control(
                name.title(),
                labels,
                format_func=lambda each: f"{each} · {labels[each]}" if each in part else str(each),
                required=True,
                wrap=True,
                label_visibility="collapsed",
                **url.control(f"url.{name}.{part.start}.{steps}", number, choose),
            )
        step("Next", "chevron_right", number + 1)
        if not presenting:
            st.space("stretch")
            if is_teacher():
                st.badge("Teacher", help="This browser is shown the answers. Students' are not.")
            hand_in()
        st.button(
            "Leave" if presenting else "Present",
            icon=":material/close:" if presenting else ":material/co_present:",
            type="tertiary",
            on_click=lambda: url.write(present=None if presenting else 1, answer=None, why=None),
        )
    if not presenting:
        keep_in_browser()
        st.title(title)
