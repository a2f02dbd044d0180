"""Shows an exercise: its scene, its question, and its solution once that is due."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from random import randint
from typing import Any

import numpy as np
import streamlit as st

from ood_core.base.arrays import Floats
from ood_core.teaching.answers import Answer
from ood_core.teaching.exercises import EXERCISES, OFFERED, exercise
from ood_core.teaching.exercises.posing import Exercise, OnThePlane
from ood_core.teaching.lessons.shift import strangers
from ood_core.toy import limits
from ood_core.toy.rows import cluster_rows
from ood_ui import navigation, palette, url
from ood_ui.scene.panels import BOUNDS, handles
from ood_ui.scene.parameters import scene_link
from ood_ui.study.sharing import answers_are_hidden
from ood_ui.views.learning import asking, charts, drawing
from ood_ui.views.learning.base import Prose, prose
from ood_ui.views.learning.notebook import notebook
from ood_ui.widgets.canvas import Layer, Panel, Pin, Style, canvas
from ood_ui.widgets.charts import note, rule

CHART_HEIGHT = 340


def _plane(posed: OnThePlane) -> Panel:
    lean = 2 * posed.shares - 1
    clusters = [
        Layer(cluster_rows(it)[0], [drawing.cluster_style(it.name)]) for it in posed.scene.clusters
    ]
    return Panel(
        [drawing.training_layer(posed.points, posed.labels, 3.2), *clusters],
        alt="The training points, on ground that is shaded by the softmax, with the boundary.",
        bounds=BOUNDS,
        backdrop=drawing.class_shading(lean),
        regions=[drawing.boundary(lean)],
        handles=handles(posed.scene),
    )


def _scene(posed: OnThePlane) -> None:
    canvas("scene", [_plane(posed)], height="auto")


def _points_alone(posed: OnThePlane) -> None:
    layer = drawing.training_layer(posed.points, posed.labels, 4.5)
    canvas("scene", [Panel([layer], alt="The training points.", bounds=BOUNDS)], height="auto")


def _input_and_features(posed: OnThePlane) -> None:
    clusters, usual = posed.facts["features"], posed.facts["training_features"]
    features = drawing.feature_panel(usual, posed.labels, clusters)
    inputs = replace(_plane(posed), title="Input space", backdrop=None, regions=[])
    canvas("pair", [inputs, features], height=CHART_HEIGHT)


def _each_network(posed: OnThePlane) -> None:
    points, (x, y) = drawing.training_layer(posed.points, posed.labels, 1.6), posed.facts["probe"]
    panels = [
        Panel(
            [replace(points, legend=False)],
            title=f"Network {number}",
            bounds=BOUNDS,
            backdrop=drawing.class_shading(2 * shares.astype(float) - 1),
            pins=[Pin(x, y)],
        )
        for number, shares in enumerate(posed.facts["maps"], 1)
    ]
    canvas("scene", panels, columns=3, height="auto")


def _false_alarms(posed: OnThePlane) -> None:
    quiet = Layer(posed.points, [Style("Training points", palette.QUIET, size=2, level=0)])
    panels = [
        Panel(
            [quiet, Layer(alarms, [Style("False alarms", palette.ACCENT, "cross", 3)])],
            title=f"The {which} indicator",
            subtitle="its false alarms",
            bounds=BOUNDS,
        )
        for which, alarms in zip(("first", "second"), posed.facts["alarms"], strict=True)
    ]
    canvas("pair", panels, height=CHART_HEIGHT)


def _histogram(title: str, usual: Floats, own: float, colour: palette.Colour) -> None:
    edges = np.linspace(min(usual.min(), own), max(usual.max(), own), 31)
    bars = {
        "type": "bar",
        "x": ((edges[1:] + edges[:-1]) / 2).tolist(),
        "y": (100 * np.histogram(usual, edges)[0] / len(usual)).tolist(),
        "marker": {"color": colour.now},
        "hovertemplate": "%{y:.1f}%<extra></extra>",
    }
    side = "right" if own > edges.mean() else "left"
    layout = {
        "xaxis": {"title": title},
        "yaxis": {"title": "Known pictures (%)"},
        "shapes": [rule("x", own, palette.INK, "solid", 2)],
        "annotations": [note("<b>this picture</b>", own, 1, xref="x", xanchor=side)],
    }
    charts.chart([bars], layout, CHART_HEIGHT, f"{title}: this picture among the known.", title)


def _stranger(posed: Exercise) -> None:
    facts = posed.facts
    card = drawing.answered_card(strangers(), facts["row"])
    drawing.rows_of_cards({"<b>The stranger</b>, with the network's answer": [card]})
    left, right = st.columns(2)
    with left:
        _histogram("Mahalanobis distance", facts["distances"], facts["distance"], palette.EU)
    with right:
        _histogram("Largest softmax", facts["confidences"], facts["confidence"], palette.AU)


def _calibration(posed: Exercise) -> None:
    batch = posed.facts["batch"]
    shown = [drawing.card(batch.image(row), batch.names[row], []) for row in posed.facts["rows"]]
    drawing.rows_of_cards({f"<b>{len(shown)} of the {len(batch.names):,} pictures</b>": shown})
    charts.reliability_diagram(posed.facts["shown"], CHART_HEIGHT, with_ece=False)


_DRAWERS: dict[str, Callable[..., None]] = {
    "who_if_any": _scene,
    "hidden_cluster": _input_and_features,
    "kind_of_doubt": _each_network,
    "error_floor": _points_alone,
    "shared_alarms": _false_alarms,
    "picture_verdict": _stranger,
    "temperature": _calibration,
}


TOPICS = dict(
    zip(OFFERED, ("Who?", "Collapse", "Doubt", "Floor", "OR", "Verdict", "ECE"), strict=True)
)
HIGHEST_SEED = int(limits.SEED.high)


@dataclass(frozen=True)
class Assignment:
    number: int
    seed: int

    @property
    def posed(self) -> Exercise:
        return exercise(self.number, self.seed)

    @property
    def name(self) -> str:
        return EXERCISES[self.number - 1].__name__

    @property
    def text(self) -> Prose:
        return prose(self.name)

    @property
    def item(self) -> str:
        return f"Exercise {self.number}, seed {self.seed}"

    def say(self, section: str) -> str:
        return self.text.say(section, **self.posed.facts)

    def judged(self, prediction: str, reason: str) -> Answer:
        link = navigation.href(
            "exercises", seed=self.seed, exercise=self.number, present=1, answer=1
        )
        return asking.as_answer(self.item, self.say, self.posed.answer, link, prediction, reason)


def open_assignment() -> Assignment:
    number = url.choice("exercise", OFFERED, OFFERED[0])
    own = notebook().work.seed
    if own is not None and url.raw("seed") is None and not navigation.presenting():
        url.correct(seed=own)
    seed = url.integer("seed", 0, HIGHEST_SEED, 0)
    exercise(number, seed)  # while the page shows that it is busy
    return Assignment(number, seed)


def scene(assignment: Assignment) -> None:
    _DRAWERS[assignment.name](assignment.posed)


def _take_seed(seed: int | None) -> None:
    if seed is not None:
        notebook().work.edit(seed=seed)
        url.write(seed=seed)


def _seed_box(**control: Any) -> None:
    hint = "Each seed has pictures of its own. Your teacher may give you one."
    st.number_input("Your seed", 0, HIGHEST_SEED, width=160, help=hint, **control)


def _ask_for_seed() -> None:
    """A prediction stands for good, so none is taken for a seed that nobody chose."""
    st.info("**First type your seed, and press Enter.** It decides the picture and the answer.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _seed_box(**url.typed(url.control("first_seed", None, _take_seed)))
        st.button("I have none: pick one", on_click=lambda: _take_seed(randint(1, HIGHEST_SEED)))


def _judged(assignment: Assignment, prediction: str, reason: str) -> Answer | None:
    # The click may also have committed a seed that was being typed.
    if (seed := st.session_state["url.seed"]) != assignment.seed:
        st.toast(f"Seed {seed} has another picture, so nothing is locked in yet.")
        return None
    notebook().work.edit(seed=seed)
    return assignment.judged(prediction, reason)


def question(assignment: Assignment) -> None:
    st.markdown(assignment.say("Setup"))
    if url.raw("seed") is None:
        _ask_for_seed()
        return
    _seed_box(**url.typed(url.control("url.seed", assignment.seed, _take_seed)))
    if (own := notebook().work.seed) not in (None, assignment.seed):
        st.warning(f"This link is for seed {assignment.seed}, but yours has been {own}.")
        st.button(f"Go back to seed {own}", on_click=_take_seed, args=(own,))
    item, say, posed = assignment.item, assignment.say, assignment.posed
    if given := notebook().work.answers.get(item):
        asking.solution(say, given.prediction, posed.answer)
        if isinstance(posed, OnThePlane) and not answers_are_hidden():
            st.markdown(f"[Open this scene in the playground](./{scene_link(posed.scene)})")
    else:
        asking.prediction_form(item, say("Question"), posed.options, partial(_judged, assignment))


def presented_question(assignment: Assignment) -> None:
    posed = assignment.posed
    asking.presented(assignment.say, posed.options, posed.answer if asking.is_revealed() else None)
    with st.container(horizontal=True, gap="xsmall"):
        asking.reveal_buttons()
