"""The colours and markers, the same on every page. The hues follow Okabe and Ito (2008)."""

from typing import NamedTuple

import streamlit as st

from ood_core.detectors.indicators import Uncertainty
from ood_core.inputs.parts import COLOURS


class Colour(NamedTuple):
    light: str
    dark: str

    @property
    def css(self) -> str:
        return f"light-dark({self.light}, {self.dark})"

    @property
    def now(self) -> str:
        """For Plotly, which needs one colour."""
        return self.dark if st.context.theme.type == "dark" else self.light

    @property
    def rgb(self) -> list[int]:
        """`now`, for an image."""
        return list(bytes.fromhex(self.now[1:]))


EU, AU = (Colour(*COLOURS[kind]) for kind in Uncertainty)
BOTH = Colour("#00896a", "#2cc49c")
MISSED = Colour("#e0115f", "#ff4f93")
QUIET = Colour("#b4bbc7", "#5f697b")
PALE_EU = Colour("#a5cbe8", "#33678a")
PALE_AU = Colour("#f0d49c", "#806424")
ASIDE = Colour("#dcdcdc", "#383a40")  # an OOD that is not the point here
FALSE_ALARM = Colour("#565e6e", "#aab2c2")
INK = Colour("#1b1f29", "#eef0f5")
TERRITORY = Colour("#5b6b8c", "#9fb0d4")
ACCENT = Colour("#5140c4", "#a79cf5")  # flagged by a combination, which is neither EU nor AU
OF_UNCERTAINTY = {Uncertainty.EPISTEMIC: EU, Uncertainty.ALEATORIC: AU}

CATEGORIES = (  # those least like a verdict come first
    Colour("#7a55c7", "#ab8ff0"),
    Colour("#3d9c8c", "#66ccbb"),
    Colour("#8c564b", "#c4917f"),
    Colour("#a89a1e", "#ddcc55"),
    Colour("#aa3377", "#dd77b3"),
    Colour("#4477aa", "#6c9fd4"),
    Colour("#e07b39", "#f59b5c"),
    Colour("#228833", "#55bb66"),
    Colour("#2aa5c4", "#77d6f0"),
    Colour("#dd5566", "#ff8f9c"),
)
SHAPES = ("circle", "triangle", "square", "diamond", "plus", "wedge", "cross")
CLASSES = (  # of the toy's points: paler than any verdict
    Colour("#7f96d6", "#7489c9"),
    Colour("#69b5a0", "#4f9c88"),
    Colour("#c79ad1", "#a87bb5"),
    Colour("#bdb15e", "#a09647"),
)
_PAPER_CLUSTERS = {
    "A": Colour("#000000", "#ffffff"),  # the paper's black would vanish on a dark page
    "B": Colour("#8b4a14", "#cf8f55"),
    "C": Colour("#e02020", "#ff5a52"),
}
RAMP = tuple(  # from ordinary to extreme
    Colour(*pair)
    for pair in (
        ("#c9ced8", "#454d5c"),
        ("#8fb8d6", "#3f6ea0"),
        ("#4f9aa8", "#2f9e9b"),
        ("#5568b0", "#6cc96a"),
        ("#6b3294", "#c4df45"),
        ("#33094d", "#fff27a"),
    )
)


def lettering(colour: Colour) -> Colour:
    """For words, which need more contrast than markers: AU's amber is too pale on white."""
    return AU._replace(light="#9a5700") if colour == AU else colour


def category(number: int) -> Colour:
    return CATEGORIES[number % len(CATEGORIES)]


def shape(number: int) -> str:
    """Seven shapes against ten colours, so that seventy categories all differ."""
    return SHAPES[number % len(SHAPES)]


def cluster(letter: str) -> Colour:
    return _PAPER_CLUSTERS.get(letter) or category(ord(letter[0]) - ord("A"))


def of_set(study: str, name: str, number: int) -> Colour:
    """`number` is the set's place in its study, where the iD set is 0."""
    return cluster(name) if study == "moons" else category(number - 1)
