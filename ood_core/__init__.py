"""OOD Explorer's computations, usable without the app. docs/python-api.md is the reference.

Only the names in `__all__` are public.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ood_core.analysis.comparison import compare
    from ood_core.base.errors import ExplorerError
    from ood_core.detectors.indicators.base import Indicator
    from ood_core.judging.judge import Judge
    from ood_core.reproduction.reporting import report
    from ood_core.scoring.scorer import Scorer
    from ood_core.study.study import Study, open_study
    from ood_core.workflows.build.calibrating import calibrate
    from ood_core.workflows.build.entry import build
    from ood_core.workflows.choose import choose
    from ood_core.workflows.export import export
    from ood_core.workflows.improve.entry import improve
    from ood_core.workflows.monitor import monitor
    from ood_core.workflows.pack.entry import pack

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
    "ExplorerError": "base.errors",
    "Indicator": "detectors.indicators.base",
    "Judge": "judging.judge",
    "Scorer": "scoring.scorer",
    "Study": "study.study",
    "build": "workflows.build.entry",
    "calibrate": "workflows.build.calibrating",
    "choose": "workflows.choose",
    "compare": "analysis.comparison",
    "export": "workflows.export",
    "monitor": "workflows.monitor",
    "improve": "workflows.improve.entry",
    "open_study": "study.study",
    "pack": "workflows.pack.entry",
    "report": "reproduction.reporting",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the server and `--help` start without waiting for pandas.
    if name not in _HOMES:
        raise AttributeError(f"module 'ood_core' has no attribute {name!r}")
    return getattr(import_module(f"ood_core.{_HOMES[name]}"), name)
