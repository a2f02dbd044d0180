"""A build into a folder that may hold an earlier one."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ood_core.base.errors import ExplorerError, warn
from ood_core.base.names import counterparts
from ood_core.detectors.combinations import GUARDED
from ood_core.detectors.indicators import PAPER_FOUR
from ood_core.judging.judge import CLASS, MODES, Judge
from ood_core.study.amending import save_judge
from ood_core.study.manifest import Manifest
from ood_core.study.overwriting import Replacement, check_replaceable
from ood_core.study.study import Study
from ood_core.workflows.build.building import Plan

log = logging.getLogger(__name__)


def _replacement(plan: Plan) -> Replacement:
    offers = plan.train.outputs.offers
    keys = {
        *(each.facts.key for each in plan.indicators if each.facts.needs <= offers),
        *plan.given,
    }
    columns = [name for rows in plan.sets if rows.metadata is not None for name in rows.metadata]

    def keeps_judge(old: Manifest) -> bool:
        judge = old.judge
        has_members = judge.detector in MODES and judge.indicators != PAPER_FOUR
        named = judge.indicators if has_members else [judge.detector]
        infos = ((key, old.indicators[key]) for key in named if key in old.indicators)
        has_column = not judge.per or counterparts([judge.per], [CLASS, *map(str, columns)])[0]
        return bool(has_column) and all(keys & {key, info.base} for key, info in infos)

    sources = [rows.info.source for rows in (plan.train, *plan.sets)]
    digests = np.concatenate([rows.digests for rows in plan.sets])
    return Replacement(plan.provenance, plan.train.digests, digests, sources, keys, keeps_judge)


def _has_saved_judge(study: Manifest) -> bool:
    """A study that was stored without `best` got `together` unasked."""
    has_best = any(fit.detector == GUARDED for fit in study.fits)
    return study.wanted_judge not in (Judge("best"), None if has_best else Judge("together"))


@contextmanager
def replacing_earlier(plan: Plan, folder: Path, overwrite: bool) -> Iterator[None]:
    """Around the build of `plan`. The same study again keeps its saved judge."""
    old = check_replaceable(folder, _replacement(plan), overwrite)
    yield
    if old is None or (study := Study(folder)).is_shipped or not _has_saved_judge(old):
        return
    try:
        save_judge(study, old.wanted_judge)
    except ExplorerError as error:
        warn(log, f"The earlier judge, {old.judge.detector}, is not kept. {error.template}")
