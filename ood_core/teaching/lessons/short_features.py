"""Lesson 8: why Mahalanobis is at chance on the `cifar10` study, and what cures it."""

from dataclasses import dataclass

import numpy as np

from ood_core.base.arrays import Floats, Mask
from ood_core.base.stats.metrics import metrics
from ood_core.base.stats.rates import Rate
from ood_core.judging.judge import Judge
from ood_core.judging.verdicts import Verdict
from ood_core.rows.roles import Role
from ood_core.rows.sets import IN_SET, SetKind
from ood_core.study.cache import per_study
from ood_core.study.lengths import tuning_row_lengths
from ood_core.study.study import Study
from ood_core.teaching.taxonomy.truths import rank_correlation

STUDY = "cifar10"
PLAIN, CURE = "mahalanobis", "mahalanobis_unit"
REMEDIES = (PLAIN, "mahalanobis_global", "mahalanobis_stage2", "relative_mahalanobis", CURE)
DIGITS = "svhn"
ALPHA = 0.05


@dataclass(frozen=True, eq=False)
class Clues:
    """Of the tuning rows, so that the test rows are left to judge the cure."""

    rows: Mask
    outside: Mask
    lengths: Floats
    sureness: Floats  # the log-odds of the predicted class
    shortness: float  # the OODs' median length over the iD rows'
    following: float  # the rank correlation of the plain score with length, among OODs


@per_study
def clues(study: Study) -> Clues:
    rows, lengths = study.roles <= Role.CHOICES, tuning_row_lengths(study)
    assert lengths is not None
    outside = study.of_kind(SetKind.OOD)[rows]
    return Clues(
        rows,
        outside,
        lengths,
        -study.scores("sbp")[rows],
        float(np.median(lengths[outside]) / np.median(lengths[~outside])),
        rank_correlation(lengths[outside], study.scores(PLAIN)[rows][outside]),
    )


@dataclass(frozen=True)
class Detection:
    """On the test rows."""

    auroc: float  # the mean over the OOD sets
    caught: Rate


@per_study
def trial(study: Study, key: str) -> Detection:
    scores, inside = study.scores(key), study.test_rows(IN_SET)
    aurocs = [metrics(scores[inside], scores[study.test_rows(s)]).auroc for s in study.ood_sets]
    flagged = study.p_values(key)[study.test_rows(*study.ood_sets)] <= ALPHA
    return Detection(float(np.mean(aurocs)), Rate.of(flagged))


@per_study
def digits_by_au_alone(study: Study, eu_key: str) -> Rate:
    """The never-seen digits whose verdict is `aleatoric`, with that indicator beside ODIN."""
    codes = study.verdicts(Judge("together", ALPHA, (eu_key, "odin"))).codes
    return Rate.of(codes[study.test_rows(DIGITS)] == Verdict.ALEATORIC)
