"""Lesson 1: a network can be even more confident far from its data."""

import math
from functools import lru_cache

import numpy as np
import streamlit as st

from ood_core.base.arrays import Floats
from ood_core.teaching.lessons.confidence import DISTANCES, FURTHEST, WIDE, places, walk
from ood_core.toy import ToyModel, toy_model_of
from ood_core.toy.shapes import CENTRE
from ood_ui import palette, url
from ood_ui.views.learning import charts, drawing
from ood_ui.views.learning.base import Facts, Lesson, Outcome, prose, read_seed, seed_picker
from ood_ui.widgets.canvas import Bounds, Handle, Line, Panel, canvas

START, FAR = (90, 0.6), (90, 5.0)  # a direction in degrees, and a distance
ASTRAY = 8  # degrees. Further round, the probe may meet the boundary, where the result differs
SUREST = 120  # log-odds
IN_SIGHT = 2.2  # the ground beyond this stays hidden until the probe gets there
_RADII = WIDE.image(np.hypot(*(WIDE.points() - CENTRE).T))


def odds(log_odds: float) -> str:
    if log_odds < math.log(1e6):
        return f"{float(f'{math.exp(log_odds):.2g}'):,g} to 1"
    power = str(round(log_odds / math.log(10)))
    return f"10{power.translate(str.maketrans('0123456789', '⁰¹²³⁴⁵⁶⁷⁸⁹'))} to 1"


@lru_cache(8)
def _lean(toy_model: ToyModel) -> Floats:
    lead = np.diff(toy_model.outputs(WIDE).logits)[:, 0]
    return WIDE.image(1.6 * np.sign(lead) * np.sqrt(np.minimum(np.abs(lead) / SUREST, 1)))


def _drag(_: str, x: float, y: float, radius: float, done: bool) -> None:
    across, up = x - CENTRE[0], y - CENTRE[1]
    (url.write if done else url.hold)(
        direction=round(math.degrees(math.atan2(up, across))) % 360,
        distance=min(round(math.hypot(across, up), 1), FURTHEST),
    )


class Confidence(Lesson):
    topic = "Confidence"
    text = prose("confidence")

    def __init__(self, trying: bool) -> None:
        super().__init__(trying)
        self.seed = read_seed()
        self.finish = {"direction": FAR[0], "distance": FAR[1]}
        asked = (
            url.integer("direction", 0, 359, START[0]),
            url.number("distance", 0, FURTHEST, START[1]),
        )
        self.direction, self.distance = asked if trying else START
        self.walk = walk(self.seed, self.direction, self.distance)
        self.is_done = self.distance >= FAR[1] - 0.5 and abs(self.direction - FAR[0]) <= ASTRAY

    def scene(self, height: str) -> None:
        toy_model = toy_model_of(self.walk.scene.training)
        explored = self.solved or self.is_done
        sight = math.inf if explored else max(IN_SIGHT, self.distance + 0.4)
        lean = _lean(toy_model) * np.clip((sight - _RADII) / 0.5, 0, 1)
        x, y = self.walk.probe
        corners = CENTRE + np.array([[-1], [1]]) * (FURTHEST + 0.4)
        panel = Panel(
            [drawing.training_layer(toy_model.points, toy_model.labels, 1.6)],
            title="Input space",
            subtitle="a stronger colour is surer" if explored else "blank ground is unexplored",
            alt="Two half-moons, and a probe on ground that is shaded by the network's confidence.",
            bounds=Bounds.around(corners, 0),
            backdrop=drawing.class_shading(lean, WIDE),
            lines=[Line([CENTRE.tolist(), [x, y]], dashed=True)],
            pins=drawing.goal("far", places(*FAR)[0], self.walk.probe, 1.5),
            handles=[Handle("probe", x, y, 0.1, resizable=False)],
        )
        canvas("scene", [panel], height=height, on_handle=_drag if self.trying else None)

    def chart(self, height: int) -> None:
        walked = (self.distance >= DISTANCES) & self.trying
        path = DISTANCES[walked].tolist(), self.walk.along[walked].round(2).tolist()
        curves = [
            charts.Curve("", *path, palette.ACCENT, None),
            charts.Curve("", [self.distance], [self.walk.at_probe], palette.INK),
        ]
        # Before the prediction, a tall axis would say which way the curve goes.
        room = SUREST if self.trying else 2 * self.walk.typical
        top = max(room, 1.05 * self.walk.at_probe, *path[1])
        title = "How sure (log-odds of its answer)"
        plot = charts.Plot(title, curves, top, self.walk.typical, "a typical training point")
        across = {"title": "Distance from the middle of the data", "range": [0, FURTHEST + 0.2]}
        charts.stacked([plot], across, height)

    def controls(self) -> None:
        distance = url.bound("distance", self.distance)
        st.slider("Distance", 0.0, FURTHEST, step=0.1, format="%.1f", **distance)
        st.slider("Direction", 0, 359, format="%d°", **url.bound("direction", self.direction))
        seed_picker(self.seed)

    def reading(self) -> Facts:
        said = {
            key: "goes off" if fired else "stays silent" for key, fired in self.walk.flagged.items()
        }
        return {
            "walk": self.walk,
            "odds": odds(self.walk.at_probe),
            "softmax": said["sbp"],
            "mahalanobis": said["mahalanobis"],
        }

    @classmethod
    def outcome(cls, seed: int) -> Outcome:
        far = walk(seed, *FAR)
        ratio = far.at_probe / far.typical
        facts = {"walk": far, "odds": odds(far.at_probe), "typical_odds": odds(far.typical)}
        return Outcome(cls.options()[(ratio > 0.8) + (ratio > 1.25)], facts)
