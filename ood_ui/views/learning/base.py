"""What every lesson is: its prose, a question on a scene, its controls, and the result."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import ClassVar, NamedTuple

import streamlit as st

from ood_core.detectors.indicators import INDICATORS
from ood_ui import url
from ood_ui.scene.parameters import NOTHING
from ood_ui.text import passage
from ood_ui.url import Value


@dataclass(frozen=True)
class Prose:
    title: str
    sections: Mapping[str, str]

    def say(self, section: str, **facts: object) -> str:
        return self.sections.get(section, "").format(**facts)

    def options(self, **facts: object) -> tuple[str, ...]:
        return tuple(line.removeprefix("- ") for line in self.say("Options", **facts).splitlines())


@cache
def prose(name: str, base: str | None = None) -> Prose:
    """The sections that the file lacks come from `base`."""
    title, *parts = passage("learning", name).split("\n## ")
    sections = dict(prose(base).sections) if base else {}
    for part in parts:
        heading, _, body = part.partition("\n")
        sections[heading] = body.strip()
    return Prose(title.removeprefix("# ").strip(), sections)


SEEDS = range(5)
"""Each lesson's claim is tested on all of these, and their results all fit in the caches."""
Facts = dict[str, object]


class Outcome(NamedTuple):
    answer: str  # one of the options
    facts: Facts  # for the sections Result and Why


class Lesson(ABC):
    """Made on each rerun from the URL. Until it is `trying`, it shows its starting scene."""

    topic: ClassVar[str]
    plots: ClassVar = {"scene": "Scene", "chart": "Chart"}  # a presenter sees one at a time
    scene_share: ClassVar[float] = 0.56  # of the width that it shares with its chart
    text: Prose
    seed = 0
    finish: Mapping[str, object]  # the URL parameters that carry out the task
    is_done: bool  # the task has been carried out, so that the screen bears out the result

    def __init__(self, trying: bool) -> None:
        self.trying = trying
        self.solved = False  # once the result is shown, so is all that it rests on

    def choice(self, name: str, options: Iterable[Value], start: Value) -> Value:
        return url.choice(name, options, start) if self.trying else start

    def setting(self) -> Facts:
        """What the sections before the result quote."""
        return {}

    @cached_property
    def result(self) -> Outcome:
        return self.outcome(self.seed)

    def say(self, section: str) -> str:
        found = self.result.facts if section in ("Result", "Why") else {}
        return self.text.say(section, **self.setting() | found)

    @classmethod
    def options(cls) -> tuple[str, ...]:
        return cls.text.options()

    @abstractmethod
    def scene(self, height: str) -> None: ...

    @abstractmethod
    def chart(self, height: int) -> None: ...

    def postscript(self) -> None:  # noqa: B027 (most lessons have none)
        """What follows the plots, once the result is known."""

    @abstractmethod
    def controls(self) -> None: ...

    @abstractmethod
    def reading(self) -> Facts | None:
        """What is on screen now, for the section Reading. None if nothing is switched on."""

    @classmethod
    @abstractmethod
    def outcome(cls, seed: int) -> Outcome:
        """Of the experiment that the question names. It needs no page, so that `mark` can ask."""


def read_seed() -> int:
    return url.choice("seed", SEEDS, 0)


def seed_picker(seed: int) -> None:
    st.selectbox(
        "Seed",
        SEEDS,
        width=80,
        help="Another sample of points, and other starting weights.",
        **url.bound("seed", seed),
    )


def read_indicators(offered: Sequence[str], default: tuple[str, ...]) -> tuple[str, ...]:
    """In the order of `offered`."""

    def parse(text: str) -> tuple[str, ...]:
        keys = set() if text == NOTHING else set(text.split("~"))
        return tuple(sorted(keys, key=offered.index))

    return url.read("on", parse, default)


def indicator_name(key: str) -> str:
    facts = INDICATORS[key].facts
    return f"{facts.title} · {facts.uncertainty.short}"


def indicator_switches(offered: Sequence[str], on: Sequence[str]) -> None:
    st.pills(
        "Indicators",
        offered,
        selection_mode="multi",
        format_func=indicator_name,
        label_visibility="collapsed",
        wrap=True,
        **url.control("url.on", list(on), lambda keys: url.write(on="~".join(keys) or NOTHING)),
    )
