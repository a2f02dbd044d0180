"""What to refuse, and what to tell of, before a study is built."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from ood_core.base.arrays import Integers
from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed, lookalikes
from ood_core.base.stats.rates import Rate, percent
from ood_core.judging.calibration import RankScale
from ood_core.judging.judge import Judge
from ood_core.rows.labels import NO_CLASSES
from ood_core.rows.roles import SMALLEST_SPLIT, Digests
from ood_core.rows.sets import RowSet, SetKind, assign_roles
from ood_core.workflows.build.building import Plan

FEWEST_TO_TELL = 20  # training rows, from which another order of the logits is no accident
SURE = 3  # standard errors by which it must also do better


def class_numbers(rows: RowSet, classes: Sequence[str]) -> Integers:
    """-1 where the label is missing, or is not one of the classes."""
    if rows.labels is None or classes == NO_CLASSES:
        return np.full(len(rows), -1)
    return pd.Index(classes).get_indexer(pd.Index(rows.labels))


def training_numbers(rows: RowSet, classes: Sequence[str]) -> Integers:
    """Where no row has a class, each is taken for what the classifier says, if there is one."""
    if classes == NO_CLASSES:
        return np.zeros(len(rows), int)
    numbers = class_numbers(rows, classes)
    return numbers if (numbers >= 0).any() else rows.outputs.predicted


def checked_labels(train: RowSet, classes: Sequence[str]) -> list[str]:
    """Returns what to warn of."""
    numbers, source = class_numbers(train, classes), train.info.source
    if (numbers < 0).all():
        guessed = f"{source} has no labels, so each row counts as of its predicted class."
        return [] if classes == NO_CLASSES else [guessed]
    if len(numbers) > 20 and np.bincount(numbers[numbers >= 0]).max() == 1:
        raise ExplorerError(
            f"Every row of {source} has a label of its own: give classes, not ids or measurements."
        )
    gaps = int((numbers < 0).sum())
    return [f"{gaps:,} rows of {source} have no label, and are left out."] if gaps else []


def accuracy(plan: Plan) -> tuple[Rate, float, str] | None:
    """The classifier's accuracy, what guessing in its proportions would get, and on which rows."""
    rows, which = plan.sets[0], "iD rows"
    if not ((true := class_numbers(rows, plan.classes)) >= 0).any():
        rows, which, true = plan.train, "training rows", class_numbers(plan.train, plan.classes)
    if not (true >= 0).any():
        return None
    groups = None if (numbers := rows.group_numbers) is None else numbers[true >= 0]
    predicted, true = rows.outputs.logits.argmax(axis=1)[true >= 0], true[true >= 0]
    shares = (
        np.bincount(part, minlength=len(plan.classes)) / len(true) for part in (predicted, true)
    )
    return Rate.of(predicted == true, groups), float(np.dot(*shares)), which


def _likely_order(plan: Plan) -> tuple[list[str], float]:
    """The class that each logit wins most in, and the accuracy on training rows if it were so."""
    true, predicted = plan.train.outputs.labels, plan.train.outputs.logits.argmax(axis=1)
    pairs = pd.DataFrame({"predicted": predicted, "true": true}).value_counts().reset_index()
    best = pairs.drop_duplicates("predicted").drop_duplicates("true")
    meant = dict(zip(best["predicted"], best["true"], strict=True))
    rest = iter(sorted(set(range(len(plan.classes))) - set(meant.values())))
    order = [meant[at] if at in meant else next(rest) for at in range(len(plan.classes))]
    return [plan.classes[at] for at in order], float(best["count"].sum() / len(true))


def _is_surely_better(plan: Plan, order: Sequence[str]) -> bool:
    """Each class counts alike, or a classifier that favours a rare one would look reversed."""
    true, predicted = plan.train.outputs.labels, plan.train.outputs.logits.argmax(axis=1)
    reordered = pd.Index(plan.classes).get_indexer(pd.Index(order))[predicted]
    gains = ((reordered == true) * 1.0 - (predicted == true)) / np.bincount(true)[true]
    return bool(gains.sum() > SURE * np.linalg.norm(gains))


