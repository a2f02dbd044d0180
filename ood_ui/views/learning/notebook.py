"""A student's work: kept in their browser, and downloaded to hand in.

A session holds only a copy, since it ends with the connection. The work belongs to a *sitting*,
which lasts until it is erased, and a copy from one sitting is never merged into another.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any

import streamlit as st

from ood_core.teaching.answers import LONGEST_REASON, Answer, answer_sheet, restored
from ood_ui import url
from ood_ui.study.sharing import answers_are_hidden
from ood_ui.text import plain, with_and
from ood_ui.uploads.workspace import study_name
from ood_ui.widgets.components import mount

LONGEST_NAME = 100


@dataclass
class Work:
    sitting: str | None = None  # None until the browser has said
    answers: dict[str, Answer] = field(default_factory=dict)
    explained: set[str] = field(default_factory=set)  # the lessons whose task has been done
    student: str = ""
    seed: int | None = None  # of the exercises
    reasons: dict[str, str] = field(default_factory=dict)  # for predictions that came without one
    edits: int = 0  # of those three: of two copies, the later one has more

    def record(self, answer: Answer) -> None:
        self.answers.setdefault(answer.item, answer)

    def edit(self, **changes: object) -> None:
        vars(self).update(changes, edits=self.edits + 1)

    @property
    def reasoned(self) -> list[Answer]:
        return [
            each._replace(reason=each.reason.strip() or self.reasons.get(item, "").strip())
            for item, each in self.answers.items()
        ]

    def merge(self, kept: Mapping[str, Any]) -> None:
        """A prediction, once made, stands: the one that the browser kept wins."""
        self.sitting = kept["sitting"]
        self.answers |= {each.item: each for each in restored(list(kept["answers"].values()))}
        self.explained |= set(kept["explained"])
        if kept["edits"] >= self.edits:
            self.student, self.edits = kept["student"][:LONGEST_NAME], kept["edits"]
            self.seed = kept["seed"]
            self.reasons = {item: text[:LONGEST_REASON] for item, text in kept["reasons"].items()}


@dataclass
class Notebook:
    work: Work = field(default_factory=Work)
    session: str = field(default_factory=lambda: token_hex(8))
    erased: str | None = None  # the sitting that the browser is to drop
    handovers: int = 0
    is_kept: bool = True  # False where the browser refuses to store anything

    def adopt(self, session: str, kept: Mapping[str, Any] | None) -> None:
        if session != self.session:
            return
        self.is_kept = kept is not None
        if kept:
            if self.work.sitting not in (None, kept["sitting"]):
                self._hand_over(kept["sitting"])
            self.work.merge(kept)

    def erase(self) -> None:
        self.erased = self.work.sitting
        self._hand_over(token_hex(8))

    def _hand_over(self, sitting: str) -> None:
        self.work, self.handovers = Work(sitting), self.handovers + 1
        url.forget("lessons", "exercises")  # where the last student stopped may give an answer away
        url.write(**dict.fromkeys(url.current()))


def notebook() -> Notebook:
    own: Notebook = st.session_state.setdefault("answers", Notebook())
    return own


def keep_in_browser() -> None:
    own, work = notebook(), notebook().work
    copy = {
        "sitting": work.sitting,
        "answers": {item: list(each) for item, each in work.answers.items()},
        "explained": sorted(work.explained),
        "student": work.student,
        "seed": work.seed,
        "reasons": work.reasons,
        "edits": work.edits,
    }
    data = {"session": own.session, "erased": own.erased, "work": copy}
    mount("views/learning/notebook", "notebook", data, {"kept": own.adopt})


def _ask_for_reason(work: Work, answer: Answer) -> None:
    """It can be changed at any time, unlike one that was locked in."""
    item = answer.item
    st.text_input(
        f"{plain(item)}: why “{plain(answer.prediction)}”?",
        max_chars=LONGEST_REASON,
        live=True,
        **url.control(
            f"reason.{item}",
            work.reasons.get(item, ""),
            lambda text: work.edit(reasons=work.reasons | {item: text}),
        ),
    )


def _download(work: Work, lacking: bool) -> None:
    hidden, unnamed = answers_are_hidden(), not work.student.strip()
    st.download_button(
        "Download my answers",
        lambda: answer_sheet(  # only made on a click
            work.student, [each.without_result if hidden else each for each in work.reasoned]
        ),
        f"{study_name(work.student, ())}-answers.csv",  # a class's sheets share a folder
        "text/csv",
        type="primary",
        on_click="ignore",
        disabled=unnamed or lacking,
    )
    if wanted := ["your name"] * unnamed + ["a reason for each answer"] * lacking:
        st.caption(f"First give {with_and(wanted)}.")
    st.markdown("Then send that file to your teacher, who cannot see your answers here.")


def hand_in() -> None:
    own, work = notebook(), notebook().work
    with st.popover(f"Hand in ({len(work.answers)})", icon=":material/download:", key="hand_in"):
        if not work.answers:
            st.write("Your predictions and their results will collect here.")
            return
        st.text_input(
            "Your name",
            max_chars=LONGEST_NAME,
            live=True,
            **url.control("student", work.student, lambda name: work.edit(student=name)),
        )
        _download(work, not all(each.reason for each in work.reasoned))
        for answer in work.answers.values():
            if not answer.reason.strip():
                _ask_for_reason(work, answer)
        if own.is_kept:
            st.caption("Your answers are kept in this browser until you erase them.")
        else:
            st.warning("This browser will not keep them. Download them before you leave or reload.")
        with st.expander("Erase them and start again"):
            st.button(f"Erase all {len(work.answers)}, for good", on_click=own.erase)
