"""The judges that choose themselves, `best` and `best_pair`. docs/choosing.md has the method."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ood_core.arrays import Floats, Integers
from ood_core.combinations import GUARDED, POOLED, TUNED
from ood_core.combinations.guarded import Guarded
from ood_core.decision.contest import Contender, Contest
from ood_core.decision.judge import Judge
from ood_core.decision.scored_rows import ScoredRows
from ood_core.errors import ExplorerError
from ood_core.indicators import Family, Uncertainty
from ood_core.rows.roles import SMALLEST_SPLIT, Role
from ood_core.rows.sets import SetInfo, SetKind, strangers
from ood_core.stats.rates import percent

SAFE_PAIR = ("mahalanobis", "odin")
FEWEST_ROWS = 10  # of a set, in the half that chooses
LEAST_LEAD = 0.02  # in merit; a smaller one is not worth being tuned to the outliers at hand
CLEAR_LEAD = 2  # standard errors
# With this many OOD rows, tuning wins so reliably that only a large loss speaks against it.
TRUSTED_ROWS, LARGE_LOSS = 100, 0.05
ALL_CAUGHT = 0.995  # by the guarded sum, which leaves nothing to tune for


class Choice(NamedTuple):
    contender: Contender
    reason: str


def _together(keys: Sequence[str]) -> Judge:
    return Judge(keys[0]) if len(keys) == 1 else Judge("together", indicators=tuple(keys))


def _catch(rates: Mapping[SetInfo, Floats]) -> float:
    return float(np.mean([(own <= Judge.alpha).mean() for own in rates.values()]))


def _reasoned(contest: Contest, chosen: Contender, safe: Judge) -> Choice:
    reason = (
        f"At {percent(Judge.alpha)} false alarms, it catches "
        f"{_catch(contest.rates(chosen.judge)):.0%} of the "
        f"{sum(map(len, contest.sets.values())):,} held-out OOD rows that it was chosen on"
    )
    if len(contest.sets) > 1:
        reason += " (each set counting alike)"
    if chosen.judge == safe:
        return Choice(chosen, f"{reason}. It is tuned to no outlier, since that would gain little.")
    if contest.can_foresee:
        reason += f", and {_catch(contest.unforeseen_rates(chosen)):.0%} of a set left out in turn"
    reason += (
        f". The safe one, which is tuned to no outlier, catches {_catch(contest.rates(safe)):.0%}."
    )
    if not contest.can_foresee:
        reason += " A second, unlike OOD set would show how it fares on unforeseen ones."
    return Choice(chosen, reason)


class Chooser:
    """Makes each choice when it is first asked for."""

    def __init__(
        self, rows: ScoredRows, roles: Integers, set_numbers: Integers, sets: Sequence[SetInfo]
    ) -> None:
        sizes = np.bincount(set_numbers[roles == Role.CHOICES], minlength=len(sets))
        usable = (sizes >= FEWEST_ROWS) & (sizes[0] >= FEWEST_ROWS)
        oods = {at: s for at, s in enumerate(sets) if s.kind is SetKind.OOD and usable[at]}

        def contest(chosen: Integers) -> Contest:
            return Contest(rows.take(chosen), set_numbers[chosen], oods)

        self._fit_rows = contest(np.flatnonzero(roles <= Role.CHOICES))
        self._unweighted = contest(np.flatnonzero(roles == Role.CHOICES))
        self._rows = rows.take(slice(0))
        # A judge that chooses itself must do for new rows, which bring no given scores.
        infos = {key: info for key, info in rows.indicators.items() if not info.is_given}
        # Table 2's slow detectors cannot always judge new rows, so they are a last resort.
        quick = [key for key in infos if infos[key].family is not Family.SURVEYED]
        self._quick = quick if len({infos[key].uncertainty for key in quick}) > 1 else list(infos)

    @cached_property
    def best_pair(self) -> Choice:
        if not (pairs := self._pairs()):
            raise ExplorerError(
                "This study lacks an EU or an AU indicator, so it has no pair: choose best."
            )
        safe = next((pair for pair in pairs if pair.indicators == SAFE_PAIR), pairs[0])
        if not self._fit_rows.sets:
            return self._untried(safe)
        contest, rival = self._fit_rows, self._fit_rows.leader(pairs)
        lead, error = contest.lead(rival, Contender(safe))
        if lead > max(LEAST_LEAD, CLEAR_LEAD * error):
            return _reasoned(contest, rival, safe)
        return _reasoned(contest, Contender(safe), safe)

    @cached_property
    def best(self) -> Choice:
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
        """The judge as it would be without that set's fit rows; None if nothing would be left."""
        judge, known = contender.judge, list(self._fit_rows.sets)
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

    def _untried(self, judge: Judge) -> Choice:
        return Choice(
            Contender(judge),
            f"It is tuned to no outlier, since that takes an OOD set of {SMALLEST_SPLIT} rows and "
            f"{10 * FEWEST_ROWS} iD rows.",
        )
