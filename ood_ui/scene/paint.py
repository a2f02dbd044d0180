"""Training points that the visitor paints, stroke by stroke."""

from collections.abc import Sequence
from itertools import accumulate, takewhile

import streamlit as st

from ood_core.toy import Scene, limits
from ood_core.toy.scene import with_paint
from ood_ui import url
from ood_ui.scene.address import edit_scene, read_scene
from ood_ui.scene.panels import class_name
from ood_ui.text import with_and

POINTS_A_DAB = 3
POINTS_A_PRESS = 25
_ASKED = "scene.classes_asked"


def _brush(scene: Scene) -> int:
    """The class that is painted. It may have gone since it was chosen."""
    return min(url.integer("brush", 0, int(limits.CLASSES.high) - 1, 0), scene.training.classes - 1)


def _strokes(scene: Scene) -> list[int]:
    """The sizes of the last strokes, the newest first. The URL has them, to outlast a reload."""

    def parse(text: str) -> list[int]:
        sizes = [int(size) for size in text.split("~")]
        if min(sizes) < 1 or sum(sizes) > len(scene.training.painted):
            raise ValueError(text)
        return sizes

    return url.read("strokes", parse, [])


def _text(strokes: Sequence[int]) -> str | None:
    return "~".join(map(str, strokes)) or None


def _write(scene: Scene, strokes: Sequence[int]) -> None:
    edit_scene(lambda _: scene, strokes=_text(strokes))


def paint(places: Sequence[Sequence[float]], each: int = POINTS_A_DAB) -> None:
    """As much of a stroke as there is room for."""
    scene, points = read_scene(), [place for place in places for _ in range(each)]
    kept = points[: int(limits.PAINTED.high) - len(scene.training.painted)]
    if len(kept) < len(points):
        st.toast(
            f"A scene holds {limits.PAINTED.high} painted points, so {len(points) - len(kept):,} "
            f"of these {len(points):,} were left out. Undo or Clear makes room.",
            icon=":material/block:",
        )
    if kept:
        strokes = [len(kept), *_strokes(scene)]
        edit_scene(lambda scene: with_paint(scene, kept, _brush(scene)), strokes=_text(strokes))


def _undo() -> None:
    """If a link does not say where its strokes end, a press's worth of the last class goes."""
    scene = read_scene()
    painted, strokes = scene.training.painted, _strokes(scene)
    last = takewhile(lambda point: point.label == painted[-1].label, reversed(painted))
    size = strokes[0] if strokes else min(len(list(last)), POINTS_A_PRESS)
    _write(scene.retrained(painted=painted[: len(painted) - size]), strokes[1:])


def _clear() -> None:
    _write(read_scene().retrained(painted=()), [])


def _set_classes(classes: int) -> None:
    st.session_state.pop(_ASKED, None)
    scene = read_scene()
    newest_first, sizes = scene.training.painted[::-1], _strokes(scene)
    strokes = (
        newest_first[end - size : end] for size, end in zip(sizes, accumulate(sizes), strict=True)
    )
    left = (sum(point.label < classes for point in stroke) for stroke in strokes)
    _write(scene.retrained(classes=classes), [size for size in left if size])


def ask_for_classes(classes: int) -> None:
    """For a callback. If paint would go with a class, `question_of_classes` asks first."""
    training = read_scene().training
    if any(point.label >= classes for point in training.painted):
        st.session_state[_ASKED] = training, classes
    else:
        _set_classes(classes)


def question_of_classes(scene: Scene) -> None:
    training, classes = st.session_state.get(_ASKED, (None, 0))
    if training != scene.training:
        st.session_state.pop(_ASKED, None)
        return
    lost = [point.label for point in training.painted if point.label >= classes]
    names = with_and([class_name(label).lower() for label in sorted(set(lost))])
    with st.container(gap="xsmall"):
        st.warning(f"With {classes} classes, the paint of {names} goes: {len(lost)} points.")
        row = st.container(horizontal=True, gap="xsmall")
        row.button(
            f"Keep {training.classes} classes", on_click=st.session_state.pop, args=(_ASKED, None)
        )
        row.button("Remove that paint", on_click=_set_classes, args=(classes,))


def _paint_typed() -> None:
    paint([(st.session_state["paint.x"], st.session_state["paint.y"])], POINTS_A_PRESS)


def paint_pane(scene: Scene) -> None:
    count = len(scene.training.painted)
    st.segmented_control(
        "Draw on input space to add training points of",
        range(scene.training.classes),
        format_func=class_name,
        required=True,
        **url.bound("brush", _brush(scene)),
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for axis in "xy":
            shown = st.session_state.get(key := f"paint.{axis}", 0.0)
            st.number_input(axis, value=shown, key=key, width=80, **limits.POSITION.of_control)
        st.button(f"Paint {POINTS_A_PRESS} here", on_click=_paint_typed)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Undo", on_click=_undo, disabled=not count)
        st.button("Clear", on_click=_clear, disabled=not count)
        st.caption(f"{count} painted, of {limits.PAINTED.high} at most")
    st.caption("Test points are not painted, so false alarms still count the original shape.")
