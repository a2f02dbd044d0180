"""What a study's pages point out: maps that are on their way, and indicators that fail."""

from html import escape
from pathlib import Path

import numpy as np
import streamlit as st

from ood_core.analysis.failing import Failure, failure_sentence, failures
from ood_core.base.arrays import Floats
from ood_core.judging.judge import MODES, Judge
from ood_core.study.layout_jobs import Fitting, fitting_state, queue_layouts
from ood_core.study.study import Study
from ood_ui import palette, url
from ood_ui.study.studies import may_change
from ood_ui.text import plain

REFRESH_SECONDS = 2


@st.fragment(run_every=REFRESH_SECONDS)
def _under_way(study: Study) -> None:
    state = fitting_state(study)
    if state is Fitting.FAILED:
        url.rerun()
    if state is Fitting.RUNNING:
        st.caption("t-SNE and UMAP follow in the background.")


def layout_status(study: Study) -> None:
    state = fitting_state(study)
    if state is Fitting.RUNNING:
        _under_way(study)
    elif state is Fitting.FAILED:
        st.warning(
            "The fitting of t-SNE and UMAP stopped before it was finished, perhaps for lack of "
            "memory. No verdict depends on them.",
            icon=":material/warning:",
        )
        if study.part("scoring").exists() and may_change(study):
            st.button(
                "Fit them again",
                key=f"refit.{study.manifest.build}.{study.folder}",
                on_click=_refit,
                args=(study,),
            )


def _refit(study: Study) -> None:
    try:
        queue_layouts(study)
    except OSError:
        st.toast("The server cannot write to this study's folder.", icon=":material/error:")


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
            st.html(Path(__file__).with_name("failing_indicators.css"))
            measure = "Length of the features" if found.by_length else f"{title(found.key)}'s score"
            st.html(_histograms(found, measure))
            if found.cure and found.key in study.ranked.members(judge):
                st.button(
                    plain(f"Use {title(found.cure)} instead"),
                    key=f"cure.{found.key}",
                    on_click=_cure,
                    args=(judge, found.key, found.cure),
                )
