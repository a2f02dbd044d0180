"""The arguments that several commands share."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ood_core.judging.judge import NO_COLUMN, Judge

StudyName = Annotated[str, Argument(metavar="STUDY", help="A shipped study's name, or a folder.")]
StudyOrPack = Annotated[
    str, Argument(metavar="STUDY|PACK", help="A shipped study's name, a folder, or a pack.")
]
RowsFile = Annotated[Path, Option("--out", help="The file to write: .csv or .parquet.")]
Detector = Annotated[
    str | None,
    Option(
        help="The judge: together, each, best, best_pair or a detector's key. Default: the study's."
    ),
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
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace what is at --out, even if something is lost.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
Device = Annotated[
    str | None,
    Option(help="Where a network runs: cpu, cuda, cuda:1 or mps. Default: a GPU that works."),
]
PixelRange = Annotated[
    str | None,
    Option(metavar="LOW,HIGH", help="Black and white, in pictures of more than 8 bits."),
]
Ray = Annotated[
    str | None,
    Option(
        metavar="[ADDRESS]",
        help="Run on a Ray cluster: HOST:PORT, or auto. Default: a new one on this computer.",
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
    recorded: Judge, detector: str | None, alpha: float | None, per: str | None = None
) -> Judge:
    return replace(
        recorded,
        detector=detector or recorded.detector,
        alpha=recorded.alpha if alpha is None else alpha,
        per=None if per == NO_COLUMN else recorded.per if per is None else per,
    )
