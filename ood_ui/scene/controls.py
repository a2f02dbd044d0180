"""Widgets that show a scene's values and change them, and the buttons that present it."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import streamlit as st

from ood_core.toy import Scene, limits
from ood_core.toy.limits import Limit
from ood_core.toy.shapes import SHAPES
from ood_ui import url
from ood_ui.scene import paint
from ood_ui.scene.address import edit_scene

Change = Callable[[Scene, Any], Scene]


def knob(name: str, value: object, change: Change) -> dict[str, Any]:
    """Arguments for any widget."""
    return url.control(
        f"scene.{name}", value, lambda new: edit_scene(lambda scene: change(scene, new))
    )


def training_knob(scene: Scene, field: str) -> dict[str, Any]:
    value = getattr(scene.training, field)
    return knob(field, value, lambda scene, new: scene.retrained(**{field: new}))


def number_box(label: str, limit: Limit, control: dict[str, Any], **arguments: Any) -> None:
    st.number_input(label, **limit.of_control, **url.typed(control), **arguments)


def ladder(label: str, rungs: Iterable[float], value: float, **arguments: Any) -> None:
    """A slider in uneven steps. A link may bring a value that lies between them."""
    options = sorted({*rungs, value})
    st.select_slider(label, options, format_func=lambda rung: f"{rung:,g}", **arguments)


SIZES = (4, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
STEPS = (1, 10, 30, 100, 300, 1000, 2000)


def data_pane(scene: Scene) -> None:
    training = scene.training
    st.segmented_control(
        "Shape",
        list(SHAPES),
        format_func=str.capitalize,
        required=True,
        width="stretch",
        label_visibility="collapsed",
        **training_knob(scene, "shape"),
    )
    with st.grid(2, min_column_width=110):
        classes = url.control("scene.classes", training.classes, paint.ask_for_classes)
        st.slider("Classes", **limits.CLASSES.of_control, **classes)
        ladder("Training points", SIZES, training.size, **training_knob(scene, "size"))
        st.slider(
            "Overlap",
            help="How far the points scatter around their class's curve.",
            **limits.OVERLAP.of_control,
            **training_knob(scene, "overlap"),
        )
        st.slider(
            "Label noise",
            help="The share of points that get another class's label.",
            **limits.LABEL_NOISE.of_control,
            **training_knob(scene, "label_noise"),
        )
    paint.question_of_classes(scene)
    if training.gaps:
        fill = partial(Scene.retrained, gaps=())
        st.button("Fill the gaps in the data", on_click=edit_scene, args=(fill,))


def _with_depth(scene: Scene, depth: int) -> Scene:
    hidden = scene.training.hidden
    return scene.retrained(hidden=(hidden + hidden[-1:] * depth)[:depth])


def _with_width(layer: int, scene: Scene, width: int) -> Scene:
    hidden = enumerate(scene.training.hidden)
    return scene.retrained(hidden=tuple(width if at == layer else old for at, old in hidden))


def network_pane(scene: Scene) -> None:
    training = scene.training
    with st.grid(2, min_column_width=110):
        depth = knob("depth", len(training.hidden), _with_depth)
        st.slider("Hidden layers", **limits.LAYERS.of_control, **depth)
        ladder("Training steps", STEPS, training.steps, **training_knob(scene, "steps"))
    with st.container(horizontal=True, gap="xsmall"):
        for at, width in enumerate(training.hidden):
            units = knob(f"width{at}", width, partial(_with_width, at))
            number_box(f"Units in layer {at + 1}", limits.WIDTH, units, width=128)
        number_box(
            "Seed",
            limits.SEED,
            training_knob(scene, "seed"),
            width=128,
            help="It draws the data and the network's first weights.",
        )


def leave_button(**also: object) -> None:
    """Ends the presentation, and `also` writes those parameters to the URL."""
    cleared = {"present": None, "answer": None, **also}
    st.button("Leave", icon=":material/close:", type="tertiary", on_click=url.write, kwargs=cleared)
