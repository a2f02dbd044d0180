"""Lesson 9: pictures that are spoilt by degrees, against pictures of new classes."""

from functools import lru_cache
from typing import ClassVar

import streamlit as st

from ood_core.inputs.pictures.distortions import DISTORTIONS
from ood_core.teaching.experiments import ALPHA, AMOUNTS
from ood_core.teaching.lessons.shift import (
    AU_KEY,
    CLASSES,
    EU_KEY,
    SHOE,
    known,
    shoe_facts,
    strangers,
)
from ood_ui import palette, url
from ood_ui.views.learning import charts, drawing
from ood_ui.views.learning.base import Facts, Lesson, Outcome, prose
from ood_ui.widgets.presets import switch

KINDS = {kind: DISTORTIONS[kind].title for kind in AMOUNTS}
CHARTS = {"degrees": "By degrees", "reliability": "Reliability"}
WORST = "blur", AMOUNTS["blur"][-1]
IN_STEP = 0.05  # confidence that is this near to accuracy has kept up with it


@lru_cache(32)
def _cards(kind: str, amount: int, flags: bool) -> tuple[list[str], ...]:
    """The first picture of each known class, the first shoe by degrees, and the first strangers."""
    batch, keys = known(kind, amount), (EU_KEY, AU_KEY) if flags else ()
    firsts = [int((batch.names == name).argmax()) for name in CLASSES]
    shoe = firsts[CLASSES.index(SHOE)]
    return (
        [drawing.answered_card(batch, row, keys) for row in firsts],
        [
            drawing.answered_card(known(kind, each), shoe, keys)
            for each in AMOUNTS[kind][1:]
            if each <= amount
        ],
        [drawing.answered_card(strangers(), row, keys) for row in range(drawing.ACROSS)],
    )


class Shift(Lesson):
    topic = "Shift"
    text = prose("shift")
    plots: ClassVar = {"scene": "Pictures", "chart": "Chart"}
    scene_share = 0.52

    def __init__(self, trying: bool) -> None:
        super().__init__(trying)
        self.finish = {"spoil": None, "amount": WORST[1]}
        self.kind = self.choice("spoil", KINDS, "blur")
        self.amount = self.choice("amount", AMOUNTS[self.kind], 0)
        self.view = url.choice("chart", CHARTS, "degrees") if trying else "reliability"
        self.now = known(self.kind, self.amount)
        self.is_done = (self.kind, self.amount) == WORST

    def setting(self) -> Facts:
        return {"clean": known(), "most": WORST[1], "alpha": ALPHA}

    def scene(self, height: str) -> None:
        spoilt, shoe, new = _cards(self.kind, self.amount, self.trying)
        how = f"{KINDS[self.kind].lower()} {self.amount}%" if self.amount else "not yet spoilt"
        drawing.rows_of_cards(
            {
                f"<b>Covariate shift</b>: the six known classes, {how}": spoilt,
                **({"<b>That shoe</b>, by degrees": shoe} if shoe else {}),
                "<b>Semantic shift</b>: clean pictures of new classes": new,
            }
        )
        badges = " Badges: flagged by Mahalanobis (EU), or the softmax (AU)." * self.trying
        st.caption(f"With the network's answers.{badges}")

    def chart(self, height: int) -> None:
        if self.view == "reliability":
            charts.reliability_diagram(self.now.reliability, height, with_ece=True)
            return
        amounts = [each for each in AMOUNTS[self.kind] if each <= self.amount]
        batches = [known(self.kind, each) for each in amounts]

        def curve(
            name: str, shares: list[float], colour: palette.Colour, symbol: str
        ) -> charts.Curve:
            return charts.Curve(name, amounts, [100 * each for each in shares], colour, symbol)

        answers = [
            curve("Confidence", [b.mean_confidence for b in batches], palette.ACCENT, "diamond"),
            curve("Accuracy", [b.accuracy.share for b in batches], palette.INK, "circle"),
        ]
        flags = [
            curve("Mahalanobis", [b.flags[EU_KEY].share for b in batches], palette.EU, "square"),
            curve("Softmax", [b.flags[AU_KEY].share for b in batches], palette.AU, "triangle-up"),
        ]
        plots = [
            charts.Plot("Confidence and accuracy (%)", answers, 108),
            charts.Plot("Flagged (%)", flags, 108),
        ]
        most = AMOUNTS[self.kind][-1]
        across = {"title": f"{KINDS[self.kind]} (%)", "range": [-0.04 * most, 1.04 * most]}
        charts.stacked(plots, across, height)

    def controls(self) -> None:
        switch("Spoilt by", "spoil", KINDS, self.kind, labelled=True, amount=None)
        amounts = url.options("amount", {it: f"{it}%" for it in AMOUNTS[self.kind]}, self.amount)
        st.select_slider("Amount", help=DISTORTIONS[self.kind].meaning, **amounts)
        switch("Chart", "chart", CHARTS, self.view, labelled=True)

    def reading(self) -> Facts:
        return {"now": self.now, "new": strangers()}

    @classmethod
    def outcome(cls, seed: int) -> Outcome:
        worst = known(*WORST)
        excess = worst.mean_confidence - worst.accuracy.share
        option = 1 + (excess > IN_STEP) - (excess < -IN_STEP)
        return Outcome(cls.options()[option], {"worst": worst, **shoe_facts(worst)})
