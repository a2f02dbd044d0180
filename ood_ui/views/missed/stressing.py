"""The offer to damage a study's rows. The work runs once, in another process, for everyone."""

from pathlib import Path
from threading import Lock

import streamlit as st

from ood_core.base.jobs import Job, Pool
from ood_core.base.progress import Progress
from ood_core.inputs.registry import live_objects
from ood_core.judging.judge import Judge
from ood_core.study.study import Study
from ood_core.workflows.stress import lacking_score, stress
from ood_ui.refusals import for_page, for_terminal
from ood_ui.study import sharing, studies
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.text import command_line, plain
from ood_ui.widgets.presets import progress_of

_POOL = Pool(1)
_jobs: dict[tuple[Path, str], Job] = {}  # by folder and build
_starting = Lock()


def run_stress(folder: Path, trusted: bool, judge: Judge, progress: Progress) -> None:
    stress(Study(folder, trusted), judge, progress=progress)


def _start(study: Study, judge: Judge) -> None:
    with _starting:
        if (
            not (job := _jobs.get(key := (study.folder, study.manifest.build)))
            or job.ended.is_set()
        ):
            _jobs[key] = _POOL.start(run_stress, study.folder, study.trusted, judge)


def offer(judged: JudgedSets, invitation: str) -> None:
    study, is_host = judged.study, sharing.may_write()
    if why := lacking_score(study, judged.judge):
        st.info(plain(for_page(why)), icon=":material/info:")
        return
    is_theirs = studies.may_change(study) or (study.is_shipped and is_host)
    job = _jobs.get((study.folder, study.manifest.build))
    with st.container(border=True):
        st.markdown(invitation)
        if job and not job.ended.is_set():
            progress_of(job, job.cancel if is_theirs else None)
        elif live := live_objects(study):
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
                on_click=_start,
                args=(study, judged.judge),
            )
            if job and (error := job.status.error):
                told = for_terminal(error) if is_host else for_page(error)
                st.warning(plain(told), icon=":material/warning:")
