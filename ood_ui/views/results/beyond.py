"""Every detector of a study on one metric, and any two of them against each other."""

import streamlit as st

from ood_core.detectors.combinations import COMBINATIONS
from ood_core.reproduction import tables
from ood_core.reproduction.experiments import ENSEMBLE
from ood_core.reproduction.measuring import METRIC_TITLES, Entry, Evaluation
from ood_ui import url
from ood_ui.views.results.headline import comparison
from ood_ui.views.results.reproduction import CLICK, show_table
from ood_ui.widgets.presets import waiting

GROUPS = {
    "chart": "As in the chart",
    "combinations": "Indicators joined",
    "indicators": "Indicators alone",
}
FITS = (
    "In brackets, the OODs that a detector was fitted on: **own**, held-out rows of the set "
    "being scored; **others**, the remaining sets, which is what a user would get; **all**, every "
    "set; **fgsm**, adversarial copies of iD rows."
)


def show_detectors(name: str, on: Evaluation, metric: str) -> None:
    group = url.choice("group", GROUPS, "chart")
    st.radio("Detectors", horizontal=True, **url.options("group", GROUPS, group))
    st.caption(f"{FITS} {CLICK}")
    entries = {
        "chart": tables.headline_entries(on, metric),
        "combinations": tables.combination_entries(on),
        "indicators": tables.indicator_entries(on),
    }[group]
    with waiting() as progress:
        table = tables.metric_table(on, entries, metric, progress=progress)
    show_table(table, name)
    shown = {entry.detector for entry in entries}
    if ideas := [f"**{c.title}.** {c.idea}" for key, c in COMBINATIONS.items() if key in shown]:
        st.caption("  \n".join(ideas))


def _pick(on: Evaluation, label: str, wanted: Entry, otherwise: Entry) -> Entry:
    entries = {f"{entry.detector}.{entry.fitted_on}": entry for entry in on.entries}
    default = ".".join(wanted if wanted in on.entries else otherwise)
    chosen = url.choice(label.lower(), entries, default)
    titles = {key: on.title(entry) for key, entry in entries.items()}
    st.selectbox(f"Detector {label}", width=300, **url.options(label.lower(), titles, chosen))
    return entries[chosen]


def show_duel(name: str, on: Evaluation, metric: str) -> None:
    with st.container(horizontal=True):
        first = _pick(on, "A", Entry("extended", "own"), on.entries[-1])
        second = _pick(on, "B", ENSEMBLE, on.entries[0])
    st.caption(
        "Both are scored on the same resamples of the test rows, so these paired intervals can "
        f"decide what two overlapping ones cannot. {FITS}"
    )
    with waiting() as progress:
        table = tables.lead_table(on, first, second, progress)
    if sentence := comparison(on, first, second, metric):
        st.markdown(f"On mean {METRIC_TITLES[metric]}, in points: {sentence}")
    show_table(table, name)
