"""The paper's Figure 3, and an ensemble of the visitor's own."""

from dataclasses import replace

import plotly.graph_objects as go
import streamlit as st

from ood_core.detectors.indicators import INDICATORS
from ood_core.toy import Scene, SceneResults
from ood_core.toy.scene import OFFERED, RULES
from ood_core.toy.scene_results import OWN, Member, members_of
from ood_ui.scene import captions
from ood_ui.scene.address import read_alpha
from ood_ui.scene.controls import knob, ladder
from ood_ui.scene.panels import colour_of
from ood_ui.views.moons.panes import FIGURE_2, FIGURE_3
from ood_ui.views.moons.stage import tiles

STRENGTHS = (0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0, 10_000.0)
RULE_NAMES = {"or": "OR", "max": "Max", "linear": "Linear"}
RULE_IDEAS = {
    "or": "Equation 1: the indicator with the smallest p-value decides.",
    "max": (
        "Equation 2: the indicator furthest over its threshold decides. Each threshold is the iD "
        "95th percentile, and each distance is in iD standard deviations."
    ),
    "linear": (
        "Equation 3: a weighted sum of standardised scores. Logistic regression learns the weights "
        "from points of the clusters that are not counted."
    ),
}


def _tnr_chart(results: SceneResults, alpha: float) -> go.Figure:
    keys = [*FIGURE_2[:-1], *FIGURE_3]
    rates = [results.caught(key, alpha) for key in keys]
    bars = go.Bar(
        x=[rate.share for rate in rates],
        y=[results.title(key) for key in keys],
        orientation="h",
        marker_color=[colour_of(key).now for key in keys],
        marker_opacity=[1 if key == "ensemble" else 0.65 for key in keys],
        text=[f"{rate.share:.1%}" for rate in rates],
        textposition="outside",
        cliponaxis=False,
        hovertext=[str(rate) for rate in rates],
        hoverinfo="text",
    )
    layout = {
        "height": 320,
        "margin": {"l": 0, "r": 45, "t": 10, "b": 0},
        "xaxis": {
            "title": f"True negative rate (TNR), of {rates[0].total:,} OODs",
            "range": [0, 1],
            "tickformat": ".0%",
            "fixedrange": True,
        },
        "yaxis": {"autorange": "reversed", "fixedrange": True},
    }
    return go.Figure(bars, layout)


def ensemble_against_its_parts(results: SceneResults) -> None:
    if obstacle := results.obstacle("ensemble"):
        st.info(f"The ensemble cannot be fitted. {obstacle}")
        return
    alpha = read_alpha()
    st.markdown(captions.ensemble_sentence(results, alpha))
    left, right = st.columns([1, 1.9], gap="medium")
    with right:
        tiles("parts", results, FIGURE_3, slider=True)
    left.plotly_chart(_tnr_chart(results, alpha), key="tnr", config={"displayModeBar": False})
    left, right = st.columns([1, 1.9], gap="medium", vertical_alignment="center")
    with left:
        strength = knob("c", results.scene.c, lambda scene, c: replace(scene, c=c))
        ladder("Freedom of the weights", STRENGTHS, results.scene.c, **strength)
    right.caption(
        "Detector 1 weighs Mahalanobis with ODIN, Detector 2 class PCA with conformance, and the "
        "ensemble all four, each by logistic regression. The ensemble's lead depends on how far "
        "the weights may grow: this is scikit-learn's C, and every study uses 1."
    )


def _with_members(scene: Scene, members: list[str]) -> Scene:
    return replace(scene, ensemble=scene.ensemble._replace(members=tuple(members)))


def _with_rule(scene: Scene, rule: str) -> Scene:
    return replace(scene, ensemble=scene.ensemble._replace(rule=rule))


def _indicator_name(key: str) -> str:
    facts = INDICATORS[key].facts
    return f"{facts.title} ({facts.uncertainty.short})"


def _member_row(member: Member) -> dict[str, str]:
    return {
        "Indicator": _indicator_name(member.key),
        "Weight": "equal" if member.weight is None else f"{member.weight:+.2f}",
        "Catches that it leads": member.leads.fraction,
    }


def own_ensemble(results: SceneResults) -> None:
    (members, rule), alpha = results.scene.ensemble, read_alpha()
    left, middle, right = st.columns(3, gap="medium")
    with left:
        st.multiselect(
            "Indicators",
            OFFERED,
            format_func=_indicator_name,
            select_all=False,
            wrap=True,
            **knob("members", list(members), _with_members),
        )
        chosen = knob("rule", rule, _with_rule)
        st.segmented_control(
            "Rule", list(RULES), format_func=RULE_NAMES.__getitem__, required=True, **chosen
        )
        st.caption(RULE_IDEAS[rule])
    with middle:
        tiles("own", results, [OWN], slider=True)
    if not results.obstacle(OWN):
        right.markdown(f"**{captions.catches_sentence(results, OWN, alpha)}**")
        right.markdown(captions.false_alarm_sentence(results, alpha))
        if stall := captions.stall_sentence(results, alpha):
            right.info(stall)
        rows = [_member_row(member) for member in members_of(results, OWN, alpha)]
        right.table(rows, border="horizontal", hide_index=True)
        right.caption("An indicator leads where it adds most to the score. A tie counts for each.")
