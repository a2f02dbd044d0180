"""The column of controls beside the scene, one pane at a time."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from ood_core.base.stats.softmax import softmax
from ood_core.detectors.indicators import INDICATORS, Family
from ood_core.toy import Scene, SceneResults, limits
from ood_core.toy.scene import OFFERED, with_new_cluster
from ood_core.toy.scene_results import OWN, Probe
from ood_ui import url
from ood_ui.scene.address import (
    edit_scene,
    move_probe,
    read_alpha,
    read_probe,
    read_scene,
    trained,
    write_probe,
)
from ood_ui.scene.captions import scene_sentence
from ood_ui.scene.controls import data_pane, knob, network_pane, number_box
from ood_ui.scene.paint import paint_pane
from ood_ui.scene.panels import class_name
from ood_ui.scene.parameters import PAPER_ALPHA
from ood_ui.text import with_and

FIELDS = {"x": limits.POSITION, "y": limits.POSITION, "spread": limits.SPREAD}


def _with_field(name: str, field: str, scene: Scene, value: Any) -> Scene:
    clusters = (
        cluster._replace(**{field: round(value, 2)}) if cluster.name == name else cluster
        for cluster in scene.clusters
    )
    return replace(scene, clusters=tuple(clusters))


def cluster_pane(scene: Scene) -> None:
    st.button(
        "Add a cluster",
        icon=":material/add:",
        on_click=edit_scene,
        args=(with_new_cluster,),
        disabled=not scene.free_names,
    )
    for cluster in scene.clusters:
        name = cluster.name
        row = st.container(horizontal=True, gap="xsmall", vertical_alignment="bottom")
        for field, limit in FIELDS.items():
            value = knob(name + field, getattr(cluster, field), partial(_with_field, name, field))
            with row:
                number_box(f"{name}: {field}", limit, value, width=88)
        remove = partial(Scene.without, name=name)
        row.button(f"Remove {name}", on_click=edit_scene, args=(remove,))


FIGURE_2 = ("mahalanobis_global", "pca", "sbp", "dknn", "ensemble")
FIGURE_3 = ("detector1", "detector2", "ensemble")
DETECTORS = tuple(dict.fromkeys([*FIGURE_2, *FIGURE_3, OWN, *OFFERED]))
SOFTMAX = "softmax"


def shown_detector() -> str | None:
    """The detector whose region shades input space, in place of the softmax."""
    return url.choice("region", DETECTORS, None)


def region_picker(
    results: SceneResults, options: tuple[str, ...], shown: str, **arguments: Any
) -> None:
    st.selectbox(
        "Shade input space by",
        options,
        format_func=lambda key: "The softmax" if key == SOFTMAX else results.title(key),
        **arguments,
        **url.control(
            "scene.region",
            shown,
            lambda key: url.write(region=None if key == SOFTMAX else key, answer=None),
        ),
    )


def _with_setting(key: str, name: str, scene: Scene, value: float) -> Scene:
    return scene.with_setting(key, name, round(float(value), 6))


def _settings(scene: Scene, key: str) -> None:
    for name, limit in limits.SETTINGS[key].items():
        label, change = (
            f"{INDICATORS[key].facts.title}: {limit.title}",
            partial(_with_setting, key, name),
        )
        value = type(getattr(INDICATORS[key], name))(scene.setting(key, name))
        arguments = knob(f"{key}.{name}", value, change)
        if isinstance(value, bool):
            st.toggle(label, **arguments)
        else:
            st.slider(label, format="%g", **limit.of_control, **arguments)


def detector_pane(results: SceneResults) -> None:
    scene = results.scene
    region_picker(results, (SOFTMAX, *DETECTORS), shown_detector() or SOFTMAX)
    for key in FIGURE_2:
        if key in limits.SETTINGS:
            _settings(scene, key)
    with st.expander("Other indicators' settings"):
        st.caption("A detector that learns weights also chooses its own k for conformance.")
        for key in limits.SETTINGS:
            if key not in FIGURE_2:
                _settings(scene, key)
    if scene.settings:
        st.button("Reset the settings", on_click=edit_scene, args=(partial(replace, settings=()),))


def _score_row(probe: Probe, key: str, alpha: float) -> dict[str, str]:
    score, p, flagged = probe.reading(key, alpha)
    return {
        "Detector": probe.results.title(key),
        "Score": f"{score:.3g}",
        "p-value": f"{p:.4f}" if p < 0.01 else f"{p:.2f}",
        "Flags": "**yes**" if flagged else "no",
    }


def _readings(probe: Probe, keys: Iterable[str]) -> None:
    rows = [_score_row(probe, key, read_alpha()) for key in keys if not probe.results.obstacle(key)]
    st.table(rows, border="horizontal", hide_index=True)


def _is_quick(key: str) -> bool:
    return key not in INDICATORS or INDICATORS[key].facts.family is not Family.SURVEYED


def _footer(probe: Probe) -> None:
    x = url.control("probe.x", probe.x, lambda x: move_probe(x=x))
    y = url.control("probe.y", probe.y, lambda y: move_probe(y=y))
    row = st.container(horizontal=True, gap="xsmall", vertical_alignment="bottom")
    with row:
        number_box("Probe: x", limits.POSITION, x, width=88)
        number_box("Probe: y", limits.POSITION, y, width=88)
    more = row.popover("More scores", key="probe-more", on_change="rerun")
    row.button("Remove", on_click=lambda: url.write(probe=None))
    if more.open:
        with more:
            st.caption("A high score means OOD. Its p-value is the share of iD points as high.")
            others = (key for key in DETECTORS if key not in FIGURE_2)
            _readings(probe, [key for key in others if _is_quick(key) or key == shown_detector()])


def probe_pane(results: SceneResults) -> None:
    if not (probe := read_probe(results)):
        st.markdown("Click anywhere in input space to see what each detector says there.")
        st.button("Place a probe", on_click=write_probe, args=(0.5, 1.5))
        return
    shares, votes = softmax(probe.outputs.logits)[0], probe.votes
    neighbours = with_and([f"{n} of {class_name(at).lower()}" for at, n in enumerate(votes) if n])
    st.markdown(
        f"**{class_name(int(shares.argmax()))}**, with softmax {shares.max():.3f}. "
        f"Its nearest training points in penultimate space: {neighbours}."
    )
    _readings(probe, FIGURE_2)
    _footer(probe)


OF_SCENE = {
    "data": data_pane,
    "network": network_pane,
    "clusters": cluster_pane,
    "paint": paint_pane,
}
OF_TRIAL = {"probe": probe_pane, "detectors": detector_pane}
PANES = (*OF_SCENE, *OF_TRIAL)
PANE_HEIGHT = 326
OWN_REGION = "scene.own_region"  # the shading to go back to after presenting


def open_pane() -> str:
    return url.choice("pane", PANES, "data")


def _reset() -> None:
    url.write(**{name: None for name in url.current() if name != "pane"})


def _present() -> None:
    st.session_state[OWN_REGION] = url.raw("region")
    url.write(present=1, answer=None)


def page_buttons() -> None:
    st.button(
        "Reset",
        icon=":material/restart_alt:",
        help="Back to the paper's scene",
        on_click=_reset,
        disabled=not url.current().items() - {("pane", open_pane()), ("alpha", str(PAPER_ALPHA))},
    )
    st.button("Present", icon=":material/present_to_all:", on_click=_present)


def controls() -> None:
    pane, scene = open_pane(), read_scene()
    offered = url.options("pane", {each: each.capitalize() for each in PANES}, pane)
    st.pills(
        "What to change",
        required=True,
        label_visibility="collapsed",
        width="stretch",
        wrap=True,
        **offered,
    )
    with st.container(height=PANE_HEIGHT, border=False, key=f"pane-{pane}"):
        if pane in OF_SCENE:
            OF_SCENE[pane](scene)
        else:
            OF_TRIAL[pane](trained(scene))
        if pane in ("data", "network"):
            st.caption(scene_sentence(trained(scene)))
