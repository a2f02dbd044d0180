"""Lesson 7: does each part of the entropy answer to its own cause, on pictures?"""

from typing import ClassVar

import numpy as np
import streamlit as st

from ood_core.teaching import experiments
from ood_core.teaching.experiments import METHODS, Condition
from ood_core.teaching.lessons import splitting
from ood_core.teaching.lessons.splitting import AU, EU, STILL, Finding, course, finding, run
from ood_ui import palette, url
from ood_ui.text import markdown_table
from ood_ui.views.learning import charts, drawing
from ood_ui.views.learning.base import Facts, Lesson, Outcome, prose
from ood_ui.widgets.charts import ticks
from ood_ui.widgets.presets import switch

EXPERIMENTS = {"size": "Less data", "noise": "Noisy labels", "class": "Held-out class"}
AXES = {"size": "Training pictures", "noise": "Labels shuffled", "class": "Test pictures"}


def _steps(experiment: str) -> dict[str, Condition]:
    if experiment == "size":
        return {f"{each.size:,}": each for each in experiments.BY_SIZE}
    if experiment == "noise":
        return {f"{each.noise}%": each for each in experiments.BY_NOISE}
    names = experiments.pictures().class_names
    return {
        names[label]: each
        for label, each in zip(experiments.LABELS, experiments.BY_CLASS, strict=True)
    }


def _said(experiment: str, method: str) -> str:
    found = finding(experiment, method)
    own, other = ("EU", "AU") if splitting.SHOULD_RISE[experiment] == EU else ("AU", "EU")
    words = {Finding.OTHER_FALLS: f"{other} falls", Finding.NO_RISE: f"no more {own}"}
    return "**passes**" if found is Finding.PASSES else words.get(found, found)


def _scorecard() -> str:
    lines = [["", *EXPERIMENTS.values()], ["---"] * 4]
    lines += [[name, *(_said(each, key) for each in EXPERIMENTS)] for key, name in METHODS.items()]
    return markdown_table(lines)


class Splitting(Lesson):
    topic = "The split"
    text = prose("splitting")
    plots: ClassVar = {"scene": "Pictures", "chart": "Chart"}
    scene_share = 0.52

    def __init__(self, trying: bool) -> None:
        super().__init__(trying)
        self.finish = {"experiment": "class", "step": None}
        self.experiment = self.choice("experiment", EXPERIMENTS, "size")
        self.method = self.choice("method", METHODS, "ensemble")
        self.steps = _steps(self.experiment)
        self.step = url.integer("step", 0, len(self.steps) - 1, 0) if trying else 0
        self.now = run(list(self.steps.values())[self.step], self.method)
        self.is_done = self.experiment == "class"

    def setting(self) -> Facts:
        return {"most": experiments.SIZES[0], "fewest": experiments.SIZES[-1], "still": STILL}

    def scene(self, height: str) -> None:
        pictures, positions = experiments.pictures(), experiments.tested()

        def shown(row: int) -> str:
            name = pictures.class_names[pictures.labels[positions[row]]]
            return drawing.card(pictures.images[positions[row]], name, [name])

        au, eu, calm = self.now.extremes(drawing.ACROSS)
        of_au, of_eu = (self.now.split[:, rows].mean(axis=1) for rows in (au, eu))
        headings = (
            f"<b>The most AU</b>: {of_au[AU]:.2f} nats, with {of_au[EU]:.2f} of EU",
            f"<b>The most EU</b>: {of_eu[EU]:.2f} nats, with {of_eu[AU]:.2f} of AU",
            "<b>The least of both</b>",
        )
        rows = ([*map(shown, each)] for each in (au, eu, calm))
        drawing.rows_of_cards(dict(zip(headings, rows, strict=True)))

    def chart(self, height: int) -> None:
        names = ["Classes seen", "Class held out"] if self.experiment == "class" else [*self.steps]
        means = course(self.experiment, self.method)[: None if self.trying else 1]
        curves = [
            charts.Curve(name, range(len(means)), means[:, part].round(3).tolist(), *look)
            for name, part, look in (
                ("AU: expected entropy", AU, (palette.AU, "triangle-up")),
                ("EU: mutual information", EU, (palette.EU, "square")),
            )
        ]
        top = 1.15 * float(np.max(course(self.experiment, self.method)))
        across = {"title": AXES[self.experiment], "range": [-0.3, len(names) - 0.7]}
        across |= ticks(dict(enumerate(names)))
        title = f"{METHODS[self.method]}: mean, in nats"
        charts.stacked([charts.Plot(title, curves, top)], across, height)

    def controls(self) -> None:
        switch("Experiment", "experiment", EXPERIMENTS, self.experiment, labelled=True, step=None)
        switch("Method", "method", METHODS, self.method, labelled=True)
        label = "Held out" if self.experiment == "class" else AXES[self.experiment]
        st.selectbox(
            label, width=170, **url.options("step", dict(enumerate(self.steps)), self.step)
        )

    def reading(self) -> Facts:
        first, *_, last = course(self.experiment, self.method)
        said = _said(self.experiment, self.method)
        return {"first": first, "last": last, "said": said, "accuracy": self.now.accuracy}

    @classmethod
    def outcome(cls, seed: int) -> Outcome:
        passed = sum(finding(each, "ensemble") is Finding.PASSES for each in EXPERIMENTS)
        facts: Facts = {f"{each}_said": _said(each, "ensemble") for each in EXPERIMENTS}
        facts |= {
            "scorecard": _scorecard(),
            "together": splitting.togetherness("ensemble"),
            "aurocs": splitting.unseen_aurocs("ensemble"),
        }
        return Outcome(cls.options()[passed], facts)
