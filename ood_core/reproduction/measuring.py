"""A study's figures with their intervals, from test rows alone, each computed once."""

from collections.abc import Sequence
from threading import Lock
from typing import NamedTuple

import numpy as np

from ood_core.base.stats.bootstrap import (
    OPENOOD_METRICS,
    PR_METRICS,
    ROC_METRICS,
    Draws,
    Estimate,
    Resampling,
    plain_values,
)
from ood_core.base.stats.metrics import metrics
from ood_core.rows.sets import IN_SET
from ood_core.study import storage
from ood_core.study.squeezed_arrays import squeezed
from ood_core.study.study import Study

STORED = "intervals.npz"  # in the view part, so that a rebuild discards it
METRIC_TITLES = {
    "tnr95": "TNR",
    "auroc": "AUROC",
    "dtacc": "DTACC",
    "aupr_in": "AUPR-in",
    "aupr_out": "AUPR-out",
}


class Entry(NamedTuple):
    """A detector, and the OOD rows that it was fitted on."""

    detector: str
    fitted_on: str = "none"

    def __str__(self) -> str:
        return self.called(self.detector)

    def called(self, title: str) -> str:
        return title if self.fitted_on == "none" else f"{title} ({self.fitted_on})"


def _entries(study: Study, ood_set: str) -> list[Entry]:
    """All that can be scored against that set."""
    fits = [fit.info for fit in study.fits if fit.info.ood_set in (None, ood_set)]
    return [*map(Entry, study.manifest.indicators), *(Entry(f.detector, f.fitted_on) for f in fits)]


class Evaluation:
    """Visitors may share one: it keeps at most a few kilobytes for each cell of `report`."""

    def __init__(self, study: Study, resampled: bool = True) -> None:
        """Unless they are `resampled`, its estimates have no intervals."""
        self.study, self.resampled = study, resampled
        names = [IN_SET, *study.ood_sets]
        self._rows = {name: study.test_rows(name).nonzero()[0] for name in names}
        self.sets = [name for name in study.ood_sets if self.size(name) and self.size(IN_SET)]
        self._entries = {s: _entries(study, s) for s in self.sets}
        self._draws: dict[str, Draws] = {}
        self._found: dict[tuple[Entry, str, str], Estimate] = {}
        self._best: dict[str, Entry] = {}
        self._working = Lock()
        if resampled and study.is_shipped and (study.part("view") / STORED).exists():
            self.load()

    def save(self) -> None:
        """Store what has been measured so far, so that a shipped study's page need not wait."""
        found = self._found.values()
        arrays = {
            "keys": np.array([(*entry, name, metric) for entry, name, metric in self._found]),
            "values": np.array([estimate.value for estimate in found]),
            "resampled": np.array([estimate.resampled for estimate in found]),
        }
        storage.write_arrays(self.study.part("view") / STORED, squeezed(arrays))

    def load(self) -> None:
        stored = storage.read_arrays(self.study.part("view") / STORED)
        lines = zip(stored["keys"].tolist(), stored["values"], stored["resampled"], strict=True)
        for (detector, fitted_on, name, metric), value, resampled in lines:
            self._found[Entry(detector, fitted_on), name, metric] = Estimate(value, resampled)

    def size(self, name: str) -> int:
        """The number of test rows in a set."""
        return len(self._rows[name])

    def base_rate_in(self, ood_set: str) -> float:
        """The AUPR-in of a random score, in percent. Its AUPR-out is 100 less this."""
        return 100 * self.size(IN_SET) / (self.size(IN_SET) + self.size(ood_set))

    @property
    def entries(self) -> list[Entry]:
        """All that can be scored against at least one set."""
        return list(dict.fromkeys(entry for each in self._entries.values() for entry in each))

    def entries_of(self, ood_set: str) -> list[Entry]:
        return self._entries[ood_set]

    def has(self, entry: Entry, ood_set: str | None = None) -> bool:
        """Whether `entry` can be scored against that set, or with None against every set."""
        sets = self.sets if ood_set is None else [ood_set]
        return bool(sets) and all(entry in self._entries.get(name, ()) for name in sets)

    def title(self, entry: Entry) -> str:
        return entry.called(self.study.ranked.title(entry.detector))

    def set_title(self, ood_set: str | None) -> str:
        return "Mean" if ood_set is None else self.study.set_info(ood_set).title

    def estimate(self, entry: Entry, metric: str, ood_set: str | None = None) -> Estimate:
        """One metric in percent, against that set, or with None as the mean over all sets."""
        if ood_set is None:
            return self.mean(entry, metric, self.sets)
        key = entry, ood_set, metric
        if key not in self._found:
            with self._working:
                if key not in self._found:
                    groups = ROC_METRICS, PR_METRICS, OPENOOD_METRICS
                    self._measure(entry, ood_set, next(each for each in groups if metric in each))
        return self._found[key]

    def mean(self, entry: Entry, metric: str, sets: Sequence[str]) -> Estimate:
        return Estimate.mean([self.estimate(entry, metric, name) for name in sets])

    def lead(
        self, first: Entry, second: Entry, metric: str, ood_set: str | None = None
    ) -> Estimate:
        """By how much `first` beats `second`, on the same resamples of the same rows."""
        return self.estimate(first, metric, ood_set) - self.estimate(second, metric, ood_set)

    def best_indicator(self, metric: str) -> Entry:
        """The one with the best mean on the test rows: hindsight, so a yardstick and no method."""

        def total(key: str) -> float:
            scores = self.study.scores(key)
            inside = scores[self._rows[IN_SET]]
            return sum(getattr(metrics(inside, scores[self._rows[s]]), metric) for s in self.sets)

        if metric not in self._best:
            self._best[metric] = Entry(max(self.study.manifest.indicators, key=total))
        return self._best[metric]

    def _measure(self, entry: Entry, ood_set: str, names: tuple[str, ...]) -> None:
        scores = self.study.scores(*entry, ood_set)
        inside, outside = scores[self._rows[IN_SET]], scores[self._rows[ood_set]]
        if not self.resampled:
            for metric, value in plain_values(inside, outside, names).items():
                self._found[entry, ood_set, metric] = Estimate(value, np.empty(0))
            return
        for name in {IN_SET, ood_set} - set(self._draws):
            groups = self.study.groups_of(self._rows[name])
            self._draws[name] = Draws(self.size(name), list(self._rows).index(name), groups)
        contest = Resampling(inside, outside, (self._draws[IN_SET], self._draws[ood_set]))
        for metric, estimate in contest.estimates(names).items():
            self._found[entry, ood_set, metric] = estimate
