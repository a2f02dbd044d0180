"""Shrinks a pack that searches many training rows, by keeping a byte for each of their features."""

from copy import copy
from dataclasses import replace

import numpy as np

from ood_core.base.progress import Progress
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.detectors.indicators.base import NeighbourIndicator
from ood_core.judging.judge import Judge
from ood_core.packs.pack import RoundedRows
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import Role
from ood_core.scoring.scorer import Scorer
from ood_core.study.scoring_part import read_row_features
from ood_core.study.study import Study
from ood_core.study.view_part import SCORE

FEWEST_ROWS = 10_000  # fewer are small enough as they are
LEAST_KEPT = 0.98  # of the flags; a wild value makes its feature's steps too coarse for that


def rounded(
    study: Study, scorer: Scorer, judge: Judge, progress: Progress
) -> tuple[Study, Scorer, RoundedRows | None]:
    """The study and its scorer as they would be with rounded rows; or as they are, and None.

    Every row is scored again, so the thresholds and the card's rates are the pack's own.
    """
    train, part, whole = scorer.bank.train, study.part("scoring"), (study, scorer, None)
    # A study keeps its own rows' features of the last layer only.
    searching = {
        each.key: copy(each)
        for each in scorer.bank.indicators
        if isinstance(each, NeighbourIndicator) and not each.stage
    }
    is_large = len(train) >= FEWEST_ROWS and not searching.keys().isdisjoint(
        study.ranked.consulted(judge)
    )
    if scorer.extractor.is_table or not (is_large and part.exists()):
        return whole
    rows = RoundedRows.of(train.features)
    train = replace(train, features=rows.features)
    for each in searching.values():
        each.train = train
    own = Outputs(read_row_features(part), np.empty((len(study), 0)))
    scores = IndicatorBank(train, tuple(searching.values())).score(own, progress)

    again, rescorer = Study(study.folder, study.trusted, lazy=True), copy(scorer)
    again.rows = study.rows.assign(**{SCORE + key: it for key, it in scores.items()})
    indicators = (searching.get(each.key, each) for each in scorer.bank.indicators)
    rescorer.study, rescorer.bank = again, IndicatorBank(train, tuple(indicators))
    is_kept = again.verdicts(judge).flagged == study.verdicts(judge).flagged
    return (
        (again, rescorer, rows) if is_kept[study.roles < Role.TEST].mean() >= LEAST_KEPT else whole
    )