def check_plan(plan: Plan, named_classes: bool) -> None:
    """Refuse what would give wrong classes or wrong figures."""
    if plan.classes == NO_CLASSES:
        return
    train = plan.train.outputs
    as_given = (train.logits.argmax(axis=1) == train.labels).mean()
    order, reordered = _likely_order(plan)
    looks_better = reordered > max(0.6, as_given + 0.15) and len(train) >= FEWEST_TO_TELL
    if looks_better and _is_surely_better(plan, order):
        raise ExplorerError(
            f"With the logits in the order {listed(order, 20)}, the accuracy on training rows "
            f"would be {reordered:.1%}, not {as_given:.1%}: rename them, or give their order "
            "with ⟦classes⟧."
        )
    if (alike := lookalikes(plan.classes)) and not named_classes:
        raise ExplorerError(
            f"The labels {listed(alike)} may be one class: spell them alike or, if they do differ, "
            "list every class with ⟦classes⟧."
        )
    sample = train.logits[:1000]
    if sample.min() >= 0 and np.allclose(sample.sum(axis=1), 1, atol=0.01):
        raise ExplorerError(
            "The logits are probabilities: give the values from before the softmax or, in a "
            "table, call the columns prob_<class>."
        )


def _near_chance(right: Rate, chance: float) -> Iterator[str]:
    gain = (right.share - chance) / (1 - chance) if chance < 1 else 1  # Cohen's kappa
    if (gain < 0.1 and right.share < 3 * chance) or (gain < 0.4 and right.interval[0] <= chance):
        yield (
            f"The accuracy of {right.share:.1%} is near chance ({chance:.1%}), which usually means "
            "wrong preprocessing, or an untrained model."
        )


def plan_warnings(plan: Plan) -> Iterator[str]:
    if measured := accuracy(plan):
        yield from _near_chance(*measured[:2])
    inside = plan.sets[0]
    scale = RankScale.of(assign_roles([inside])[0], inside.group_numbers)
    if (lowest := scale.at_least(1)) > Judge.alpha:
        yield (
            f"{scale.rows:,} calibration {scale.unit} are too few for {percent(Judge.alpha)} false "
            f"alarms, so the study judges at {percent(lowest)}, the lowest rate that they can "
            f"meet: for {percent(Judge.alpha)}, give 50 iD {scale.unit}."
        )
    yield from overlap_warnings(plan.train.digests, plan.sets, plan.sets)


def overlap_warnings(
    train: Digests, sets: Sequence[RowSet], new: Sequence[RowSet]
) -> Iterator[str]:
    """Of the `new` ones, which come last among a study's `sets`."""
    oods = [rows for rows in sets if rows.info.kind is SetKind.OOD]
    for rows in (rows for rows in oods if rows in new):
        if (shared := Rate.of(np.isin(rows.digests, train))).count:
            yield f"{shared.fraction} rows of the OOD set {rows.info.name} are also training rows."
        if (shared := Rate.of(np.isin(rows.digests, sets[0].digests))).count:
            yield f"{shared.fraction} rows of the OOD set {rows.info.name} are also iD test rows."
    for first, second in (pair for pair in combinations(oods, 2) if pair[1] in new):
        part, whole = sorted((first, second), key=len)
        if (shared := Rate.of(np.isin(part.digests, whole.digests))).share > 0.5:
            yield (
                f"{shared.fraction} rows of the OOD set {part.info.name} are also in "
                f"{whole.info.name}, whose test rows stay test rows and tune nothing: to learn "
                "from misses, give them to ⟦run=improve⟧ as ⟦outliers⟧."
            )
    if oods and oods[-1] in new and all(len(rows) < SMALLEST_SPLIT for rows in oods):
        yield (
            f"No OOD set has {SMALLEST_SPLIT} rows, so all are kept for testing, and no "
            "detector is tuned on them."
        )
