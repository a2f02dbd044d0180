"""The judges that choose themselves, `best` and `best_pair`. See docs/detectors.md."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Floats, Integers, Mask, Scores
from ood_core.base.errors import ExplorerError
from ood_core.base.stats.rates import percent
from ood_core.detectors.combinations import GUARDED, POOLED, TUNED
from ood_core.detectors.combinations.guarded import Guarded
from ood_core.detectors.indicators import Family, Uncertainty
from ood_core.judging.judge import Judge
from ood_core.judging.ranked_rows import RankedRows
from ood_core.rows.roles import SMALLEST_SPLIT, Role
from ood_core.rows.sets import SetInfo, SetKind, strangers

WIDEST_RATE = 0.1  # a judge's merit is its mean catch at false-alarm rates up to this


class Contender(NamedTuple):
    judge: Judge
    without: Callable[[SetInfo], Judge] | None = None  # what it would be, had that set been unknown

    def unforeseen(self, ood_set: SetInfo) -> Judge:
        return self.without(ood_set) if self.without else self.judge


def _surprise(scores: Scores, inside: Mask) -> Floats:
    """-log p among the iD rows, each of which is ranked among the others.

    It goes on rising past the last of them, or a few iD rows would hide what several detectors
    together can do with many.
    """
    usual = np.sort(scores[inside]).astype(np.float64)
    as_high = len(usual) - np.searchsorted(usual, scores, side="left")
    excess = np.maximum(scores - np.where(inside, usual[-2], usual[-1]), 0) / (usual.std() or 1)
    return np.log1p(excess) - np.log((as_high + ~inside) / (len(usual) + ~inside))


def _worth(rates: Floats) -> Floats:
    return np.maximum(1 - rates / WIDEST_RATE, 0)


class Contest:
    """Some iD and OOD tuning rows. Every OOD set counts alike, whatever its size."""

    def __init__(
        self, rows: RankedRows, set_numbers: Integers, sets: Mapping[int, SetInfo]
    ) -> None:
        """Set number 0 is the iD set, and `sets` has the others."""
        self._rows, self.inside = rows, set_numbers == 0
        self.sets = {info: np.flatnonzero(set_numbers == at) for at, info in sets.items()}
        self._surprises: dict[tuple[str, str, str | None], Floats] = {}

    @property
    def can_foresee(self) -> bool:
        """Whether a set can be left out, to play the outlier that nobody thought of."""
        return all(strangers(each, list(self.sets)) for each in self.sets)

    def rates(self, judge: Judge) -> dict[SetInfo, Floats]:
        rates = self.row_rates(judge)
        return {info: rates[rows] for info, rows in self.sets.items()}

    def row_rates(self, judge: Judge) -> Floats:
        """For each row, the share of iD rows that must be flagged to catch it."""
        keys = judge.indicators if judge.detector == "together" else (judge.detector,)
        surprises = (self._surprise((key, judge.fitted_on, judge.ood_set)) for key in keys)
        score = np.max(list(surprises), axis=0)
        usual = np.sort(score[self.inside])
        return 1 - np.searchsorted(usual, score, side="left") / len(usual)

    def unforeseen_rates(self, contender: Contender) -> dict[SetInfo, Floats]:
        return {info: self.rates(contender.unforeseen(info))[info] for info in self.sets}

    def leader(self, judges: Sequence[Judge]) -> Contender:
        """The best of `judges`, and the one that would have been, without each set."""
        merits = [{s: _worth(own).mean() for s, own in self.rates(j).items()} for j in judges]

        def best_on(sets: Sequence[SetInfo]) -> Judge:
            return judges[int(np.argmax([sum(merit[s] for s in sets) for merit in merits]))]

        sets = list(self.sets)
        return Contender(best_on(sets), {s: best_on(strangers(s, sets)) for s in sets}.__getitem__)

    def worths(self, contender: Contender) -> list[Floats]:
        """Each set's rows, half as known outliers and half as unforeseen ones."""
        known = self.rates(contender.judge)
        unforeseen = self.unforeseen_rates(contender) if self.can_foresee else known
        return [(_worth(known[info]) + _worth(unforeseen[info])) / 2 for info in self.sets]

    def merit(self, contender: Contender) -> float:
        return float(np.mean([own.mean() for own in self.worths(contender)]))

    def lead(self, first: Contender, second: Contender) -> tuple[float, float]:
        """The difference in merit, and its standard error over the OOD rows."""
        gaps = [a - b for a, b in zip(self.worths(first), self.worths(second), strict=True)]
        variance = sum(gap.var() / len(gap) for gap in gaps)
        return float(np.mean([gap.mean() for gap in gaps])), float(np.sqrt(variance) / len(gaps))

    def _surprise(self, detector: tuple[str, str, str | None]) -> Floats:
        if detector not in self._surprises:
            self._surprises[detector] = _surprise(self._rows.scores(*detector), self.inside)
        return self._surprises[detector]


