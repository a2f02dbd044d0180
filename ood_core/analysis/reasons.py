"""Why one row got its verdict: what each indicator says of it, and where it lies."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ood_core.base.stats.rates import percent
from ood_core.detectors.combinations import COMBINATIONS
from ood_core.detectors.indicators import Uncertainty
from ood_core.judging.judge import Judge
from ood_core.judging.ranked_rows import RankedRows
from ood_core.judging.verdicts import Verdict, Verdicts
from ood_core.rows.sets import SetKind
from ood_core.study.study import Study
from ood_core.study.view_part import Neighbourhoods


class Evidence(NamedTuple):
    title: str
    uncertainty: Uncertainty
    p: float  # the false-alarm rate from which it alone flags the row
    threshold: float  # the largest p at which it fires, under this judge
    consulted: bool
    decides: bool  # it can flag a row for the judge, which a part of a combination cannot

    @property
    def would_fire(self) -> bool:
        return self.p <= self.threshold

    @property
    def fires(self) -> bool:
        return self.decides and self.would_fire


class Share(NamedTuple):
    title: str
    uncertainty: Uncertainty
    amount: float


class Neighbour(NamedTuple):
    row: int  # in the training table
    label: str
    distance: float  # as a multiple of an iD row's usual distance to its nearest


@dataclass(frozen=True)
class Explanation:
    kind: SetKind
    judge: Judge
    judge_name: str
    verdict: Verdict
    p: float  # the false-alarm rate from which the judge flags the row
    p_of_any: float  # the share of iD rows whose keenest indicator is as keen as this row's
    predicted: str
    confidence: float
    fired: list[str]  # the judge's members that flag the row, by title
    evidence: list[Evidence]  # every indicator, the consulted ones first
    combination: str  # the title of the one whose `shares` these are
    shares: list[Share]
    neighbours: list[Neighbour]
    company: list[tuple[str, int]]  # the classes of the fifty nearest, commonest first

    @property
    def outcome(self) -> str:
        words = {
            SetKind.OOD: ("Missed", "Caught"),
            SetKind.IN: ("Accepted", "False alarm"),
            SetKind.UNLABELLED: ("Accepted", "Flagged"),
        }
        return words[self.kind][self.verdict is not Verdict.NONE]

    @property
    def keenest(self) -> Evidence:
        return min(self.evidence, key=lambda each: each.p)

    @property
    def sentence(self) -> str:
        return f"{self.gist} {self._consequence}"

    @property
    def gist(self) -> str:
        sure = "over 99.9%" if self.confidence > 0.999 else percent(self.confidence)
        if self.predicted:
            why = f"{self._whereabouts}, and the classifier is {sure} sure of “{self.predicted}”"
        else:
            far = self.neighbours[0].distance
            why = f"its nearest training row is {far:.1f} times as far away as usual"
        return f"{self.outcome} by {self.judge_name}: {why}."

    @property
    def _whereabouts(self) -> str:
        total = sum(count for _, count in self.company)
        (first, most), *others = self.company
        far = self.neighbours[0].distance
        if others and 3 * most < 2 * total:
            second, count = others[0]
            place = f"between “{first}” and “{second}” ({most} and {count} of {total} neighbours)"
        else:
            place = (
                f"{'nearest to' if far >= 2 else 'among'} “{first}” ({most} of {total} neighbours)"
            )
        return f"it lies {place}" + (f", {far:.1f} times as far out as usual" if far >= 2 else "")

    @property
    def _remedy(self) -> str:
        verb = "catch" if self.kind is SetKind.OOD else "flag"
        said = f"It would take {percent(self.p)} false alarms to {verb} it."
        if self.p_of_any > self.judge.alpha:
            return said
        return (
            f"{said} Yet {self.keenest.title} finds it strange: only {percent(self.p_of_any)} of "
            f"iD rows are as strange to any of the {len(self.evidence)} indicators."
        )

    @property
    def _consequence(self) -> str:
        if self.verdict is Verdict.NONE:
            return self._remedy
        if self.judge.detector not in COMBINATIONS:
            return f"Fired: {', '.join(self.fired)}."
        members = sorted((each for each in self.evidence if each.consulted), key=lambda e: -e.p)
        keenest = {each.uncertainty: f"{each.title} ({each.uncertainty.short})" for each in members}
        if self.verdict is Verdict.BOTH:
            eu, au = (keenest[kind] for kind in Uncertainty)
            return f"Both kinds see it, most of all {eu} and {au}."
        kind = Uncertainty(self.verdict.name.lower())
        return f"The {kind.short} indicators see it more clearly, most of all {keenest[kind]}."


def _evidence(ranked: RankedRows, verdicts: Verdicts) -> list[Evidence]:
    judge, limit = verdicts.judge, verdicts.limit
    consulted, members = ranked.consulted(judge), ranked.members(judge)

    def threshold(key: str) -> float:
        """As an overall p-value, so under `per` it differs from row to row."""
        if key not in members and not judge.per:
            return limit / verdicts.scale.steps
        table, lines = ranked.thresholds(judge, ranked.sharing(judge, key))
        return int((table[np.ravel(lines)[0], 1:] <= limit).sum()) / ranked.calibration.scale.steps

    return [
        Evidence(
            ranked.title(key),
            ranked.indicators[key].uncertainty,
            float(ranked.p_values(key)[0]),
            threshold(key),
            key in consulted,
            key in members,
        )
        for key in dict.fromkeys([*consulted, *ranked.indicators])
    ]


def _shares(ranked: RankedRows, judge: Judge) -> tuple[str, list[Share]]:
    """Those of the judge's combination, or else of the study's nearest thing to one."""
    if own := [key for key in ranked.members(judge) if key in ranked.combinations]:
        fit = ranked.fit(own[0], judge.fitted_on, judge.ood_set)
    elif usable := [key for key in ("ensemble", "ood_free") if key in ranked.detectors]:
        fit = ranked.fit(usable[0])
    else:
        return "", []
    return ranked.title(fit.info.detector), [
        Share(ranked.title(key), ranked.indicators[key].uncertainty, float(amount))
        for key, amount in zip(fit.info.members, fit.shares(ranked.table)[0], strict=True)
    ]


def explain(
    study: Study,
    judge: Judge,
    ranked: RankedRows,
    near: Neighbourhoods,
    predicted: int,
    confidence: float,
    kind: SetKind = SetKind.UNLABELLED,
) -> Explanation:
    """The first row of `ranked` and `near`, which need not be one of the study's own."""
    verdicts = ranked.verdicts(judge)
    labels = study.train_rows["label"]
    classes, counts = np.unique(near.classes[0], return_counts=True)
    combination, shares = _shares(ranked, verdicts.judge)
    members = ranked.members(judge)
    return Explanation(
        kind=kind,
        judge=verdicts.judge,
        judge_name=ranked.short_name(judge),
        verdict=Verdict(verdicts.codes[0]),
        p=float(verdicts.p[0]),
        p_of_any=float(ranked.verdicts(Judge(indicators=tuple(ranked.indicators))).p[0]),
        predicted=study.classes[predicted],
        confidence=confidence,
        fired=[ranked.title_and_kind(key) for key in verdicts.fired(0) if key in members],
        evidence=_evidence(ranked, verdicts),
        combination=combination,
        shares=shares,
        neighbours=[
            Neighbour(int(row), str(labels.iat[row]), float(distance))
            for row, distance in zip(near.rows[0], near.distances[0], strict=True)
        ],
        company=[
            (study.classes[classes[at]], int(counts[at]))
            for at in np.argsort(-counts, kind="stable")
        ],
    )


def explain_row(study: Study, judge: Judge, row: int) -> Explanation:
    alone = slice(row, row + 1)
    ranked, near = study.ranked.take(alone), study.neighbourhoods.take(alone)
    confidence = float(study.rows["confidence"].to_numpy()[row])
    kind = study.set_of(row).kind
    return explain(study, judge, ranked, near, study.predicted[row], confidence, kind)
