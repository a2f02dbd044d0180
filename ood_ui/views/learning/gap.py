"""Lesson 3: data is missing, and more data does help."""

import math

import streamlit as st

from ood_core.teaching.lessons import gap
from ood_core.teaching.lessons.gap import ADDED, PROBE, step
from ood_ui import palette, url
from ood_ui.scene.panels import circle, shading
from ood_ui.views.learning import charts, drawing
from ood_ui.views.learning.base import Facts, Lesson, Outcome, prose, read_seed, seed_picker
from ood_ui.widgets.canvas import Layer, Panel, Pin, Style, canvas
from ood_ui.widgets.presets import switch

WHERE = {"gap": "in the gap", "elsewhere": "elsewhere"}
AGREED = 0.9  # the right class's share of the vote


class MissingData(Lesson):
    topic = "EU"
    text = prose("gap")

    def __init__(self, trying: bool) -> None:
        super().__init__(trying)
        self.seed = read_seed()
        self.finish = {"added": ADDED[-1], "where": None}
        self.added = self.choice("added", ADDED, 0)
        self.where = url.choice("where", WHERE, "gap")
        self.steps = {
            where: [
                step(self.seed, added, where == "gap") for added in ADDED if added <= self.added
            ]
            for where in WHERE
        }
        self.now = self.steps[self.where][-1]
        self.is_done = self.added == ADDED[-1]

    def setting(self) -> Facts:
        return {"most": ADDED[-1]}

    @classmethod
    def options(cls) -> tuple[str, ...]:
        return cls.text.options(most=ADDED[-1])

    def scene(self, height: str) -> None:
        points = self.now.points
        added = points[len(points) - self.added :]
        panel = Panel(
            [
                drawing.training_layer(points, self.now.labels, 3),
                Layer(added, [Style("Added", palette.INK, "ring", 4.5, 0.7)], legend=True),
            ],
            title=f"{len(points)} training points",
            subtitle="shaded where the networks disagree",
            alt="Two rings of points. The top of the outer one is missing, and holds a probe.",
            bounds=drawing.CLOSE,
            backdrop=shading(self.now.disagreement / math.log(2), palette.EU, 190),
            lines=[circle(gap.GAP)],
            pins=[Pin(PROBE[0, 0], PROBE[0, 1], "probe")],
        )
        canvas("scene", [panel], height=height)

    def chart(self, height: int) -> None:
        looks = {"gap": (palette.EU, "circle"), "elsewhere": (palette.FALSE_ALARM, "square")}

        def curves(measure: str) -> list[charts.Curve]:
            return [
                charts.Curve(
                    f"Added {WHERE[where]}" if self.trying else "",
                    [len(each.points) for each in steps],
                    [getattr(each, measure) for each in steps],
                    *looks[where],
                )
                for where, steps in reversed(self.steps.items())
            ]

        votes, nearness = curves("mutual_information"), curves("distance")
        usual, nearest = gap.distance_without_gap(self.seed), f"{gap.NEIGHBOURS} nearest points"
        plots = [
            charts.Plot("Disagreement at the probe (nats)", votes, 0.7, 0, "full agreement"),
            charts.Plot(f"Mean distance to {nearest}", nearness, 1.1, usual, "with no gap"),
        ]
        if not self.trying:  # the levels would give the answer away
            plots = [plot._replace(level=None) for plot in plots]
        first = len(self.steps["gap"][0].points)
        across = {"title": "Training points", "range": [first - 3, first + ADDED[-1] + 3]}
        charts.stacked(plots, across, height)

    def controls(self) -> None:
        st.select_slider("Points added", ADDED, **url.bound("added", self.added))
        switch("Collected", "where", WHERE, self.where, labelled=True)
        seed_picker(self.seed)

    def reading(self) -> Facts:
        return {"step": self.now, "where": WHERE[self.where]}

    @classmethod
    def outcome(cls, seed: int) -> Outcome:
        filled, elsewhere = (step(seed, ADDED[-1], in_gap) for in_gap in (True, False))
        anywhere, only_gap, nothing = cls.options()
        helped = anywhere if elsewhere.right_share >= AGREED else only_gap
        facts: Facts = {"start": step(seed, 0, True), "filled": filled, "elsewhere": elsewhere}
        facts["blank"] = gap.agreeing_far_away(seed)
        return Outcome(helped if filled.right_share >= AGREED else nothing, facts)
