"""What a study's indicators become, once they are given marked rows or a second opinion."""

from collections.abc import Callable, Collection, Iterable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import pandas as pd

from ood_core.base.arrays import Integers, Mask, ScoreTable, joined_tables
from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress, silent
from ood_core.detectors.combinations import COMBINATIONS, POOLED, Combination
from ood_core.detectors.combinations.fitting import Fit, TuningRows, fit_combination
from ood_core.detectors.indicators import ADDED, INDICATORS, Family, Indicator
from ood_core.detectors.indicators.bank import IndicatorBank, info_of
from ood_core.detectors.indicators.base import NeighbourIndicator
from ood_core.detectors.indicators.centres import NearestCentre
from ood_core.detectors.indicators.examples import Examples
from ood_core.detectors.indicators.info import IndicatorInfo
from ood_core.detectors.indicators.second_opinion import SECOND
from ood_core.inputs.kind import Extractor
from ood_core.inputs.registry import kind_of
from ood_core.judging.judge import Judge
from ood_core.judging.ranked_rows import RankedRows
from ood_core.rows.outputs import Need, Outputs
from ood_core.rows.roles import Role
from ood_core.study.damaged import DamagedRows
from ood_core.study.study import Study
from ood_core.study.tuning import fitted, merged
from ood_core.study.view_part import SCORE
from ood_core.workflows.improve.case import MarkedStudy
from ood_core.workflows.stress import damaged_features

Made = TypeVar("Made")
SUMS = (*POOLED, *POOLED.values())  # what `best` may stand for
NO_ROWS: Integers = np.empty(0, int)


class _Twin(Study):
    """A study as a remedy would leave it. It shares the old one's other files."""

    rescored: Callable[[pd.DataFrame], pd.DataFrame]

    def as_damaged(self, table: pd.DataFrame) -> DamagedRows:
        return super().as_damaged(self.rescored(table))


