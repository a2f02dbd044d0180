"""Marks on damaged rows, which `improve` takes as new rows that are kin to their originals."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ood_core.base.arrays import Floats, Integers
from ood_core.inputs.pictures.damage import damaged_picture
from ood_core.inputs.pictures.lookup import picture
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import Digests, digest_texts
from ood_core.rows.sets import RowSet
from ood_core.scoring.backbone import Backbone
from ood_core.scoring.scored_rows import ScoredRows
from ood_core.study import view_part
from ood_core.study.marks import Mark, Marks
from ood_core.study.study import Study
from ood_core.workflows.improve.opinion import Opinion
from ood_core.workflows.stress import DAMAGED_ROWS, damaged_features


@dataclass(frozen=True, eq=False)
class _Copies(RowSet):
    """Their `positions` are among the study's damaged rows."""

    kin: Digests = field(kw_only=True)

    @property
    def units(self) -> Digests:
        return self.kin


def marked_copies(study: Study, marks: Marks) -> list[tuple[Mark, ScoredRows]]:
    # Asked first, so that no other study's page waits for its damaged rows to be read.
    if study.rows["id"].isin(list(marks)).sum() == len(marks) or not (damaged := study.damaged):
        return []
    said = np.array([marks.get(row_id) for row_id in damaged.ids], object)
    if not any(said) or (features := damaged_features(study, make=True)) is None:
        return []

    def scored(at: Integers) -> ScoredRows:
        own, table = study.rows.iloc[damaged.originals[at]], damaged.table.iloc[at]
        rows = _Copies(
            DAMAGED_ROWS,
            Outputs(features[at], features[at, :0]),
            digest_texts(damaged.ids[at]),
            labels=own["label"].to_numpy(object),
            ids=damaged.ids[at].to_numpy(object),
            texts=table["text"].to_numpy(object) if study.has_sentences else None,
            positions=at,
            kin=view_part.units(own),
        )
        ranked = damaged.ranked.take(at)
        answers = damaged.predicted[at], table["confidence"].to_numpy()
        return ScoredRows(rows, ranked.table, *answers, ranked)

    return [(mark, scored(at)) for mark in Mark if len(at := np.flatnonzero(said == mark))]


def opinion_on(study: Study, copies: ScoredRows, opinion: Opinion) -> Floats:
    """A table's damage leaves a row's picture as it was."""
    damaged, rows = study.damaged, copies.rows
    assert damaged and rows.positions is not None
    inputs: list[Any] = [] if rows.texts is None else [*rows.texts]
    inputs = inputs or [
        damaged_picture(study, at) or picture(study, damaged.originals[at]) for at in rows.positions
    ]
    return Backbone(opinion.record).features(inputs)
