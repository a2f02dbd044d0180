"""Saves the chosen judge in a study, and shows how to judge new rows with it."""

from dataclasses import replace

import streamlit as st

from ood_core.base.errors import ExplorerError
from ood_core.base.stats.rates import percent
from ood_core.inputs.registry import example_source, is_table, live_objects
from ood_core.judging.judge import MODES, NO_COLUMN, Judge, in_python
from ood_core.shipped.kinds import ships_without_weights
from ood_core.study.amending import save_judge
from ood_core.study.study import Study
from ood_ui import navigation, url
from ood_ui.hosting import Hosting
from ood_ui.study import studies
from ood_ui.study.exports import pack_button, study_download
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.study.sharing import may_write, offer_sign_in
from ood_ui.text import command_line, plain
from ood_ui.views.threshold.goal import SAVED, Choice


def _save(choice: Choice) -> None:
    judged = choice.judged
    try:
        save_judge(judged.study, judged.asked)
    except OSError as error:
        raise ExplorerError(
            f"The folder of {judged.name} cannot be written to: check its permissions."
        ) from error
    # Left in the URL, these would override on the map what has just been saved.
    url.write(judge=None, alpha=None, indicators=None, fitted_on=None, per=None, pick=SAVED)
    st.rerun()


def save_controls(choice: Choice) -> None:
    judged = choice.judged
    study, recorded = judged.study, judged.study.manifest.judge
    on_map = {"study": judged.name}
    row = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
    if judged.asked == recorded:
        st.success("The study records this choice. The map, `export` and `score` all use it.")
        if judged.name in studies.uploads():
            with row:
                study_download(judged.name, study)
    else:
        on_map |= judged.parameters
        if not studies.may_change(study):
            why = (
                "A shipped study cannot be changed"
                if study.is_shipped
                else "This server is read-only"
                if Hosting.current().read_only
                else "Only the host can change this study"
            )
            st.caption(f"{why}, so the link and the command carry your choice.")
            if not (study.is_shipped or Hosting.current().read_only):
                offer_sign_in()
        else:
            name = study.ranked.judge_name(recorded)
            st.caption(f"The study still records {plain(name)}, at {percent(recorded.alpha)}.")
            if row.button("Save in the study", type="primary", icon=":material/save:"):
                _save(choice)
    with row:
        navigation.link("feature_map", "See it on the map", **on_map)


def command(study: Study, place: str, judge: Judge) -> str | None:
    """None where flags cannot say it: they do not choose indicators, or weights."""
    recorded = study.manifest.judge
    by_flags = replace(recorded, detector=judge.detector, alpha=judge.alpha, per=judge.per)
    if judge.detector not in MODES:
        by_flags = replace(by_flags, indicators=judge.indicators)
    if by_flags != judge:
        return None
    flags = [] if judge == recorded else ["--detector", judge.detector, "--alpha", str(judge.alpha)]
    if judge.per != recorded.per:
        flags += (
            [f"--per={judge.per}"]
            if (judge.per or "").startswith("-")
            else ["--per", judge.per or NO_COLUMN]
        )
    place = f"./{place}" if place.startswith("-") else place
    return command_line(
        ["ood-explorer", "score", place, example_source(study), "--out", "verdicts.csv", *flags]
    )


def python_lines(study: Study, place: str, judge: Judge) -> str:
    names, arguments = "Scorer", repr(example_source(study))
    live = live_objects(study)
    model = f", model={'pipeline' if is_table(study) else 'net'}" * ("model" in live)
    if "transform" in live:
        arguments = "loader"
    if judge != study.manifest.judge:
        names = "Judge, Scorer"
        arguments += f", {in_python(judge)}"
    return (
        f"from ood_core import {names}\n"
        f"scorer = Scorer({place!r}{model})\n"
        f"verdicts = scorer.score({arguments})"
    )


def ship_it(judged: JudgedSets) -> None:
    study, is_upload = judged.study, judged.name in studies.uploads()
    by_name = is_upload or study.is_shipped or not may_write()
    place = judged.name if by_name else str(study.folder)
    st.header("Judge new rows with it")
    if not study.manifest.calibrated:
        st.caption("Not yet: it first takes iD rows that your classifier has never seen.")
        return
    pack_button(judged.name, study, judged.asked)
    if ships_without_weights(study):
        st.caption("This study's network is too large to ship, so first train a copy of your own.")
        st.code(command_line(["ood-explorer", "rebuild", place, "--out", "mine"]), None)
        place = "mine"
    if is_upload:
        st.caption("Or download the study and unzip it. The lines below take its folder.")
    if live_objects(study):
        st.caption("This study was built from Python, and judges new rows there.")
    elif line := command(study, place, judged.asked):
        st.code(line, None, wrap_lines=True)
    else:
        st.caption("The command has no flags for this judge: save it first, or use Python.")
    st.code(python_lines(study, place, judged.asked), None, wrap_lines=True)
