"""The commands for a user's own data."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ood_core.base.errors import ExplorerError
from ood_core.base.progress import ProgressBar
from ood_ui.cli.choosing import judge_line
from ood_ui.cli.detectors import scorer_of
from ood_ui.cli.options import (
    Alpha,
    Detector,
    Device,
    Overwrite,
    Per,
    PixelRange,
    Ray,
    StudyName,
    StudyOrPack,
    chosen_judge,
)
from ood_ui.cli.terminal import say
from ood_ui.refusals import for_terminal
from ood_ui.text import command_line

if TYPE_CHECKING:
    from ood_core.inputs.tables.metadata_file import MetadataFile

Source = Annotated[
    Path, Argument(metavar="SRC", help="A table or, for a study with a model, pictures.")
]
Layouts = Annotated[bool, Option(help="Fit t-SNE and UMAP afterwards, in the background.")]
Group = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Rows that share its value show one object or patient."),
]
MovedModel = Annotated[
    str | None,
    Option("--model", help="The study's file.py:Class, if it has moved, or another built it."),
]
MovedTransform = Annotated[
    str | None, Option("--transform", help="Likewise, the file.py:name of its transform.")
]
MovedWeights = Annotated[
    Path | None, Option("--weights", help="The study's weights, if they have moved.")
]
MovedPlugin = Annotated[
    list[str] | None,
    Option(
        "--plugin", help="A plugin's file.py:Class, if it has moved, or another built the study."
    ),
]
About = Annotated[
    Path | None, Option(metavar="FILE", help="A table about the pictures, joined by path or id.")
]
IdColumn = Annotated[str | None, Option("--id", metavar="COLUMN", help="The rows' own names.")]
VERDICT_COLUMNS = "text|predicted|q|(score|p)_.+"
LISTS = (
    "--features",
    "--meta",
    "--ignore",
    "--ood",
    "--score",
    "--plugin",
    "--indicators",
    "--classes",
    "--model-args",
    "--size",
    "--mean",
    "--std",
)


def spread_lists(arguments: list[str]) -> list[str]:
    """Rewrite `build --ood a b` as `build --ood a --ood b`, the one form that Typer reads."""
    if arguments[:1] != ["build"]:
        return arguments
    spread: list[str] = []
    flag = ""
    for argument in arguments:
        if argument.startswith("--") or argument == "-h":
            flag = argument.partition("=")[0]
        elif flag in LISTS and spread[-1] != flag:
            spread.append(flag)
        spread.append(argument)
    return spread


def say_all(remarks: Iterable[str | None], heading: str = "") -> None:
    for remark in filter(None, remarks):
        say(heading + remark)


def metadata_file(
    path: Path | None, id_column: str | None, group: str | None = None
) -> "MetadataFile | None":
    from ood_core.inputs.options import Choices
    from ood_core.inputs.tables.metadata_file import MetadataFile

    if id_column and not path:
        raise ExplorerError("Here --id names a column of --metadata: give both, or neither.")
    return MetadataFile.read(path, Choices(id=id_column, group=group)) if path else None


def build(
    train: Annotated[
        Path,
        Option(
            metavar="SRC",
            help="Labelled training rows: CSV, TSV, Excel, JSON Lines, Parquet or .npz. "
            "With --model, a folder of pictures with a subfolder a class.",
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The study's folder.")],
    test: Annotated[
        Path | None,
        Option(metavar="SRC", help="Unseen iD rows. Default: rows held out of --train."),
    ] = None,
    ood: Annotated[
        list[str] | None, Option(metavar="[NAME=]SRC ...", help="Sets of known outliers.")
    ] = None,
    unlabelled: Annotated[
        Path | None, Option(metavar="SRC", help="Rows to judge, that may be iD or OOD.")
    ] = None,
    classes: Annotated[
        list[str] | None,
        Option(metavar="A,B,...", help="The classes in the logits' order, or a .txt of them."),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="The classes. Default: label.")
    ] = None,
    id_column: IdColumn = None,
    group: Group = None,
    features: Annotated[
        list[str] | None,
        Option(metavar="COLUMN,...", help="The features, by name or by a pattern such as 'x*'."),
    ] = None,
    meta: Annotated[
        list[str] | None,
        Option(metavar="COLUMN,...", help="Kept beside the rows, not as features."),
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMN,...", help="Neither used nor kept.")
    ] = None,
    scale: Annotated[
        bool | None,
        Option("--scale/--no-scale", help="Standardise features. Default: if their units differ."),
    ] = None,
    metadata: About = None,
    text: Annotated[
        str | None, Option(metavar="COLUMN", help="Sentences, for a text --model to embed.")
    ] = None,
    model: Annotated[
        str | None,
        Option(
            help="A name in torchvision, timm or Hugging Face, a Hugging Face folder, "
            "file.py:Class or package.module:factory."
        ),
    ] = None,
    model_args: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE,...", help="Its arguments, also as JSON.")
    ] = None,
    weights: Annotated[str | None, Option(help="Safetensors, or a state dict.")] = None,
    layer: Annotated[
        str | None, Option(help="The module that gives the features. Default: the penultimate.")
    ] = None,
    size: Annotated[list[str] | None, Option(metavar="N|HxW", help="Resize to this.")] = None,
    mean: Annotated[
        list[str] | None, Option(metavar="R,G,B", help="Taken from pixels in [0, 1].")
    ] = None,
    std: Annotated[list[str] | None, Option(metavar="R,G,B", help="Then divides them.")] = None,
    transform: Annotated[
        str | None,
        Option(help="file.py:name, from a picture to a tensor, in place of those three."),
    ] = None,
    model_output: Annotated[
        str | None,
        Option(metavar="KEY", help="The logits' key or position, if the model returns more."),
    ] = None,
    pixel_range: PixelRange = None,
    device: Device = None,
    ray: Ray = None,
    score: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[=KIND],...",
            help="Columns score_NAME that hold your own scores, high for OOD. "
            "KIND is epistemic, the default, or aleatoric.",
        ),
    ] = None,
    plugin: Annotated[
        list[str] | None,
        Option(metavar="FILE.py:CLASS ...", help="Your own subclasses of ood_core.Indicator."),
    ] = None,
    indicators: Annotated[
        list[str] | None,
        Option(metavar="KEY,...", help="Only these, or `paper` for its four. ODIN costs most."),
    ] = None,
    stages: Annotated[bool, Option(help="Also run indicators on earlier stages.")] = True,
    fgsm: Annotated[bool, Option(help="Also fit combinations on attacked iD rows.")] = True,
    layouts: Layouts = True,
    overwrite: Overwrite = False,
) -> None:
    """Make a study from your own tables, or from pictures or sentences and a model."""
    import ood_core
    from ood_core.inputs.sources import named_columns

    warned: list[str] = []

    def summarise(summary: str, warnings: Sequence[str]) -> None:
        print(for_terminal(summary), flush=True)
        say_all(warnings, "Warning: ")
        warned.extend(warnings)

    study = ood_core.build(
        train=train,
        out=out,
        test=test,
        ood=ood,
        unlabelled=unlabelled,
        classes=classes,
        label=label,
        id=id_column,
        group=group,
        features=named_columns(features or ()),
        meta=named_columns(meta or ()),
        ignore=named_columns(ignore or ()),
        scale=scale,
        metadata=metadata,
        text=text,
        model=model or None,
        model_args=",".join(model_args or ()),
        weights=weights or None,
        layer=layer,
        size="x".join(size) if size else None,
        mean=",".join(mean) if mean else None,
        std=",".join(std) if std else None,
        transform=transform or None,
        model_output=model_output,
        pixel_range=pixel_range or None,
        device=device,
        ray=ray,
        score=named_columns(score or ()),
        plugin=plugin,
        indicators=named_columns(indicators or ()),
        stages=stages,
        fgsm=fgsm,
        layouts=layouts,
        overwrite=overwrite,
        on_summary=summarise,
    )
    print(f"Study: {out}", judge_line(study), sep="\n")
    if warned:
        say("Heed the warnings above before you trust its verdicts.")
    say_all(study.caveats)
    later = " t-SNE and UMAP will arrive in the background." if layouts else ""
    say(f"Explore it with `{command_line(['ood-explorer', 'serve', str(out)])}`.{later}")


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


def calibrate(
    study: StudyName,
    source: Source,
    model: MovedModel = None,
    transform: MovedTransform = None,
    weights: MovedWeights = None,
    device: Device = None,
    layouts: Layouts = True,
    group: Group = None,
    metadata: About = None,
    id_column: IdColumn = None,
    plugin: MovedPlugin = None,
) -> None:
    """Replace a study's iD rows, and so its thresholds, with rows that the classifier never saw."""
    import ood_core
    from ood_core.rows.sets import IN_SET

    about: dict[str, Any] = {"group": group, "metadata": metadata, "id": id_column}
    about |= {"model": model, "transform": transform, "plugin": plugin, "weights": weights}
    done = ood_core.calibrate(study, source, layouts=layouts, device=device, **about)
    verdicts = done.verdicts()
    false_alarms = done.rate(verdicts.flagged, done.test_rows(IN_SET))
    print(f"Calibration {verdicts.scale.unit}: {verdicts.scale.rows:,} from {source}")
    print(
        f"False alarms of {verdicts.judge.detector} at {verdicts.judge.alpha:.1%}: {false_alarms}"
    )


COMMANDS: tuple[Callable[..., None], ...] = (build, score, calibrate)
