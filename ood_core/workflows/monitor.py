"""`monitor`, for Python and the command line."""

import logging
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.cluster import connected
from ood_core.base.errors import ExplorerError, warn
from ood_core.base.names import natural
from ood_core.base.progress import Progress, silent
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
LOST_GROUPS = (
    "The iD rows came in groups, and these have none, so a clean batch could raise an alarm: give "
    "⟦group⟧ the column that names each row's object, or its id if each stands alone."
)


def monitor(
    study: Scorer | Study | str | PathLike[str],
    *sources: Any,
    judge: Judge | None = None,
    by: str | None = None,
    chance: float = CHANCE,
    group: str | None = None,
    metadata: About = None,
    ray: str | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """A DataFrame with a line a batch: whether it has drifted from the calibration rows, and how.

    Args:
        study: A `Scorer`, or anything that one is made from.
        sources: New rows, as `Scorer.score` takes them. Each source is a batch.
        judge: The study's own, unless given.
        by: A column, each of whose values is a batch instead.
        chance: That of a false alarm, for each batch.
        group: Rows that share its value show one object, and count once. By default, the study's.
        metadata: A table about the pictures.
        ray: The address of a cluster on which to score a pack, or `local`.
        progress: Called with a task and its finished share.

    Example:
        >>> ood_core.monitor(study, new, strange).alarm.tolist()
        [False, True]
    """
    if not sources or any(isinstance(each, Judge) for each in sources):
        raise ExplorerError("Give monitor one or more sources of new rows, and a judge as judge=.")
    if by == CLASS:
        raise ExplorerError("Batches by class would all differ in their mix: use another column.")
    named = {
        str(source) if isinstance(source, str | PathLike) else str(number): source
        for number, source in enumerate(sources, 1)
    }
    scorer = study if isinstance(study, Scorer) else Scorer(study, progress=progress)
    judge = scorer.checked(judge)
    watch = Watch(scorer.usual, judge, chance)
    if ray and not isinstance(scorer.study, Pack):
        raise ExplorerError("A pack is what goes to the workers: give monitor one, from pack.")
    asked = Asked([judge.per, by, group], metadata, scorer.study.manifest.copy_distance)
    warnings = Warnings()
    warnings.add(scorer.usual.remarks(judge))

    def add(name: str, new: ScoredRows) -> None:
        scorer.require_given(new, judge)
        rows = new.rows
        if group:
            rows = replace(rows, groups=np.asarray(as_text(own_column(rows, group)), object))
        groups = None if rows.groups is None else (rows.units, rows.digests)
        watch.add(new.ranked, new.ranked.columns(by) if by else name, groups)
        warnings.add(new.ranked.strangers(judge))
        if not groups and scorer.usual.calibration.scale.grouped:
            raise ExplorerError(LOST_GROUPS)

    with connected(ray):
        for name, source in named.items():
            for chunk in scored_chunks(scorer, source, asked, progress, bool(ray)):
                warnings.add(chunk.rows.warnings)
                if len(chunk):
                    add(name, chunk.under(scorer.study))
    table = watch.table()
    if by:
        table = table.iloc[_in_order(list(table["batch"]))].replace({"batch": {"": NO_VALUE}})
    for warning in dict.fromkeys([*warnings, *_too_small(table)]):
        warn(log, warning)
    return table.reset_index(drop=True)


def _in_order(names: list[str]) -> list[int]:
    """Numbers by value, and then text as people sort it, which is right for ISO dates."""
    numbers = pd.to_numeric(pd.Series(names), errors="coerce").fillna(float("inf"))
    return sorted(
        range(len(names)), key=lambda at: (numbers[at], not names[at], natural(names[at]))
    )


def _too_small(table: pd.DataFrame) -> list[str]:
    if not (small := int((table["tested"] < FEW_ROWS).sum())):
        return []
    return [
        f"{small:,} of {len(table):,} batches have under {FEW_ROWS} independent rows, in which "
        "only a gross drift shows: use larger batches."
    ]
