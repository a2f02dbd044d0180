"""What the misses have in common: their true classes against the classes they pass for."""

from typing import NamedTuple

import numpy as np

from ood_core.analysis.outcomes import Outcomes
from ood_core.base.arrays import Integers
from ood_core.base.stats.rates import Rate
from ood_core.study.study import Study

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
