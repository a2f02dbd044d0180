"""The commands for new rows: score them, watch them for drift, or pack a judge for them."""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

import ood_core
from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.base.progress import Progress, ProgressBar
from ood_core.inputs.options import Choices
from ood_ui.cli.options import (
    ABOUT,
    FOR_NEW_ROWS,
    MOVED,
    Alpha,
    AsJson,
    Detector,
    Group,
    Overwrite,
    Per,
    Ray,
    StudyName,
    StudyOrPack,
    chosen_judge,
    taking,
)
from ood_ui.cli.terminal import importing, say, say_all, table_text

if TYPE_CHECKING:
    import pandas as pd

    from ood_core import Judge, Scorer, Study
    from ood_core.inputs.tables.metadata_file import MetadataFile
    from ood_core.packs.pack import Pack

ALARM = 3  # the exit status; 1 is a refusal, and 2 a mistyped command
MOST_CHANGES = 5  # columns that are told under a batch's line
ESTIMATE = (
    "The share of OODs is estimated from how few of a batch's rows look ordinary. It includes "
    "rows that are too mildly odd to be flagged, so it can be far above the flagged share."
)
VERDICT_COLUMNS = "text|predicted|q|reason|(score|p)_.+"


def _metadata_file(flags: dict[str, Any]) -> "MetadataFile | None":
    from ood_core.inputs.tables.metadata_file import MetadataFile

    path, id_column = flags["metadata"], flags["id"]
    if id_column and not path:
        raise ExplorerError("Here --id names a column of --metadata: give both, or neither.")
    return MetadataFile.read(path, Choices(id=id_column)) if path else None


@contextmanager
def _scorer_of(
    study: "Study | Pack",
    judge: "Judge",
    ray: str | None,
    progress: Progress,
    flags: dict[str, Any],
) -> Iterator[tuple["Scorer", "Judge"]]:
    """With the judge to give it. For a cluster, a study is packed first."""
    from ood_core.packs.pack import Pack

    settings = {name: given or None for name, given in flags.items() if name not in ABOUT}
    if isinstance(study, Pack):
        with importing():  # its kind of input, and ONNX Runtime
            scorer = ood_core.Scorer(study, progress=progress, **settings)
        yield scorer, judge
        return
    if not ray:
        yield ood_core.Scorer(study, progress=progress, **settings), judge
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "detector.ood")
        ood_core.pack(study, path, judge, progress=progress, **{it: flags[it] for it in MOVED})
        scorer = ood_core.Scorer(path, pixel_range=settings["pixel_range"])
        yield scorer, scorer.study.manifest.judge


@taking(FOR_NEW_ROWS)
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
    explain: Annotated[
        bool,
        Option("--explain", help="Add a column, reason: what is strange about each flagged row."),
    ] = False,
    ray: Ray = None,
    overwrite: Overwrite = False,
    **flags: Any,
) -> None:
    """Judge new rows, pictures or sentences, with a study or its pack."""
    with importing():
        from ood_core.analysis.failing import judge_warnings
        from ood_core.base.cluster import connected
        from ood_core.base.table_files import check_table_path
        from ood_core.packs.pack import open_detector
        from ood_core.scoring.chunks import Asked, scored_chunks
        from ood_core.scoring.streaming import write_verdicts
        from ood_core.study.overwriting import OutFile, has_columns

    check_table_path(out, or_folder=bool(ray))
    found = os.path.exists(source)  # noqa: PTH110 (Path.exists raises on a long sentence)
    verdicts = has_columns("id", "detector", "flagged", "verdict", others=VERDICT_COLUMNS)
    inputs = [source if found else None, flags["metadata"], flags["weights"]]
    output = OutFile(out, verdicts, overwrite, inputs)
    if fdr is not None and alpha is not None:
        raise ExplorerError("--fdr and --alpha each set the threshold: give one of them.")
    opened, about = open_detector(study), _metadata_file(flags)
    judge = chosen_judge(opened.manifest.judge, detector, alpha, per)
    with (
        ProgressBar() as progress,
        _scorer_of(opened, judge, ray, progress, flags) as (scorer, used),
    ):
        scorer.checked(used, fdr)
        with connected(ray):
            started, asked = time.perf_counter(), Asked([judge.per], about)
            if explain:
                columns = judge.per, *scorer.extractor.spelt_columns
                asked = Asked(columns, about, explained=(used, fdr))
            rows = Path(source) if found else source
            chunks = scored_chunks(scorer, rows, asked, progress, bool(ray))
            written = write_verdicts(scorer, chunks, out, used, fdr)
            seconds, flagged = time.perf_counter() - started, written.flagged
    output.written()
    say_all([*written.warnings, *judge_warnings(opened, judge)], "Warning: ")
    say_all(opened.caveats)
    rate = f"{judge.alpha:.1%} false alarms" if fdr is None else f"{fdr:.1%} false discoveries"
    print(f"Flagged by {scorer.usual.judge_key(used)} at {rate}: {flagged}")
    each = float(f"{1000 * seconds / flagged.total:.3g}")  # milliseconds
    print(f"Time: {each:g} ms a row, reading and writing included")
    say(f"Wrote {flagged.total:,} rows to {out}.")


