"""`calibrate`, for Python and the command line."""

import logging
from os import PathLike
from typing import Any

from ood_core.builder import amending, arguments
from ood_core.errors import ExplorerError, naming_what_is_missing
from ood_core.jobs.progress_bar import ProgressBar
from ood_core.progress import Progress
from ood_core.readers.columns import Choices
from ood_core.readers.metadata_file import MetadataFile
from ood_core.readers.sources import Source
from ood_core.scoring.scorer import Scorer
from ood_core.study.layouts import start_layouts
from ood_core.study.study import Study, open_study

log = logging.getLogger(__name__)


@naming_what_is_missing()
def calibrate(
    study: Study | str | PathLike[str],
    rows: Source,
    *,
    group: str | None = None,
    metadata: str | PathLike[str] | None = None,
    id: str | None = None,
    layouts: bool = True,
    progress: Progress | None = None,
    **for_scorer: Any,
) -> Study:
    """Replace a study's iD rows, and so its thresholds, with rows that the classifier never saw.

    `rows`, `group`, `metadata` and `id` are as for `build`. Any other keyword goes to `Scorer`,
    such as a live `model`. Returns the study as it now stands.
    """
    study = open_study(study)
    amending.check_amendable(study)
    if id and not metadata:
        raise ExplorerError("Here --id names a column of --metadata: give both, or neither.")
    about = None
    if metadata:
        about = MetadataFile.read(arguments.source(metadata), Choices(id=id, group=group))
    with ProgressBar() as bar:
        scorer = Scorer(study, progress=progress or bar, **for_scorer)
        source = arguments.source(rows)
        done, warnings = amending.calibrate(scorer, source, progress or bar, group, about)
    for warning in warnings:
        log.warning("Warning: %s", warning)
    if layouts:
        start_layouts(done.part("scoring"), done.part("layouts"), detached=True)
    return done
