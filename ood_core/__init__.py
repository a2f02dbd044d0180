"""OOD Explorer without the app. Only the names in `__all__` are public.

Example:
    Every other example goes on from this one.

    >>> import numpy as np, pandas as pd, ood_core
    >>> random = np.random.default_rng(0)
    >>> def rows(count, shift=0):
    ...     label = np.arange(count) % 2
    ...     points = random.normal(size=(count, 3)) + np.outer(label, [6, 0, 0]) + [0, shift, 0]
    ...     return pd.DataFrame(points, columns=list("xyz")).assign(label=label)
    >>> train, new, strange = rows(600), rows(100), rows(100, shift=20)
    >>> study = ood_core.build(train=train, ood={"far": rows(200, 20)}, out="mine", layouts=False)
    Training rows: ...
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
    from ood_core.workflows.build.adding import add
    from ood_core.workflows.build.calibrating import calibrate
    from ood_core.workflows.build.entry import build
    from ood_core.workflows.choose import choose
    from ood_core.workflows.export import export
    from ood_core.workflows.improve.entry import improve
    from ood_core.workflows.monitor import monitor
    from ood_core.workflows.pack.entry import pack
    from ood_core.workflows.stress import stress

__all__ = [
    "ExplorerError",
    "Indicator",
    "Judge",
    "Scorer",
    "Study",
    "add",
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
    "stress",
]

_HOMES = {
    "ExplorerError": "base.errors",
    "Indicator": "detectors.indicators.base",
    "Judge": "judging.judge",
    "Scorer": "scoring.scorer",
    "Study": "study.study",
    "add": "workflows.build.adding",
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
    "stress": "workflows.stress",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the server and `--help` start without waiting for pandas.
    if name not in _HOMES:
        raise AttributeError(f"module 'ood_core' has no attribute {name!r}")
    return getattr(import_module(f"ood_core.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
