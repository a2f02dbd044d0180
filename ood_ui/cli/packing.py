"""The command that packs a detector into one file."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from ood_core.base.errors import ExplorerError
from ood_core.base.progress import ProgressBar
from ood_core.judging.judge import MODES, Judge
from ood_ui.cli.options import (
    Alpha,
    AsJson,
    Detector,
    MovedModel,
    MovedTransform,
    MovedWeights,
    Overwrite,
    Per,
    StudyName,
    chosen_judge,
)
from ood_ui.cli.terminal import say, say_all


def pack(
    study: StudyName,
    out: Annotated[Path, Option(metavar="FILE", help="The file to write, such as detector.ood.")],
    detector: Detector = None,
    indicators: Annotated[
        str | None, Option(metavar="KEY,...", help="The members of together or each.")
    ] = None,
    alpha: Alpha = None,
    per: Per = None,
    as_json: AsJson = False,
    model: MovedModel = None,
    transform: MovedTransform = None,
    weights: MovedWeights = None,
    overwrite: Overwrite = False,
) -> None:
    """Write one judge, with its network, to a file that score and monitor take for the study."""
    import ood_core
    from ood_core.workflows.pack.contents import card_lines

    opened = ood_core.open_study(study)
    judge = chosen_judge(opened.manifest.judge, detector, alpha, per)
    if indicators:
        if detector not in (None, *MODES):
            raise ExplorerError(f"--indicators is for together or each, not {detector}: drop one.")
        members = tuple(indicators.replace(",", " ").split())
        judge = replace(judge, detector=detector or "together", indicators=members)
    elif not detector:  # left unnamed, a table's pack may hold no row
        judge = Judge(alpha=judge.alpha, per=per)
    code = {"model": model, "transform": transform}
    with ProgressBar() as progress:
        card = ood_core.pack(
            opened, out, judge, weights=weights, overwrite=overwrite, progress=progress, **code
        )
    print(json.dumps(card, indent=1) if as_json else "\n".join(card_lines(card)))
    say_all(card["warnings"], "Warning: ")
    say_all(opened.caveats)
    say(f"Wrote {out}, of {out.stat().st_size / 1e6:.3g} MB.")
