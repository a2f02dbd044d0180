"""What becomes of a picture as it is spoilt: its verdict, its p-values and its place on the map."""

from dataclasses import replace
from functools import partial
from html import escape

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ood_core.analysis.reasons import Explanation
from ood_core.analysis.sweeps import Examined, Examiner, Sweep
from ood_core.base.stats.rates import percent
from ood_core.detectors.indicators import Uncertainty
from ood_core.inputs.pictures.distortions import DISTORTIONS
from ood_core.inputs.pictures.lookup import inline_picture
from ood_ui import palette
from ood_ui.study import explained, row_parts
from ood_ui.study.feature_map import P_TICKS, map_panel
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.study.view import TITLES, View, projections_of
from ood_ui.text import plain
from ood_ui.views.try_picture.tried_picture import Treatment, TriedPicture, start_from
from ood_ui.widgets.canvas import Line, Pin, canvas
from ood_ui.widgets.charts import Spec, plot, rule, ticks

SHOWN_SIDE = 280
KINDS = {
    Uncertainty.EPISTEMIC: ("EU indicators", "square"),
    Uncertainty.ALEATORIC: ("AU indicators", "triangle-up"),
}


def verdict(
    judged: JudgedSets,
    examiner: Examiner,
    tried: TriedPicture,
    treatment: Treatment,
    sweep: Sweep,
    aside: DeltaGenerator,
) -> Explanation:
    explanation = sweep.explanation(judged.asked, treatment.step)
    changes = ["inverted"] * treatment.inverted + [
        f"{key} {amount}{DISTORTIONS[key].unit}"
        for key, amount in treatment.amounts.items()
        if amount
    ]
    title = tried.title + (f" ({', '.join(changes)})" if changes else "")
    note = (
        f"Scaled down to {examiner.working_side} pixels, which may shift its scores a little."
        if tried.scaled_down
        else ""
    )
    if examiner.stretches and tried.row is None:
        note += " The study knows only tensors, so it is stretched to their size and range."
    picture = inline_picture(examiner.as_seen(sweep.pictures[treatment.step]), SHOWN_SIDE)
    tracing = row_parts.of_input(sweep, explanation, treatment.step)
    explained.summary(judged.study, explanation, title, picture, note, tracing=tracing, aside=aside)
    return explanation


def p_value_chart(judged: JudgedSets, treatment: Treatment, sweep: Sweep) -> None:
    distortion, alpha = DISTORTIONS[sweep.along], judged.judge.alpha
    amounts, guesses = list(distortion.amounts), sweep.new.predicted
    guessed = ", predicted %{text}" * judged.study.has_classes
    traces: list[Spec] = [
        {
            "name": KINDS[kind][0],
            "x": amounts,
            "y": p,
            "text": [escape(judged.study.classes[guess]) for guess in guesses],
            "hovertemplate": f"{kind.short} p-value %{{y:.2%}}{guessed}<extra></extra>",
            "line": {"color": palette.OF_UNCERTAINTY[kind].now},
            "marker": {
                "symbol": KINDS[kind][1],
                "size": [15 if step == treatment.step else 6 for step in range(len(p))],
                "opacity": 1,
            },
        }
        for kind, p in sweep.p_values(judged.judge).items()
    ]
    smallest = min(alpha, 1 / judged.study.calibration.scale.steps) / 1.6
    now = amounts[treatment.step]
    label = {"text": "flagged above this line", "textposition": "end", "yanchor": "bottom"}
    up = {"title": "p-value", "type": "log", "range": np.log10([1.6, smallest])}
    layout = {
        "margin": {"l": 0, "r": 5, "t": 0, "b": 0},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "itemsizing": "constant"},
        "xaxis": {
            "title": {"text": distortion.title, "standoff": 4},
            "ticksuffix": distortion.unit,
        },
        "yaxis": up | ticks({tick: percent(tick) for tick in P_TICKS}),
        "shapes": [
            rule("y", alpha, label=label),
            rule("x", now, dash="solid", width=1, layer="below"),
        ],
    }
    alt = f"The EU and AU indicators' p-values at each step of: {distortion.title}"
    plot(traces, layout, alt, 245)
    st.caption(
        "EU (epistemic) indicators ask how far it is from the training data, and AU (aleatoric) "
        f"ones how ambiguous its class is. These p-values are by {plain(judged.judge_name)}."
    )


def place_on_map(judged: JudgedSets, examined: Examined, step: int) -> None:
    projection = projections_of(judged.study)[0]
    places = examined.places(projection)[: step + 1]
    panel = replace(
        map_panel(View(judged, projection, "verdict", "", ()), None, None),
        pins=[Pin(*places[-1])],
        lines=[Line(places.tolist())] if step else [],
        zoom=None,
    )
    on_row = partial(start_from, judged)
    canvas("picture-map", [panel], height=400, threshold=judged.threshold, on_row=on_row)
    trail = " The line is the way it has come." if step else ""
    st.caption(
        f"The ring is its approximate place on the {TITLES[projection]} map: among the mapped "
        f"rows most like it, however far away they are.{trail}"
    )
