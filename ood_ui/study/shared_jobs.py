"""Slow work on a study. Each task runs once, in another process, for everyone who waits for it."""

from collections import defaultdict
from pathlib import Path
from threading import Lock

import streamlit as st

from ood_core.base.jobs import Job, Pool, Work
from ood_core.study.study import Study
from ood_ui.refusals import for_page, for_terminal
from ood_ui.study.sharing import may_write
from ood_ui.text import plain
from ood_ui.widgets.presets import progress_of

_pools: defaultdict[Work, Pool] = defaultdict(lambda: Pool(1))
_jobs: dict[tuple[Path, str, str], Job] = {}
_starting = Lock()


def job_of(study: Study, task: str = "") -> Job | None:
    return _jobs.get((study.folder, study.manifest.build, task))


def is_idle(study: Study, task: str = "") -> bool:
    return (job := job_of(study, task)) is None or job.ended.is_set()


def start(study: Study, task: str, work: Work, *arguments: object) -> None:
    """`work` is first given the study's folder, and whether it is trusted."""
    with _starting:
        if is_idle(study, task):
            job = _pools[work].start(work, study.folder, study.trusted, *arguments)
            _jobs[study.folder, study.manifest.build, task] = job


def is_running(study: Study, task: str = "", is_theirs: bool = False) -> bool:
    """Shows its progress, or why it failed. A visitor may cancel it only if it `is_theirs`."""
    if (job := job_of(study, task)) is None:
        return False
    if not job.ended.is_set():
        progress_of(job, job.cancel if is_theirs or may_write() else None)
        return True
    if error := job.status.error:
        worded = for_terminal if may_write() else for_page
        st.warning(plain(worded(error)), icon=":material/warning:")
    return False
