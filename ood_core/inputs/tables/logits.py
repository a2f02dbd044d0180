"""Reads the classifier's outputs from a table, in the order of the classes."""

from collections.abc import Sequence

import numpy as np

from ood_core.base.arrays import Array, Floats
from ood_core.base.errors import ExplorerError
from ood_core.base.names import class_order, counterparts, listed
from ood_core.inputs.tables import false_features
from ood_core.inputs.tables.columns import Use
from ood_core.inputs.tables.headers import LOGIT
from ood_core.inputs.tables.shape import TableShape
from ood_core.inputs.tables.sheet import Sheet

ROUNDING = 1e-7  # what a probability of 1 is taken to fall short by


def _prefix(sheet: Sheet, probabilities: bool = False) -> str:
    return "prob_" if probabilities or sheet.columns.has_probabilities else LOGIT


def _counting(keys: Sequence[str]) -> bool:
    return list(keys) == [str(at) for at in range(len(keys))]


def logit_classes(
    sheet: Sheet, present: list[str], classes: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The training table's logits' keys, and the class that each stands for."""
    if sheet.columns.predictions:
        return present, present
    keys, by_position = class_order(sheet.columns.logits), sheet.columns.logit_list
    if by_position:
        keys = [str(at) for at in range(max(2, sheet.numbers([], by_position).shape[1]))]
    if not keys:
        return [], present
    sheet.limits.check(sheet.shown, classes=len(keys))
    if classes and len(classes) != len(keys):
        raise ExplorerError(
            f"⟦classes⟧ names {len(classes):,} classes and {sheet.shown} has {len(keys):,} "
            "logits: name one class for each."
        )
    names = list(classes) if classes and _counting(keys) else keys
    if by_position and not classes and len(keys) == len(present):
        names = present
    found = counterparts(present, names)
    if None in found:
        missing = listed([present[found.index(None)]])
        fix = f"add {_prefix(sheet)}{missing}"
        raise ExplorerError(
            f"{sheet.shown} has the label {missing} and no logit for it: "
            f"{'give their order with ⟦classes⟧' if _counting(keys) else fix}."
        )
    spelling = dict(zip(found, present, strict=True))
    return keys, [spelling.get(name, name) for name in names]


def array_order(sheet: Sheet, keys: list[str], classes: Sequence[str]) -> tuple[str, ...] | None:
    """The order of a later list of logits, unless it could be the table's or the sorted one."""
    told = [key for key in counterparts(classes, keys) if key]
    if _counting(keys) or len(told) == len(keys):
        return tuple(keys if _counting(keys) else told)
    return tuple(keys) if [*sheet.columns.logits] in ([], keys) else None


def _given(sheet: Sheet, classes: Sequence[str]) -> Floats:
    columns = sheet.columns
    if columns.predictions:
        return false_features.probabilities(sheet.table, sheet.shown, columns.predictions, classes)
    return sheet.numbers([*columns.logits.values()], columns.logit_list)


def are_probabilities(sheet: Sheet, several: bool) -> bool:
    """Whether what the training table calls logits has been through the softmax, or a sigmoid."""
    if not sheet.columns.used_as(Use.LOGIT):
        return False
    given = _given(sheet, ())
    given = given[~np.isnan(given).any(axis=1)]
    adds_up = (given <= 1).all() if several else np.allclose(given.sum(axis=1), 1, atol=0.01)
    return bool(given.size and given.shape[1] > 1 and given.min() >= 0 and adds_up)


def least_probability(sheet: Sheet, classes: Sequence[str]) -> float:
    """What stands in for a probability that was rounded to 0."""
    given = _given(sheet, classes)
    return max(min(float(given.min(where=given > 0, initial=1)) / 2, 1e-3), 1e-300)


def _in_class_order(
    logits: Floats, sheet: Sheet, shape: TableShape, labels: Array | None
) -> Floats:
    """A list has no names. Labels, if there are any, can tell the two likely orders apart."""
    order = shape.array_logits or shape.logits
    if _counting(shape.logits) or shape.array_logits == shape.logits:
        return logits
    if not shape.guesses_order and shape.array_logits is None:
        raise ExplorerError(
            f"The logits of {sheet.shown} have no names, and the training table's are not in "
            f"sorted order: give them as {_prefix(sheet)}<class> columns, or build with ⟦classes⟧ "
            "in their order."
        )
    if shape.guesses_order and labels is not None:
        classes = dict(zip(shape.logits, shape.classes, strict=True))

        def right(keys: Sequence[str]) -> int:
            names = np.array([classes[key] for key in keys], object)
            return int((names[logits.argmax(axis=1)] == labels).sum())

        if right(shape.logits) > 1.2 * right(order) + 5:
            order = shape.logits
    if shape.guesses_order:
        sheet.warn(
            f"The logits of {sheet.shown} have no names, and are taken in the order "
            f"{listed(order, 12)}: if theirs is another, give them as {LOGIT}<class> columns."
        )
    places = {key: at for at, key in enumerate(order)}
    return logits[:, [places[key] for key in shape.logits]]


def _by_name(sheet: Sheet, shape: TableShape) -> Floats:
    named = sheet.columns.logits
    keys = shape.classes if set(named) == set(shape.classes) != set(shape.logits) else shape.logits
    found = counterparts(keys, [*named])
    prefix = _prefix(sheet, bool(shape.least_probability) and not shape.logits_are_probabilities)
    if missing := [prefix + key for key, it in zip(keys, found, strict=True) if it is None]:
        lacking = [shape.logit_list] if shape.logit_list and not named else missing
        if shape.predictions:
            lacking = [n for n in shape.predictions.names if n not in sheet.table.column_names]
        raise ExplorerError(
            f"{sheet.shown} lacks the training table's column {listed(lacking, 3)}: "
            "give both the same columns."
        )
    return sheet.numbers([named[key] for key in found if key is not None])


def read_logits(sheet: Sheet, shape: TableShape, labels: Array | None) -> Floats:
    columns = sheet.columns
    if not shape.logits:
        if columns.logits or columns.logit_list:
            sheet.warn(
                f"The logits of {sheet.shown} are not used, since the training table had none."
            )
        return np.empty((len(sheet.table), 0), np.float32)
    if columns.predictions:
        logits = _given(sheet, shape.classes)
    elif columns.logit_list:
        logits = sheet.numbers([], columns.logit_list)
        if logits.shape[1] == 1:  # a binary classifier's one logit speaks for the second class
            logits = np.hstack([np.zeros_like(logits), logits])
    else:
        logits = _by_name(sheet, shape)
    count = logits.shape[1] if columns.logit_list or columns.predictions else len(columns.logits)
    if count != len(shape.logits):
        raise ExplorerError(
            f"{sheet.shown} has {count:,} logits and the training table has "
            f"{len(shape.logits):,}: give both the same logits."
        )
    if columns.logit_list:
        logits = _in_class_order(logits, sheet, shape, labels)
    if least := shape.least_probability:
        if columns.has_probabilities or shape.logits_are_probabilities:
            against = np.log(np.maximum(1 - logits, ROUNDING)) if shape.several_labels else 0
            logits = _logarithms(logits, sheet, least) - against
        if not shape.several_labels:
            logits = logits - logits.mean(axis=1, keepdims=True)  # or every energy would be 0
    return logits.astype(np.float32, copy=False)


def _logarithms(probabilities: Floats, sheet: Sheet, least: float) -> Floats:
    if len(wrong := np.flatnonzero((probabilities < 0).any(axis=1))):
        fix = f"if those columns are logits, call them {LOGIT}<class>"
        if sheet.columns.predictions or not sheet.columns.has_probabilities:
            fix = "give probabilities, as the training table does"
        raise ExplorerError(
            f"{sheet.shown}, row {wrong[0] + 1:,} has a probability below 0: {fix}."
        )
    return np.log(np.maximum(probabilities.astype(np.float64), least))
