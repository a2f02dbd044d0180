"""The registry of indicators. A new one is one file in this folder, or in `trained/`."""

from collections.abc import Iterator, Mapping, Set
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from ood_core.detectors.indicators.base import DEFINED, Family, Indicator, Uncertainty

__all__ = ["ADDED", "INDICATORS", "KNOWN", "PAPER_FOUR", "Family", "Indicator", "Uncertainty"]

PAPER_FOUR = ("mahalanobis", "pca", "odin", "conformance")
_BUILT_ON_THE_REGISTRY = ("bank", "info")
_HERE = Path(__file__).parent
_FILES = {path.stem for path in _HERE.glob("*.py")}


@cache
def _discover() -> dict[str, type[Indicator]]:
    """The paper's four come first, and the others by their family and key."""
    for folder, package in ((_HERE, __name__), (_HERE / "trained", f"{__name__}.trained")):
        for module in iter_modules([str(folder)]):
            if not module.ispkg and module.name not in _BUILT_ON_THE_REGISTRY:
                import_module(f"{package}.{module.name}")
    others = sorted(DEFINED, key=lambda key: (list(Family).index(DEFINED[key].facts.family), key))
    return {key: DEFINED[key] for key in (*PAPER_FOUR, *others)}


class _Registry(Mapping[str, type[Indicator]]):
    """Of some families. A key imports only the file of that name, so that a pack starts quickly."""

    def __init__(self, families: Set[Family]) -> None:
        self._families = families

    def __getitem__(self, key: str) -> type[Indicator]:
        if key not in DEFINED and key in _FILES:
            import_module(f"{__name__}.{key}")
        kind = DEFINED.get(key) or _discover()[key]
        if kind.facts.family not in self._families:
            raise KeyError(key)
        return kind

    def __iter__(self) -> Iterator[str]:
        return (key for key in _discover() if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


KNOWN = _Registry(set(Family))
# Only `improve` can fit these, since they need more than the training rows.
ADDED = _Registry({Family.OTHER})
INDICATORS = _Registry(set(Family) - {Family.OTHER})
