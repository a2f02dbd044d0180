"""Which rows train the detectors, and which are the iD set. No group is ever in both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ood_core.base.arrays import Integers, Mask
from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.base.stats.rates import Rate
from ood_core.rows.labels import NO_CLASSES, parts
from ood_core.rows.roles import Digests
from ood_core.rows.sets import IN_SET, RowSet, joined
from ood_core.workflows.build.checks import class_numbers, training_numbers

MOST_HELD_OUT = 10_000
ENOUGH_HELD_OUT = 250  # to calibrate the paper's four, or any one score at 1%
FEWEST_UNSEEN = 50  # test rows; with fewer, held-out ones serve better
FEWEST_IN_ROWS = 2  # one to calibrate and one to test


@dataclass(frozen=True)
class Split:
    train: RowSet  # labelled, with its class numbers
    inside: RowSet
    unseen: bool  # False if the classifier may have been trained on iD rows, or on their groups
    warnings: Sequence[str] = ()
    held_out: bool = False  # the iD rows come out of the training source


def _wanted(distinct: int, grouped: bool) -> int:
    """A third, or up to half if that makes enough. Groups are scarce, so they get half anyway."""
    scarce = distinct < 2 * ENOUGH_HELD_OUT and not grouped
    fewest = FEWEST_IN_ROWS if scarce else min(ENOUGH_HELD_OUT, distinct // 2)
    return min(MOST_HELD_OUT, max(FEWEST_IN_ROWS, fewest, distinct // 3))


def _drawn(units: Digests, labels: Integers, offered: Mask, count: int) -> Digests:
    """Up to `count` of the offered rows' units, such that every class keeps a row to train on."""
    keys = units.byteswap()  # roles are split by the digests' order, so this takes another
    kept = pd.Series(keys).groupby(labels).max().to_numpy()
    distinct = np.unique(keys[offered])
    return distinct[~np.isin(distinct, kept)][: max(0, count)].byteswap()


def _training(rows: RowSet, classes: Sequence[str], held: Mask | None = None) -> RowSet:
    numbers = training_numbers(rows, classes)
    kept = numbers >= 0 if held is None else (numbers >= 0) & ~held
    rows = replace(rows, outputs=replace(rows.outputs, labels=numbers))
    return rows if kept.all() else rows.take(np.flatnonzero(kept))


def _held_out(rows: RowSet, classes: Sequence[str]) -> Split:
    numbers = training_numbers(rows, classes)
    labelled = numbers >= 0
    units = rows.units[labelled]
    count = _wanted(len(np.unique(units)), rows.groups is not None)
    drawn = _drawn(units, numbers[labelled], labelled[labelled], count)
    held = np.isin(rows.units, drawn) & labelled
    info = rows.info.model_copy(update={"name": IN_SET, "title": "iD"})
    inside = replace(rows.take(np.flatnonzero(held)), info=info)
    own_classifier = bool(rows.outputs.logits.shape[1])  # or else ours is fitted on the rest alone
    return Split(_training(rows, classes, held), inside, not own_classifier, held_out=True)


def _split_afresh(train: RowSet, test: RowSet, shared: Mask, classes: Sequence[str]) -> Split:
    """Each group that is in both goes whole to one. The others stay where they are."""
    own_classifier = bool(train.outputs.logits.shape[1])
    both, fresh = np.unique(test.units[shared]), np.unique(test.units[~shared])
    labelled = _training(train, classes)
    count = _wanted(len(np.union1d(train.units, test.units)), grouped=True) - len(fresh)
    if own_classifier and len(fresh) >= ENOUGH_HELD_OUT:
        count = 0  # enough groups that it has never seen are better than more that it has
    drawn = _drawn(labelled.units, labelled.outputs.labels, np.isin(labelled.units, both), count)
    leaving, staying = np.isin(train.units, drawn), ~shared | np.isin(test.units, drawn)
    inside = joined(test.take(np.flatnonzero(staying)), train.take(np.flatnonzero(leaving)))
    rest = joined(train.take(np.flatnonzero(~leaving)), test.take(np.flatnonzero(~staying)))
    unseen = not (own_classifier and len(drawn))
    warnings = [
        f"{Rate.of(shared).fraction} test rows share a group with training rows, so those "
        f"{len(both):,} groups were split afresh: {len(both) - len(drawn):,} to the training "
        f"rows, and {len(drawn):,} to the iD rows."
        + ("" if unseen else " Your classifier has seen them, so the study is uncalibrated.")
    ]
    training = _training(rest, classes)
    if len(training) < len(rest) and (lost := (class_numbers(test, classes)[~staying] < 0).sum()):
        warnings.append(f"{lost:,} of those test rows have no class to train on, and are left out.")
    return Split(training, inside, unseen, warnings)


def _leaked(train: RowSet, test: RowSet) -> Mask:
    """The test rows that are training rows too, unless rows repeat about as often among those."""
    seen = np.isin(test.digests, train.digests)
    repeating = pd.Series(train.digests).duplicated(keep=False).mean()
    return seen & (seen.mean() > 2 * repeating)


def known_classes(
    rows: RowSet, classes: Sequence[str], labels: Sequence[str] = ()
) -> tuple[RowSet, list[str]]:
    """iD rows without those of a class, or with a label, that the training rows lack."""
    if rows.labels is None:
        return rows, []
    known = {*labels, *classes, ""}
    new = sorted(it for it in set(rows.labels) - known if not (labels and {*parts(it)} <= known))
    if not new:
        return rows, []
    strange, names, source = pd.Index(rows.labels).isin(new), listed(new), rows.info.source
    if classes == NO_CLASSES and not labels:
        counted = f"{source} has labels ({names}) and the training rows have none, so all its rows"
        return rows, [f"{counted} count as iD: give any outliers as an OOD set."] * (len(new) > 1)
    told = f"{Rate.of(strange).fraction} rows of {source} have labels that no training row has"
    if strange.mean() > 0.5:
        raise ExplorerError(
            f"{told} ({names}): label them as the training rows, {listed(labels or classes)}."
        )
    left_out = f"{told} ({names}), and are left out: if they are outliers, give them as an OOD set."
    return rows.take(np.flatnonzero(~strange)), [left_out]


def split_rows(
    train: RowSet, test: RowSet | None, classes: Sequence[str], labels: Sequence[str] = ()
) -> Split:
    """Without `test`, the iD rows are held out of `train`."""
    if test is None:
        return _held_out(train, classes)
    labelled, (test, warnings) = _training(train, classes), known_classes(test, classes, labels)
    split = Split(labelled, test, unseen=True)
    if test.groups is not None:
        shared = (test.groups != "") & np.isin(test.units, labelled.units)
        split = _split_afresh(train, test, shared, classes) if shared.any() else split
    if (leaked := _leaked(split.train, split.inside)).any():
        told = f"{Rate.of(leaked).fraction} test rows are also training rows, so "
        if leaked.mean() > 0.5 and (~leaked).sum() < FEWEST_UNSEEN:
            split, told = _held_out(train, classes), told + "some of those are held out instead."
        else:
            split = replace(split, inside=split.inside.take(np.flatnonzero(~leaked)))
            told += "they are left out of the iD rows."
        warnings.append(told)
    return replace(split, warnings=[*split.warnings, *warnings])


def check_enough(inside: RowSet) -> None:
    if len(np.unique(inside.units)) < FEWEST_IN_ROWS:
        units = "rows" if inside.groups is None else "groups"
        raise ExplorerError(
            f"{inside.info.source} leaves fewer than {FEWEST_IN_ROWS} distinct unseen {units} for "
            f"thresholds and tests: give more iD {units}."
        )