def _batches_text(table: "pd.DataFrame") -> str:
    from ood_core.judging.drift import share_words, why

    lines = [("batch", "rows", "flagged", "OODs, estimated (95%)", "p", "")]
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
    text, *each = table_text(lines, last_is_words=True).splitlines()
    for line, names, changes in zip(each, table["changed_columns"], table["changes"], strict=True):
        told = [f"{listed([name])}: {how}" for name, how in zip(names, changes, strict=True)]
        more = [f"and {len(told) - MOST_CHANGES:,} more columns"] * (len(told) > MOST_CHANGES)
        text += "\n    ".join([f"\n{line}", *told[:MOST_CHANGES], *more])
    return text


@taking(FOR_NEW_ROWS)
def monitor(
    study: StudyOrPack,
    sources: Annotated[
        list[Path], Argument(metavar="SRC ...", help="Files or folders. Each is a batch.")
    ],
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Each of its values is a batch instead.")
    ] = None,
    every: Annotated[
        str | None,
        Option(metavar="PERIOD", help="Cut the times of --by into hour, day, week, month or year."),
    ] = None,
    chance: Annotated[float, Option(help="That of a false alarm, for each batch.")] = 0.01,
    detector: Detector = None,
    alpha: Alpha = None,
    per: Per = None,
    as_json: AsJson = False,
    group: Group = None,
    ray: Ray = None,
    **flags: Any,
) -> None:
    """Test batches of new rows for drift. The exit status is 3 if any raises an alarm."""
    from ood_core.base.stats.rates import percent
    from ood_core.inputs.tables.workbooks import file_and_sheet
    from ood_core.judging.drift import allowance_words
    from ood_core.packs.pack import open_detector

    if absent := [str(source) for source in sources if not file_and_sheet(source)[0].exists()]:
        raise ExplorerError(f"There is nothing at {listed(absent, 3)}: check the path.")
    about, opened = _metadata_file(flags), open_detector(study)
    asked = chosen_judge(opened.manifest.judge, detector, alpha, per)
    with (
        ProgressBar() as progress,
        _scorer_of(opened, asked, ray, progress, flags) as (scorer, judge),
    ):
        table = ood_core.monitor(
            scorer,
            *sources,
            judge=judge,
            by=by,
            every=every,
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
        whole: dict[str, Any] = {"study": scorer.study.name, "judge": name, "alpha": judge.alpha}
        whole |= {"chance": chance, "alarm": bool(alarms), "batches": batches}
        print(json.dumps(whole, indent=1))
    else:
        print(_batches_text(table), flush=True)
        say(ESTIMATE)
    scale = scorer.usual.calibration.scale
    (say if as_json else print)(
        f"Alarms: {alarms:,} of {len(table):,} batches, by {name} against {scale.rows:,} "
        f"calibration {scale.unit}. The chance of a false alarm is {percent(chance)} a batch."
        + allowance_words(table)
    )
    if alarms:
        raise Exit(ALARM)


@taking(MOVED)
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
    overwrite: Overwrite = False,
    **flags: Any,
) -> None:
    """Write a pack: one file with a judge and its network, for score and monitor."""
    from ood_core.judging.judge import MODES, Judge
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
    with ProgressBar() as progress:
        card = ood_core.pack(opened, out, judge, overwrite=overwrite, progress=progress, **flags)
    print(json.dumps(card, indent=1) if as_json else "\n".join(card_lines(card)))
    say_all(card["warnings"], "Warning: ")
    say_all(opened.caveats)
    say(f"Wrote {out}, of {out.stat().st_size / 1e6:.3g} MB.")
