"""What tests for drift take of the iD rows, beside their scores. It holds no row."""

from pydantic import Field

from ood_core.base.names import counterparts
from ood_core.base.records import Record
from ood_core.base.stats.contrasts import BatchEffect
from ood_core.judging.batches import PERIODS
from ood_core.judging.column_bins import ColumnBins

BASELINE_FILE = "drift.json"  # among a pack's files
ENOUGH_BATCHES = 12  # with fewer, a shorter period says more: a week strays no further than a day


class Variation(Record):
    """How the iD rows' own batches differ, when they are cut in one way."""

    every: str | None
    batches: int
    effects: dict[str, BatchEffect]  # by test


class Baseline(Record):
    columns: tuple[ColumnBins, ...] = ()
    variations: dict[str, tuple[Variation, ...]] = Field(default_factory=dict)  # by column
    day_first: dict[str, bool] = Field(default_factory=dict)  # of the dates that show it

    def tested(self, by: str | None) -> list[ColumnBins]:
        """A column cannot but differ between batches of its own values."""
        return [each for each in self.columns if not (by and counterparts([by], [each.name])[0])]

    def writes_day_first(self, by: str) -> bool | None:
        return self.day_first.get(counterparts([by], [*self.day_first])[0] or "")

    def variation(self, by: str, every: str | None) -> Variation | None:
        """That of the longest period up to `every` of which the iD rows have enough."""
        known = self.variations.get(counterparts([by], [*self.variations])[0] or "", ())
        periods = [*PERIODS[PERIODS.index(every) :: -1]] if every else [None]
        fitting = [each for period in periods for each in known if each.every == period]
        enough = (each for each in fitting if each.batches >= ENOUGH_BATCHES)
        return next(enough, max(fitting, key=lambda each: each.batches, default=None))
