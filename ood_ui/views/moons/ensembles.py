"""The paper's Figure 3, and an ensemble of the visitor's own."""

from dataclasses import replace
from typing import Any

import streamlit as st

from ood_core.detectors.indicators import INDICATORS
from ood_core.toy import SceneResults
from ood_core.toy.scene import OFFERED, RULES
from ood_core.toy.scene_results import OWN, Member, members_of
from ood_ui.scene import captions
from ood_ui.scene.address import read_alpha
from ood_ui.scene.controls import knob, ladder
from ood_ui.scene.panels import colour_of
from ood_ui.views.moons.panes import FIGURE_2, FIGURE_3
from ood_ui.views.moons.stage import tiles
from ood_ui.widgets.charts import plot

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


def _tnr_chart(results: SceneResults, alpha: float) -> None:
    keys = [*FIGURE_2[:-1], *FIGURE_3]
    rates = [results.caught(key, alpha) for key in keys]
    bars = {
        "type": "bar",
        "x": [rate.share for rate in rates],
        "y": [results.title(key) for key in keys],
        "orientation": "h",
        "marker_color": [colour_of(key).now for key in keys],
        "marker_opacity": [1 if key == "ensemble" else 0.65 for key in keys],
        "text": [f"{rate.share:.1%}" for rate in rates],
        "textposition": "outside",
        "cliponaxis": False,
        "hovertext": [str(rate) for rate in rates],
        "hoverinfo": "text",
    }
    title = f"True negative rate (TNR), of {rates[0].total:,} OODs"
    layout = {
        "margin": {"l": 0, "r": 45, "t": 10, "b": 0},
        "xaxis": {"title": title, "range": [0, 1], "tickformat": ".0%", "fixedrange": True},
        "yaxis": {"autorange": "reversed", "fixedrange": True},
    }
    plot([bars], layout, f"{title}, for each detector", 320, key="tnr")


def ensemble_against_its_parts(results: SceneResults) -> None:
    if obstacle := results.obstacle("ensemble"):
        st.info(f"The ensemble cannot be fitted. {obstacle}")
        return
    alpha = read_alpha()
    st.markdown(captions.ensemble_sentence(results, alpha))
    left, right = st.columns([1, 1.9], gap="medium")
    with right:
        tiles("parts", results, FIGURE_3, slider=True)
    with left:
        _tnr_chart(results, alpha)
    left, right = st.columns([1, 1.9], gap="medium", vertical_alignment="center")
    with left:
        strength = knob("c", results.scene.c, lambda scene, c: replace(scene, c=c))
        ladder("Freedom of the weights", STRENGTHS, results.scene.c, **strength)
    right.caption(
        "Detector 1 weighs Mahalanobis with ODIN, Detector 2 class PCA with conformance, and the "
        "ensemble all four, each by logistic regression. The ensemble's lead depends on how far "
        "the weights may grow: this is scikit-learn's C, and every study uses 1."
    )


def _ensemble_knob(field: str, value: object) -> dict[str, Any]:
    return knob(field, value, lambda scene, new: scene.with_ensemble(**{field: new}))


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
            **_ensemble_knob("members", list(members)),
        )
        chosen = _ensemble_knob("rule", rule)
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
