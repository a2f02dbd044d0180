"""`monitor`, for Python and the command line."""

import logging
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ood_core.analysis.baselines import baseline_for
from ood_core.base.cluster import connected
from ood_core.base.errors import ExplorerError, warn
from ood_core.base.names import listed
from ood_core.base.progress import Progress, silent
from ood_core.inputs.tables.predictors import named_shape, new_predictors
from ood_core.judging.baseline import Baseline
from ood_core.judging.batches import Batching
from ood_core.judging.drift import CHANCE, Watch
from ood_core.judging.judge import CLASS, Judge
from ood_core.judging.strata import as_text
from ood_core.packs.pack import Pack
from ood_core.scoring.chunks import Asked, Warnings, scored_chunks
from ood_core.scoring.new_columns import About, own_column
from ood_core.scoring.scored_rows import ScoredRows
from ood_core.scoring.scorer import Scorer
from ood_core.study.cuts import NO_VALUE
from ood_core.study.study import Study

log = logging.getLogger(__name__)
FEW_ROWS = 30  # in a batch
OLD_PACK = (
    "This pack is too old to know its columns, or how its iD rows' batches differ: to test with "
    "those, make it again with ⟦run=pack⟧."
)
LOST_GROUPS = (
    "The iD rows came in groups, and these have none, so a clean batch could raise an alarm: give "
    "⟦group⟧ the column that names each row's object, or its id if each stands alone."
)


def monitor(
    study: Scorer | Study | str | PathLike[str],
    *sources: Any,
    judge: Judge | None = None,
    by: str | None = None,
    every: str | None = None,
    chance: float = CHANCE,
    group: str | None = None,
    metadata: About = None,
    ray: str | None = None,
    progress: Progress = silent,
    **for_scorer: Any,
) -> pd.DataFrame:
    """A DataFrame with a line a batch: whether it has drifted from the calibration rows, and how.

    Args:
        study: A `Scorer`, or anything that one is made from.
        sources: New rows, as `Scorer.score` takes them. Each source is a batch.
        judge: The study's own, unless given.
        by: A column, each of whose values is a batch instead.
        every: `hour`, `day`, `week`, `month` or `year`, if `by` holds times: each is a batch.
        chance: That of a false alarm, for each batch.
        group: Rows that share its value show one object, and count once. By default, the study's.
        metadata: A table about the pictures.
        ray: The address of a cluster on which to score a pack, or `local`.
        progress: Called with a task and its finished share.
        for_scorer: Any keyword of `Scorer`, such as a live `model`.

    Example:
        >>> ood_core.monitor(study, new, strange).alarm.tolist()
        [False, True]
        >>> ood_core.monitor(study, new.assign(z=new.z + 1)).changed_columns[0]
        ['z']
    """
    if not sources or any(isinstance(each, Judge) for each in sources):
        raise ExplorerError("Give monitor one or more sources of new rows, and a judge as judge=.")
    if by == CLASS:
        raise ExplorerError("Batches by class would all differ in their mix: use another column.")
    if every and not by:
        raise ExplorerError("⟦every⟧ cuts a column of times: name that with ⟦by⟧.")
    named = {
        str(source) if isinstance(source, str | PathLike) else str(number): source
        for number, source in enumerate(sources, 1)
    }
    scorer = _scorer(study, progress, for_scorer)
    judge = scorer.checked(judge)
    stored, shape = baseline_for(scorer.study, judge, by), named_shape(scorer.study)
    baseline = stored or Baseline()
    batching = Batching(by or "", every, baseline.writes_day_first(by or ""))
    watch = Watch(scorer.usual, judge, chance, baseline.tested(by))
    if ray and not isinstance(scorer.study, Pack):
        raise ExplorerError("A pack is what goes to the workers: give monitor one, from pack.")
    wanted = [judge.per, by, group, *(shape.categories if shape and watch.columns else ())]
    predictors = partial(new_predictors, shape) if shape and watch.columns else None
    asked = Asked(wanted, metadata, scorer.study.manifest.copy_distance, predictors)
    warnings = Warnings()
    warnings.add([*scorer.usual.remarks(judge), *[OLD_PACK] * bool(not stored and (shape or by))])

    def add(name: str, new: ScoredRows) -> None:
        scorer.require_given(new, judge)
        rows = new.rows
        if group:
            rows = replace(rows, groups=np.asarray(as_text(own_column(rows, group)), object))
        groups = None if rows.groups is None else (rows.units, rows.digests)
        batches = batching.names(own_column(rows, by)) if by else name
        watch.add(new.ranked, batches, groups, new.predictors)
        warnings.add(new.ranked.strangers(judge))
        if not groups and scorer.usual.calibration.scale.grouped:
            raise ExplorerError(LOST_GROUPS)

    with connected(ray):
        for name, source in named.items():
            for chunk in scored_chunks(scorer, source, asked, progress, bool(ray)):
                warnings.add(chunk.rows.warnings)
                if len(chunk):
                    add(name, chunk.under(scorer.study))
    if by:
        table = watch.table(batching.settled(watch.tallies), baseline.variation(by, every))
    else:
        table = watch.table()
    for warning in dict.fromkeys([*warnings, *filter(None, [batching.doubt]), *_too_small(table)]):
        warn(log, warning)
    return table.replace({"batch": {"": NO_VALUE}})


def _scorer(study: Any, progress: Progress, for_scorer: dict[str, Any]) -> Scorer:
    if not isinstance(study, Scorer):
        live = study.live if isinstance(study, Study) else {}
        return Scorer(study, progress=progress, **live | for_scorer)
    if for_scorer:
        raise ExplorerError(f"This Scorer is made already: give {listed([*for_scorer])} to that.")
    return study


def _too_small(table: pd.DataFrame) -> list[str]:
    if not (small := int((table["tested"] < FEW_ROWS).sum())):
        return []
    return [
        f"{small:,} of {len(table):,} batches have under {FEW_ROWS} independent rows, in which "
        "only a gross drift shows: use larger batches."
    ]