SAFE_PAIR = ("mahalanobis", "odin")
FEWEST_ROWS = 10  # of a set, in the half that chooses
LEAST_LEAD = 0.02  # in merit; a smaller one is not worth being tuned to the outliers at hand
CLEAR_LEAD = 2  # standard errors
# With this many OOD rows, tuning wins so reliably that only a large loss speaks against it.
TRUSTED_ROWS, LARGE_LOSS = 100, 0.05
ALL_CAUGHT = 0.995  # by the guarded sum, which leaves nothing to tune for


class ChosenJudge(NamedTuple):
    contender: Contender
    reason: str


def _together(keys: Sequence[str]) -> Judge:
    return Judge(keys[0]) if len(keys) == 1 else Judge("together", indicators=tuple(keys))


def _catch(rates: Mapping[SetInfo, Floats]) -> float:
    return float(np.mean([(own <= Judge.alpha).mean() for own in rates.values()]))


def _reasoned(contest: Contest, chosen: Contender, safe: Judge) -> ChosenJudge:
    reason = (
        f"At {percent(Judge.alpha)} false alarms, it catches "
        f"{_catch(contest.rates(chosen.judge)):.0%} of the "
        f"{sum(map(len, contest.sets.values())):,} held-out OOD rows that it was chosen on"
    )
    if len(contest.sets) > 1:
        reason += " (each set counting alike)"
    if chosen.judge == safe:
        return ChosenJudge(
            chosen, f"{reason}. It is tuned to no outlier, since that would gain little."
        )
    if contest.can_foresee:
        reason += f", and {_catch(contest.unforeseen_rates(chosen)):.0%} of a set left out in turn"
    reason += (
        f". The safe one, which is tuned to no outlier, catches {_catch(contest.rates(safe)):.0%}."
    )
    if not contest.can_foresee:
        reason += " A second, unlike OOD set would show how it fares on unforeseen ones."
    return ChosenJudge(chosen, reason)