@dataclass(frozen=True, eq=False)
class Learning:
    """An indicator is fitted only when a judge asks for it, so a trial is quick.

    Only the sums are fitted again. Any fixed weights are sound, as calibration comes after.
    """

    case: MarkedStudy
    outliers: Integers = field(default_factory=NO_ROWS.copy)
    inliers: Integers = field(default_factory=NO_ROWS.copy)
    second: bool = False

    def without(self, rows: Integers) -> "Learning":
        outliers, inliers = (np.setdiff1d(own, rows) for own in (self.outliers, self.inliers))
        return replace(self, outliers=outliers, inliers=inliers)

    @property
    def _old(self) -> IndicatorBank:
        assert self.case.features
        return self.case.features.bank

    def _shared(self, name: str, make: Callable[[], Made]) -> Made:
        """Remedies that have the same marks fit the same things."""
        outliers = self.outliers if name == Examples.facts.key else NO_ROWS
        key = name, self.inliers.tobytes(), outliers.tobytes()
        if key not in self.case.memo:
            self.case.memo[key] = make()
        made: Made = self.case.memo[key]
        return made

    @property
    def train(self) -> Outputs:
        return self._shared("", self._extended)

    def _extended(self) -> Outputs:
        old = self._old.train
        if self._is_table:
            old = replace(old, is_table=True)
        if not len(self.inliers):
            return old
        features = np.concatenate([old.features, self.case.outputs(self.inliers).features])
        labels = np.concatenate([old.labels, self.case.classes(self.inliers)])
        return replace(old, features=features, labels=labels, logits=np.empty((len(labels), 0)))

    @property
    def _is_table(self) -> bool:
        return (kind_of(self.case.study) or Extractor).is_table

    @cached_property
    def _changing(self) -> dict[str, Indicator]:
        """Not yet fitted. A marked row's logits and earlier stages are not kept, so it changes
        only the indicators that look at features alone."""
        new: list[Indicator] = [Examples()] if len(self.outliers) else []
        new += [kind() for kind in SECOND if self.second]
        if len(self.inliers):
            known = {Need.FEATURES, Need.CLASSES, Need.NO_CLASSES, Need.TABLE}
            on_features = (each for each in self._old.indicators if each.facts.needs <= known)
            new = [copy(each) for each in on_features if not each.stage] + new
        return {each.key: each for each in new}

    def _fit(self, indicator: Indicator) -> Indicator:
        case = self.case
        if isinstance(indicator, Examples):
            earlier = [each for each in self._old.indicators if isinstance(each, Examples)]
            every = [case.outputs(self.outliers).features, *(each.examples_ for each in earlier)]
            examples = np.unique(np.concatenate(every), axis=0)
            added = case.study.manifest.added_to_training + len(self.inliers)
            return indicator.learn(self.train, examples, added)
        if isinstance(indicator, SECOND):
            assert case.opinion
            known = self._old.train.take(case.opinion.train_rows)
            opinion = np.concatenate([case.opinion.train, case.outputs(self.inliers).opinion])
            labels = np.concatenate([known.labels, case.classes(self.inliers)])
            return indicator.fit(Outputs(opinion, opinion[:, :0], labels, opinion=opinion))
        if isinstance(indicator, NeighbourIndicator):  # new neighbours, and the same statistics
            return indicator.restore(indicator.state(), self.train)
        return indicator.fit(self.train)

    def _fitted(self, key: str) -> Indicator:
        return self._shared(key, lambda: self._fit(self._changing[key]))

    @cached_property
    def infos(self) -> dict[str, IndicatorInfo]:
        own = self.case.study.manifest.indicators
        return own | {key: info_of(each) for key, each in self._changing.items()}

    @property
    def added(self) -> list[str]:
        return [key for key in self.infos if key in ADDED]

    @property
    def detectors(self) -> list[str]:
        return self._ranked({}).detectors

    @property
    def local(self) -> list[str]:
        """The indicators that a few more training rows can change: those that look nearby."""
        if self._is_table:  # whose pack may hold no row
            return [key for key in self._changing if key == NearestCentre.facts.key]
        kinds = {key: INDICATORS.get(key, Indicator) for key in self._changing}
        quick = (key for key in kinds if self.infos[key].family is not Family.SURVEYED)
        return [key for key in quick if issubclass(kinds[key], NeighbourIndicator)]

    def table(
        self, rows: Integers | None, keys: Collection[str], progress: Progress = silent
    ) -> ScoreTable:
        """Of the case's `rows`, or of all. Only the scores of `keys` are sure to be fresh."""
        table = {key: own if rows is None else own[rows] for key, own in self.case.table.items()}
        if fresh := tuple(self._fitted(key) for key in self._changing if key in keys):
            table |= IndicatorBank(self.train, fresh).score(self.case.outputs(rows), progress)
        return table

    def _tuning_rows(self, chosen: Mask, keys: Collection[str]) -> TuningRows:
        rows = np.flatnonzero(chosen & (self.case.roles <= Role.CHOICES))
        return TuningRows.of(self.table(rows, keys), self.case.roles[rows])

    @cached_property
    def fits(self) -> list[Fit]:
        """The study's own, with the sums that these indicators change, on all the OOD sets."""
        numbers, members = self.case.set_numbers, {s.key: s.members(self.infos) for s in self._sums}
        every = {member for own in members.values() for member in own}
        oods, fits = self.case.study.ood_numbers, []
        inside, *each_set = (self._tuning_rows(numbers == at, every) for at in (0, *oods))
        outside = TuningRows.joined(usable) if (usable := [*filter(None, each_set)]) else None
        for each in self._sums if inside else ():
            if not (learns := each.combiner().learns_from_oods) or outside:
                infos = {member: self.infos[member] for member in members[each.key]}
                fits.append(fit_combination(each, infos, inside, outside if learns else None))
        return merged(self.case.study.fits, fits)

    @cached_property
    def _sums(self) -> list[Combination]:
        sums = (COMBINATIONS[key] for key in SUMS)
        return [each for each in sums if self._changing.keys() & {*each.members(self.infos)}]

    def _ranked(self, table: ScoreTable) -> RankedRows:
        """Good for scores alone: its calibration is that of the study as it was."""
        return RankedRows(table, self.case.study.calibration, self.infos, self.fits)

    def judge_name(self, judge: Judge) -> str:
        return self._ranked({}).judge_name(judge)

    def _consulted(self, judges: Iterable[Judge]) -> set[str]:
        return {key for judge in judges for key in self._ranked({}).consulted(judge)}

    def scores(self, parts: Iterable[Integers], judges: Iterable[Judge]) -> RankedRows:
        """Of the rows of each part in turn."""
        keys = self._consulted(judges)
        return self._ranked(joined_tables([self.table(rows, keys) for rows in parts]))

    def bank(self) -> IndicatorBank:
        every = {each.key: each for each in self._old.indicators}
        every |= {key: self._fitted(key) for key in self._changing}
        return IndicatorBank(self.train, tuple(every.values()))

    def _rescored(self, keys: Collection[str], damaged: pd.DataFrame) -> pd.DataFrame:
        """The study's damaged rows, less any score that has changed and cannot be had afresh."""
        indicators = damaged.columns.str.removeprefix(SCORE).str.partition("@").get_level_values(0)
        kept = damaged.loc[:, ~indicators.isin(list(self._changing))]
        wanted = (key for key, each in self._changing.items() if not isinstance(each, SECOND))
        fresh = tuple(self._fitted(key) for key in wanted if key in keys)
        if not fresh or (features := damaged_features(self.case.study, make=False)) is None:
            return kept
        table = IndicatorBank(self.train, fresh).score(Outputs(features, features[:, :0]))
        return kept.join(pd.DataFrame(table).add_prefix(SCORE))

    def study(self, judge: Judge, whole: bool = False, progress: Progress = silent) -> Study:
        """As it would be, in memory. Unless it is `whole`, only `judge` may be asked of it."""
        old = self.case.study
        consulted, infos = self._consulted([judge]), self.infos
        if whole and self.case.features:  # a shipped study's trained indicators cannot come along
            kept = {*self.case.features.manifest.indicators, *self._changing}
            infos = {key: info for key, info in infos.items() if key in kept}
        if lacking := consulted - set(infos):
            raise ExplorerError(
                f"{min(lacking)} trains a network that is not shipped: start from another judge."
            )
        every = self.table(None, infos if whole else consulted, progress)
        table = {column: every[column] for column in every if column.partition("@")[0] in infos}
        fits = [fit for fit in self.fits if set(fit.info.members) <= set(infos)]
        naming = old.rows.loc[:, ~old.rows.columns.str.startswith(SCORE)]
        rows = naming.assign(role=self.case.roles[: len(old)]).join(
            pd.DataFrame({SCORE + column: scores[: len(old)] for column, scores in table.items()})
        )
        manifest = old.manifest.model_copy(update={"indicators": infos})
        if whole:  # in every way, and not only on all the OOD sets
            changed = {each.key for each in self._sums}
            fits = [fit for fit in fits if fit.info.detector not in changed]
            fits += fitted(manifest, rows, self._sums)
        is_best = judge.detector in SUMS and not any(infos[key].obstacle for key in consulted)
        update = {
            "fits": tuple(fit.info for fit in fits),
            "judge": replace(judge, detector="best") if is_best else judge,
            "resolved_judge": judge if is_best else None,
        }
        twin = _Twin(old.folder, old.trusted, lazy=True)
        twin.rescored = partial(self._rescored, infos if whole else consulted)
        twin.manifest, twin.rows, twin.fits = manifest.model_copy(update=update), rows, fits
        return twin
