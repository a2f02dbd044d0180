"""`build`: from a user's sources to a study."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ood_core.base.cluster import connected
from ood_core.base.errors import for_python, naming_what_is_missing, warn
from ood_core.base.progress import Progress, ProgressBar
from ood_core.inputs.sources import Sources
from ood_core.study.overwriting import training_file
from ood_core.study.study import Study, open_study
from ood_core.study.writing import check_writable
from ood_core.workflows.build import drafting
from ood_core.workflows.build.keywords import requested, with_keywords
from ood_core.workflows.build.replacing import replacing_earlier

log = logging.getLogger(__name__)


def _summarise(summary: str, warnings: Sequence[str]) -> None:
    print(for_python(summary), flush=True)
    for warning in warnings:
        warn(log, f"Warning: {warning}")


@with_keywords
@naming_what_is_missing()
def build(
    *,
    progress: Progress | None = None,
    on_summary: Callable[[str, Sequence[str]], object] = _summarise,
    **keywords: Any,
) -> Study:
    """Make a study from tables, or from pictures or sentences and a model, and return it.

    Each flag of the command is a keyword, which takes the flag's text or a Python value. An earlier
    build of the same study hands on its marks and its judge.

    Args:
        {options}
        progress: Called with a task and its finished share, in place of the progress bar.
        on_summary: Called with what was understood and the warnings, in place of printing them.

    Example:
        >>> small = ood_core.build(train=train, out="small", indicators="paper", layouts=False)
        Training rows: ...
    """
    asked = requested(keywords)
    check_writable(asked.out)
    sources = Sources(asked.train, asked.test, asked.ood, asked.unlabelled)
    if asked.ray and not asked.model:
        warn(log, "Tables have no network to run, so ⟦ray⟧ changes nothing.")
    with connected(asked.ray if asked.model else None), ProgressBar() as bar:
        draft = drafting.draft(sources, asked, progress or bar)
        bar.clear()
        on_summary(str(draft), draft.warnings)
        provenance = {**draft.plan.provenance, **training_file(asked.train)}
        draft = replace(draft, plan=replace(draft.plan, provenance=provenance))
        with replacing_earlier(draft.plan, asked.out, asked.overwrite):
            draft.build(asked.out, progress or bar, asked.layouts)
    study, given = open_study(asked.out), {"model": asked.model, "transform": asked.transform}
    study.live = {key: it for key, it in given.items() if not isinstance(it, str | None)}
    return study
