"""The command that judges new rows."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ood_core.base.errors import ExplorerError
from ood_core.base.progress import ProgressBar
from ood_ui.cli.detectors import scorer_of
from ood_ui.cli.options import (
    About,
    Alpha,
    Detector,
    Device,
    IdColumn,
    MovedModel,
    MovedPlugin,
    MovedTransform,
    MovedWeights,
    Overwrite,
    Per,
    PixelRange,
    Ray,
    StudyOrPack,
    chosen_judge,
)
from ood_ui.cli.terminal import say, say_all

if TYPE_CHECKING:
    from ood_core.inputs.tables.metadata_file import MetadataFile

VERDICT_COLUMNS = "text|predicted|q|(score|p)_.+"


def metadata_file(
    path: Path | None, id_column: str | None, group: str | None = None
) -> "MetadataFile | None":
    from ood_core.inputs.options import Choices
    from ood_core.inputs.tables.metadata_file import MetadataFile

    if id_column and not path:
        raise ExplorerError("Here --id names a column of --metadata: give both, or neither.")
    return MetadataFile.read(path, Choices(id=id_column, group=group)) if path else None


def score(
    study: StudyOrPack,
    source: Annotated[
        str, Argument(metavar="SRC", help="A table, pictures, or a sentence, as the study takes.")
    ],
    out: Annotated[
        Path, Option(help="A .csv or .parquet file; with --ray, also a folder of parts.")
    ],
    detector: Detector = None,
    alpha: Alpha = None,
    per: Per = None,
    fdr: Annotated[
        float | None,
        Option(help="In place of --alpha, the expected share of the flags that may be false."),
    ] = None,
    metadata: About = None,
    id_column: IdColumn = None,
    model: MovedModel = None,
    transform: MovedTransform = None,
    weights: MovedWeights = None,
    pixel_range: PixelRange = None,
    device: Device = None,
    plugin: MovedPlugin = None,
    ray: Ray = None,
    overwrite: Overwrite = False,
) -> None:
    """Judge new rows, pictures or sentences, with nothing fitted again."""
    from ood_core.analysis.failing import judge_warnings
    from ood_core.base.cluster import connected
    from ood_core.base.table_files import check_table_path
    from ood_core.inputs.pictures.pixels import checked_range
    from ood_core.packs.pack import open_detector
    from ood_core.scoring.chunks import Asked, scored_chunks
    from ood_core.scoring.streaming import write_verdicts
    from ood_core.study.overwriting import OutFile, has_columns

    check_table_path(out, or_folder=bool(ray))
    found = os.path.exists(source)  # noqa: PTH110 (Path.exists raises on a long sentence)
    verdicts = has_columns("id", "detector", "flagged", "verdict", others=VERDICT_COLUMNS)
    output = OutFile(out, verdicts, overwrite, [source if found else None, metadata, weights])
    if fdr is not None and alpha is not None:
        raise ExplorerError("--fdr and --alpha each set the threshold: give one of them.")
    opened, about = open_detector(study), metadata_file(metadata, id_column)
    judge = chosen_judge(opened.manifest.judge, detector, alpha, per)
    ends = checked_range(pixel_range) if pixel_range else None
    moved = {"weights": weights, "model": model, "transform": transform, "plugin": plugin}
    settings = {"device": device, **moved}
    with (
        ProgressBar() as progress,
        scorer_of(opened, judge, ray, progress, pixel_range=ends, **settings) as (scorer, used),
    ):
        scorer.checked(used, fdr)
        with connected(ray):
            started, asked = time.perf_counter(), Asked([judge.per], about)
            rows = Path(source) if found else source
            chunks = scored_chunks(scorer, rows, asked, progress, bool(ray))
            written = write_verdicts(scorer, chunks, out, used, fdr)
            seconds, flagged = time.perf_counter() - started, written.flagged
    output.written()
    say_all([*written.warnings, *judge_warnings(opened, judge)], "Warning: ")
    say_all(opened.caveats)
    rate = f"{judge.alpha:.1%} false alarms" if fdr is None else f"{fdr:.1%} false discoveries"
    print(f"Flagged by {scorer.usual.judge_key(used)} at {rate}: {flagged}")
    print(f"Time: {1000 * seconds / flagged.total:.3g} ms a row, reading and writing included")
    say(f"Wrote {flagged.total:,} rows to {out}.")
