"""`report`, for Python and the command line: a study's figures as a paper would want them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress, silent
from ood_core.base.stats.bootstrap import Estimate
from ood_core.judging.judge import MODES, SELF_CHOOSING
from ood_core.reproduction.measuring import METRIC_TITLES, Entry, Evaluation
from ood_core.reproduction.tables import ResultCell, ResultLine, Table
from ood_core.rows.sets import IN_SET
from ood_core.study.study import Study, open_study
from ood_core.workflows.report.summary import write_summary


@dataclass(frozen=True)
class Convention:
    headings: Mapping[str, str]  # by column
    measures: Mapping[str, str]  # what `Evaluation` calls a column's metric, if not the same
    meaning: str


CONVENTIONS = {
    "paper": Convention(
        METRIC_TITLES | {"tnr95": "TNR95"},
        {},
        "iD is the positive class; TNR is taken at 95% TPR.",
    ),
    "openood": Convention(
        {"fpr95": "FPR95", "auroc": "AUROC", "aupr_in": "AUPR-in", "aupr_out": "AUPR-out"},
        {"aupr_in": "trapezoid_in", "aupr_out": "trapezoid_out"},
        "As in OpenOOD v1.5, OOD is the positive class: FPR95 is the share of iD rows flagged when "
        "95% of OODs are caught, so lower is better. AUPR is by the trapezoid rule.",
    ),
}
# OpenOOD's own division, by the training pictures. It has no SCIFAR100.
_BENCHMARKS = {"cifar10_train": {"near": ("cifar100", "tinyimagenet"), "far": ("svhn", "places")}}


def near_and_far(study: Study, near: Sequence[str], far: Sequence[str]) -> dict[str, list[str]]:
    """If only one is given, the other has the rest. If neither is, the sets' names may tell."""
    sets = study.ood_sets
    if strange := [name for name in (*near, *far) if name not in sets]:
        raise ExplorerError(
            f"This study has no OOD set {strange[0]!r}: choose from {', '.join(sets) or 'none'}."
        )
    if both := [name for name in near if name in far]:
        raise ExplorerError(f"{both[0]} is both near and far: name it once.")
    if near or far:
        return {
            "near": [name for name in sets if (name in near if near else name not in far)],
            "far": [name for name in sets if (name in far if far else name not in near)],
        }
    known = _BENCHMARKS.get(study.manifest.train.image_set or "", {})
    return {
        side: [
            name
            for name in sets
            if name in known.get(side, ()) or re.match(f"{side}(ood|[^a-z]|$)", name.casefold())
        ]
        for side in ("near", "far")
    }


Names = str | Sequence[str]


class Figures(NamedTuple):
    """One detector's, on an OOD set or as a mean over several."""

    entry: Entry
    own: dict[str, Estimate]
    leads: dict[str, Estimate]  # less those of the detector that it is set against


class ReportPart(NamedTuple):
    name: str
    sets: Sequence[str]
    is_mean: bool
    lines: list[Figures]


@dataclass(frozen=True)
class Report:
    evaluation: Evaluation
    convention: Convention
    against: Entry | None
    parts: list[ReportPart]

    @property
    def notes(self) -> list[str]:
        means = (f"The {p.name} is over {', '.join(p.sets)}." for p in self.parts if p.is_mean)
        return [self.convention.meaning, *means]

    def frame(self, means: bool) -> pd.DataFrame:
        """The lines of the sets, or else those of the means."""
        parts = (part for part in self.parts if part.is_mean == means)
        records = [self._record(part, line) for part in parts for line in part.lines]
        names = ["ood_set", "detector", "fitted_on", *self.convention.headings]
        return pd.DataFrame(records, columns=None if records else [*names, *_SIZES])

    @property
    def whole(self) -> pd.DataFrame:
        """The means follow the sets, except in the plain report, which has none."""
        plain = self.convention is CONVENTIONS["paper"] and not self.evaluation.resampled
        if plain or (means := self.frame(means=True)).empty:
            return self.frame(means=False)
        return pd.concat([self.frame(means=False), means], ignore_index=True)

    def _record(self, part: ReportPart, line: Figures) -> dict[str, Any]:
        record: dict[str, Any] = {"ood_set": part.name, **line.entry._asdict()}
        for suffix, estimates in (("", line.own), ("_diff", line.leads)):
            for metric, estimate in estimates.items():
                names = (metric + suffix + end for end in ("", "_low", "_high"))
                record |= zip(names, map(float, estimate.figures), strict=False)
        if self.against:
            record |= {
                "against": self.against.detector,
                "against_fitted_on": self.against.fitted_on,
            }
        size, rates = self.evaluation.size, [*map(self.evaluation.base_rate_in, part.sets)]
        sizes = sum(rates) / len(rates), size(IN_SET), sum(map(size, part.sets))
        return record | dict(zip(_SIZES, sizes, strict=True))

    @property
    def table(self) -> Table:
        """With `against`, of the differences."""
        evaluation, headings, lines = self.evaluation, self.convention.headings, []
        for part in self.parts:
            heading = part.name.capitalize() if part.is_mean else evaluation.set_title(part.name)
            for entry, own, leads in part.lines:
                cells = (ResultCell(entry, m, part.name, ours=(leads or own)[m]) for m in headings)
                lines.append(ResultLine((heading, evaluation.title(entry)), tuple(cells)))
        less = f": each detector less {evaluation.title(self.against)}" if self.against else ""
        title, notes = evaluation.study.manifest.title + less, evaluation.study.caveats
        columns = tuple(headings.values())
        labels = "OOD set", "Detector"
        return Table(title, labels, columns, lines, [*self.notes, *notes], self.against)


