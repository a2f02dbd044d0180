"""The one way in for a study's rows, whether `build`, `calibrate` or `add` brings them."""

from collections.abc import Iterable, Sequence
from copy import copy
from os import PathLike

from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress, stretch
from ood_core.inputs.options import Choices
from ood_core.inputs.sources import Source, as_source
from ood_core.inputs.tables.metadata_file import MetadataFile
from ood_core.rows.sets import RowSet, SetInfo, respelt
from ood_core.scoring.new_columns import check_given
from ood_core.scoring.remade_part import remade_indicators
from ood_core.scoring.scorer import Scorer
from ood_core.study.study import Study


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
