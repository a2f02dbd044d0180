"""The networks that the page may have to run. Each runs once, in another process, for everyone."""

from importlib.util import find_spec
from pathlib import Path
from threading import Lock

import streamlit as st

from ood_core.base.jobs import Job, Pool
from ood_core.base.progress import Progress
from ood_core.scoring.remade_part import KnownFeatures
from ood_core.study.study import Study
from ood_core.workflows.improve.opinion import second_opinion
from ood_ui.hosting import Hosting
from ood_ui.refusals import for_page, for_terminal
from ood_ui.study.workspaces import own_workspace
from ood_ui.text import plain
from ood_ui.widgets.presets import progress_of

# Their networks run in seconds, on rows that are shipped.
QUICK = {"fashion": "Fashion-MNIST", "moons": "the half-moons"}
_POOL = Pool(1)
_jobs: dict[tuple[str, str], Job] = {}  # by build, and by backbone or "" for its own network
_starting = Lock()


def run_network(folder: Path, trusted: bool, model: str, progress: Progress) -> None:
    study = Study(folder, trusted)
    KnownFeatures(study, progress)
    if model:
        second_opinion(study, model, progress)


def is_own_server() -> bool:
    """Minutes of work, or a model's download, are not for any visitor to order."""
    return not (Hosting.current().read_only or own_workspace().is_shared)


def has_torch() -> bool:
    return find_spec("torch") is not None


def can_run(name: str) -> bool:
    """Whether this install can run that shipped study's network."""
    return name == "moons" or has_torch()


def quick_studies() -> list[str]:
    return list(filter(can_run, QUICK))


def job_of(study: Study, model: str = "") -> Job | None:
    return _jobs.get((study.manifest.build, model))


def is_idle(study: Study, model: str = "") -> bool:
    return (job := job_of(study, model)) is None or job.ended.is_set()


def start(study: Study, model: str = "") -> None:
    with _starting:
        if is_idle(study, model):
            job = _POOL.start(run_network, study.folder, study.trusted, model)
            _jobs[study.manifest.build, model] = job


def is_running(study: Study, model: str = "") -> bool:
    """Shows its progress, or why it failed."""
    if (job := job_of(study, model)) is None:
        return False
    if not job.ended.is_set():
        progress_of(job, job.cancel if is_own_server() else None)
        return True
    if job.status.error:
        error = job.status.error
        worded = for_terminal if is_own_server() else for_page
        st.warning(plain(worded(error)), icon=":material/warning:")
    return False