class Chooser:
    """Makes each choice when it is first asked for."""

    def __init__(
        self, rows: RankedRows, roles: Integers, set_numbers: Integers, sets: Sequence[SetInfo]
    ) -> None:
        sizes = np.bincount(set_numbers[roles == Role.CHOICES], minlength=len(sets))
        usable = (sizes >= FEWEST_ROWS) & (sizes[0] >= FEWEST_ROWS)
        oods = {at: s for at, s in enumerate(sets) if s.kind is SetKind.OOD and usable[at]}

        def contest(chosen: Integers) -> Contest:
            return Contest(rows.take(chosen), set_numbers[chosen], oods)

        self._tuning_rows = contest(np.flatnonzero(roles <= Role.CHOICES))
        self._unweighted = contest(np.flatnonzero(roles == Role.CHOICES))
        self._rows = rows.take(slice(0))
        # A judge that chooses itself must do for new rows, which bring no given scores.
        infos = {key: info for key, info in rows.indicators.items() if not info.is_given}
        # Table 2's slow detectors cannot always judge new rows, so they are a last resort.
        quick = [key for key in infos if infos[key].family is not Family.SURVEYED]
        self._quick = quick if len({infos[key].uncertainty for key in quick}) > 1 else list(infos)

    @cached_property
    def best_pair(self) -> ChosenJudge:
        if not (pairs := self._pairs()):
            raise ExplorerError(
                "This study lacks an EU or an AU indicator, so it has no pair: choose best."
            )
        safe = next((pair for pair in pairs if pair.indicators == SAFE_PAIR), pairs[0])
        if not self._tuning_rows.sets:
            return self._untried(safe)
        contest, rival = self._tuning_rows, self._tuning_rows.leader(pairs)
        lead, error = contest.lead(rival, Contender(safe))
        if lead > max(LEAST_LEAD, CLEAR_LEAD * error):
            return _reasoned(contest, rival, safe)
        return _reasoned(contest, Contender(safe), safe)

    @cached_property
    def best(self) -> ChosenJudge:
        """One score that can be packed, whatever the study."""
        safe, tuned = map(self._packable, (GUARDED, TUNED))
        if safe is None:  # with under ten iD rows, nothing can be fitted
            infos = self._rows.indicators
            return self._untried(Judge(min(self._quick, key=lambda k: bool(infos[k].obstacle))))
        if tuned is None or not self._unweighted.sets:
            return self._untried(Judge(safe))
        contest, plain = self._unweighted, Judge(safe)
        lead, error = contest.lead(Contender(Judge(tuned)), Contender(plain))
        is_trusted = sum(map(len, contest.sets.values())) >= TRUSTED_ROWS
        if _catch(contest.rates(plain)) >= ALL_CAUGHT or lead <= (
            -LARGE_LOSS if is_trusted else error
        ):
            return _reasoned(contest, Contender(plain), plain)
        rival = Contender(Judge(tuned), lambda s: Judge(tuned, fitted_on="others", ood_set=s.name))
        return _reasoned(contest, rival, plain)

    def _packable(self, key: str) -> str | None:
        """That sum, with what `improve` has added if a pack can hold that."""
        rows = self._rows
        for each in (each for each in (POOLED[key], key) if each in rows.detectors):
            fit = rows.fit(each)
            obstacles = (rows.indicators[member].obstacle for member in fit.info.members)
            if isinstance(fit.combiner, Guarded) and not any(obstacles):
                return each
        return None

    def unforeseen(self, contender: Contender, ood_set: SetInfo) -> Judge | None:
        """The judge as it would be without that set's tuning rows, if any would be left."""
        judge, known = contender.judge, list(self._tuning_rows.sets)
        fits = (
            self._rows.fit(key, judge.fitted_on, judge.ood_set)
            for key in self._rows.members(judge)
            if key in self._rows.combinations
        )
        is_fitted = any(fit.info.fitted_on not in ("none", "fgsm") for fit in fits)
        if ood_set not in known or not (is_fitted or contender.without):
            return judge
        if not strangers(ood_set, known):
            return None
        if contender.without:
            return contender.without(ood_set)
        return replace(judge, fitted_on="others", ood_set=ood_set.name)

    def _pairs(self) -> list[Judge]:
        infos = self._rows.indicators
        eu, au = (
            [key for key in self._quick if infos[key].uncertainty is kind] for kind in Uncertainty
        )
        return [_together((first, second)) for first in eu for second in au]

    def _untried(self, judge: Judge) -> ChosenJudge:
        return ChosenJudge(
            Contender(judge),
            f"It is tuned to no outlier, since that takes an OOD set of {SMALLEST_SPLIT} rows and "
            f"{10 * FEWEST_ROWS} iD rows.",
        )
