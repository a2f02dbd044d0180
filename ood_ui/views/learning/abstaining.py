"""Lesson 10: risk against coverage, with mistakes and with strangers."""

from typing import ClassVar

import streamlit as st

from ood_core.detectors.indicators import INDICATORS
from ood_core.teaching.lessons.abstaining import COVERAGES, KEYS, SHARES, stream, talents
from ood_core.teaching.lessons.shift import (
    AU_KEY,
    CLASSES,
    EU_KEY,
    AnsweredPictures,
    known,
    strangers,
)
from ood_ui import palette, url
from ood_ui.views.learning import charts, drawing
from ood_ui.views.learning.base import Facts, Lesson, Outcome, indicator_name, prose

COVERAGE = 80
LOOKS = (
    (palette.AU, "triangle-up"),
    (palette.AU, "triangle-down-open"),
    (palette.EU, "diamond-open"),
    (palette.EU, "square"),
)


class Abstaining(Lesson):
    topic = "Abstaining"
    text = prose("abstaining")
    plots: ClassVar = {"scene": "Pictures", "chart": "Chart"}
    scene_share = 0.48

    def __init__(self, trying: bool) -> None:
        super().__init__(trying)
        self.finish = {"strangers": SHARES[-1]}
        self.share = self.choice("strangers", SHARES, 0)
        self.coverage = url.choice("coverage", COVERAGES, COVERAGE) if trying else 100
        self.key = url.choice("by", KEYS, AU_KEY)
        self.now = stream(self.key, self.share)
        self.is_done = self.share == SHARES[-1]

    def setting(self) -> Facts:
        return {"errors": stream(AU_KEY, 0).errors(100), "most": SHARES[-1]}

    def scene(self, height: str) -> None:
        if not self.trying:
            mistakes, new = (~known().right).nonzero()[0][: drawing.ACROSS], range(drawing.ACROSS)
            rows = {
                "<b>Mistakes</b>, on known classes": [(known(), row) for row in mistakes],
                "<b>Strangers</b>, of new classes": [(strangers(), row) for row in new],
            }
        elif refused := self.now.refused(self.coverage, 3 * drawing.ACROSS):
            rows = {f"<b>Refused</b> by {INDICATORS[self.key].facts.title}, first to last": refused}
        else:
            st.markdown("Every picture is answered. Lower the coverage to see which go first.")
            return

        def shown(batch: AnsweredPictures, row: int) -> str:
            name = batch.names[row]
            fate = "stranger" if name not in CLASSES else "right" if batch.right[row] else "mistake"
            return drawing.card(
                batch.image(row), name, [name, f"{'✔' if fate == 'right' else '✘'} {fate}"]
            )

        drawing.rows_of_cards({head: [shown(*each) for each in row] for head, row in rows.items()})

    def chart(self, height: int) -> None:
        coverages = list(COVERAGES)[1::2] if self.trying else [100]
        curves = [
            charts.Curve(
                indicator_name(key),
                coverages,
                [100 * stream(key, self.share).errors(each).share for each in coverages],
                *look,
            )
            for key, look in zip(KEYS, LOOKS, strict=True)
        ]
        unaided = 100 * self.now.errors(100).share
        title = "Risk: wrong, of the answered (%)"
        plot = charts.Plot(title, curves, 1.15 * unaided, unaided, "refusing at random")
        charts.stacked([plot], {"title": "Coverage: answered (%)", "range": [5, 104]}, height)

    def controls(self) -> None:
        for label, name, options, value in (
            ("Strangers in the stream", "strangers", SHARES, self.share),
            ("Coverage", "coverage", COVERAGES, self.coverage),
        ):
            st.select_slider(label, options, format_func="{}%".format, **url.bound(name, value))
        st.selectbox("Refuse by", KEYS, format_func=indicator_name, **url.bound("by", self.key))

    def reading(self) -> Facts:
        return {
            "name": INDICATORS[self.key].facts.title,
            "answered": self.now.errors(self.coverage),
            "all": self.now.errors(100),
            "aurc": self.now.aurc,
        }

    @classmethod
    def outcome(cls, seed: int) -> Outcome:
        au, eu = talents(AU_KEY), talents(EU_KEY)
        facts: Facts = {"au": au, "eu": eu, "information": talents("laplace_information")}
        facts["entropy"] = talents("laplace_entropy")
        option = 2 * (eu.mistakes > au.mistakes) + (eu.strangers > au.strangers)
        return Outcome(cls.options()[option], facts)
