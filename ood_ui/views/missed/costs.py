"""What a threshold costs and buys: the scores, the ROC curves, and the classifier's accuracy."""

from html import escape

import numpy as np
import streamlit as st

from ood_core.analysis.outcomes import Outcomes
from ood_core.base.stats.metrics import roc_curve
from ood_core.base.stats.rates import Rate
from ood_core.judging.judge import MODES
from ood_ui import palette
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.widgets.charts import dots, plot, rule

BINS, HEIGHT = 24, 340
CURVE_POINTS = 400
TAILS = (0.5, 99.5)  # percentiles; scores beyond them join the end bins


def _sets(judged: JudgedSets) -> list[tuple[str, palette.Colour, Outcomes]]:
    study = judged.study
    return [
        (
            escape(study.set_info(name).title),
            palette.of_set(study.name, name, study.manifest.sets.index(study.set_info(name))),
            Outcomes(study, judged.judge, (name,)),
        )
        for name in judged.sets
    ]


def _histograms(judged: JudgedSets) -> None:
    scores = judged.study.ranked.judge_scores(judged.judge)
    low, high = np.percentile(scores[judged.rows], TAILS)
    flagged = scores[judged.verdicts.flagged]
    lines = []
    if len(flagged):
        low, high = min(low, flagged.min()), max(high, flagged.min())
        label = {"text": " flagged →", "textposition": "end", "textangle": 0}
        lines = [rule("x", flagged.min(), label=label | {"xanchor": "left", "yanchor": "top"})]
    edges = np.histogram_bin_edges([low, high], BINS)
    groups = [("iD", palette.FALSE_ALARM, judged.outcomes.inside)]
    groups += [(t, c, np.concatenate([o.oods, o.unlabelled])) for t, c, o in _sets(judged)]
    traces = [
        {
            "name": f"{title} ({len(rows):,})",
            "x": (edges[1:] + edges[:-1]) / 2,
            "y": np.histogram(np.clip(scores[rows], low, high), edges)[0] / max(1, len(rows)),
            "mode": "lines",
            "line": {"shape": "hvh", "color": colour.now},
            "fill": None if at else "tozeroy",
        }
        for at, (title, colour, rows) in enumerate(groups)
    ]
    unit = "−log10 p" if judged.judge.detector in MODES or judged.judge.per else "Score"
    layout = {
        "xaxis": {"title": f"{unit} by {escape(judged.judge_name)} (tails in the end bins)"},
        "yaxis": {"title": "Share of the set", "tickformat": ".0%"},
        "shapes": lines,
    }
    plot(traces, layout, "Each set's scores, with the threshold", HEIGHT)


def _curves(judged: JudgedSets) -> None:
    scores, traces = judged.study.ranked.judge_scores(judged.judge), []
    for title, colour, outcomes in _sets(judged):
        if not len(outcomes.oods):
            continue
        alarms, caught = roc_curve(scores[outcomes.inside], scores[outcomes.oods])
        kept = np.unique(np.linspace(0, len(alarms) - 1, CURVE_POINTS).astype(int))
        shared = {"name": title, "legendgroup": title}
        curve = {"x": alarms[kept], "y": caught[kept], "line": {"color": colour.now}}
        point = dots(
            [outcomes.false_alarm_rate.share], [1 - outcomes.missed_rate.share], colour, size=12
        )
        traces += [{**shared, **curve, "mode": "lines"}, {**shared, **point, "showlegend": False}]
    if traces:
        share = {"tickformat": ".0%", "hoverformat": ".1%", "range": [-0.02, 1.03]}
        layout = {
            "xaxis": {"title": "False alarms (the dots are this threshold)", **share},
            "yaxis": {"title": "OODs caught", **share},
        }
        plot(traces, layout, "ROC curves, with the operating point", HEIGHT)


def _figure(label: str, rate: Rate, more: str) -> None:
    if rate.total:
        with st.container(border=True, gap="xxsmall"):
            st.metric(label, rate.percent)
            st.caption(f"{rate.fraction} {more}")


def costs(judged: JudgedSets) -> None:
    left, right = st.columns(2)
    with left:
        _histograms(judged)
    with right:
        _curves(judged)
    outcomes = judged.outcomes
    with st.container(horizontal=True):
        wrong = ", each given a wrong class" * judged.study.has_classes
        _figure("OODs that get through", outcomes.missed_rate, f"OODs{wrong}")
        _figure("False alarms", outcomes.false_alarm_rate, "iD rows are turned away")
        before = f"accepted iD rows; {judged.study.accuracy.share:.1%} with no detector"
        _figure("Accuracy on accepted iD rows", outcomes.accepted_accuracy, before)
        wrong_anyway = outcomes.misclassified_alarms
        _figure("False alarms misclassified anyway", wrong_anyway, "labelled false alarms")
