"""Which of a user's classes each of their model's logits stands for."""

from collections.abc import Sequence
from typing import Any

from ood_core.base.errors import ExplorerError
from ood_core.base.names import class_name, counterparts, listed, natural
from ood_core.inputs.options import LIMITS
from ood_core.rows.labels import labels_in


def label_names(own: Sequence[str], given: Sequence[str]) -> tuple[str, ...]:
    """What a loader's numbered labels stand for: its Dataset's `own` names, or else the user's."""
    if own and not (given and None in counterparts(own, given)):
        return tuple(own)
    return () if all(name.lstrip("-").isdigit() for name in given) else tuple(given)


def _placeholders(logits: int) -> list[str]:
    """What Hugging Face calls classes that were given no names."""
    return [f"LABEL_{at}" for at in range(logits)]


def _holding(present: list[str], names: list[str]) -> list[str]:
    """Those names of the logits, if the user's classes are among them."""
    fitting = len(set(names)) == len(names) and None not in counterparts(present, names)
    return names if fitting else []


def _recorded_classes(present: list[str], names: list[str], outputs: int) -> list[str]:
    """The names of the logits, if the model's or the classes' own settle them."""
    named = _holding(present, names) or _holding(present, _placeholders(outputs))
    found = counterparts(present, names)
    if not named and len(present) == len(names) and any(found):
        mine = [name for name, its in zip(present, found, strict=True) if its is None]
        raise ExplorerError(
            f"The model's classes are {listed(names)}, and have no {listed(mine or present)}: "
            "give yours with ⟦classes⟧, in the model's order."
        )
    return named


def _refuse_two_orders(present: list[str], names: list[str]) -> None:
    """Nothing says whether the classes were sorted as text or by number for its training."""
    by_text, by_number = sorted(present), sorted(present, key=natural)
    if names == _placeholders(len(present)) and by_text != by_number:
        at = next(at for at, name in enumerate(by_text) if name != by_number[at])
        raise ExplorerError(
            f"The model does not name its classes, and its {names[at]} may be "
            f"{listed([by_number[at]])} or {listed([by_text[at]])}: give them with ⟦classes⟧, in "
            "the order that it was trained with."
        )


def logit_classes(present: list[str], given: Sequence[str], outputs: int) -> list[str] | None:
    """The class of each of the model's logits, or None if its classes are not the user's."""
    logits = max(2, outputs)
    if not given:
        # By code point, as torchvision's ImageFolder numbers them: 10 comes before 2.
        return sorted(present) if len(present) == logits else None
    if len(given) != logits:
        raise ExplorerError(
            f"⟦classes⟧ names {len(given):,} classes and the model has {outputs:,} outputs: "
            "name one class for each, or leave ⟦classes⟧ out to fit a linear head."
        )
    found = counterparts(present, given)
    if None in found:
        missing = listed([present[found.index(None)]])
        raise ExplorerError(f"The training class {missing} is not among ⟦classes⟧: add it there.")
    spelling = dict(zip(found, present, strict=True))
    return [spelling.get(name, name) for name in given]


def text_classes(present: list[str], given: Sequence[str], own: list[str]) -> list[str] | None:
    """The same for a text model, whose `own` names are empty if it is no classifier."""
    if not own or (len(present) < 2 and not given):
        return None
    named = given or _recorded_classes(present, own if own[1:] else [], max(2, len(own)))
    named = named or _holding(present, [str(at) for at in range(max(2, len(own)))])
    if not named:
        _refuse_two_orders(present, own)
    unnamed = own == _placeholders(len(own))
    return logit_classes(present, named, len(own)) if named or unnamed else None


def present_classes(labels: Any, source: str, given: Sequence[str] = ()) -> list[str]:
    """Or the several labels. There may be one, or none."""
    present = [] if labels is None else labels_in(labels, given)
    LIMITS.check(source, classes=len(present))
    return present


def own_classes(
    present: list[str],
    given: Sequence[str],
    own: list[str],
    outputs: int,
    numbered: Sequence[str] | None = None,
) -> list[str] | None:
    """The class of each of the model's `outputs`, or None if a head is to be fitted.

    `own` is what the model calls them. `numbered` is what a loader's labels stand for.
    """
    if len(present) < 2 and not given:
        return None
    named = given or _recorded_classes(present, own, max(2, outputs))
    if numbered is not None and not named:  # a loader's labels are numbered as the logits are
        order = [*map(class_name, numbered)] or present
        named = order if len(order) == max(2, outputs) else []
    if not named:
        _refuse_two_orders(present, own)
    return logit_classes(present, named, outputs)
