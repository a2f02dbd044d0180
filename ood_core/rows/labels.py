"""Whether labels are classes, of which a row has one, or a row may have several."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from ood_core.base.arrays import Array
from ood_core.base.names import class_name, class_order, counterparts

NO_CLASSES = ("",)  # all rows are then of one nameless class, so each has a place in `classes`
JOINER = ";"


def parts(label: str) -> list[str]:
    """Those of `a;b`, `a|b`, `a, b`, `['a', 'b']` or `3 7`."""
    inner = label[1:-1] if re.fullmatch(r"\[.*\]|\{.*\}", label, re.DOTALL) else label
    pieces = re.split(r"\s+" if re.fullmatch(r"[\d\s]*", inner) else r"[;|,]|'\s+'", inner)
    return [*filter(None, (class_name(piece.strip(" '\"")) for piece in pieces))]


def _parts_of(labels: Iterable[str]) -> set[str]:
    return {part for label in labels for part in parts(label)}


def are_several(labels: Iterable[str], named: Sequence[str] = ()) -> bool:
    """What is `named`, by the user or by logits, settles it.

    Otherwise most joined labels must have a part that leads in one label and follows in another,
    which the parts of `Portland, OR` or `animal|dog` do not.
    """
    split = {label: parts(label) for label in set(labels) - {""}}
    joined = [own for own in split.values() if len(own) > 1]
    if not joined or None not in counterparts(split, named):
        return False
    if None not in counterparts(_parts_of(split), named):
        return True
    leading = {own[0] for own in split.values() if own}
    moving = leading & {part for own in joined for part in own[1:]}
    return 2 * sum(not moving.isdisjoint(own) for own in joined) >= len(joined)


def labels_in(labels: Iterable[str], named: Sequence[str] = ()) -> list[str]:
    """The classes, or else the several labels, in order."""
    distinct = set(labels) - {""}
    return class_order(_parts_of(distinct) if are_several(distinct, named) else distinct)


def are_marks(cells: Array) -> bool:
    """Whether it has a column for each label, of 0 and 1."""
    return cells.ndim == 2 and cells.shape[1] > 1 and bool(np.isin(cells, (0, 1)).all())


def marked_labels(marks: Array, names: Sequence[str] = ()) -> Array:
    """Each row's, as text. Without `names` they are numbered."""
    known = np.array(names or range(marks.shape[1])).astype(str)
    distinct, places = np.unique(marks.astype(bool), axis=0, return_inverse=True)
    return np.array([JOINER.join(known[row]) for row in distinct], object)[places]
