"""Tables of results: ours, with the paper's beside them where it has any."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ood_core.base.progress import Progress, silent
from ood_core.base.stats.bootstrap import PR_METRICS, Estimate
from ood_core.detectors.combinations import COMBINATIONS
from ood_core.detectors.indicators import INDICATORS
from ood_core.reproduction.experiments import (
    BASELINES,
    ENSEMBLE,
    Experiment,
    comparable,
    differences,
)
from ood_core.reproduction.measuring import METRIC_TITLES, Entry, Evaluation
from ood_core.reproduction.printed import OUR_SETS, STOOD_IN_FOR, PaperSetting, PrintedLine

FITS = ("own", "others", "fgsm", "all")


@dataclass(frozen=True)
class ResultCell:
    """One detector's figure on one OOD set, or with `ood_set` None the mean over all of them."""

    entry: Entry
    metric: str
    ood_set: str | None
    printed: str = ""  # the paper's figure
    doubt: str = ""  # why that figure cannot be right
    ours: Estimate | None = None


@dataclass(frozen=True)
class ResultLine:
    labels: tuple[str, ...]
    cells: tuple[ResultCell, ...]


@dataclass(frozen=True)
class Table:
    title: str
    label_headings: tuple[str, ...]
    headings: tuple[str, ...]  # one for each cell of a line
    lines: Sequence[ResultLine]
    notes: Sequence[str] = ()
    less: Entry | None = None  # if given, each figure is a lead over this one

    @property
    def cells(self) -> list[ResultCell]:
        return [cell for line in self.lines for cell in line.cells]

    @property
    def has_ours(self) -> bool:
        return any(cell.ours for cell in self.cells)

    @property
    def has_intervals(self) -> bool:
        return any(cell.ours and len(cell.ours.resampled) for cell in self.cells)

    @property
    def has_printed(self) -> bool:
        return any(cell.printed for cell in self.cells)

    @property
    def footnotes(self) -> list[str]:
        doubted = (
            f"† {', '.join(line.labels)}: {cell.doubt}"
            for line in self.lines
            for cell in line.cells
            if cell.doubt
        )
        return [*doubted, *self.notes]


def _measured(evaluation: Evaluation, table: Table, progress: Progress) -> Table:
    def filled(cell: ResultCell) -> ResultCell:
        if not evaluation.has(cell.entry, cell.ood_set):
            return cell
        return replace(cell, ours=evaluation.estimate(cell.entry, cell.metric, cell.ood_set))

    lines = []
    for number, line in enumerate(table.lines):
        progress("Resampling the test rows", number / len(table.lines))
        lines.append(ResultLine(line.labels, tuple(map(filled, line.cells))))
    notes = [*table.notes, *evaluation.study.caveats]
    if any(cell.metric in PR_METRICS for cell in table.cells):
        rates = (
            f"{evaluation.set_title(s)} {evaluation.base_rate_in(s):.1f}" for s in evaluation.sets
        )
        notes.append(
            f"Our base rates, the AUPR-in of a random score: {', '.join(rates)}. "
            "Its AUPR-out is 100 less each."
        )
    return replace(table, lines=lines, notes=notes)


def _entry_title(entry: Entry) -> str:
    key = entry.detector
    title = COMBINATIONS[key].title if key in COMBINATIONS else INDICATORS[key].facts.title
    return entry.called(title)


def _cell(entry: Entry, metric: str, ood_set: str | None, line: PrintedLine | None) -> ResultCell:
    figures, doubts = (line.figures, line.doubts) if line else ({}, {})
    return ResultCell(entry, metric, ood_set, figures.get(metric, ""), doubts.get(metric, ""))


def _experiment_line(
    experiment: Experiment, label: str, ood_set: str | None, entry: Entry, line: PrintedLine | None
) -> ResultLine:
    cells = (_cell(entry, metric, ood_set, line) for metric in experiment.metrics)
    return ResultLine((label, _entry_title(entry)), tuple(cells))


def _experiment_frame(
    experiment: Experiment, title: str, lines: Sequence[ResultLine], notes: Sequence[str]
) -> Table:
    headings = tuple(METRIC_TITLES[metric] for metric in experiment.metrics)
    return Table(f"{experiment.title}. {title}", ("OOD set", "Detector"), headings, lines, notes)


def printed_table(experiment: Experiment, setting: PaperSetting) -> Table:
    """The paper's figures alone."""
    printed = experiment.printed(setting)
    lines = [_experiment_line(experiment, it.ood_set, None, entry, it) for entry, it in printed]
    return _experiment_frame(experiment, f"The paper's {setting.title}", lines, ())


def _printed_for(
    evaluation: Evaluation, experiment: Experiment, setting: PaperSetting | None
) -> dict[tuple[str | None, Entry], PrintedLine]:
    if setting is None or not comparable(evaluation.study, setting):
        return {}
    return {(OUR_SETS[line.ood_set], entry): line for entry, line in experiment.printed(setting)}


