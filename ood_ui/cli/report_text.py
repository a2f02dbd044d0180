"""A study's report, as plain text."""

from dataclasses import replace

from ood_core.base.stats.bootstrap import RESAMPLES, Estimate
from ood_core.reproduction.reporting import CONVENTIONS, Report, ReportPart
from ood_core.rows.sets import IN_SET

NO_METRICS = "There are no metrics, which need OOD rows: build with --ood."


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


def report_text(report: Report, advice: list[str]) -> str:
    study = report.evaluation.study
    judge, shortage = study.manifest.judge, study.ranked.shortage(study.manifest.judge)
    judge = replace(judge, alpha=study.ranked.lowest_rate(judge)) if shortage else judge
    flagged = study.verdicts(judge).flagged
    rates = {name: study.rate(flagged, study.test_rows(name)) for name in (IN_SET, *study.ood_sets)}
    parts = [
        f"{study.name}: {study.manifest.title}",
        *study.caveats,
        *([f"{shortage}."] if shortage else []),
        f"Accuracy on iD test rows: {study.accuracy}",
        f"False alarms of {study.ranked.judge_key(judge)} at {judge.alpha:.1%}: {rates[IN_SET]}",
        *filter(None, [study.calibration.scale.excess(judge, rates[IN_SET])]),
        *(f"It catches, of {name}: {rates[name]}" for name in study.ood_sets),
        *advice,
    ]
    if not report.parts:
        return "\n".join([*parts, NO_METRICS])
    parts += reading_notes(report)
    if report.against:
        parts.append(f"Each figure is less that of {report.against}, on the same resamples.")
    return "\n".join([*parts, *(_table(report, part) for part in report.parts)])