_SIZES = ("base_rate_in", "in_rows", "ood_rows")


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _entries(evaluation: Evaluation, named: str) -> list[Entry]:
    """Those of `KEY`, or the one of `KEY:FITTED_ON`."""
    key, _, fitted_on = named.partition(":")
    if key in MODES | SELF_CHOOSING:
        raise ExplorerError(
            f"{key} is a judge, and these figures are of single detectors: name those instead. "
            "⟦run=choose⟧ lists the judges' members, catches and false alarms."
        )
    found = [e for e in evaluation.entries if e.detector == key and fitted_on in ("", e.fitted_on)]
    if not found:
        choices = [f"{key}:{e.fitted_on}" for e in evaluation.entries if e.detector == key]
        choices = choices or list(dict.fromkeys(entry.detector for entry in evaluation.entries))
        raise ExplorerError(f"There are no figures of {named!r}: choose from {', '.join(choices)}.")
    return found


def _rival(evaluation: Evaluation, named: str) -> Entry:
    found = _entries(evaluation, named)
    rival = next((entry for entry in found if entry.fitted_on == "all"), found[0])
    if lacking := [name for name in evaluation.sets if not evaluation.has(rival, name)]:
        raise ExplorerError(f"{named} has no weights for {lacking[0]}: compare with another.")
    return rival


def measure(
    study: Study,
    intervals: bool = False,
    against: str | None = None,
    convention: str = "paper",
    near: Names = (),
    far: Names = (),
    detectors: Names = (),
    progress: Progress = silent,
) -> Report:
    if convention not in CONVENTIONS:
        raise ExplorerError(f"There is no convention {convention!r}: give paper or openood.")
    if convention == "paper" and (near or far):
        raise ExplorerError("Near and far means are OpenOOD's: add ⟦convention=openood⟧.")
    evaluation, way = Evaluation(study, intervals or bool(against)), CONVENTIONS[convention]
    sets = evaluation.sets
    if not sets:
        return Report(evaluation, way, None, [])
    rival = _rival(evaluation, against) if against else None
    wanted = [entry for named in _listed(detectors) for entry in _entries(evaluation, named)]
    sides = near_and_far(study, _listed(near), _listed(far)) if convention == "openood" else {}
    means = {f"{side} mean": [s for s in own if s in sets] for side, own in sides.items()}
    if not any(means.values()) and len(sets) > 1:
        means = {"mean": sets}

    def estimates(entry: Entry, over: Sequence[str]) -> dict[str, Estimate]:
        return {m: evaluation.mean(entry, way.measures.get(m, m), over) for m in way.headings}

    def part(name: str, over: Sequence[str], is_mean: bool) -> ReportPart:
        entries, lines = list(dict.fromkeys(wanted)) or evaluation.entries_of(over[0]), []
        theirs = estimates(rival, over) if rival else {}
        for at, entry in enumerate(entries):
            if evaluation.resampled and not is_mean:
                done = (sets.index(name) + at / len(entries)) / len(sets)
                progress("Resampling the test rows", done)
            if all(evaluation.has(entry, each) for each in over):
                own = estimates(entry, over)
                lines.append(Figures(entry, own, {m: own[m] - theirs[m] for m in theirs}))
        return ReportPart(name, over, is_mean, lines)

    parts = [part(name, [name], False) for name in sets]
    parts += [part(name, over, True) for name, over in means.items() if over]
    return Report(evaluation, way, rival, parts)


def report(
    study: Study | str | PathLike[str],
    *,
    intervals: bool = False,
    against: str | None = None,
    convention: str = "paper",
    near: Names = (),
    far: Names = (),
    detectors: Names = (),
    html: str | PathLike[str] | None = None,
    by: Names = (),
    overwrite: bool = False,
) -> pd.DataFrame:
    """A DataFrame of metrics for each OOD set, detector and `fitted_on`, in percent, on test rows.

    `base_rate_in` is the share of those rows that are iD: the AUPR-in of a random score.

    Args:
        study: A study, its folder, or a shipped study's name.
        intervals: Whether to add 95% bootstrap intervals.
        against: A detector's key, to give differences from it, with paired intervals.
        convention: `paper`, or `openood` for FPR95 and for near and far means.
        near: The sets of OpenOOD's near mean.
        far: Those of its far mean; by default, the rest.
        detectors: Only these.
        html: A file for the study on one page, for someone who will never open the app.
        by: The only columns, beside the label, whose values that page may show.
        overwrite: Whether to replace another file at `html`.

    Example:
        >>> ood_core.report(study, detectors=["mahalanobis"]).auroc.tolist()
        [100.0]
        >>> _ = ood_core.report(study, html="mine.html")
    """
    study = open_study(study)
    if html:
        write_summary(study, Path(html).expanduser(), _listed(by), overwrite)
    elif by:
        raise ExplorerError("Here ⟦by⟧ chooses the slices of ⟦html⟧: give both, or neither.")
    return measure(study, intervals, against, convention, near, far, detectors).whole
