"""What a study and a pack have in common: all that a scorer needs of either."""

from abc import ABC, abstractmethod
from pathlib import Path

from ood_core.base.arrays import ScoreTable
from ood_core.base.cache import weakly
from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.detectors.combinations.fitting import Fit
from ood_core.judging.calibration import Calibration
from ood_core.judging.judge import Judge
from ood_core.judging.ranked_rows import RankedRows
from ood_core.judging.strata import Columns, no_columns
from ood_core.study.manifest import Manifest

UNCALIBRATED = (
    "Uncalibrated: the thresholds come from rows that the classifier may have been trained on, so "
    "it judges no new rows until `calibrate` is given unseen iD rows."
)
GROUPED = (
    "The rows come in groups: one row of each calibration group sets the thresholds, and intervals "
    "count groups."
)


class Scorable(ABC):
    folder: Path  # a pack's is its file
    trusted: bool  # if not, as for an upload or a pack, no path that it names is followed
    manifest: Manifest

    @property
    @abstractmethod
    def fits(self) -> list[Fit]:
        """Its combinations of indicators."""

    @property
    @abstractmethod
    def calibration(self) -> Calibration:
        """All that judging a new row takes of the study's own rows."""

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def classes(self) -> tuple[str, ...]:
        return self.manifest.classes

    @property
    def has_classes(self) -> bool:
        """If not, every row is of one class, whose name is empty, and nothing is predicted."""
        return len(self.classes) > 1

    @property
    def caveats(self) -> list[str]:
        """What to say wherever this study's rates appear."""
        applies = {UNCALIBRATED: not self.manifest.calibrated, GROUPED: self.manifest.grouped}
        untaught = (
            f"The weights of {fit.detector} were tuned before {listed(fit.lacks)} came."
            for fit in self.manifest.fits
            if fit.lacks
        )
        return [*filter(applies.get, applies), *self.manifest.notes, *untaught]

    def check_calibrated(self) -> None:
        """New rows would raise far more false alarms than were asked for."""
        if not self.manifest.calibrated:
            raise ExplorerError(
                "The thresholds come from rows that your classifier may have been trained on, so "
                "they would not hold: first give unseen iD rows to ⟦run=calibrate STUDY SRC⟧, or "
                "build again with ⟦test⟧."
            )

    def judge_or_own(self, judge: Judge | None) -> Judge:
        if not isinstance(judge, Judge | None):
            raise ExplorerError(f"{judge!r} is no judge: give one such as Judge('knn', 0.05).")
        return judge.filled_from(self.manifest.judge) if judge else self.manifest.judge

    def rank(self, table: ScoreTable, columns: Columns = no_columns) -> RankedRows:
        """Any rows, under those of the study's detectors that their scores allow."""
        infos = {key: info for key, info in self.manifest.indicators.items() if key in table}
        fits = [fit for fit in self.fits if set(fit.info.members) <= set(infos)]
        return RankedRows(table, self.calibration, infos, fits, weakly(self._chosen), columns)

    @abstractmethod
    def _chosen(self, key: str) -> Judge:
        """What `best` or `best_pair` stands for, and for "" its own judge."""
