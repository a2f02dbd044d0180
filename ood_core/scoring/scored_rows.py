"""The one type for rows that have been run through a study's indicators."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ood_core.base.arrays import Array, Floats, Integers, ScoreTable
from ood_core.base.progress import Progress, silent
from ood_core.base.stats.softmax import log_odds_against
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.detectors.indicators.info import Available
from ood_core.judging.ranked_rows import RankedRows
from ood_core.rows.outputs import Outputs
from ood_core.rows.sets import RowSet
from ood_core.scoring.new_columns import columns_of, taken_scores
from ood_core.study.scorable import Scorable

UNREADABLE = "unreadable"


def with_unread(table: pd.DataFrame, unread: Sequence[tuple[int, str]]) -> pd.DataFrame:
    """Such a line is flagged, so that nothing passes unjudged, and has no class and no scores."""
    if not unread:
        return table
    places, names = zip(*unread, strict=True)
    said = {"predicted": "", "detector": table["detector"].iat[0], "verdict": UNREADABLE}
    said["reason"] = "It cannot be read as a picture."
    lines = pd.DataFrame({"id": names, "flagged": True, **said}).reindex(columns=table.columns)
    order = np.insert(np.arange(len(table)), places, len(table) + np.arange(len(lines)))
    return pd.concat([table, lines.astype(table.dtypes)]).iloc[order].reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """A set's rows, with what the classifier and each indicator made of them."""

    rows: RowSet
    table: ScoreTable
    predicted: Integers
    confidence: Floats
    _ranked: RankedRows | None = None
    predictors: pd.DataFrame | None = None  # a table's named columns, if they were asked for
    reasons: Array | None = None  # a sentence for each that may be flagged, if they were asked for

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def outputs(self) -> Outputs:
        return self.rows.outputs

    @property
    def ranked(self) -> RankedRows:
        assert self._ranked, "They have met no study's calibration yet."
        return self._ranked

    def under(self, study: Scorable) -> "ScoredRows":
        """The same rows, `ranked` against that study's or pack's calibration rows."""
        own = self.among(study.classes)
        columns = columns_of(own.rows, own.predicted, study.classes)
        return replace(own, _ranked=study.rank(self.table, columns))

    def among(self, classes: Sequence[str]) -> "ScoredRows":
        """With no classes, the largest of several labels' logits predicts nothing."""
        if len(classes) > 1:
            return self
        nameless, sure = np.zeros_like(self.predicted), np.ones_like(self.confidence)
        return replace(self, predicted=nameless, confidence=sure)

    def bare(self) -> "ScoredRows":
        """Without their features, so that they are small enough to send or park."""
        nothing = np.empty((len(self), 0))
        rows = replace(self.rows, outputs=Outputs(nothing, nothing))
        return replace(self, rows=rows, _ranked=None)

    @classmethod
    def of(
        cls, rows: RowSet, bank: IndicatorBank, infos: Available, progress: Progress = silent
    ) -> "ScoredRows":
        """Of the study's `infos`, those that are given come from the rows' own columns."""
        rows, given = taken_scores(rows, infos)
        logits, confidence = rows.outputs.logits, np.ones(len(rows), np.float32)
        if logits.shape[1] > 1:
            confidence = (1 / (1 + np.exp(log_odds_against(logits)))).astype(np.float32)
        predicted = rows.outputs.predicted.astype(np.int32)
        return cls(rows, bank.score(rows.outputs, progress) | given, predicted, confidence)
