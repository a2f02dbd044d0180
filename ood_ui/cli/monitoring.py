"""The command that watches batches for drift."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.base.progress import ProgressBar
from ood_ui.cli import own_data
from ood_ui.cli.detectors import scorer_of
from ood_ui.cli.options import (
    About,
    Alpha,
    AsJson,
    Detector,
    Device,
    Group,
    IdColumn,
    MovedModel,
    MovedPlugin,
    MovedTransform,
    MovedWeights,
    Per,
    PixelRange,
    Ray,
    StudyOrPack,
    chosen_judge,
)
from ood_ui.cli.terminal import say, say_all

if TYPE_CHECKING:
    import pandas as pd

ALARM = 3  # the exit status; 1 is a refusal, and 2 a mistyped command


def _text(table: "pd.DataFrame") -> str:
    from ood_core.judging.drift import share_words, why

    lines = [("batch", "rows", "flagged", "OODs (95% interval)", "p", "")]
    lines += [
        (
            " ".join(line.batch.split()),
            f"{line.rows:,}",
            f"{line.flagged / line.rows:.1%}",
            share_words(line),
            f"{line.p:.2g}" if line.p > 1e-9 else "<1e-09",
            f"ALARM: {why(line)}" if line.alarm else "no alarm",
        )
        for _, line in table.iterrows()
    ]
    first, *widths, _ = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, figures, widths), verdict]).rstrip()
        for name, *figures, verdict in lines
    )


def monitor(
    study: StudyOrPack,
    sources: Annotated[
        list[Path], Argument(metavar="SRC ...", help="Files or folders. Each is a batch.")
    ],
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Each of its values is a batch instead.")
    ] = None,
    chance: Annotated[float, Option(help="That of a false alarm, for each batch.")] = 0.01,
    detector: Detector = None,
    alpha: Alpha = None,
    per: Per = None,
    as_json: AsJson = False,
    metadata: About = None,
    id_column: IdColumn = None,
    group: Group = None,
    model: MovedModel = None,
    transform: MovedTransform = None,
    weights: MovedWeights = None,
    pixel_range: PixelRange = None,
    device: Device = None,
    plugin: MovedPlugin = None,
    ray: Ray = None,
) -> None:
    """Test batches of new rows for drift. The exit status is 3 if any raises an alarm."""
    import ood_core
    from ood_core.base.stats.rates import percent
    from ood_core.inputs.pictures.pixels import checked_range
    from ood_core.inputs.tables.workbooks import file_and_sheet
    from ood_core.packs.pack import open_detector

    if absent := [str(source) for source in sources if not file_and_sheet(source)[0].exists()]:
        raise ExplorerError(f"There is nothing at {listed(absent, 3)}: check the path.")
    about = own_data.metadata_file(metadata, id_column)
    opened, ends = open_detector(study), checked_range(pixel_range) if pixel_range else None
    asked = chosen_judge(opened.manifest.judge, detector, alpha, per)
    code = {"model": model, "transform": transform, "plugin": plugin}
    moved = {"weights": weights, "device": device, **code}
    with (
        ProgressBar() as progress,
        scorer_of(opened, asked, ray, progress, pixel_range=ends, **moved) as (scorer, judge),
    ):
        table = ood_core.monitor(
            scorer,
            *sources,
            judge=judge,
            by=by,
            chance=chance,
            group=group,
            metadata=about,
            ray=ray,
            progress=progress,
        )
    say_all(scorer.study.caveats)
    name, alarms = scorer.usual.judge_key(judge), int(table["alarm"].sum())
    if as_json:
        batches = table.astype(object).where(table.notna(), None).to_dict("records")
        settings = {"study": scorer.study.name, "judge": name, "alpha": judge.alpha}
        whole = settings | {"chance": chance, "alarm": bool(alarms), "batches": batches}
        print(json.dumps(whole, indent=1))
    else:
        print(_text(table))
    scale = scorer.usual.calibration.scale
    (say if as_json else print)(
        f"Alarms: {alarms:,} of {len(table):,} batches, by {name} against {scale.rows:,} "
        f"calibration {scale.unit}. The chance of a false alarm is {percent(chance)} a batch."
    )
    if alarms:
        raise Exit(ALARM)
