"""The commands that read a study."""

import json
import re
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from ood_core.base.errors import ExplorerError
from ood_core.base.progress import ProgressBar
from ood_ui.cli.options import (
    Alpha,
    AsJson,
    Detector,
    Overwrite,
    Per,
    RowsFile,
    StudyName,
    chosen_judge,
)
from ood_ui.cli.terminal import say, say_all


class FittedOn(StrEnum):
    ALL = "all"
    OWN = "own"
    OTHERS = "others"
    FGSM = "fgsm"


def report(
    study: StudyName,
    as_json: AsJson = False,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Add the judge's rates for each value of this column."),
    ] = None,
    intervals: Annotated[bool, Option("--intervals", help="Add 95% bootstrap intervals.")] = False,
    against: Annotated[
        str | None,
        Option(
            metavar="KEY[:WEIGHTS]",
            help="Differences from this detector, with paired intervals. "
            "WEIGHTS are all, own, others or fgsm.",
        ),
    ] = None,
    convention: Annotated[
        str,
        Option(metavar="paper|openood", help="openood gives FPR95, and near and far means."),
    ] = "paper",
    near: Annotated[
        list[str] | None, Option(metavar="SET,...", help="The sets of OpenOOD's near mean.")
    ] = None,
    far: Annotated[
        list[str] | None,
        Option(metavar="SET,...", help="Those of its far mean. Default: the rest."),
    ] = None,
    detectors: Annotated[
        list[str] | None,
        Option(metavar="KEY[:WEIGHTS],...", help="Only these detectors. Default: all."),
    ] = None,
    as_csv: Annotated[bool, Option("--csv", help="Print the figures as CSV.")] = False,
    as_latex: Annotated[bool, Option("--latex", help="Print them as LaTeX tables.")] = False,
    html: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write one page to hand on. --by limits its columns."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Print the five metrics for every detector and OOD set, or write one page to hand on."""
    from ood_core import open_study
    from ood_core.analysis.recommendation import recommend
    from ood_core.base.table_files import csv_bytes
    from ood_core.inputs.sources import named_columns
    from ood_core.reproduction import exports, reporting
    from ood_core.workflows.report.summary import write_summary
    from ood_ui.cli.report_text import (
        NO_METRICS,
        reading_notes,
        report_text,
        slice_records,
        slice_text,
    )

    if as_json + as_csv + as_latex > 1:
        raise ExplorerError("--json, --csv and --latex each print the whole report: give one.")
    if by and (as_csv or as_latex):
        raise ExplorerError("--by comes only as text or with --json: drop --csv and --latex.")
    opened = open_study(study)
    if html:
        with ProgressBar() as progress:
            write_summary(opened, html.expanduser(), by or (), overwrite, progress)
        say(f"Wrote {html}. It opens in any browser, and shows some of the study's rows.")
        if not (as_json or as_csv or as_latex or intervals or against or detectors):
            return
    near, far, detectors = (named_columns(each or ()) for each in (near, far, detectors))
    with ProgressBar() as progress:
        measured = reporting.measure(
            opened, intervals, against, convention, near, far, detectors, progress
        )
    if as_csv or as_latex:
        if not measured.parts:
            raise ExplorerError(NO_METRICS)
        printed = csv_bytes(measured.whole) if as_csv else exports.as_latex(measured.table).encode()
        echo(printed, nl=False)  # as bytes, so that it is UTF-8 on every system
        say("\n".join([*reading_notes(measured), *opened.caveats]))
        return
    if not as_json:
        slices = slice_text(opened, by) if by else ""
        print(report_text(measured, study) + slices)
        return
    accuracy = opened.accuracy
    whole = {
        "study": opened.name,
        "accuracy": 100 * accuracy.share if accuracy.total else None,
        "calibrated": opened.manifest.calibrated,
        "notes": opened.manifest.notes,
        "judges": recommend(opened).records(),
        "convention": convention,
        "results": measured.frame(means=False).to_dict("records"),
        "means": measured.frame(means=True).to_dict("records"),
        **({"slices": slice_records(opened, by)} if by else {}),
    }
    print(json.dumps(whole, indent=1))


def export(
    study: StudyName,
    out: RowsFile,
    detector: Detector = None,
    alpha: Alpha = None,
    per: Per = None,
    fitted_on: Annotated[
        FittedOn | None,
        Option(help="The OOD rows on which a detector's weights were tuned. Default: all."),
    ] = None,
    ood_set: Annotated[
        str | None, Option("--set", help="The OOD set that own or others refers to.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write every row's scores, p-values, verdict and map position."""
    from ood_core import open_study
    from ood_core.analysis.failing import judge_warnings
    from ood_core.base.table_files import check_table_path, save_table
    from ood_core.study.overwriting import OutFile, has_columns
    from ood_core.workflows import export as exporting

    check_table_path(out)
    if ood_set and fitted_on in (None, FittedOn.ALL):
        raise ExplorerError("--set chooses weights, not rows: add --fitted-on own or others.")
    opened = open_study(study)
    if ood_set:
        opened.set_info(ood_set)
    judge = chosen_judge(opened.manifest.judge, detector, alpha, per)
    if fitted_on:
        judge = replace(judge, fitted_on=fitted_on.value, ood_set=ood_set)
    table = exporting.export(opened, judge)
    others = "|".join([*map(re.escape, table.columns), "(score|p)_.+"])
    output = OutFile(out, has_columns("id", "set", "role", "verdict", others=others), overwrite)
    save_table(table, out)
    output.written()
    say_all([*judge_warnings(opened, judge), *opened.caveats])
    key = opened.ranked.judge_key(judge)
    say(f"Wrote {len(opened):,} rows to {out}, judged by {key} at {judge.alpha:.1%}.")
