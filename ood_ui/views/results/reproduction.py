"""Tables of results, ours beside the paper's. Each of ours links to the rows that it misses."""

import re
import textwrap
from typing import Any

import streamlit as st

from ood_core.reproduction.experiments import EXPERIMENTS, Experiment, comparable, setting_of
from ood_core.reproduction.exports import NOT_MEASURED, as_csv, as_latex
from ood_core.reproduction.findings import ClaimOutcome
from ood_core.reproduction.measuring import Evaluation
from ood_core.reproduction.printed import PaperSetting
from ood_core.reproduction.tables import ResultCell, Table, experiment_table, printed_table
from ood_ui import navigation, url
from ood_ui.text import plain
from ood_ui.views.results.headline import our_evaluations
from ood_ui.widgets.components import mount
from ood_ui.widgets.presets import download_button, waiting

_SIDES = {
    ClaimOutcome.HOLDS: "ahead",
    ClaimOutcome.FAILS: "behind",
    ClaimOutcome.UNDECIDED: "undecided",
}


def _missed(study: str, cell: ResultCell) -> dict[str, str] | None:
    """The Missed OODs page's parameters. A mean spans several sets and fits, so it has none."""
    if cell.ours is None or cell.ood_set is None:
        return None
    fitted = {} if cell.entry.fitted_on == "none" else {"fitted_on": cell.entry.fitted_on}
    return {"study": study, "sets": cell.ood_set, "judge": cell.entry.detector, **fitted}


def _ours(table: Table, study: str, cell: ResultCell) -> dict[str, Any]:
    if cell.ours is None:
        return {"aside": NOT_MEASURED}
    figure, _, interval = cell.ours.text(signed=bool(table.less)).partition(" ")
    if table.less:
        side = _SIDES[ClaimOutcome.above(cell.ours.interval)]
        return {"figure": figure, "aside": f"{interval} {side}", "tone": side}
    missed = _missed(study, cell)
    href = missed and navigation.href("missed", **missed)
    return {"figure": figure, "aside": interval, "href": href}


def show_table(table: Table, study: str) -> None:
    cells, beside = table.cells, table.has_printed
    shown: list[dict[str, Any]] = []
    for cell in cells:
        printed = {"figure": cell.printed + "†" * bool(cell.doubt), "hint": cell.doubt}
        shown += [_ours(table, study, cell), *[printed | {"tone": "paper"}] * beside]
    width = len(table.headings) * (1 + beside)
    data = {
        "title": table.title,
        "labels": table.label_headings,
        "headings": table.headings,
        "sources": ["ours", "paper"] * beside,
        "lines": [
            {"labels": line.labels, "cells": shown[at * width : (at + 1) * width]}
            for at, line in enumerate(table.lines)
        ],
    }
    mount("views/results/grid", "results_table", data, {})
    if table.footnotes:
        st.caption("  \n".join(map(plain, table.footnotes)))
    words = " ".join(re.findall(r"\w+", f"{study} {table.title}".lower()))
    stem = textwrap.wrap(words, 80)[0].replace(" ", "-")
    with st.container(horizontal=True):
        for label, write, suffix in (("CSV", as_csv, "csv"), ("LaTeX", as_latex, "tex")):
            download_button(label, write(table), f"{stem}.{suffix}")


OURS_ALONE = "none"
CLICK = (
    "Click a figure of ours to see what that detector misses. That page sets its threshold on the "
    "calibration rows, so its counts are close to the TNR here, not equal to it."
)


def _measured_by(setting: PaperSetting) -> str | None:
    found = (name for name, on in our_evaluations().items() if setting_of(on.study) == setting)
    return next(found, None)


def _point_to(setting: PaperSetting, table: str) -> None:
    """Say where this very run of the paper's is measured, or how it would be."""
    if name := _measured_by(setting):
        label = f"Our nearest to the paper's {setting.title} is the study {name}"
        navigation.link("results", label, study=name, table=table, paper=setting.recipe)
    else:
        st.markdown(
            f"The paper's own run, {setting.title}, is **not measured** here. "
            f"To measure it: `{setting.command}`"
        )


def _point_to_table(name: str, on: Evaluation, shown: Experiment) -> None:
    """The paper runs some networks in only some of its tables."""
    own = setting_of(on.study)
    tables = [each for each in EXPERIMENTS.values() if own in each.settings]
    if own and tables and shown not in tables:
        label = f"This table has no {own.title}. The paper has that in {tables[0].title}"
        navigation.link("results", label, study=name, table=tables[0].key)


def show_reproduction(name: str, on: Evaluation) -> None:
    experiment = EXPERIMENTS[url.choice("table", EXPERIMENTS, "main")]
    settings = {setting.recipe: setting for setting in experiment.settings}
    nearest = experiment.nearest_setting(on.study)
    tables = {key: each.title for key, each in EXPERIMENTS.items()}
    runs = {} if nearest else {OURS_ALONE: "None: ours alone"}
    runs |= {key: each.title for key, each in settings.items()}
    chosen = url.choice("paper", runs, nearest.recipe if nearest else OURS_ALONE)
    with st.container(horizontal=True):
        st.selectbox("Table", width=380, **url.options("table", tables, experiment.key, paper=None))
        st.selectbox("The paper's run", width=230, **url.options("paper", runs, chosen))
    st.caption(f"{experiment.idea} {CLICK}")
    setting = settings.get(chosen)
    _point_to_table(name, on, experiment)
    if setting and setting != setting_of(on.study):
        _point_to(setting, experiment.key)
    if setting and not comparable(on.study, setting):
        show_table(printed_table(experiment, setting), name)
        return
    with waiting() as progress:
        table = experiment_table(on, experiment, setting, progress)
    show_table(table, name)
