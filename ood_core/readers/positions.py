"""Where each named feature stands in an array, which has no names."""

from collections.abc import Sequence
from functools import lru_cache

from ood_core.errors import ExplorerError
from ood_core.names import listed, natural
from ood_core.readers import headers
from ood_core.readers.columns import PREFIX
from ood_core.readers.shape import TableShape


def are_prefixed(names: Sequence[str]) -> bool:
    return all(name.casefold().startswith(PREFIX) for name in names)


@lru_cache(16)
def _numbered_alike(names: tuple[str, ...]) -> bool:
    return are_prefixed(names) and len(set(map(headers.series, names))) <= 1


def are_numbered(names: Sequence[str]) -> bool:
    """As `feature_0` and `feature_1` are, whose numbers are their places in an array."""
    return _numbered_alike(tuple(names))


def array_order(names: Sequence[str]) -> list[str]:
    return sorted(names, key=natural) if are_numbered(names) else list(names)


def certain_order(names: Sequence[str]) -> tuple[str, ...] | None:
    """An array's, where names leave no doubt: `feature_0`, or `x0`, `x1` in that order."""
    order = array_order(names)
    by_number = len(set(map(headers.series, names))) <= 1 and order == sorted(names, key=natural)
    return tuple(order) if by_number else None


def check_order(shown: str, shape: TableShape, names: Sequence[str]) -> None:
    """One of the two tables has no names for its features."""
    if shape.array_features is None:
        raise ExplorerError(
            f"The features of {shown} have no names, and the training table's do "
            f"({listed(shape.features)}): give a table with those columns, such as "
            "pandas.DataFrame(array, columns=names)."
        )
    if certain_order(names) is None:
        raise ExplorerError(
            f"The features of {shown} have names ({listed(names)}), and the training table's do "
            f"not: call them {PREFIX}0, {PREFIX}1 and so on, in the training table's order."
        )
