"""`improve`, for Python, the command line and the page."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ood_core.analysis.comparison import Comparison
from ood_core.analysis.pairing import Measure
from ood_core.base.progress import Progress, ProgressBar, silent
from ood_core.base.stats.rates import Rate
from ood_core.base.table_files import records
from ood_core.detectors.indicators.examples import MOST_EXAMPLES
from ood_core.judging.judge import Judge
from ood_core.scoring.backbone import Backbone, inputs_of
from ood_core.scoring.remade_part import KnownFeatures
from ood_core.study.layout_jobs import resuming_layouts
from ood_core.study.marks import Mark
from ood_core.study.study import Study, open_study
from ood_core.workflows.improve.applying import check_destination, write_improved
from ood_core.workflows.improve.case import MarkedStudy
from ood_core.workflows.improve.learning import Learning
from ood_core.workflows.improve.mark_sources import GivenMarks, given_marks
from ood_core.workflows.improve.opinion import backbones
from ood_core.workflows.improve.opinion import second_opinion as opinion_of
from ood_core.workflows.improve.remaining_misses import remaining_misses
from ood_core.workflows.improve.remedies import TITLES, Remedies, Remedy, check_remedy

NONE_HELPS = "No remedy clearly helps, so the judge stays as it is. More marks may change that."


def _line(remedy: Remedy, is_chosen: bool) -> dict[str, object]:
    trial = remedy.trial
    worst, change = trial.worst or (None, np.nan)
    return {
        "remedy": remedy.key,
        "title": remedy.title,
        "judge": remedy.learning.judge_name(remedy.judge),
        "gain": 100 * trial.gain,
        "won": trial.won,
        "lost": trial.lost,
        "worst_part": worst,
        "worst_change": 100 * change,
        "chosen": is_chosen,
    }


@dataclass(eq=False, repr=False)
class Improvement:
    """What `improve` found. Print it for its outcome.

    Attributes:
        remedies: A line for each that was tried, the best first, with its gain on tuning rows.
        untried: Why each of the others was not tried, by its key.
        remedy: The key of the one that was applied, or None if the old judge stays.
        comparison: A `Comparison` of before and after.
        gain: A `Comparison` with the best judge that has no marks.
        reasons: Why what is still missed is so.
        remarks: What was left out.
        study: The new study, if it was written.
        record: Call it for all of this, as JSON has it.

    Example:
        >>> tried = ood_core.improve(study, rows(20, shift=-4), remedy="examples")
        >>> tried.remedy, tried.untried["inliers"], tried.study
        ('examples', 'No row is marked as belonging here.', None)
    """

    _tried: Remedies
    _applied: Remedy | None
    _read: Sequence[str] = ()
    study: Study | None = field(default=None, init=False)  # once it is written

    @property
    def remedy(self) -> str | None:
        return self._applied.key if self._applied else None

    @property
    def remedies(self) -> pd.DataFrame:
        """A line for each that was tried, the best first. Gains are in points, on tuning rows."""
        return pd.DataFrame([_line(each, each is self._applied) for each in self._tried.ranked])

    @property
    def untried(self) -> dict[str, str]:
        return dict(self._tried.untried)

    @cached_property
    def _outcome(self) -> tuple[Learning, Judge]:
        case, applied = self._tried.case, self._applied
        own = case.study.ranked.resolved(case.judge)
        return (applied.learning, applied.judge) if applied else (Learning(case), own)

    @cached_property
    def comparison(self) -> Comparison:
        (learning, judge), case = self._outcome, self._tried.case
        return Comparison(case.study, self.study or learning.study(judge), (case.judge, judge))

    @cached_property
    def gain(self) -> Comparison:
        """What the marks add: the same rows, against the best judge that has no marks."""
        whole, start = self.comparison, self._tried.ground.own
        if self.remedy in (None, "judge") or start == whole.before.ranked.resolved(whole.judges[0]):
            return whole
        return Comparison(whole.before, whole.after, (start, whole.judges[1]))

    @property
    def credit(self) -> str:
        """Says so if some of the change would have come without any mark."""
        caught, is_unprovable = self.gain.caught, Measure.CATCH in self.gain.unprovable
        if self.gain is self.comparison or is_unprovable or not caught.rows:
            return ""
        return (
            f"With no marks, {self.gain.judge_names[0]} already catches {caught.before.share:.1%}, "
            f"so the marks add {caught.points} points."
        )

    @cached_property
    def reasons(self) -> list[str]:
        """Why what is still missed is so."""
        case = self._tried.case
        reasons = (
            list(remaining_misses(self.comparison, case.features.rows)) if case.features else []
        )
        marked = case.usable_marks(Mark.OUTLIER)
        caught = Rate.of(case.study.verdicts(case.judge).flagged[marked[marked < len(case.study)]])
        if not self.remedy and caught.share > 0.5:
            reasons.append(
                f"{caught.fraction} marked outliers are flagged already: mark some that are missed."
            )
        return reasons

    @property
    def remarks(self) -> list[str]:
        remarks = [*self._read, self._tried.ground.words, *self._tried.case.remarks]
        if (count := len(self._outcome[0].outliers)) > MOST_EXAMPLES:
            remarks.append(f"The examples are a sample of {MOST_EXAMPLES:,} of the {count:,}.")
        return remarks

    def write(
        self, folder: Path, name: str, progress: Progress = silent, overwrite: bool = False
    ) -> Study:
        self.study = write_improved(*self._outcome, self.remedy, folder, name, progress, overwrite)
        return self.study

    def record(self) -> dict[str, Any]:
        """All of it, for JSON."""
        return {
            "remedy": self.remedy,
            "out": self.study and str(self.study.folder),
            "remedies": records(self.remedies),
            "untried": self.untried,
            "comparison": self.comparison.record(),
            "gain": self.gain.record()["caught"],
            "reasons": self.reasons,
            "remarks": self.remarks,
        }

    def __str__(self) -> str:
        if not self.remedy:
            return NONE_HELPS
        name = self.comparison.judge_names[1]
        changes = self.comparison.flags_summary
        return f"{TITLES[self.remedy]}, judged by {name}. {changes} {self.credit}".rstrip()

    def __repr__(self) -> str:
        return f"<Improvement. {self}>"


def _marked(
    study: Study, judge: Judge, given: GivenMarks, opinion: bool | str, progress: Progress
) -> MarkedStudy:
    """With its rows' features, and those of a second backbone if an `opinion` is asked for."""
    features = KnownFeatures(study, progress)
    if not opinion:
        return MarkedStudy(study, judge, given.marks, features, None, given.new)
    model = opinion if isinstance(opinion, str) else (*backbones(study), "")[0]
    second, new = opinion_of(study, model, progress), []
    if given.new:
        backbone = Backbone(second.record, progress)
        new = [backbone.features(inputs_of(each.rows), progress) for _, each in given.new]
    return MarkedStudy(study, judge, given.marks, features, second, given.new, new_opinions=new)


