"""A study's report as plain text, with the slices that `--by` adds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from math import isfinite
from typing import Any

from ood_core.analysis.failing import failure_sentence, failures
from ood_core.analysis.recommendation import recommend
from ood_core.analysis.slices import LEAST_ROWS, LEVEL, Slice, flagged_rate, slices, unit_of
from ood_core.base.names import listed
from ood_core.base.stats.bootstrap import RESAMPLES, Estimate
from ood_core.reproduction.reporting import CONVENTIONS, Report, ReportPart
from ood_core.rows.sets import IN_SET, SetKind
from ood_core.study.cuts import find_column
from ood_core.study.study import Study
from ood_ui.text import command_line

HITS = {SetKind.IN: "false alarms", SetKind.OOD: "missed", SetKind.UNLABELLED: "flagged"}
NO_METRICS = "There are no metrics, which need OOD rows: `ood-explorer add STUDY --ood SRC`."


def _cell(estimate: Estimate, signed: bool) -> str:
    if not len(estimate.resampled):
        return f"{estimate.value:.2f}"
    return "{} ({} to {})".format(*estimate.numerals(signed))


def _heading(report: Report, part: ReportPart) -> str:
    size, count = report.evaluation.size, len(part.sets)
    if part.name == "mean" and part.is_mean:
        return f"Mean over the {count} OOD sets"
    if part.is_mean:
        return f"{part.name.capitalize()}, over {', '.join(part.sets)}"
    rate = report.evaluation.base_rate_in(part.name)
    return (
        f"{part.name}: {size(part.name):,} OOD against {size(IN_SET):,} iD rows "
        f"(AUPR base rates: {rate:.1f} in, {100 - rate:.1f} out)"
    )


def _table(report: Report, part: ReportPart) -> str:
    lines = [("detector", "fitted on", *report.convention.headings.values())]
    for entry, own, leads in part.lines:
        lines.append((*entry, *(_cell(each, bool(leads)) for each in (leads or own).values())))
    left = max(30, *(len(line[0]) + 1 for line in lines))
    width = max([9, *(len(cell) + 2 for line in lines[1:] for cell in line[2:])])
    text = (
        f"{key:<{left}}{fitted_on:<10}" + "".join(cell.rjust(width) for cell in cells)
        for key, fitted_on, *cells in lines
    )
    return "\n".join(["", _heading(report, part), *text])


def reading_notes(report: Report) -> list[str]:
    notes = [f"Percent, on test rows. {report.convention.meaning}"]
    if report.evaluation.resampled:
        notes.append(f"Intervals are 95%, from {RESAMPLES} resamples of the test rows.")
    divided = any(part.is_mean and part.name != "mean" for part in report.parts)
    if report.convention is CONVENTIONS["openood"] and not divided:
        notes.append("For near and far means, name the near sets with --near.")
    return notes


def _advice(study: Study, place: str) -> list[str]:
    """What `report` says of the study's judge and of the best one."""
    advice = recommend(study)
    failing = (failure_sentence(study, each) for each in failures(study, study.manifest.judge))
    use = f"`ood-explorer choose {command_line([place])} --save` makes it the study's judge."
    if study.is_shipped:
        use = "Ask for it with `--detector best`."
    return [*failing, str(advice), *([] if advice.is_in_use else [use])]


def report_text(report: Report, place: str) -> str:
    study = report.evaluation.study
    judge, shortage = study.manifest.judge, study.ranked.shortage(study.manifest.judge)
    judge = replace(judge, alpha=study.ranked.lowest_rate(judge)) if shortage else judge
    flagged = study.verdicts(judge).flagged
    rates = {name: study.rate(flagged, study.test_rows(name)) for name in (IN_SET, *study.ood_sets)}
    parts = [
        f"{study.name}: {study.manifest.title}",
        *study.caveats,
        *([f"{shortage}."] if shortage else []),
        *[f"Accuracy on iD test rows: {study.accuracy}"] * study.has_classes,
        f"False alarms of {study.ranked.judge_key(judge)} at {judge.alpha:.1%}: {rates[IN_SET]}",
        *filter(None, [study.calibration.scale.excess(judge, rates[IN_SET])]),
        *(f"It catches, of {name}: {rates[name]}" for name in study.ood_sets),
        *_advice(study, place),
    ]
    if not report.parts:
        return "\n".join([*parts, NO_METRICS])
    parts += reading_notes(report)
    if report.against:
        parts.append(f"Each figure is less that of {report.against}, on the same resamples.")
    return "\n".join([*parts, *(_table(report, part) for part in report.parts)])


def _slices(study: Study, by: Sequence[str]) -> list[Slice]:
    return slices(study, columns=[find_column(study, name) for name in by])


def slice_records(study: Study, by: Sequence[str]) -> list[dict[str, Any]]:
    def record(piece: Slice) -> dict[str, Any]:
        flagged = flagged_rate(study, piece)
        is_infinite = isinstance(piece.value, float) and not isfinite(piece.value)  # not in JSON
        return {
            "column": piece.column,
            "value": piece.name if is_infinite else piece.value,
            "set": piece.set,
            "rows": flagged.total,
            "flagged": flagged.count,
            "flagged_share": flagged.share,
            "interval": flagged.interval,
            "p": piece.p,
            "stands_out": piece.stands_out,
        }

    return [*map(record, _slices(study, by))]


def slice_text(study: Study, by: Sequence[str]) -> str:
    found, lines = _slices(study, by), [""]
    for (name, column), group in groupby(found, lambda piece: (piece.set, piece.column)):
        pieces = sorted(group, key=lambda piece: -piece.hits.share)
        values = [listed([piece.name]) for piece in pieces]
        width = max(map(len, values))
        lines += ["", f"{name}, by {listed([column])}: {HITS[study.set_info(name).kind]}"]
        for value, piece in zip(values, pieces, strict=True):
            remark = f"stands out: the rest has {piece.rest.share:.1%}" if piece.stands_out else ""
            figures = f"{piece.hits.fraction:>18}  {piece.hits.percent:<24}"
            lines.append(f"{value:<{width}}{figures}{remark}".rstrip())
    unit = unit_of(study)
    tested = sum(piece.p is not None for piece in found)
    ending = (
        f"Worse than the rest of their set beyond chance (Fisher's test, Holm's correction, "
        f"{LEVEL:.0%}): {sum(piece.stands_out for piece in found):,} of the {tested:,} slices with "
        f"{LEAST_ROWS} {unit} or more. Brackets hold 95% intervals."
    )
    return "\n".join([*lines, "", ending])
