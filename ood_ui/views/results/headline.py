"""The top of the page: the study, the metric, the chart and what it shows."""

import streamlit as st

from ood_core.reproduction.claims import TOY
from ood_core.reproduction.experiments import (
    BASELINES,
    ENSEMBLE,
    EXPERIMENTS,
    is_benchmark,
    network_difference,
    published_beside,
)
from ood_core.reproduction.findings import ClaimOutcome
from ood_core.reproduction.measuring import METRIC_TITLES, Entry, Evaluation
from ood_core.reproduction.tables import headline_entries, metric_table
from ood_core.rows.sets import IN_SET
from ood_core.shipped.recipes import NETWORK_TITLES
from ood_core.study.cache import per_study
from ood_ui import url
from ood_ui.study import studies
from ood_ui.text import plain
from ood_ui.views.results.chart import show_chart
from ood_ui.widgets.presets import switch, waiting

_evaluation = per_study(Evaluation)


def evaluation_of(name: str) -> Evaluation:
    return _evaluation(studies.by_name(name))


def our_evaluations() -> dict[str, Evaluation]:
    """Those of the recipes, shipped or added in full by `rebuild`, and the half-moons."""
    found = {name: evaluation_of(name) for name in studies.named_folders()}
    return {name: on for name, on in found.items() if name == TOY or is_benchmark(on.study)}


MEANINGS = {
    "tnr95": "the share of OODs that are caught while 95% of iD rows pass",
    "auroc": "the chance that an OOD scores above an iD row; 50 is a coin toss",
    "dtacc": "the best balanced accuracy at any threshold",
    "aupr_in": "the average precision of passing iD rows",
    "aupr_out": "the average precision of flagging OODs",
}
_VERBS = {
    ClaimOutcome.HOLDS: "beats",
    ClaimOutcome.FAILS: "trails",
    ClaimOutcome.UNDECIDED: "cannot be told from",
}


def controls() -> tuple[str, str]:
    """The study's name and the metric."""
    name, metric = studies.chosen_name("cifar10"), url.choice("metric", METRIC_TITLES, "auroc")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        studies.picker(name)
        switch("Metric", "metric", METRIC_TITLES, metric, labelled=True)
        st.caption(f"{METRIC_TITLES[metric]} is {MEANINGS[metric]}. Higher is better.")
    return name, metric


def comparison(on: Evaluation, first: Entry, second: Entry, metric: str) -> str:
    """A sentence of Markdown on the mean over the study's sets; empty if either is unmeasured."""
    if not (on.has(first) and on.has(second)):
        return ""
    lead = on.lead(first, second, metric)
    verb = _VERBS[ClaimOutcome.above(lead.interval)]
    return f"{plain(on.title(first))} **{verb}** {plain(on.title(second))}: {lead.text(True)}."


def _below_chance(on: Evaluation) -> str:
    """Mahalanobis can rank OODs as more ordinary than iD rows, which would look like a bug."""
    plain_one, unit = Entry("mahalanobis"), Entry("mahalanobis_unit")
    if not on.has(unit) or on.estimate(plain_one, "auroc").interval[1] >= 50:
        return ""
    if (mended := on.estimate(unit, "auroc")).interval[0] <= 50:
        return ""
    return (
        " Mahalanobis is below chance here because of the features' lengths: on features of "
        f"length one, its mean AUROC is {mended.value:.1f}."
    )


def show_headline(on: Evaluation, metric: str) -> None:
    experiment = EXPERIMENTS["main" if metric in EXPERIMENTS["main"].metrics else "aupr"]
    setting = experiment.nearest_setting(on.study)
    with waiting() as progress:
        entries = headline_entries(on, metric)
        table = metric_table(on, entries, metric, (experiment, setting), progress)
    show_chart(on, table, NETWORK_TITLES[setting.network] if setting else "")

    baseline = max(filter(on.has, BASELINES), key=lambda each: on.estimate(each, metric).value)
    rival = ENSEMBLE if on.has(ENSEMBLE) else baseline
    usable = Entry("extended", "others" if on.has(Entry("extended", "others")) else "own")
    pairs = (ENSEMBLE, baseline), (usable, rival), (Entry("ood_free"), rival)
    sentences = " ".join(comparison(on, *pair, metric) for pair in pairs)
    st.markdown(f"On mean {METRIC_TITLES[metric]}, in points: {sentences}")
    st.caption(
        f"{plain(on.study.manifest.title)}: {on.size(IN_SET):,} iD and "
        f"{sum(map(on.size, on.sets)):,} OOD test rows. Whiskers and brackets are 95% bootstrap "
        "intervals, and each panel has its own scale. The paper's detectors come first, with a "
        "dotted line at its ensemble. The best indicator is picked with hindsight."
        + (f" {plain(network_difference(on.study, setting))}" if setting else "")
        + _below_chance(on)
    )
    if published := published_beside(on.study):
        st.caption(f":material/menu_book: {plain(published)}")
    studies.caveats(on.study)
