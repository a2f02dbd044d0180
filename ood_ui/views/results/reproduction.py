"""The paper's tables, ours beside its own."""

import streamlit as st

from ood_core.reproduction.experiments import EXPERIMENTS, Experiment, comparable, setting_of
from ood_core.reproduction.measuring import Evaluation
from ood_core.reproduction.printed import PaperSetting
from ood_core.reproduction.tables import experiment_table, printed_table
from ood_ui import navigation, url
from ood_ui.views.results.evaluations import our_evaluations
from ood_ui.views.results.grid import show_table
from ood_ui.widgets.progress_bar import waiting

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
    options = [*settings] if nearest else [OURS_ALONE, *settings]
    chosen = url.choice("paper", options, nearest.recipe if nearest else OURS_ALONE)
    with st.container(horizontal=True):
        st.selectbox(
            "Table",
            EXPERIMENTS,
            format_func=lambda key: EXPERIMENTS[key].title,
            width=380,
            **url.bound("table", experiment.key, paper=None),
        )
        st.selectbox(
            "The paper's run",
            options,
            format_func=lambda key: settings[key].title if key in settings else "None: ours alone",
            width=230,
            **url.bound("paper", chosen),
        )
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
