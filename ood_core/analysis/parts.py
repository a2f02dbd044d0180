"""The parts behind the verdicts of a study's own rows, and the one `Scorer` that finds them."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from threading import Lock

import numpy as np

from ood_core.base.arrays import Integers
from ood_core.base.errors import ExplorerError, naming_what_is_missing
from ood_core.base.folders import SHIPPED_WEIGHTS
from ood_core.base.progress import Progress, silent
from ood_core.inputs.kind import Extractor
from ood_core.inputs.registry import kind_of, live_objects
from ood_core.judging.judge import Judge
from ood_core.judging.verdicts import Verdict
from ood_core.scoring.explaining import Reason
from ood_core.scoring.scorer import Scorer, is_ready
from ood_core.shipped.kinds import REMADE_IN_SECONDS, no_network, ships_without_weights
from ood_core.study import showing
from ood_core.study.small_bank import left_out
from ood_core.study.study import Study


@dataclass
class _Slot:
    scorer: Scorer | None = None
    loading: Lock = field(default_factory=Lock)


@lru_cache(3)
def _slot(folder: Path, build: str, trusted: bool) -> _Slot:
    return _Slot()


def _slot_of(study: Study) -> _Slot:
    return _slot(study.folder, study.manifest.build, study.trusted)


def lacks_model(study: Study) -> bool:
    """Whether only the program that built it has its network. A table can do without."""
    is_handed = study.live or showing.was_handed(study.folder)
    needs = "model" in live_objects(study) and not (kind_of(study) or Extractor).is_table
    return needs and not is_handed


def check_network(study: Study) -> None:
    """Say what would bring it, where no waiting would."""
    if ships_without_weights(study):
        raise no_network(study)
    if lacks_model(study):
        raise ExplorerError(
            f"{study.name} was built in Python, which alone has its model: open the app from "
            "there, with study.show(model=...)."
        )


def loads_quickly(study: Study, keys: Collection[str] = ()) -> bool:
    """With no download, and no run over the training rows, even for those indicators."""
    if left_out(study).intersection(keys) and not is_ready(study, keys):
        return False
    if _slot_of(study).scorer or (study.is_shipped and study.name in REMADE_IN_SECONDS):
        return True
    is_fetched = study.is_shipped and not (SHIPPED_WEIGHTS / f"{study.name}.safetensors").exists()
    return is_ready(study) and not is_fetched


def shared_scorer(study: Study, progress: Progress = silent, keys: Collection[str] = ()) -> Scorer:
    """Loaded once, for all visitors, and able to run those indicators."""
    with (slot := _slot_of(study)).loading:
        if slot.scorer is None:
            check_network(study)
            live = study.live or showing.handed(study.folder)
            slot.scorer = Scorer(study, progress=progress, **live)
        slot.scorer.require(keys, progress)
        return slot.scorer


def ready_scorer(study: Study, judge: Judge) -> Scorer | None:
    try:
        return shared_scorer(study) if loads_quickly(study, study.ranked.consulted(judge)) else None
    except ExplorerError:
        return None


@naming_what_is_missing()
def row_reasons(
    scorer: Scorer,
    judge: Judge,
    rows: Integers,
    progress: Progress = silent,
    *,
    train: bool = False,
    verdict: Verdict | None = None,
) -> list[Reason]:
    """Training rows pass. Others have their stored verdicts, unless one is given for them all."""
    study = scorer.study
    assert isinstance(study, Study)
    judge, rows = scorer.runnable(judge), np.asarray(rows)
    verdict = Verdict.NONE if train else verdict
    codes = study.verdicts(judge).codes[rows] if verdict is None else np.full(len(rows), verdict)
    new = scorer.read(scorer.inputs_again(rows, train), columns=scorer.extractor.spelt_columns)
    return list(scorer.reasons(new, judge, np.arange(len(rows)), codes, progress))
