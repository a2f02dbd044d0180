"""Points out a judge's failing indicators, with a picture of the reason and a way to cure it."""

from html import escape
from pathlib import Path

import numpy as np
import streamlit as st

from ood_core.analysis.failing import Failure, failure_sentence, failures
from ood_core.base.arrays import Floats
from ood_core.judging.judge import MODES, Judge
from ood_core.study.study import Study
from ood_ui import palette, url
from ood_ui.text import plain

BINS = 40


def _histograms(found: Failure, measure: str) -> str:
    """In HTML, so that the map need not wait for a chart library."""
    tails = [np.quantile(values, [0.005, 0.995]) for values in (found.inside, found.outside)]
    ends = np.array([np.min(tails), np.max(tails)])

    def histogram(name: str, values: Floats, colour: palette.Colour) -> str:
        counts = np.histogram(values.clip(*ends), BINS, tuple(ends))[0]
        bars = "".join(f'<i style="height:{count / counts.max():.0%}"></i>' for count in counts)
        return (
            f"<p>{len(values):,} {name} tuning rows, median {np.median(values):.3g}</p>"
            f'<div class="bars" style="color:{colour.css}">{bars}</div>'
        )

    return (
        f'<figure class="failing" role="img" aria-label="{escape(measure)}, iD against OOD">'
        + histogram("iD", found.inside, palette.QUIET)
        + histogram("OOD", found.outside, palette.ACCENT)
        + f"<figcaption><span>{ends[0]:.3g}</span>{escape(measure)}<span>{ends[1]:.3g}</span>"
        "</figcaption></figure>"
    )


def _cure(judge: Judge, key: str, cure: str) -> None:
    if judge.detector not in MODES:
        url.write(judge=cure, pick=None)
        return
    cured = dict.fromkeys(cure if each == key else each for each in judge.indicators)
    url.write(judge=judge.detector, indicators=",".join(cured), pick=None)


def failing_indicators(study: Study, judge: Judge) -> None:
    title = study.ranked.title
    for found in failures(study, judge):
        label = plain(f"{title(found.key)} is {found.state} on this study. Why?")
        with st.expander(label, icon=":material/warning:", key=f"failing.{found.key}"):
            st.markdown(plain(failure_sentence(study, found)))
            st.html(Path(__file__).with_suffix(".css"))
            measure = "Length of the features" if found.by_length else f"{title(found.key)}'s score"
            st.html(_histograms(found, measure))
            if found.cure and found.key in study.ranked.members(judge):
                st.button(
                    plain(f"Use {title(found.cure)} instead"),
                    key=f"cure.{found.key}",
                    on_click=_cure,
                    args=(judge, found.key, found.cure),
                )