def improve(
    study: Study | str | PathLike[str],
    outliers: Any = None,
    inliers: Any = None,
    out: str | PathLike[str] | None = None,
    *,
    remedy: str | None = None,
    second_opinion: bool | str = False,
    alpha: float | None = None,
    model: Any = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Improvement:
    """Try each remedy for a study's errors, and measure the best. Returns an `Improvement`.

    Remedies are ranked on tuning rows, and measured on the test rows that nobody marked.

    Args:
        study: A study, its folder, or a shipped study's name.
        outliers: A list of ids, a table or file with an id column, or new rows as `Scorer.score`
            takes them. With neither these nor `inliers`, the marks saved in the study are used.
        inliers: Rows that belong, in the same forms.
        out: The folder for the improved study. Without it, nothing is written.
        remedy: `examples`, `inliers`, `second_opinion`, `judge` or `all`; by default, the best.
        second_opinion: Whether to try a pretrained backbone too, or its name.
        alpha: The false-alarm rate; the study's own, unless given.
        model: As for `Scorer`, if there are new rows.
        overwrite: Whether to replace anything at `out` but an earlier remedy for this study.
        progress: Called with a task and its finished share.

    Example:
        >>> ood_core.improve(study, rows(20, shift=-4), out="better", remedy="examples").study.name
        'better'
    """
    study = open_study(study)
    own, folder = study.manifest.judge, None if out is None else Path(out).expanduser()
    judge = own if alpha is None else replace(own, alpha=alpha)
    check_remedy(remedy)
    study.ranked.check_rate(judge)
    if folder:
        check_destination(study, folder, overwrite)
    with ProgressBar() as bar:
        progress = progress or bar
        given = given_marks(study, outliers, inliers, progress, model)
        opinion = second_opinion or remedy == "second_opinion"
        tried = Remedies(_marked(study, judge, given, opinion, progress), progress)
        improvement = Improvement(tried, tried[remedy] if remedy else tried.chosen, given.remarks)
        if folder:
            with resuming_layouts(study, folder):
                improvement.write(folder, folder.resolve().name, progress, overwrite)
    return improvement
