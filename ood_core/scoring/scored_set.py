"""A set's rows, run through a study's indicators."""

from dataclasses import dataclass

import numpy as np

from ood_core.base.arrays import Floats, Integers, ScoreTable
from ood_core.base.progress import Progress, silent
from ood_core.base.stats.softmax import log_odds_against
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.detectors.indicators.info import Available
from ood_core.rows.sets import RowSet
from ood_core.scoring.new_columns import taken_scores


@dataclass(frozen=True, eq=False)
class ScoredSet:
    """A set's rows, with what the classifier and each indicator made of them."""

    rows: RowSet
    table: ScoreTable
    predicted: Integers
    confidence: Floats

    @classmethod
    def of(
        cls, rows: RowSet, bank: IndicatorBank, infos: Available, progress: Progress = silent
    ) -> "ScoredSet":
        """Of the study's `infos`, those that are given come from the rows' own columns."""
        rows, given = taken_scores(rows, infos)
        logits = rows.outputs.logits
        confidence = (1 / (1 + np.exp(log_odds_against(logits)))).astype(np.float32)
        predicted = logits.argmax(axis=1).astype(np.int32)
        return cls(rows, bank.score(rows.outputs, progress) | given, predicted, confidence)
