"""Lesson 2: classes overlap, and more data cannot remove the overlap."""

import math

import streamlit as st

from ood_core.teaching.lessons.overlap import PROBE, SIZES, emptiness_at_c, step, true_entropy
from ood_ui import palette, url
from ood_ui.views.learning import charts, drawing
from ood_ui.views.learning.base import Facts, Lesson, Outcome, prose, read_seed, seed_picker
from ood_ui.widgets.canvas import Panel, Pin, canvas

VANISHED = 0.02  # an error rate


class Overlap(Lesson):
    topic = "AU"
    text = prose("overlap")

    def __init__(self, trying: bool) -> None:
        super().__init__(trying)
        self.seed = read_seed()
        self.finish = {"size": SIZES[-1]}
        self.size = self.choice("size", SIZES, SIZES[0])
        self.steps = {size: step(self.seed, size) for size in SIZES if size <= self.size}
        self.is_done = self.size == SIZES[-1]

    def setting(self) -> Facts:
        return {
            "first": self.steps[SIZES[0]],
            "first_size": SIZES[0],
            "last_size": SIZES[-1],
            "truth": true_entropy(),
        }

    def scene(self, height: str) -> None:
        now = self.steps[self.size]
        lean = 2 * now.shares - 1
        panel = Panel(
            [drawing.training_layer(now.points, now.labels, 4 if self.size < 200 else 2.6)],
            title=f"{self.size:,} training points",
            subtitle="fainter where in doubt",
            alt="Two overlapping half-moons, with a probe between them.",
            bounds=drawing.CLOSE,
            backdrop=drawing.class_shading(lean),
            pins=[Pin(PROBE[0, 0], PROBE[0, 1], "probe")],
        )
        canvas("scene", [panel], height=height)

    def chart(self, height: int) -> None:
        sizes, steps = list(self.steps), list(self.steps.values())
        entropy = charts.Curve("", sizes, [each.expected_entropy for each in steps], palette.AU)
        errors = charts.Curve("", sizes, [100 * each.errors.share for each in steps], palette.INK)
        best = 100 * steps[0].best_errors.share
        plots = [
            charts.Plot("Entropy at the probe (nats)", [entropy], 0.9, true_entropy(), "the truth"),
            charts.Plot("Test errors (%)", [errors], 32, best, "the best possible rule"),
        ]
        if not self.trying:  # the levels would give the answer away
            plots = [plot._replace(level=None) for plot in plots]
        reach = [math.log10(0.8 * SIZES[0]), math.log10(1.3 * SIZES[-1])]
        across = {"title": "Training points", "type": "log", "range": reach, "tickvals": SIZES}
        charts.stacked(plots, across, height)

    def controls(self) -> None:
        st.select_slider(
            "Training points", SIZES, format_func="{:,}".format, **url.bound("size", self.size)
        )
        seed_picker(self.seed)

    def reading(self) -> Facts:
        return {"size": self.size, "step": self.steps[self.size]}

    @classmethod
    def outcome(cls, seed: int) -> Outcome:
        last = step(seed, SIZES[-1])
        vanish, sure, toss = cls.options()
        remains = toss if last.expected_entropy > true_entropy() / 2 else sure
        facts = {"last": last, "emptiness": emptiness_at_c()}
        return Outcome(vanish if last.errors.share < VANISHED else remains, facts)
