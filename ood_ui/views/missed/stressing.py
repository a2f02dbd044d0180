"""The offer to damage a study's rows."""

from pathlib import Path

import streamlit as st

from ood_core.base.progress import Progress
from ood_core.inputs.registry import live_objects
from ood_core.judging.judge import Judge
from ood_core.study.study import Study
from ood_core.workflows.stress import lacking_score, stress
from ood_ui.refusals import for_page
from ood_ui.study import shared_jobs, sharing, studies
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.text import command_line, plain

TASK = "stress"


def run_stress(folder: Path, trusted: bool, judge: Judge, progress: Progress) -> None:
    stress(Study(folder, trusted), judge, progress=progress)


def offer(judged: JudgedSets, invitation: str) -> None:
    study = judged.study
    if why := lacking_score(study, judged.judge):
        st.info(plain(for_page(why)), icon=":material/info:")
        return
    is_theirs = studies.may_change(study) or (study.is_shipped and sharing.may_write())
    with st.container(border=True):
        st.markdown(invitation)
        # Why it failed is told only to whoever can try again.
        is_told = is_theirs or not shared_jobs.is_idle(study, TASK)
        if is_told and shared_jobs.is_running(study, TASK, is_theirs):
            return
        if live := live_objects(study):
            st.markdown(
                f"This study was built from Python, which alone has its {live[0]}. There, run:"
            )
            given = ", ".join(f"{name}={name}" for name in live)
            st.code(f"ood_core.stress(study, {given})", "python")
        elif not is_theirs:
            st.markdown("Only whoever runs this server can start that, here or with:")
            st.code(command_line(["ood-explorer", "stress", judged.name]), None)
        else:
            st.button(
                "Find the blind spots",
                type="primary",
                icon=":material/search:",
                on_click=shared_jobs.start,
                args=(study, TASK, run_stress, judged.judge),
            )
