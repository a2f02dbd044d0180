"""What some errors have in common: groups by their features, and the classes that they pass for."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ood_core.analysis.naming import Name, names_of
from ood_core.analysis.outcomes import Outcomes
from ood_core.analysis.slices import LEAST_ROWS, Slice, sliced, tested
from ood_core.base.arrays import Floats, Integers
from ood_core.base.stats.gaussians import distances
from ood_core.base.stats.rates import Rate
from ood_core.rows.roles import Role
from ood_core.study.cuts import LABEL, NO_VALUE, cut_of, given_columns
from ood_core.study.study import Study

MOST_GROUPS = 8
ROWS_FOR_A_GROUP = 12  # n rows make the root of n over this many groups
FITTED_ROWS = 3000  # the others join the nearest centre
LEAST_GAP = 3.5  # in standard deviations; the halves of an even cloud are less far apart
MOST_TRAITS = 2
LEAST_SHARE = 0.4  # of a group, for a value to describe it


@dataclass(frozen=True, eq=False)
class RowCluster:
    rows: Integers  # the most typical first
    passes_for: str
    agreeing: Rate  # its rows that pass for that class
    traits: list[tuple[Slice, Rate]]  # each value that sets it apart, with its share of the group
    name: Name | None


def commonest_class(study: Study, rows: Integers) -> tuple[str, Rate]:
    number = int(np.bincount(study.predicted[rows]).argmax())
    return study.classes[number], Rate.of(study.predicted[rows] == number)


def _centres(points: Floats) -> Floats:
    from sklearn.cluster import KMeans

    sample = np.unique(
        points[np.random.default_rng(0).permutation(len(points))[:FITTED_ROWS]], axis=0
    )
    count = int(np.clip(np.sqrt(len(points) / ROWS_FOR_A_GROUP) + 0.5, 1, MOST_GROUPS))
    return KMeans(min(count, len(sample)), n_init=4, random_state=0).fit(sample).cluster_centers_


def _gap(first: Floats, second: Floats) -> float:
    """Between two groups, along the line through their means."""
    line = first.mean(axis=0) - second.mean(axis=0)
    spread = np.sqrt(((first @ line).var() + (second @ line).var()) / 2)
    return float(line @ line / spread) if spread else np.inf


def _joined(points: Floats, predicted: Integers, numbers: Integers) -> Integers:
    """k-means cuts even one cloud in pieces. Join those that touch, and pass for one class."""
    numbers = numbers.copy()
    while True:
        own = {at: numbers == at for at in np.unique(numbers)}
        taken = {at: np.bincount(predicted[rows]).argmax() for at, rows in own.items()}
        alike = ((a, b) for a, b in combinations(own, 2) if taken[a] == taken[b])
        gaps = {(a, b): _gap(points[own[a]], points[own[b]]) for a, b in alike}
        if min(gaps.values(), default=np.inf) >= LEAST_GAP:
            return numbers
        first, second = min(gaps, key=gaps.__getitem__)
        numbers[own[second]] = first


def _traits(
    study: Study, groups: list[Integers], names: list[Name | None]
) -> list[list[tuple[Slice, Rate]]]:
    """Against all the test rows of their sets, and corrected for every group and value."""
    sets = np.unique(study.set_numbers[np.concatenate(groups)])
    among = np.flatnonzero(np.isin(study.set_numbers, sets) & (study.roles == Role.TEST))
    cuts = {column: cut_of(study, column) for column in [*given_columns(study), LABEL]}
    every: list[Slice] = []
    for at, rows in enumerate(groups):
        within = np.zeros(len(study), bool)
        within[rows] = True
        named = name.columns if (name := names[at]) else ()
        untold = {column: cut for column, cut in cuts.items() if column not in named}
        every += sliced(untold, str(at), within, among, study.groups_of(among), LEAST_ROWS)
    found: list[list[tuple[Slice, Rate]]] = [[] for _ in groups]
    for piece in sorted(tested(every), key=lambda piece: -piece.hits.count):
        share = Rate(piece.hits.count, len(groups[int(piece.set)]))
        if piece.stands_out and share.share >= LEAST_SHARE and piece.name != NO_VALUE:
            found[int(piece.set)].append((piece, share))
    return [each[:MOST_TRAITS] for each in found]


def clusters(study: Study, rows: Integers, features: Floats) -> list[RowCluster]:
    """By k-means, the largest first. `features` has a line for every row of the study."""
    if not len(rows):
        return []
    points = features[rows].astype(np.float64)
    points -= points.mean(axis=0)
    gaps = distances(points, _centres(points))
    nearest = gaps.argmin(axis=1)
    # By its place among its own piece's rows, so that a group's first rows show all its pieces.
    places = pd.Series(gaps.min(axis=1)).groupby(nearest).rank(pct=True).to_numpy()
    nearest = _joined(points, study.predicted[rows], nearest)
    order = np.argsort(places, kind="stable")
    groups = [rows[order[nearest[order] == at]] for at in np.unique(nearest)]
    groups.sort(key=len, reverse=True)
    names = names_of(study, groups)
    return [
        RowCluster(own, *commonest_class(study, own), traits, name)
        for own, traits, name in zip(groups, _traits(study, groups, names), names, strict=True)
    ]


PAPER_GUESSES = {"sea": "ship", "road": "automobile", "bee": "bird", "butterfly": "bird"}


class TrueClass(NamedTuple):
    ood_set: str
    label: str
    missed: Rate
    predictions: Integers  # how many of its misses pass for each iD class


class Guess(NamedTuple):
    label: str
    guessed: str
    rate: Rate  # of the label's misses, those that pass for the guessed class
    commonest: str
    commonest_count: int

    @property
    def holds(self) -> bool:
        """Whether no other class takes more of the misses."""
        return self.rate.count == self.commonest_count


def _true_classes(study: Study, rows: Integers) -> Integers:
    """One number for each label of each set, since two sets may use one word."""
    labels = study.rows["label"].cat
    sets = study.set_numbers[rows].astype(np.int64)
    return sets * len(labels.categories) + labels.codes.to_numpy()[rows]


def confusion(outcomes: Outcomes, most: int) -> tuple[list[TrueClass], int]:
    """The `most` true classes with the most misses, and how many have any."""
    study, misses = outcomes.study, outcomes.misses
    labels = study.rows["label"].cat.categories
    of_misses = _true_classes(study, misses)
    of_oods, missed = _true_classes(study, outcomes.oods), ~outcomes.flagged
    found, counts = np.unique(of_misses, return_counts=True)
    lines = []
    for at in np.argsort(-counts, kind="stable")[:most]:
        ood_set, label = divmod(found[at], len(labels))
        predicted = study.predicted[misses[of_misses == found[at]]]
        lines.append(
            TrueClass(
                study.manifest.sets[ood_set].name,
                str(labels[label]),
                study.rate(missed, outcomes.oods[of_oods == found[at]]),
                np.bincount(predicted, minlength=len(study.classes)),
            )
        )
    return lines, len(found)


def cell_rows(outcomes: Outcomes, ood_set: str, label: str, predicted: int | None) -> Integers:
    """The misses of one true class that pass for `predicted`, or for anything."""
    study, misses = outcomes.study, outcomes.misses
    wanted = study.test_rows(ood_set) & (study.rows["label"] == label).to_numpy()
    if predicted is not None:
        wanted &= study.predicted == predicted
    return misses[wanted[misses]]


def paper_guesses(outcomes: Outcomes) -> list[Guess]:
    """The paper's reasons for choosing SCIFAR100's classes, tried on that set's misses."""
    classes = outcomes.study.classes
    if "scifar100" not in outcomes.sets or not set(PAPER_GUESSES.values()) <= set(classes):
        return []
    guesses = []
    for label, guessed in PAPER_GUESSES.items():
        predicted = outcomes.study.predicted[cell_rows(outcomes, "scifar100", label, None)]
        if len(predicted):
            counts = np.bincount(predicted)
            rate = Rate.of(predicted == classes.index(guessed))
            guesses.append(Guess(label, guessed, rate, classes[counts.argmax()], counts.max()))
    return guesses
