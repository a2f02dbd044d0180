"""The scene, the false-alarm rate and the probe, as a page's URL holds them."""

from collections.abc import Callable

import streamlit as st

from ood_core.base.errors import ExplorerError
from ood_core.toy import Scene, SceneResults, limits, results_of
from ood_core.toy.scene_results import Probe
from ood_ui import navigation, url
from ood_ui.scene.parameters import (
    HIGHEST_ALPHA,
    NAMES,
    PAPER_ALPHA,
    from_parameters,
    to_parameters,
)


def read_scene() -> Scene:
    scene, mangled = from_parameters(url.current())
    for name in mangled:
        url.refuse(name)
    return scene


def edit_scene(change: Callable[[Scene], Scene], done: bool = True, **also: object) -> None:
    """For callbacks. The address bar waits until a drag is `done`. `also` is written with it."""
    try:
        scene = change(read_scene())
    except ExplorerError as error:
        st.toast(str(error), icon=":material/block:")
        return
    (url.write if done else url.hold)(**dict.fromkeys(NAMES) | to_parameters(scene) | also)


def read_alpha() -> float:
    return url.number("alpha", 0.001, HIGHEST_ALPHA, PAPER_ALPHA)


def write_alpha(alpha: float) -> None:
    url.write(alpha=f"{alpha:g}")


def scene_button(page: str, label: str) -> None:
    """Opens this scene there. A link would be written before a number that is still being typed."""
    if st.button(f":primary[{label} →]", type="tertiary"):
        # The rate is always named, since a bare address returns to where that page was left.
        view = {"alpha": f"{read_alpha():g}", "strokes": url.raw("strokes")}
        navigation.go(page, **to_parameters(read_scene()), **view)


def _place(text: str) -> tuple[float, float]:
    x, y = map(float, text.split("_"))
    limits.POSITION.check(x, y)
    return x, y


def read_probe(results: SceneResults) -> Probe | None:
    place = url.read("probe", _place, None)
    return Probe(results, *place) if place else None


def write_probe(x: float, y: float, **also: object) -> None:
    url.write(probe=f"{round(x, 2):g}_{round(y, 2):g}", **also)


def move_probe(**place: float) -> None:
    """Along one axis. The other is read now, as it may have changed since the page was drawn."""
    x, y = url.read("probe", _place, (0.0, 0.0))
    write_probe(place.get("x", x), place.get("y", y))


def trained(scene: Scene) -> SceneResults:
    with st.spinner("Training the classifier"):
        return results_of(scene)
