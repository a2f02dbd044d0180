"""A study on one page, for someone who will never open the app."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ood_core.analysis.blind_spots import CLEAN, BlindSpots, Spot, explain_damaged
from ood_core.analysis.outcomes import Outcomes
from ood_core.analysis.slices import LEAST_ROWS, Slice, errors_of, sliced, tested, unit_of
from ood_core.base.arrays import Integers, Mask
from ood_core.base.atomic import replacing
from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.base.progress import Progress, silent
from ood_core.base.stats.rates import Rate, percent
from ood_core.inputs.models.spec import bare_name
from ood_core.inputs.pictures.damage import damaged_picture
from ood_core.inputs.registry import is_table
from ood_core.judging.judge import Judge
from ood_core.rows.sets import IN_SET, SetInfo, SetKind
from ood_core.study.cuts import LABEL, columns_of, cut_of, find_column, given_columns
from ood_core.study.manifest import classifier_of
from ood_core.study.overwriting import OutFile
from ood_core.study.study import Study
from ood_core.workflows.report.parts import Example, embedded, rendered, with_parts

EXAMPLES = 2  # under each heading
MOST_HEADINGS = 3  # in each section
MOST_SLICES = 8
FEW_ROWS = 30  # test rows of a class, whose interval is then over ten points either way
HOLDS = {
    SetKind.IN: "Ordinary rows, which are in distribution (iD)",
    SetKind.OOD: "Outliers (OOD), which should be flagged",
    SetKind.UNLABELLED: "Rows of unknown kind",
}
Shown = tuple[str, list[Example]]  # with their heading


class Errors(NamedTuple):
    noun: str
    colour: str  # in frame.css


SILENT = Errors("silent errors", "missed")
ERRORS = {
    SetKind.IN: Errors("false alarms", "false-alarm"),
    SetKind.OOD: Errors("misses", "missed"),
    SetKind.UNLABELLED: Errors("flags, right or wrong", "accent"),
}


class WeakSlice(NamedTuple):
    name: str
    errors: Errors
    slice: Slice
    rows: Integers  # its errors


class Summary:
    """The figures and sentences of `summary.html`. With `columns`, it shows no others."""

    def __init__(
        self, study: Study, judge: Judge, columns: Sequence[str], progress: Progress
    ) -> None:
        self.progress, self._hides_cells = progress, bool(columns) and is_table(study)
        self.shortage = study.ranked.shortage(judge)
        if self.shortage:
            judge = replace(judge, alpha=min(study.ranked.lowest_rate(judge), 0.999))
        self.study, self.judge, self.spots = study, judge, BlindSpots(study, judge)
        self.outcomes = Outcomes(study, judge, tuple(study.ood_sets))
        named = [find_column(study, name) for name in columns]
        self.columns = list(dict.fromkeys([*named, LABEL])) if named else columns_of(study)
        self._shown: list[int] = []
        self._errors = errors_of(study, judge)

    @property
    def headline(self) -> list[tuple[str, Rate, str]]:
        clean, outcomes = self.spots.clean, self.outcomes
        caught = self.study.rate(outcomes.flagged, outcomes.oods)
        tiles = [
            ("Accuracy", clean.accuracy, "ordinary rows are answered rightly"),
            ("Silent errors", clean.silent, "are answered wrongly, with no flag"),
            ("False alarms", outcomes.false_alarm_rate, "ordinary rows are flagged"),
            ("Outliers caught", caught, "outliers are flagged"),
        ]
        return [tile for tile in tiles if tile[1].total]

    @property
    def findings(self) -> Iterator[str]:
        yield from self.study.caveats[: not self.study.manifest.calibrated]
        if self.spots.spots:
            yield self.spots.finding
        if len(self._missed) > 1 and (worst := self._missed[0])[1].count:
            yield f"The judge misses most of all in {worst[0].title}: {worst[1]}."
        for weak in self.worst_slices[:1]:
            yield (
                f"The weakest slice is {weak.name}: {weak.slice.hits.share:.1%} of its rows are "
                f"{weak.errors.noun}, against {weak.slice.rest.share:.1%} of the rest."
            )

    @property
    def model(self) -> str:
        name, classes = classifier_of(self.study.manifest.provenance), self.study.classes
        model = f"The model {bare_name(name)}" if name else "The model"
        if not self.study.has_classes:
            return "The rows do not have one class each, so no answer is checked: only the flags."
        return f"{model} sorts rows into {len(classes):,} classes: {listed(classes, 20)}."

    @property
    def sets(self) -> Iterator[tuple[SetInfo, str, int, int]]:
        study = self.study
        yield study.manifest.train, "What the model learnt from", len(study.train_rows), 0
        for number, info in enumerate(study.manifest.sets):
            rows, tests = study.set_numbers == number, study.test_rows(info.name)
            yield info, HOLDS[info.kind], int(rows.sum()), int(tests.sum())

    @property
    def judge_words(self) -> str:
        ranked, scale = self.study.ranked, self.study.calibration.scale
        name, signs = ranked.judge_name(self.judge), len(ranked.consulted(self.judge))
        return (
            f"Its method is “{name}”, which reads {signs:,} sign{'s' * (signs > 1)} of an unusual "
            f"row. It was set to flag {percent(self.judge.alpha)} of ordinary rows, on "
            f"{scale.rows:,} {scale.unit} that were kept for that alone."
        )

    @cached_property
    def rates(self) -> list[tuple[SetInfo, str, Rate, str]]:
        study, lines = self.study, []
        for info in study.manifest.sets:
            noun, colour = ERRORS[info.kind]
            lines.append((info, noun, study.rate(self._errors, study.test_rows(info.name)), colour))
        return lines

    @property
    def _missed(self) -> list[tuple[SetInfo, Rate]]:
        oods = ((s, rate) for s, _, rate, _ in self.rates if s.kind is SetKind.OOD and rate.total)
        return sorted(oods, key=lambda each: -each[1].share)

    @property
    def remarks(self) -> list[str]:
        study, alarms = self.study, self.outcomes.false_alarm_rate
        told = [self.shortage and f"{self.shortage}.", *study.ranked.remarks(self.judge)]
        told += [study.calibration.scale.excess(self.judge, alarms), *study.caveats]
        return list(dict.fromkeys(filter(None, told)))

    def _examples(self, rows: Integers) -> list[Example]:
        """The first by digest that are not yet shown: a fair draw, and the same one each time."""
        digests = self.study.rows["digest"].to_numpy()[rows]
        chosen = rows[np.lexsort((digests, np.isin(rows, self._shown)))[:EXAMPLES]].tolist()
        self._shown += chosen
        study, judge = self.study, self.judge
        examples = [Example.of(study, judge, row, brief=True) for row in chosen]
        traced = [] if self._hides_cells else chosen
        return with_parts(study, judge, traced, examples, self.progress)

    @property
    def misses(self) -> Iterator[Shown]:
        for info, missed in self._missed[:MOST_HEADINGS]:
            if missed.count:
                rows = np.flatnonzero(self._errors & self.study.test_rows(info.name))
                yield f"Missed in {info.title}", self._examples(rows)

    def _damaged_example(self, row: int) -> Example:
        study, damaged = self.study, self.spots.damaged
        assert damaged
        text = damaged.table.iloc[row].get("text", "")  # a sentence, or a table's changed cells
        original = Example.of(study, self.judge, int(damaged.originals[row]))
        return replace(
            original,
            words=explain_damaged(study, self.judge, row).gist,
            pictures=[*original.pictures, embedded(damaged_picture(study, row))],
            quotes=[*original.quotes, "" if self._hides_cells else text],
        )

    def _unnoticed(self, spot: Spot) -> list[Example]:
        if spot.kind == CLEAN:
            return self._examples(spot.silent_rows)
        unnoticed = ~spot.is_flagged
        if self.spots.has_accuracy:  # only those that the damage is to blame for
            unnoticed &= spot.is_wrong & ~self.spots.originals.is_wrong
        rows = spot.rows[unnoticed]
        return [*map(self._damaged_example, rows[:EXAMPLES].tolist())]

    @property
    def silent_errors(self) -> Iterator[Shown]:
        what = "Silent errors" if self.spots.has_accuracy else "Let through"
        for spot in (*self.spots.worst[:MOST_HEADINGS], self.spots.clean):
            if examples := self._unnoticed(spot):
                yield f"{what}: {spot.name}. {spot.meaning}", examples

    @cached_property
    def _slices(self) -> list[tuple[Errors, Mask, Integers, Slice]]:
        """Each with the errors that it counts, and the rows of its set that could be one."""
        study, clean = self.study, self.spots.clean
        is_silent = np.isin(np.arange(len(study)), clean.silent_rows)
        counted = [(IN_SET, SILENT, is_silent, clean.rows[study.true_classes[clean.rows] >= 0])]
        counted += [
            (info.name, ERRORS[info.kind], self._errors, np.flatnonzero(study.test_rows(info.name)))
            for info in study.manifest.sets
            if info.kind is not SetKind.UNLABELLED
        ]
        cuts = {column: cut_of(study, column) for column in self.columns}
        found = [
            (errors, hits, rows, piece)
            for name, errors, hits, rows in counted
            if len(rows)
            for piece in sliced(cuts, name, hits, rows, study.groups_of(rows), LEAST_ROWS)
        ]
        pairs = zip(found, tested(each[-1] for each in found), strict=True)
        return [(*each[:-1], piece) for each, piece in pairs if piece.p is not None]

    @cached_property
    def worst_slices(self) -> list[WeakSlice]:
        """By how far they surely lie above the rest of their set."""
        found = [each for each in self._slices if each[-1].stands_out]
        found.sort(key=lambda each: each[-1].rest.share - each[-1].hits.interval[0])
        weak = []
        for errors, hits, rows, piece in found[:MOST_SLICES]:
            own = piece.where.among(self.study, rows)
            value = f"{piece.column}: {piece.name}"
            name = f"“{listed([value])}” in {self.study.set_info(piece.set).title}"
            weak.append(WeakSlice(name, errors, piece, own[hits[own]]))
        return weak

    @property
    def slice_words(self) -> str:
        if not self._slices:
            return f"No set divides into any with {LEAST_ROWS} {unit_of(self.study)} or more."
        count = sum(each[-1].stands_out for each in self._slices)
        return (
            f"Each was tested against the rest of its set, and {count or 'none'} of the "
            f"{len(self._slices):,} tests found more errors than chance explains."
            + f" These are the worst {MOST_SLICES}."
            * (count > MOST_SLICES)
        )

    @property
    def slice_examples(self) -> Iterator[Shown]:
        for weak in self.worst_slices[:MOST_HEADINGS]:
            yield f"{weak.errors.noun.capitalize()}: {weak.name}", self._examples(weak.rows)

    @property
    def untested(self) -> Iterator[str]:
        study, ranked, judge = self.study, self.study.ranked, self.judge
        if not study.ood_sets:
            yield "Outliers: none were given, so nothing says how many the judge would catch."
        else:
            keys = (key for key in ranked.members(judge) if key in ranked.combinations)
            fits = (ranked.fit(key, judge.fitted_on, judge.ood_set).info for key in keys)
            tuned = any(fit.fitted_on not in ("none", "fgsm") for fit in fits)
            yield "Outliers of any other kind than those above." + (
                " The judge was tuned on other rows of such sets, so it may catch fewer." * tuned
            )
        if not self.spots.spots:
            yield "Damaged rows, such as a blurred picture, a typo or a wrong unit."
        else:
            yield "Any other damage than that above, and several kinds at once."
        known = study.true_classes[self.spots.clean.rows]
        sizes = np.bincount(known[known >= 0], minlength=len(study.classes))
        if not self.spots.has_accuracy:
            yield "Whether the model's answers are right: no test row has a known class."
        elif few := [name for name, n in zip(study.classes, sizes, strict=True) if n < FEW_ROWS]:
            yield f"Classes with under {FEW_ROWS} test rows, which say little: {listed(few, 20)}."
        if not set(self.columns) & set(given_columns(study)):
            yield "Groups of users, places or devices: no column that names them was looked at."
        yield "Inputs that were made to fool the model or the judge."
        yield "Later data. The rates hold only while new rows are like the test rows."


def summary_page(
    study: Study, judge: Judge, columns: Sequence[str] = (), progress: Progress = silent
) -> str:
    template = files(__package__).joinpath("summary.html").read_text(encoding="utf-8")
    summary = Summary(study, judge, columns, progress)
    return rendered(template, study=study, summary=summary, today=date.today())


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return b'name="generator" content="OOD Explorer"' in file.read(1000)


def write_summary(
    study: Study, path: Path, columns: Sequence[str], overwrite: bool, progress: Progress = silent
) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise ExplorerError(f"A browser would not open {path}: end its name with .html.")
    output = OutFile(path, _is_ours, overwrite)
    page = summary_page(study, study.manifest.judge, columns, progress)
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8")
    output.written()
