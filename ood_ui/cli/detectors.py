"""Opens the detector that `score` or `monitor` is to use."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ood_core
from ood_core.base.progress import Progress
from ood_core.judging.judge import Judge

if TYPE_CHECKING:
    from ood_core import Scorer, Study
    from ood_core.packs.pack import Pack


@contextmanager
def scorer_of(
    study: "Study | Pack", judge: Judge, ray: str | None, progress: Progress, **settings: Any
) -> Iterator[tuple["Scorer", Judge]]:
    """With the judge to give it. For a cluster, a study is packed first."""
    from ood_core.packs.pack import Pack

    if not ray or isinstance(study, Pack):
        yield ood_core.Scorer(study, progress=progress, **settings), judge
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "detector.ood")
        moved = {key: settings[key] for key in ("model", "transform", "weights")}
        ood_core.pack(study, path, judge, progress=progress, **moved)
        scorer = ood_core.Scorer(path, pixel_range=settings["pixel_range"])
        yield scorer, scorer.study.manifest.judge
