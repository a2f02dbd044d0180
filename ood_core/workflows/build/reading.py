"""The one way in for a study's rows, whether `build`, `calibrate` or `add` brings them."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from os import PathLike

import numpy as np

from ood_core.base.arrays import Floats
from ood_core.base.errors import ExplorerError, warn
from ood_core.base.progress import Progress, stretch
from ood_core.inputs.options import Choices
from ood_core.inputs.sources import Source, as_source
from ood_core.inputs.tables.metadata_file import MetadataFile
from ood_core.rows.outputs import Outputs
from ood_core.rows.sets import RowSet, SetInfo, respelt
from ood_core.scoring.new_columns import check_given
from ood_core.scoring.remade_part import remade_indicators
from ood_core.scoring.scored_rows import ScoredRows
from ood_core.scoring.scorer import Scorer
from ood_core.study import view_part
from ood_core.study.layout_jobs import start_layouts
from ood_core.study.study import Study

log = logging.getLogger(__name__)


def taken_in(
    sets: Iterable[RowSet], classes: Sequence[str], about: MetadataFile | None, whole: bool = True
) -> tuple[list[RowSet], list[str]]:
    """With the study's spelling of their labels, and their metadata; and what to warn of."""
    read, warnings = [], []
    for each in sets:
        rows, changes = respelt(each, classes)
        read.append(rows)
        warnings += [*each.warnings, *changes]
    if about:
        read, unmatched = about.join(read, whole)
        warnings += unmatched
    return read, warnings


def metadata_file(
    path: str | PathLike[str] | None, id: str | None, group: str | None
) -> MetadataFile | None:
    if id and not path:
        raise ExplorerError("Here ⟦id⟧ names a column of ⟦metadata⟧: give both, or neither.")
    return MetadataFile.read(as_source(path), Choices(id=id, group=group)) if path else None


def read_later(
    scorer: Scorer,
    sources: Sequence[tuple[Source, SetInfo]],
    progress: Progress,
    group: str | None = None,
    about: MetadataFile | None = None,
) -> tuple[list[RowSet], list[str]]:
    """Rows for a finished study, read as its build would have read them."""
    study, scorer = scorer.study, copy(scorer)
    assert isinstance(study, Study)
    scorer.require(remade_indicators(study) if study.is_shipped else study.manifest.indicators)
    scorer.extractor = scorer.extractor.for_study()
    if group and not about:
        scorer.extractor = scorer.extractor.grouped_by(group)
    read = [
        scorer.extract(*each, stretch(progress, at / len(sources), (at + 1) / len(sources)))
        for at, each in enumerate(sources)
    ]
    sets, warnings = taken_in(read, study.manifest.labels or study.classes, about, whole=False)
    for rows in sets:
        check_given(rows, study.manifest.indicators)
    return sets, warnings


def stored_sets(study: Study, features: Floats) -> Iterator[ScoredRows]:
    """The study's sets, as they were scored. `features` are those of all its rows."""
    for number, info in enumerate(study.manifest.sets):
        own = study.set_numbers == number
        column = {name: cells.to_numpy() for name, cells in study.rows[own].items()}
        rows = RowSet(
            info,
            Outputs(features[own], np.empty((own.sum(), 0))),
            column["digest"],
            labels=column["label"],
            ids=column["id"],
            pictures=column["picture"],
            texts=column.get(view_part.TEXT),
            positions=column["position"],
            roles=column["role"],
            groups=column.get(view_part.GROUP),
            metadata=study.metadata[own].reset_index(drop=True),
        )
        table = {key: scores[own] for key, scores in study.ranked.table.items()}
        yield ScoredRows(rows, table, column["predicted"], column["confidence"])


def finish_change(study: Study, warnings: Iterable[str], layouts: bool) -> Study:
    """Once a study has new rows: say what to beware of, and start its maps afresh."""
    for warning in warnings:
        warn(log, f"Warning: {warning}")
    if layouts:
        start_layouts(study)
    return study
