"""Lesson 4: far away in input space, yet among the iD points in feature space."""

import math
from dataclasses import replace
from typing import ClassVar

import numpy as np
import streamlit as st

from ood_core.detectors.indicators import INDICATORS
from ood_core.teaching.lessons.collapse import CLUSTER, START, collapse
from ood_core.toy.shapes import FRAME
from ood_ui import palette, url
from ood_ui.scene.panels import REACH
from ood_ui.text import with_and
from ood_ui.views.learning import drawing
from ood_ui.views.learning.base import Facts, Lesson, Outcome, prose
from ood_ui.widgets.canvas import Bounds, Handle, Layer, Panel, canvas
from ood_ui.widgets.presets import switch

NETWORKS = {"narrow": "2 features", "wide": "16 features"}
ARRIVED = 0.3  # from the chosen place


def _drag(_: str, x: float, y: float, radius: float, done: bool) -> None:
    x, y = np.clip((x, y), (FRAME.left, FRAME.bottom), (FRAME.right, FRAME.top)).round(2)
    (url.write if done else url.hold)(x=x, y=y)


class FeatureCollapse(Lesson):
    topic = "Features"
    text = prose("collapse")
    plots: ClassVar = {"scene": "Input", "chart": "Features"}
    scene_share = 0.54

    def __init__(self, trying: bool) -> None:
        super().__init__(trying)
        self.finish = {"x": CLUSTER.x, "y": CLUSTER.y, "network": None}
        x = url.number("x", FRAME.left, FRAME.right, START.x)
        y = url.number("y", FRAME.bottom, FRAME.top, START.y)
        self.network = self.choice("network", NETWORKS, "narrow")
        self.now = collapse(START._replace(x=x, y=y) if trying else START, self.network == "narrow")
        arrived = math.dist(self.now.cluster[1:3], CLUSTER[1:3]) <= ARRIVED
        agrees = self.now.has_collapsed == collapse().has_collapsed
        self.is_done = arrived and agrees and self.network == "narrow"

    def setting(self) -> Facts:
        return {"start": collapse(START)}

    def scene(self, height: str) -> None:
        toy_model, (name, x, y, spread) = self.now.toy_model, self.now.cluster
        training = drawing.training_layer(toy_model.points, toy_model.labels)
        cluster = Layer(self.now.points, [drawing.cluster_style(name)], link=name, legend=True)
        panel = Panel(
            [training, cluster],
            title="Input space",
            alt="Two half-moons, and cluster A away from them.",
            bounds=Bounds(FRAME.left - 0.2, FRAME.right + 0.2, FRAME.bottom - 0.2, FRAME.top + 0.2),
            pins=drawing.goal("there", np.array(CLUSTER[1:3]), np.array([x, y]), 0.6),
            handles=[Handle(name, x, y, REACH * spread, palette.cluster(name), resizable=False)],
        )
        canvas("scene", [panel], height=height, on_handle=_drag if self.trying else None)

    def chart(self, height: int) -> None:
        toy_model = self.now.toy_model
        usual = toy_model.plane(toy_model.train.features)
        # With room for where A started, so that the axes hold still while it moves in.
        start = collapse(START, self.network == "narrow")
        panel = replace(
            drawing.feature_panel(usual, toy_model.labels, {"A": self.now.features}),
            subtitle="both features" if self.network == "narrow" else "two principal axes",
            bounds=Bounds.around(np.concatenate([usual, start.features, self.now.features]), 0.06),
        )
        canvas("features", [panel], height=height - 50)

    def controls(self) -> None:
        cluster = self.now.cluster
        st.slider("A, across", FRAME.left, FRAME.right, step=0.01, **url.bound("x", cluster.x))
        st.slider("A, up", FRAME.bottom, FRAME.top, step=0.01, **url.bound("y", cluster.y))
        switch("Network", "network", NETWORKS, self.network, labelled=True)

    def reading(self) -> Facts:
        counts = [
            f"{INDICATORS[key].facts.title} flags {rate.count}"
            for key, rate in self.now.caught.items()
        ]
        return {"now": self.now, "caught": with_and(counts)}

    @classmethod
    def outcome(cls, seed: int) -> Outcome:
        end, wide = collapse(), collapse(narrow=False)
        facts = {
            "end": end,
            "most": max(rate.count for rate in end.caught.values()),
            "wide": wide,
            "width": wide.toy_model.training.hidden[-1],
        }
        return Outcome(cls.options()[end.has_collapsed], facts)
