"""The arguments that several commands share."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ood_core.inputs.options import OPTIONS

if TYPE_CHECKING:  # it would make `--help` wait for pandas
    from ood_core import Judge


def flag_of(name: str, under_heading: bool = False) -> Any:
    """An option of `build`, which other commands may share."""
    (keyword, flag, heading), dashed = OPTIONS[name], name.replace("_", "-")
    has_opposite = not flag.metavar and keyword.default is not False
    return Option(
        f"--{dashed}/--no-{dashed}" if has_opposite else f"--{dashed}",
        metavar=flag.metavar,
        help=flag.help,
        rich_help_panel=heading if under_heading else None,
    )


StudyName = Annotated[str, Argument(metavar="STUDY", help="A shipped study's name, or a folder.")]
StudyOrPack = Annotated[
    str, Argument(metavar="STUDY|PACK", help="A shipped study's name, a folder, or a pack.")
]
RowsFile = Annotated[Path, Option("--out", help="The file to write: .csv or .parquet.")]
Detector = Annotated[
    str | None,
    Option(help="A detector's key, or best, best_pair, together or each. Default: the study's."),
]
Alpha = Annotated[
    float | None,
    Option(help="The false-alarm rate, such as 0.05. Default: what the study records."),
]
Per = Annotated[
    str | None,
    Option(
        metavar="class|COLUMN",
        help="A threshold for each predicted class, or each value of a metadata column; or none. "
        "Default: the study's.",
    ),
]
Overwrite = Annotated[bool, flag_of("overwrite")]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
Device = Annotated[str | None, flag_of("device")]
PixelRange = Annotated[str | None, flag_of("pixel_range")]
Ray = Annotated[str | None, flag_of("ray")]
Layouts = Annotated[bool, flag_of("layouts")]
Group = Annotated[str | None, flag_of("group")]
About = Annotated[Path | None, flag_of("metadata")]
IdColumn = Annotated[str | None, flag_of("id")]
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


def with_ray_address(arguments: list[str]) -> list[str]:
    """Typer has no option whose value may be left out, so a bare `--ray` is given one."""
    address = re.compile(r"auto|local|ray://.+|[^/\\]+:\d+")
    pairs = zip(arguments, [*arguments[1:], ""], strict=False)
    return [
        "--ray=local" if it == "--ray" and not address.fullmatch(then) else it for it, then in pairs
    ]


def chosen_judge(
    recorded: "Judge", detector: str | None, alpha: float | None, per: str | None = None
) -> "Judge":
    from ood_core.judging.judge import NO_COLUMN

    return replace(
        recorded,
        detector=detector or recorded.detector,
        alpha=recorded.alpha if alpha is None else alpha,
        per=None if per == NO_COLUMN else recorded.per if per is None else per,
    )
