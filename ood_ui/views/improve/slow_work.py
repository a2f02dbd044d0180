"""The networks that the page may have to run."""

from importlib.util import find_spec
from pathlib import Path

from ood_core.base.progress import Progress
from ood_core.scoring.remade_part import KnownFeatures
from ood_core.study.study import Study
from ood_core.workflows.improve.opinion import second_opinion
from ood_ui.study import shared_jobs

# Their networks run in seconds, on rows that are shipped.
QUICK = {"fashion": "Fashion-MNIST", "moons": "the half-moons"}


def run_network(folder: Path, trusted: bool, model: str, progress: Progress) -> None:
    study = Study(folder, trusted)
    KnownFeatures(study, progress)
    if model:
        second_opinion(study, model, progress)


def has_torch() -> bool:
    return find_spec("torch") is not None


def can_run(name: str) -> bool:
    """Whether this install can run that shipped study's network."""
    return name == "moons" or has_torch()


def quick_studies() -> list[str]:
    return list(filter(can_run, QUICK))


def start(study: Study, model: str = "") -> None:
    """Runs that backbone, or else the study's own network."""
    shared_jobs.start(study, model, run_network, model)
