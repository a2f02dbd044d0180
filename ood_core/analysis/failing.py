"""Indicators that are near chance or inverted on a study's tuning rows: why, and what cures it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ood_core.base.arrays import Floats, Mask, Scores
from ood_core.base.stats.metrics import metrics
from ood_core.detectors.combinations.simple import Logistic
from ood_core.detectors.indicators import Family
from ood_core.judging.judge import Judge
from ood_core.rows.roles import Role
from ood_core.rows.sets import IN_SET, SetKind
from ood_core.study.cache import per_study
from ood_core.study.lengths import tuning_row_lengths
from ood_core.study.scorable import Scorable
from ood_core.study.study import Study

INVERTED, NEAR_CHANCE, WORKING, SPECIALIST = 45, 60, 70, 90  # AUROC
FEWEST_ROWS = 40  # of a set
FEW_MEMBERS = 4  # a wider combination learns its way round a failing member
FOLLOWS_LENGTH = 0.15  # the rank correlation of scores with lengths, among OOD rows
# What to try first in place of an indicator that a row's length can mislead.
_ON_UNIT_LENGTH = {
    "mahalanobis": "mahalanobis_unit",
    "mahalanobis_global": "mahalanobis_unit",
    "pca": "mahalanobis_unit",
    "conformance": "knn",
}


@dataclass(frozen=True, eq=False)
class Failure:
    key: str
    auroc: float
    by_length: bool  # OODs have shorter features, which it takes for ordinary
    inside: Floats  # the iD tuning rows' lengths if so, or else their scores
    outside: Floats  # the OOD tuning rows'
    cure: str | None

    @property
    def state(self) -> str:
        return _state(self.auroc)


def _state(auroc: float) -> str:
    return "inverted" if auroc < INVERTED else "near chance"


@per_study
def _tuning_sets(study: Study) -> list[Mask]:
    """Among the tuning rows, those of the iD set and then of each OOD set that has enough."""
    numbers = study.set_numbers[study.roles <= Role.CHOICES]
    sets = [numbers == at for at in study.ood_numbers if (numbers == at).sum() >= FEWEST_ROWS]
    return [numbers == 0, *sets] if sets and (numbers == 0).sum() >= FEWEST_ROWS else []


def _aurocs(study: Study, scores: Scores) -> Floats:
    inside, *oods = _tuning_sets(study)
    return np.array([metrics(scores[inside], scores[rows]).auroc for rows in oods])


def _tuning_scores(study: Study, key: str) -> Scores:
    return study.scores(key)[study.roles <= Role.CHOICES]


@per_study
def _tuning_aurocs(study: Study) -> dict[str, Floats]:
    """Each indicator's, on each OOD set. Empty if the study has too few tuning rows."""
    keys = study.ranked.indicators if _tuning_sets(study) else ()
    return {key: _aurocs(study, _tuning_scores(study, key)) for key in keys}


def is_failing(study: Study, key: str) -> bool:
    """One that is excellent on some set is not: that is what the paper expects of each kind."""
    aurocs = _tuning_aurocs(study).get(key)
    return aurocs is not None and aurocs.mean() < NEAR_CHANCE and aurocs.max() < SPECIALIST


def tuning_auroc(study: Study, key: str) -> float:
    return float(_tuning_aurocs(study)[key].mean())


def failing_state(study: Study, key: str) -> str | None:
    return _state(tuning_auroc(study, key)) if is_failing(study, key) else None


def _cure(study: Study, key: str, by_length: bool) -> str | None:
    """Its variant on features of length one, or else the best indicator of its kind."""
    infos = study.ranked.indicators
    aurocs = {each: tuning_auroc(study, each) for each in infos}
    working = [k for k in infos if aurocs[k] >= WORKING and infos[k].family is not Family.SURVEYED]
    if by_length and _ON_UNIT_LENGTH.get(key) in working:
        return _ON_UNIT_LENGTH[key]
    alike = (other for other in working if infos[other].uncertainty is infos[key].uncertainty)
    return max(alike, key=aurocs.__getitem__, default=None)


