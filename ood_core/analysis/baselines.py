"""Takes from a study what its tests for drift compare with, or reads that from a pack."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.arrays import Integers
from ood_core.base.errors import ExplorerError
from ood_core.base.names import counterparts
from ood_core.inputs.tables.predictors import named_shape, study_predictors
from ood_core.judging.baseline import BASELINE_FILE, Baseline, Variation
from ood_core.judging.batches import PERIODS, Batching, batches_of, holds_times
from ood_core.judging.column_bins import ColumnBins
from ood_core.judging.drift import Watch
from ood_core.judging.judge import Judge
from ood_core.judging.strata import Values
from ood_core.packs.pack import Pack
from ood_core.rows.roles import Role
from ood_core.rows.sets import SetKind
from ood_core.study import view_part
from ood_core.study.cache import per_study
from ood_core.study.study import Study

ROWS_A_BATCH = 1.5  # on average; with fewer, nothing shows how alike a batch's rows are


def _cuts(column: "pd.Series[Any]") -> Iterator[tuple[Batching, Values]]:
    """By value, and by each period that joins any batches of the one before."""
    counts = set[tuple[bool, int]]()
    for every in (None, *(PERIODS if holds_times(column) else ())):
        with suppress(ExplorerError):  # dates that are ambiguous make no weeks
            batching = Batching(str(column.name), every)
            batches = batches_of(column, batching)
            if (count := (bool(every), len(batches.categories))) not in counts:
                counts.add(count)
                yield batching, batches


def usual_rows(study: Study, *roles: Role) -> Integers:
    """The iD rows with those roles, one of each group."""
    own = study.rows[study.of_kind(SetKind.IN) & np.isin(study.roles, roles)]
    return view_part.calibrating(own, study.manifest.grouped).index.to_numpy()


def baseline_of(study: Study, judge: Judge, by: Iterable[str]) -> Baseline:
    """`by` are the columns of its metadata by which new rows may be cut into batches."""
    rows = usual_rows(study, Role.CALIBRATION)
    predictors, shape = study_predictors(study, rows), named_shape(study)
    known = shape.categories if shape else {}
    columns = [ColumnBins.of(cells, known.get(str(name))) for name, cells in predictors.items()]
    watch = Watch(study.ranked.take(rows), judge, columns=columns)
    rows = usual_rows(study, Role.WEIGHTS, Role.CHOICES, Role.CALIBRATION)
    ranked, predictors = study.ranked.take(rows), study_predictors(study, rows)
    variations: dict[str, tuple[Variation, ...]] = {}
    day_first = {}
    for name in filter(None, counterparts(by, [*study.metadata.columns])):
        for batching, batches in _cuts(study.metadata[name].iloc[rows]):
            if batching.day_first is not None:
                day_first[name] = batching.day_first
            count = int((batches.categories != "").sum())
            if 1 < count <= (batches != "").sum() / ROWS_A_BATCH:
                effects = watch.batch_effects(ranked, batches, predictors)
                found = Variation(every=batching.every, batches=count, effects=effects)
                variations[name] = (*variations.get(name, ()), found)
    return Baseline(columns=tuple(columns), variations=variations, day_first=day_first)


@per_study
def _kept(study: Study, judge: Judge, by: str | None) -> Baseline:
    return baseline_of(study, judge, [by] if by else [])


def baseline_for(study: Study | Pack, judge: Judge, by: str | None) -> Baseline | None:
    """A pack's is that of its own judge. One that an earlier version made has none."""
    if isinstance(study, Study):
        return _kept(study, judge, by)
    if BASELINE_FILE not in study.members:
        return None
    with study.reading():
        return Baseline.model_validate_json(study.read(BASELINE_FILE))
