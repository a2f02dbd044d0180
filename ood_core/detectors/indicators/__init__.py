"""The registry of indicators. A new one is one file in this folder, or in `trained/`."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from ood_core.detectors.indicators.base import DEFINED, Family, Indicator, Uncertainty

__all__ = ["ADDED", "INDICATORS", "PAPER_FOUR", "Family", "Indicator", "Uncertainty"]

PAPER_FOUR = ("mahalanobis", "pca", "odin", "conformance")
_BUILT_ON_THE_REGISTRY = ("bank", "info")


def _discover() -> dict[str, type[Indicator]]:
    """The paper's four come first, and the others by their family and key."""
    here = Path(__file__).parent
    for folder, package in ((here, __name__), (here / "trained", f"{__name__}.trained")):
        for module in iter_modules([str(folder)]):
            if not module.ispkg and module.name not in _BUILT_ON_THE_REGISTRY:
                import_module(f"{package}.{module.name}")
    others = sorted(DEFINED, key=lambda key: (list(Family).index(DEFINED[key].facts.family), key))
    return {key: DEFINED[key] for key in (*PAPER_FOUR, *others)}


_EVERY = _discover()
# Only `improve` can fit these, since they need more than the training rows.
ADDED = {key: kind for key, kind in _EVERY.items() if kind.facts.family is Family.OTHER}
INDICATORS = {key: kind for key, kind in _EVERY.items() if key not in ADDED}