def _with_others(evaluation: Evaluation, entries: Iterable[Entry]) -> list[Entry]:
    """Each `own` fit is followed by the `others` fit, which is what a user would get."""
    listed = []
    for entry in entries:
        listed.append(entry)
        if entry.fitted_on == "own" and Entry(entry.detector, "others") in evaluation.entries:
            listed.append(Entry(entry.detector, "others"))
    return listed


def _sets_and_mean(evaluation: Evaluation) -> list[str | None]:
    return [*evaluation.sets, *([None] if len(evaluation.sets) > 1 else [])]


def experiment_table(
    evaluation: Evaluation,
    experiment: Experiment,
    setting: PaperSetting | None,
    progress: Progress = silent,
) -> Table:
    """The experiment on our study. The paper's `setting` stands beside it if it has our iD set."""
    printed = _printed_for(evaluation, experiment, setting)
    theirs = {name: line.ood_set for (name, _), line in printed.items()}
    lines = []
    for name in dict.fromkeys([*evaluation.sets, *theirs, *_sets_and_mean(evaluation)]):
        ours = name is None or name in evaluation.sets
        label = evaluation.set_title(name) if ours else theirs[name]
        if ours and theirs.get(name) in STOOD_IN_FOR:
            label += f" (paper: {theirs[name]})"
        for entry in _with_others(evaluation, experiment.entries):
            lines.append(
                _experiment_line(experiment, label, name, entry, printed.get((name, entry)))
            )
    title = f"Our {evaluation.study.manifest.title}"
    notes = []
    if printed and setting:
        title += f" beside the paper's {setting.title}"
        notes = differences(evaluation.study, setting)
        if any(name not in evaluation.sets for name in theirs):
            notes.append(
                "A set that is not measured was not in the data folder. Put it there and run "
                f"ood-explorer rebuild {evaluation.study.name}."
            )
    return _measured(evaluation, _experiment_frame(experiment, title, lines, notes), progress)


def headline_entries(evaluation: Evaluation, metric: str) -> list[Entry]:
    """The paper's Table 1, then what might beat it."""
    fitted = _with_others(evaluation, (Entry(key, "own") for key in ("extended", "moe")))
    wanted = [
        *_with_others(evaluation, (*BASELINES, ENSEMBLE)),
        evaluation.best_indicator(metric),
        Entry("ood_free"),
        *fitted,
    ]
    return [entry for entry in dict.fromkeys(wanted) if entry in evaluation.entries]


def lead_table(
    evaluation: Evaluation, first: Entry, second: Entry, progress: Progress = silent
) -> Table:
    """By how much `first` beats `second`, with paired intervals."""

    def cell(metric: str, name: str | None) -> ResultCell:
        both = evaluation.has(first, name) and evaluation.has(second, name)
        lead = evaluation.lead(first, second, metric, name) if both else None
        return ResultCell(first, metric, name, ours=lead)

    names, lines = _sets_and_mean(evaluation), []
    for number, name in enumerate(names):
        progress("Resampling the test rows", number / len(names))
        cells = tuple(cell(metric, name) for metric in METRIC_TITLES)
        lines.append(ResultLine((evaluation.set_title(name),), cells))
    pair = f"{evaluation.title(first)} less {evaluation.title(second)}"
    title, headings = f"{pair} on {evaluation.study.manifest.title}", (*METRIC_TITLES.values(),)
    return Table(title, ("OOD set",), headings, lines, evaluation.study.caveats, less=second)


def combination_entries(evaluation: Evaluation) -> list[Entry]:
    wanted = (Entry(key, fit) for key in COMBINATIONS for fit in ("none", *FITS))
    return [entry for entry in wanted if entry in evaluation.entries]


def indicator_entries(evaluation: Evaluation) -> list[Entry]:
    return [Entry(key) for key in evaluation.study.manifest.indicators]


def metric_table(
    evaluation: Evaluation,
    entries: Sequence[Entry],
    metric: str,
    beside: tuple[Experiment, PaperSetting | None] | None = None,
    progress: Progress = silent,
) -> Table:
    """One metric, with a line for each entry and a column for each OOD set.

    The figures of the paper's run `beside` are given for the sets that are the same as its own.
    """
    printed = _printed_for(evaluation, *beside) if beside else {}
    same = {key: line for key, line in printed.items() if line.ood_set not in STOOD_IN_FOR}
    columns, lines = _sets_and_mean(evaluation), []
    for entry in entries:
        cells = (_cell(entry, metric, name, same.get((name, entry))) for name in columns)
        lines.append(ResultLine((evaluation.title(entry),), tuple(cells)))
    title = f"{METRIC_TITLES[metric]} on {evaluation.study.manifest.title}"
    table = Table(title, ("Detector",), tuple(map(evaluation.set_title, columns)), lines)
    return _measured(evaluation, table, progress)
