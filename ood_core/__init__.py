"""OOD Explorer's computations, usable without the app. docs/python-api.md is the reference.

Only the names in `__all__` are public.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ood_core.analysis.comparison import compare
    from ood_core.builder.calibrating import calibrate
    from ood_core.builder.choosing import choose
    from ood_core.builder.entry import build
    from ood_core.decision.judge import Judge
    from ood_core.errors import ExplorerError
    from ood_core.improving.improvement import improve
    from ood_core.indicators.plugin import Indicator
    from ood_core.packing.entry import pack
    from ood_core.paper.reporting import report
    from ood_core.scoring.monitoring import monitor
    from ood_core.scoring.scorer import Scorer
    from ood_core.study.exporting import export
    from ood_core.study.study import Study, open_study

__all__ = [
    "ExplorerError",
    "Indicator",
    "Judge",
    "Scorer",
    "Study",
    "build",
    "calibrate",
    "choose",
    "compare",
    "export",
    "improve",
    "monitor",
    "open_study",
    "pack",
    "report",
]

_HOMES = {
    "ExplorerError": "errors",
    "Indicator": "indicators.plugin",
    "Judge": "decision.judge",
    "Scorer": "scoring.scorer",
    "Study": "study.study",
    "build": "builder.entry",
    "calibrate": "builder.calibrating",
    "choose": "builder.choosing",
    "compare": "analysis.comparison",
    "export": "study.exporting",
    "monitor": "scoring.monitoring",
    "improve": "improving.improvement",
    "open_study": "study.study",
    "pack": "packing.entry",
    "report": "paper.reporting",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the server and `--help` start without waiting for pandas.
    if name not in _HOMES:
        raise AttributeError(f"module 'ood_core' has no attribute {name!r}")
    return getattr(import_module(f"ood_core.{_HOMES[name]}"), name)
