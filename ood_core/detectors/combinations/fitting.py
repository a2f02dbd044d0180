"""Fits combinations. It is handed tuning rows only, so no other row can reach a weight."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ood_core.base.arrays import Floats, Integers, Scores, ScoreTable, joined_tables
from ood_core.base.errors import ExplorerError
from ood_core.base.stats.metrics import metrics
from ood_core.detectors.combinations import COMBINATIONS, Combination
from ood_core.detectors.combinations.base import Combiner, FitInfo, FittedOn
from ood_core.detectors.combinations.experts import EXPERTS, MixtureOfExperts
from ood_core.detectors.indicators.bank import variant_column
from ood_core.detectors.indicators.conformance import CHOICES
from ood_core.detectors.indicators.info import Available
from ood_core.rows.roles import Role
from ood_core.rows.sets import SetInfo, strangers

PART_VALUES = 2**18


@dataclass(frozen=True)
class TuningRows:
    """The two halves of some tuning rows."""

    weights: ScoreTable
    choices: ScoreTable
    sizes: tuple[int, ...] = ()  # of each set in `weights`, if there are several

    @classmethod
    def of(cls, table: ScoreTable, roles: Integers) -> "TuningRows":
        weights, choices = (
            {column: table[column][roles == role] for column in table}
            for role in (Role.WEIGHTS, Role.CHOICES)
        )
        return cls(weights, choices)

    @classmethod
    def joined(cls, parts: Sequence["TuningRows"]) -> "TuningRows":
        if len(parts) == 1:
            return parts[0]
        sizes = tuple(len(next(iter(part.weights.values()))) for part in parts)
        weights = joined_tables([part.weights for part in parts])
        return cls(weights, joined_tables([part.choices for part in parts]), sizes)

    def __bool__(self) -> bool:
        return all(len(next(iter(half.values()))) for half in (self.weights, self.choices))


def _matrix(table: ScoreTable, members: Sequence[str], k: int | None) -> Floats:
    columns = (table.get(variant_column(key, k or 0), table[key]) for key in members)
    return np.array(list(columns), np.float64).T.copy()


@dataclass(frozen=True)
class Fit:
    """A fitted combination."""

    info: FitInfo
    combiner: Combiner

    def matrix(self, table: ScoreTable) -> Floats:
        return _matrix(table, self.info.members, self.info.k)

    def score(self, table: ScoreTable) -> Scores:
        # A combiner makes many temporaries. No part is small, since NumPy would round it otherwise.
        matrix = self.matrix(table)
        if matrix.size < PART_VALUES:
            return self.combiner.score(matrix)
        parts = np.array_split(matrix, 1 + matrix.size // PART_VALUES)
        return np.concatenate([self.combiner.score(part) for part in parts])

    def shares(self, table: ScoreTable) -> Floats:
        return self.combiner.shares(self.matrix(table))

    @property
    def experts(self) -> tuple[str, ...]:
        """The titles of a mixture's experts. Other combinations have none."""
        if not isinstance(self.combiner, MixtureOfExperts):
            return ()
        return tuple(EXPERTS[number] for number in self.combiner.experts_)

    def gates(self, table: ScoreTable) -> Floats:
        """The weight that a mixture gives each of its `experts` on each row."""
        if not isinstance(self.combiner, MixtureOfExperts):
            raise ExplorerError(f"{self.info.detector} has no experts: use moe.")
        return self.combiner.gates(self.matrix(table))

    def leaders(self, table: ScoreTable) -> Integers:
        """For each row, the place in `experts` of the one with the largest weight."""
        return self.gates(table).argmax(axis=1)


def fit_combination(
    combination: Combination,
    infos: Available,
    inside: TuningRows,
    outside: TuningRows | None,
    fitted_on: FittedOn = "all",
    ood_set: str | None = None,
) -> Fit:
    """Fit weights on one half of the tuning rows, for each k, and keep the best on the other."""
    members = tuple(infos)
    if outside is None:
        rows = _matrix(joined_tables([inside.weights, inside.choices]), members, None)
        info = FitInfo(detector=combination.key, fitted_on="none", members=members)
        return Fit(info, combination.combiner().meet(infos).fit(rows, rows[:0]))

    def fit_at(k: int | None) -> Fit:
        usual, odd = (_matrix(rows.weights, members, k) for rows in (inside, outside))
        if combination.combiner().evens_sets and outside.sizes:
            sets = np.split(np.arange(len(odd)), np.cumsum(outside.sizes)[:-1])
            odd = odd[np.concatenate([np.resize(own, max(outside.sizes)) for own in sets])]
        info = FitInfo(
            detector=combination.key, fitted_on=fitted_on, ood_set=ood_set, members=members, k=k
        )
        return Fit(info, combination.combiner().meet(infos).fit(usual, odd))

    ks = [k for k in CHOICES if any(variant_column(key, k) in inside.weights for key in members)]
    if not ks:
        return fit_at(None)
    return max(
        map(fit_at, ks),
        key=lambda fit: metrics(fit.score(inside.choices), fit.score(outside.choices)).auroc,
    )


def _sources(
    oods: Mapping[SetInfo, TuningRows], proxies: TuningRows | None
) -> Iterator[tuple[FittedOn, str | None, TuningRows]]:
    usable = {info: rows for info, rows in oods.items() if rows}
    if usable:
        yield "all", None, TuningRows.joined(list(usable.values()))
    for scored in oods:
        if scored in usable:
            yield "own", scored.name, usable[scored]
        others = [usable[info] for info in strangers(scored, list(usable))]
        if others:
            yield "others", scored.name, TuningRows.joined(others)
    if proxies:
        yield "fgsm", None, proxies


def fit_combinations(
    available: Available,
    inside: TuningRows,
    oods: Mapping[SetInfo, TuningRows],
    proxies: TuningRows | None = None,
    combinations: Iterable[Combination] = COMBINATIONS.values(),
) -> list[Fit]:
    """Every combination that these indicators allow, fitted in every way that these rows allow."""
    from threadpoolctl import threadpool_limits

    sources = list(_sources(oods, proxies))
    fits: list[Fit] = []
    # These problems are tiny, and threads only wait for each other.
    with threadpool_limits(1):
        for combination in combinations:
            members = {key: available[key] for key in combination.members(available)}
            if not (inside and members):
                continue
            if not combination.combiner().learns_from_oods:
                fits.append(fit_combination(combination, members, inside, None))
                continue
            made: dict[int, Fit] = {}  # with one or two sets, several sources are the same rows
            for fitted_on, name, outside in sources:
                # FGSM rows have no scores of the kind that a user gives as numbers.
                scored = {key: info for key, info in members.items() if key in outside.weights}
                if id(outside) not in made:
                    made[id(outside)] = fit_combination(combination, scored, inside, outside)
                fit, names = made[id(outside)], {"fitted_on": fitted_on, "ood_set": name}
                fits.append(Fit(fit.info.model_copy(update=names), fit.combiner))
    return fits
