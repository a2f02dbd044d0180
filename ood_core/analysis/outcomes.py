"""What a judge makes of some test rows: its misses, its false alarms, and who catches what."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ood_core.base.arrays import Integers, Mask
from ood_core.base.stats.rates import Rate
from ood_core.detectors.indicators import Uncertainty
from ood_core.judging.judge import MODES, Judge
from ood_core.judging.verdicts import Verdict
from ood_core.maps.places import shown_rows
from ood_core.rows.roles import Role
from ood_core.rows.sets import SetKind
from ood_core.study.cache import per_study
from ood_core.study.cuts import Where
from ood_core.study.study import Study


@per_study
def _of_kind(study: Study, sets: tuple[str, ...], where: Where | None, kind: SetKind) -> Integers:
    rows = shown_rows(study, sets, where)
    return rows[study.of_kind(kind)[rows]]


@dataclass(frozen=True)
class Outcomes:
    study: Study
    judge: Judge
    sets: tuple[str, ...]
    where: Where | None = None

    @cached_property
    def flagged(self) -> Mask:
        return self.study.verdicts(self.judge).flagged

    @property
    def inside(self) -> Integers:
        return _of_kind(self.study, self.sets, self.where, SetKind.IN)

    @property
    def oods(self) -> Integers:
        return _of_kind(self.study, self.sets, self.where, SetKind.OOD)

    @property
    def unlabelled(self) -> Integers:
        return _of_kind(self.study, self.sets, self.where, SetKind.UNLABELLED)

    @property
    def misses(self) -> Integers:
        return self.oods[~self.flagged[self.oods]]

    @property
    def false_alarms(self) -> Integers:
        return self.inside[self.flagged[self.inside]]

    @property
    def missed_rate(self) -> Rate:
        return self.study.rate(~self.flagged, self.oods)

    @property
    def false_alarm_rate(self) -> Rate:
        return self.study.rate(self.flagged, self.inside)

    def _accuracy(self, rows: Integers) -> Rate:
        labelled = rows[self.study.true_classes[rows] >= 0]
        return self.study.rate(self.study.predicted == self.study.true_classes, labelled)

    @property
    def accepted_accuracy(self) -> Rate:
        """The classifier's, on the labelled iD rows that the judge lets through."""
        return self._accuracy(self.inside[~self.flagged[self.inside]])

    @property
    def misclassified_alarms(self) -> Rate:
        """The labelled false alarms that the classifier would have got wrong."""
        right = self._accuracy(self.false_alarms)
        return replace(right, count=right.total - right.count)


@per_study
def _order(study: Study, judge: Judge) -> Integers:
    ranks = study.verdicts(judge).indicator_ranks.values()
    agreement = np.sum([np.log(each) for each in ranks], axis=0)  # parts equal p-values
    return np.lexsort((agreement, -study.ranked.judge_scores(judge)))


def by_suspicion(study: Study, judge: Judge, rows: Integers) -> Integers:
    """`rows`, the most suspicious first. Among misses, that is the most nearly caught."""
    wanted = np.zeros(len(study), bool)
    wanted[rows] = True
    order = _order(study, judge.ranking)
    return order[wanted[order]]


USUAL_ALPHA = Judge.alpha
CALLED_OUT = 2  # through each kind of uncertainty, as in the paper's Figure 4
KEENEST = 2  # indicators of each kind, where there are too many to show
_ONE_KIND = (Verdict.EPISTEMIC, Verdict.ALEATORIC)


@per_study
def keenest(study: Study, keys: tuple[str, ...]) -> list[str]:
    """Of each kind, the few indicators that find the OODs strangest. No test row has a say."""
    ranked, rows = study.ranked, study.of_kind(SetKind.OOD) & (study.roles != Role.TEST)
    if len(keys) <= 2 * KEENEST:
        return list(keys)
    keen = sorted(keys, key=lambda key: np.log(ranked.ranks(key)[rows]).sum())
    kinds = ([key for key in keen if ranked.indicators[key].uncertainty is k] for k in Uncertainty)
    return [key for own in kinds for key in own[:KEENEST]]


def catchers(study: Study, judge: Judge) -> dict[str, Integers]:
    """The detectors to tell apart under a judge, each with the ranks from which it flags rows.

    Those of a mode flag as they do within it. Any other judge comes first itself, and then a few
    indicators as they would judge alone: a combination's own, or else those that `judge` lists.
    """
    ranked, verdicts = study.ranked, study.verdicts(judge)
    judge = verdicts.judge
    if judge.detector in MODES:
        return dict(verdicts.indicator_ranks)
    listed = tuple(key for key in judge.indicators if key in ranked.indicators)
    keys = keenest(
        study, listed if judge.detector in ranked.indicators else ranked.consulted(judge)
    )
    alone = {key: study.verdicts(Judge(key, judge.alpha, per=judge.per)).ranks for key in keys}
    return {judge.detector: verdicts.ranks} | alone


def fired_patterns(ranks: Iterable[Integers], limit: int, rows: Integers) -> Integers:
    """For each row, a number whose bit i says that the i-th detector flags it."""
    patterns = np.zeros(len(rows), np.int64)
    for bit, own in enumerate(ranks):
        patterns |= (own[rows] <= limit).astype(np.int64) << bit
    return patterns


def split(first: Outcomes, second: Outcomes) -> Mapping[str, Integers]:
    """The OODs that `both` catch, only the `first`, only the `second`, or `neither`."""
    oods = first.oods
    codes = first.flagged[oods] + 2 * second.flagged[oods]
    return {
        name: oods[codes == at] for at, name in enumerate(("neither", "first", "second", "both"))
    }


def _varied(study: Study, rows: Integers) -> Integers:
    """The first row of each label, then the rest."""
    firsts = np.sort(
        np.unique(study.rows["label"].cat.codes.to_numpy()[rows], return_index=True)[1]
    )
    return np.concatenate([rows[firsts], np.delete(rows, firsts)])


def called_out(first: Outcomes, second: Outcomes) -> dict[Verdict, Integers]:
    """The clearest of the OODs that only `first` catches, through EU alone and AU alone.

    Those that both kinds catch take the places that are left.
    """
    study = first.study
    gained = by_suspicion(study, first.judge, split(first, second)["first"])
    codes = study.verdicts(first.judge).codes[gained]
    chosen = {kind: _varied(study, gained[codes == kind])[:CALLED_OUT] for kind in _ONE_KIND}
    left = sum(CALLED_OUT - len(rows) for rows in chosen.values())
    return chosen | {Verdict.BOTH: _varied(study, gained[codes == Verdict.BOTH])[:left]}


@per_study
def figure_4_alpha(study: Study) -> float:
    """The usual false-alarm rate, or the next above it at which Figure 4 has its four pictures."""
    for alpha in (whole / 100 for whole in range(round(100 * USUAL_ALPHA), 31)):
        judges = (Judge(key, alpha) for key in ("ensemble", "mahalanobis"))
        chosen = called_out(*(Outcomes(study, judge, ("scifar100",)) for judge in judges))
        if all(len(chosen[kind]) == CALLED_OUT for kind in _ONE_KIND):
            return alpha
    return USUAL_ALPHA
