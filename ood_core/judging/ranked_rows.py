"""From indicator scores to p-values and verdicts, against calibration scores."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from ood_core.base.arrays import Array, Integers, Mask, Scores, ScoreTable
from ood_core.base.cache import Kept
from ood_core.base.errors import ExplorerError
from ood_core.base.stats.rates import percent
from ood_core.detectors.combinations import COMBINATIONS
from ood_core.detectors.combinations.fitting import Fit
from ood_core.detectors.indicators import PAPER_FOUR, Uncertainty
from ood_core.detectors.indicators.info import Available
from ood_core.judging.calibration import FINE_STEPS, Calibration, evidence_by_kind
from ood_core.judging.judge import MODES, SELF_CHOOSING, Judge
from ood_core.judging.strata import Columns, Strata, no_columns
from ood_core.judging.verdicts import Verdicts


class RankedRows:
    """Some rows' indicator scores, with all that it takes to judge them.

    A study's own rows, new rows and a toy scene's points are all judged by this one class.
    """

    def __init__(
        self,
        table: ScoreTable,
        calibration: Calibration,
        indicators: Available,
        fits: Sequence[Fit],
        chosen: Callable[[str], Judge] | None = None,
        columns: Columns = no_columns,
    ) -> None:
        """`chosen` says what a judge that chooses itself stands for, and for "" the usual one."""
        self.table = table
        self.calibration = calibration
        self.indicators = indicators
        self.fits = fits
        self.columns = columns
        self._chosen = chosen
        self.combinations = list(dict.fromkeys(fit.info.detector for fit in fits))
        self._ranks, self._scores, self._verdicts, self._numbers = map(Kept, (64, 16, 16, 4))
        self._latest: tuple[Judge, Verdicts] | None = None

    def take(self, rows: Integers | slice) -> "RankedRows":
        columns, table = self.columns, {key: scores[rows] for key, scores in self.table.items()}
        return self.of(table, lambda name: columns(name)[rows])

    def of(self, table: ScoreTable, columns: Columns = no_columns) -> "RankedRows":
        """The same detectors and thresholds, on other rows."""
        return RankedRows(
            table, self.calibration, self.indicators, self.fits, self._chosen, columns
        )

    @property
    def detectors(self) -> list[str]:
        """The indicators, and the combinations that can judge a row of any set."""
        general = (f.info.detector for f in self.fits if f.info.fitted_on in ("all", "none"))
        return [*self.indicators, *general]

    def title(self, key: str) -> str:
        if key in self.indicators:
            return self.indicators[key].title
        return MODES.get(key) or SELF_CHOOSING.get(key) or COMBINATIONS[key].title

    def title_and_kind(self, key: str) -> str:
        info = self.indicators.get(key)
        return f"{info.title} ({info.uncertainty.short})" if info else self.title(key)

    def resolved(self, judge: Judge) -> Judge:
        """The judge in this study's own terms.

        The default indicators are those of the paper's four that are here, or else all.
        """
        if not judge.detector:
            judge = judge.filled_from(self._chosen("") if self._chosen else Judge("together"))
        if judge.detector in SELF_CHOOSING and self._chosen:
            chosen = self._chosen(judge.detector)
            consulted = chosen.indicators if chosen.detector in MODES else judge.indicators
            judge = replace(judge, detector=chosen.detector, indicators=consulted)
        present = tuple(key for key in PAPER_FOUR if key in self.indicators)
        if judge.indicators != PAPER_FOUR or present == PAPER_FOUR:
            return judge
        return replace(judge, indicators=present or tuple(self.indicators))

    def members(self, judge: Judge) -> tuple[str, ...]:
        """The indicators and combinations that can each flag a row for `judge`."""
        judge = self.resolved(judge)
        return judge.indicators if judge.detector in MODES else (judge.detector,)

    def consulted(self, judge: Judge) -> tuple[str, ...]:
        """The indicators whose scores decide what `judge` flags."""
        judge = self.resolved(judge)
        members = (
            self._detector(key, judge.fitted_on, judge.ood_set) for key in self.members(judge)
        )
        groups = (each.info.members if isinstance(each, Fit) else [each] for each in members)
        return tuple(dict.fromkeys(key for group in groups for key in group))

    def thresholds(self, judge: Judge, keys: Sequence[str]) -> tuple[Integers, Integers | int]:
        """A table, and each row's line in it, for `keys` sharing the judge's false alarms.

        Entry r of a line is the judge's rank of a row whose smallest rank by those keys is r.
        """
        judge = self.resolved(judge)
        sharing = [self._detector(key, judge.fitted_on, judge.ood_set) for key in keys]
        if judge.per:
            strata, numbers = self._strata(judge)
            return self.calibration.within(strata, sharing), numbers
        if judge.detector == "together":
            return self.calibration.together(sharing)[None], 0
        return np.arange(self.calibration.scale.never + 1, dtype=np.int32)[None], 0

    def lowest_rate(self, judge: Judge) -> float:
        """Below it, not even a row that is stranger than every calibration row is flagged.

        Under `together`, such a row still ties with each member's strangest calibration row.
        """
        judge = replace(self.resolved(judge), per=None)  # a value with too few rows is pooled
        table, _ = self.thresholds(judge, self.sharing(judge, self.members(judge)[0]))
        return self.calibration.scale.at_least(int(table[0, 1]))

    def shortage(self, judge: Judge, fdr: float | None = None) -> str | None:
        """Says so if there are too few calibration rows for the judge's rate, or for `fdr`."""
        scale, rate, lowest = self.calibration.scale, fdr or judge.alpha, self.lowest_rate(judge)
        if scale.limit(rate) >= scale.limit(lowest):
            return None
        alone = scale.at_least(1)
        better = f", and best can meet {percent(alone)}" if alone < lowest else ""
        return (
            f"{scale.rows:,} calibration {scale.unit} are too few for "
            f"{percent(rate)} false {'discoveries' if fdr else 'alarms'}: the lowest rate that "
            f"{self.judge_name(judge)} can meet is {percent(lowest)}{better}"
        )

    def check_rate(self, judge: Judge, fdr: float | None = None) -> None:
        """Refuse a rate at which no row could be flagged."""
        if shortage := self.shortage(judge, fdr):
            ask = f"⟦{'fdr' if fdr else 'alpha'}={self.lowest_rate(judge):g}⟧"
            unit = self.calibration.scale.unit
            raise ExplorerError(f"{shortage}, so give {ask}, or more iD {unit}.")

    def sharing(self, judge: Judge, key: str) -> tuple[str, ...]:
        """The detectors with which `key` shares its false alarms, itself included."""
        judge = self.resolved(judge)
        shared = judge.detector == "together" and key in judge.indicators
        return judge.indicators if shared else (key,)

    def p_under(self, judge: Judge, key: str) -> Scores:
        """The p-values of any detector, or of `together`, with the judge's weights and strata."""
        if key in SELF_CHOOSING:
            return self.verdicts(Judge(key, judge.alpha, per=judge.per)).p
        judge = self.resolved(judge)
        fit = judge.fitted_on, judge.ood_set
        if not judge.per:
            return self.p_together(judge) if key == "together" else self.p_values(key, *fit)
        keys = judge.indicators if key == "together" else (key,)
        table, lines = self.thresholds(judge, keys)
        fine = table[lines, np.min([self.ranks(each, *fit) for each in keys], axis=0)]
        steps = self._own_steps(judge)
        return fine * steps // FINE_STEPS / steps

    def evidence(self, keys: Sequence[str]) -> tuple[dict[str, Scores], Calibration]:
        """By kind, those indicators' sum of -log rank: these rows', and the calibration rows'."""
        kinds = {key: self.indicators[key].uncertainty for key in keys}
        return evidence_by_kind(kinds, self.ranks), self.calibration.of_evidence(kinds)

    def strata(self, judge: Judge) -> tuple[list[Mask], Integers]:
        """The calibration rows behind each of the judge's thresholds, and which each row meets."""
        if judge.per:
            strata, numbers = self._strata(judge)
            return strata.rows, numbers
        rows = len(next(iter(self.table.values())))
        return [np.ones(self.calibration.scale.rows, bool)], np.zeros(rows, int)

    def remarks(self, judge: Judge) -> list[str]:
        """Which values of the calibration rows `per` has pooled."""
        return self._strata(judge)[0].remarks(self.calibration.scale.unit) if judge.per else []

    def strangers(self, judge: Judge) -> list[str]:
        """Which values of these rows it has pooled, since no calibration row has them."""
        return self._strata(judge)[0].strangers(self.columns(judge.per)) if judge.per else []

    def judge_key(self, judge: Judge) -> str:
        """Its key, with what that stands for if it chooses itself."""
        key = judge.detector
        return (
            f"{key} ({self.judge_name(judge)})" if key in SELF_CHOOSING else key + judge.per_words
        )

    def judge_name(self, judge: Judge) -> str:
        """As it stands in a sentence, such as "missed by the paper's four together"."""
        return self._name(self.resolved(judge)) + judge.per_words

    def short_name(self, judge: Judge) -> str:
        """The same, but one that chooses itself is "the best judge", whatever it stands for."""
        title = SELF_CHOOSING.get(judge.detector)
        return f"the {title.lower()}{judge.per_words}" if title else self.judge_name(judge)

    def _name(self, judge: Judge) -> str:
        if judge.detector not in MODES:
            return self.title(judge.detector)
        if len(judge.indicators) == 1:
            return self.title(judge.indicators[0])
        *firsts, last = map(self.title, judge.indicators)
        if set(judge.indicators) == set(PAPER_FOUR):
            who = "the paper's four"
        elif len(firsts) == 1 or not set(judge.indicators).isdisjoint(self.combinations):
            who = f"{', '.join(firsts)} and {last}"
        else:
            who = f"{len(judge.indicators)} indicators"
        return f"{who} together" if judge.detector == "together" else f"any of {who}"

    def fit(self, key: str, fitted_on: str = "all", ood_set: str | None = None) -> Fit:
        """A combination's fit. One that needs no OOD rows has only one, whatever is asked for."""
        if key in MODES or key in SELF_CHOOSING:
            raise ExplorerError(f"{key} has no one score: ask for an indicator or a combination.")
        if key not in self.combinations:
            choices = ", ".join([*MODES, *self.detectors, *(SELF_CHOOSING if self._chosen else ())])
            raise ExplorerError(f"This study has no detector {key!r}: choose from {choices}.")
        candidates = [fit for fit in self.fits if fit.info.detector == key]
        for fit in candidates:
            info = fit.info
            if info.fitted_on in ("none", fitted_on) and info.ood_set in (None, ood_set):
                return fit
        offered = ", ".join(
            fit.info.fitted_on + (f" with set {fit.info.ood_set}" if fit.info.ood_set else "")
            for fit in candidates
        )
        wanted = fitted_on + (f" with set {ood_set}" if ood_set else "")
        raise ExplorerError(f"{key} was not fitted on {wanted}: choose from {offered}.")

    def scores(self, key: str, fitted_on: str = "all", ood_set: str | None = None) -> Scores:
        if key in self.indicators:
            return self.table[key]
        if key in SELF_CHOOSING and self._chosen:
            return self.judge_scores(Judge(key))
        asked = key, fitted_on, ood_set
        return self._scores.made(asked, lambda: self.fit(*asked).score(self.table))

    def judge_scores(self, judge: Judge) -> Scores:
        """What the judge ranks rows by. A mode, or several thresholds, give -log10 p."""
        judge = self.resolved(judge)
        if judge.detector in MODES or judge.per:
            return -np.log10(self.verdicts(judge).p)
        return self.scores(judge.detector, judge.fitted_on, judge.ood_set)

    def p_together(self, judge: Judge) -> Scores:
        """That of the judge's indicators, whichever detector it names."""
        if judge.detector != "together":
            judge = replace(self.resolved(judge), detector="together")
        return self.verdicts(judge).p

    def ranks(self, key: str, fitted_on: str = "all", ood_set: str | None = None) -> Integers:
        if key in self.indicators:
            return self._ranks.made(key, lambda: self.calibration.ranks(key, self.table[key]))
        if key in SELF_CHOOSING and self._chosen:
            return self.verdicts(Judge(key)).ranks
        asked = key, fitted_on, ood_set
        return self._ranks.made(
            asked, lambda: self.calibration.ranks(self.fit(*asked), self.scores(*asked))
        )

    def p_values(self, key: str, fitted_on: str = "all", ood_set: str | None = None) -> Scores:
        return self.calibration.scale.p(self.ranks(key, fitted_on, ood_set))

    def verdicts(self, judge: Judge) -> Verdicts:
        asked, verdicts = self._latest or (None, None)
        if verdicts is None or asked != judge:
            own = self.resolved(judge)
            verdicts = self._verdicts.made(own.ranking, lambda: self._find_verdicts(own))
            verdicts = verdicts if verdicts.judge == own else verdicts.at(judge.alpha)
            self._latest = judge, verdicts
        return verdicts

    def _detector(self, key: str, fitted_on: str, ood_set: str | None) -> str | Fit:
        return key if key in self.indicators else self.fit(key, fitted_on, ood_set)

    def _strata(self, judge: Judge) -> tuple[Strata, Integers]:
        """With each row's number."""
        judge = self.resolved(judge)
        assert judge.per
        keys = self.sharing(judge, self.members(judge)[0])
        sharing = [self._detector(key, judge.fitted_on, judge.ood_set) for key in keys]
        strata = self.calibration.strata(judge.per, judge.alpha, sharing)
        column = partial(self.columns, judge.per)
        return strata, self._numbers.made(strata, lambda: strata.numbers(column()))

    def _own_steps(self, judge: Judge) -> Integers:
        strata, numbers = self._strata(judge)
        return strata.steps[numbers]

    def _ranks_by_kind(self, key: str, fitted_on: str, ood_set: str | None) -> dict[str, Integers]:
        """From which limit one detector flags each row through EU, and through AU.

        A combination flags through the kind whose evidence is the rarer among calibration rows,
        and through the other too where that would have sufficed, the two being held together.
        Fitted weights would not do: among correlated members they say little of which kind sees a
        row, and some are negative.
        """
        own = self.ranks(key, fitted_on, ood_set)
        if key in self.indicators:
            return {self.indicators[key].uncertainty: own}
        evidence, usual = self.evidence(self.fit(key, fitted_on, ood_set).info.members)
        apart = {kind: usual.ranks(kind, scores) for kind, scores in evidence.items()}
        rarest, joint = reduce(np.minimum, apart.values()), usual.together(list(apart))
        return {
            kind: np.where(ranks == rarest, own, np.maximum(own, joint[ranks]))
            for kind, ranks in apart.items()
        }

    def _find_verdicts(self, judge: Judge) -> Verdicts:
        scale, fit = self.calibration.scale, (judge.fitted_on, judge.ood_set)
        shown = (judge.detector,) if judge.detector in self.indicators else judge.indicators
        if unknown := [key for key in shown if key not in (*self.indicators, *self.combinations)]:
            choices = ", ".join(self.indicators)
            raise ExplorerError(
                f"This study has no indicator {unknown[0]!r}: choose from {choices}."
            )
        scale = replace(scale, fine=True) if judge.per else scale

        def judged(key: str, ranks: Integers) -> Integers:
            if not judge.per and judge.detector != "together":
                return ranks
            table, lines = self.thresholds(judge, self.sharing(judge, key))
            return table[lines, ranks]

        each = {key: judged(key, self.ranks(key, *fit)) for key in shown}
        eu, au = np.full((2, len(each[shown[0]])), scale.never, np.int32)
        smallest: dict[str, Integers] = dict(zip(Uncertainty, (eu, au), strict=True))
        for key in self.members(judge):
            for kind, ranks in self._ranks_by_kind(key, *fit).items():
                np.minimum(smallest[kind], judged(key, ranks), out=smallest[kind])
        return Verdicts(judge, scale, eu, au, each, self._own_steps(judge) if judge.per else None)


def score_columns(ranked: RankedRows, judge: Judge, together: bool = True) -> dict[str, Array]:
    """`score_<key>` and `p_<key>` for every detector, and `p_together`.

    A combination's are those of the fit that `judge` names. A study that was given no OOD rows
    has no `all` fit, and leaves those combinations out. Every p-value heeds the judge's `per`.
    """
    keys = (
        ranked.detectors if judge.fitted_on == "all" else [*ranked.indicators, *ranked.combinations]
    )
    fit = judge.fitted_on, judge.ood_set
    own = [key for key in SELF_CHOOSING if key == judge.detector]
    judge = ranked.resolved(judge)
    return {
        **{f"score_{key}": ranked.scores(key, *fit) for key in keys},
        **{
            f"p_{key}": ranked.p_under(judge, key)
            for key in (*keys, *["together"] * together, *own)
        },
    }
