"""The arguments that several commands share."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from inspect import Parameter, Signature, signature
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
Ray = Annotated[str | None, flag_of("ray")]
Layouts = Annotated[bool, flag_of("layouts")]
Group = Annotated[str | None, flag_of("group")]

# Sets of flags that commands take together, and hand on under these names.
ABOUT = {
    "metadata": Annotated[Path | None, flag_of("metadata")],
    "id": Annotated[str | None, flag_of("id")],
}
MOVED = {
    "model": Annotated[
        str | None,
        Option(
            help="The study's model, if it has moved, was given in Python, or another built the "
            "study: file.py:Class, an ONNX file, or load.py:pipeline for a table's."
        ),
    ],
    "transform": Annotated[str | None, Option(help="Likewise, the file.py:name of its transform.")],
    "weights": Annotated[Path | None, Option(help="The study's weights, if they have moved.")],
}
FOR_SCORER = MOVED | {
    "device": Device,
    "plugin": Annotated[
        list[str] | None,
        Option(help="A plugin's file.py:Class, if it has moved, or another built the study."),
    ],
}
FOR_NEW_ROWS = ABOUT | FOR_SCORER | {"pixel_range": Annotated[str | None, flag_of("pixel_range")]}
Command = Callable[..., None]


def taking(flags: Mapping[str, Any]) -> Callable[[Command], Command]:
    """Typer then sees those flags in place of the command's `**` parameter."""

    def extended(command: Command) -> Command:
        *own, _ = signature(command).parameters.values()
        more = (
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=flag)
            for name, flag in flags.items()
        )
        vars(command)["__signature__"] = Signature([*own, *more])
        return command

    return extended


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