@per_study
def failure(study: Study, key: str) -> Failure:
    inside, *oods = _tuning_sets(study)
    outside, scores = np.any(oods, axis=0), _tuning_scores(study, key)
    lengths = tuning_row_lengths(study) if key in _ON_UNIT_LENGTH else None
    by_length = False
    if lengths is not None and _aurocs(study, -lengths).mean() >= NEAR_CHANCE:
        first, second = (each[outside].argsort().argsort() for each in (scores, lengths))
        by_length = bool(np.corrcoef(first, second)[0, 1] >= FOLLOWS_LENGTH)
    shown = lengths if lengths is not None and by_length else scores
    cure = _cure(study, key, by_length)
    return Failure(key, tuning_auroc(study, key), by_length, shown[inside], shown[outside], cure)


def failures(study: Study, judge: Judge) -> list[Failure]:
    """Of the indicators that judge alone, together, or in a small combination."""
    ranked, judge = study.ranked, study.ranked.resolved(judge)
    keys = ranked.members(judge)
    if len(consulted := ranked.consulted(judge)) <= FEW_MEMBERS:
        keys = consulted
    return [failure(study, key) for key in keys if is_failing(study, key)]


def failure_sentence(study: Study, found: Failure) -> str:
    title = study.ranked.title
    why = "it gives OODs much the same scores as iD rows"
    if found.by_length:
        typical = np.median(found.outside) / np.median(found.inside)
        why = (
            f"OODs have shorter features than iD rows ({typical:.0%} as long, by their medians), "
            "and it gives shorter features lower scores"
        )
    elif found.auroc < INVERTED:
        why = "it finds OODs more ordinary than iD rows"
    sentence = (
        f"{title(found.key)} is {found.state} here (AUROC {found.auroc:.0f} on tuning rows): {why}."
    )
    if found.cure:
        sentence += (
            f" {title(found.cure)} ({found.cure}) reaches {tuning_auroc(study, found.cure):.0f}."
        )
    return sentence


def judge_warnings(study: Scorable, judge: Judge) -> Iterator[str]:
    """All that is wrong with this judge on this study. A pack has no rows to show a failure."""
    usual = study.rank(study.calibration.table, study.calibration.columns)
    ranked = study.ranked if isinstance(study, Study) else usual
    if too_few := ranked.shortage(judge):
        yield f"{too_few}."
    yield from ranked.remarks(judge)
    if isinstance(study, Study):
        yield from (failure_sentence(study, each) for each in failures(study, judge))


FEWEST_TEST_ROWS = 100


@per_study
def _surprises(study: Study, judge: Judge, sets: tuple[str, ...]) -> list[str]:
    ranked, inside = study.ranked, study.test_rows(IN_SET)
    oods = study.test_rows(IN_SET, *sets) & study.of_kind(SetKind.OOD)
    consulted, found = list(study.verdicts(judge).indicator_ranks), []
    if judge.detector in ranked.combinations:
        fit, consulted = ranked.fit(judge.detector, judge.fitted_on, judge.ood_set), []
        if isinstance(fit.combiner, Logistic) and len(fit.info.members) <= FEW_MEMBERS:
            found = [
                f"{ranked.title(judge.detector)} gives {ranked.title(key)} a negative weight "
                f"({weight:.2f}), so there a low score adds to the suspicion."
                for key, weight in zip(fit.info.members, fit.combiner.weights_, strict=True)
                if weight < -0.005
            ]
    if min(inside.sum(), oods.sum()) < FEWEST_TEST_ROWS:
        return found
    for key in (key for key in consulted if not is_failing(study, key)):
        scores = study.scores(key)
        auroc = metrics(scores[inside], scores[oods]).auroc
        if auroc < INVERTED:
            found.append(
                f"Unlike in the paper, {ranked.title(key)} does worse than chance on these sets "
                f"(AUROC {auroc:.0f}): it finds their OODs more ordinary than the iD rows."
            )
    return found


def surprises(study: Study, judge: Judge, sets: tuple[str, ...]) -> list[str]:
    return _surprises(study, replace(judge, alpha=0.5), sets)
