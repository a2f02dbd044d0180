"""What a judge makes of the test rows of some sets: its misses, its false alarms, their cost."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ood_core.base.arrays import Integers, Mask
from ood_core.base.stats.rates import Rate
from ood_core.judging.judge import Judge
from ood_core.maps.places import shown_rows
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
