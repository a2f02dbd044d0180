"""Several networks on the same sets: what the detector gains, against what the network does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ood_core.base.arrays import Floats
from ood_core.base.stats.bootstrap import Estimate
from ood_core.reproduction.experiments import ENSEMBLE, is_benchmark, recipe_of
from ood_core.reproduction.measuring import Entry, Evaluation
from ood_core.shipped.recipes import NETWORK_TITLES

PLAINEST, RICHEST = Entry("sbp"), Entry("extended", "others")
DETECTORS = (PLAINEST, ENSEMBLE, Entry("ood_free"), RICHEST)


def _spread(gains: Floats) -> str:
    told = (
        f"between {gains.min():z.1f} and {gains.max():z.1f} points, {gains.mean():z.1f} on average"
    )
    return told.replace("-", "−")


@dataclass(frozen=True)
class NetworkGrid:
    """One metric, as the mean over the OOD sets that all the studies have."""

    studies: Sequence[Evaluation]  # the least accurate first
    sets: Sequence[str]
    metric: str

    def estimate(self, on: Evaluation, entry: Entry) -> Estimate:
        return on.mean(entry, self.metric, self.sets)

    @property
    def titles(self) -> list[str]:
        recipes = (recipe_of(on.study) for on in self.studies)
        return [NETWORK_TITLES[recipe.network] for recipe in recipes if recipe]

    @property
    def values(self) -> Floats:
        """Shape (networks, detectors)."""
        return np.array([[self.estimate(on, it).value for it in DETECTORS] for on in self.studies])

    @property
    def from_detector(self) -> Floats:
        """For each network, what the richest detector gains over the plainest."""
        return self.values[:, -1] - self.values[:, 0]

    @property
    def from_network(self) -> Floats:
        """For each detector, what the most accurate network gains over the least."""
        return self.values[-1] - self.values[0]

    @property
    def sentences(self) -> tuple[str, str]:
        plainest, richest = map(self.studies[0].title, (PLAINEST, RICHEST))
        return (
            f"On one network, going from {plainest} to {richest} gains "
            f"{_spread(self.from_detector)}.",
            f"With one detector, going from the least accurate network, {self.titles[0]}, to the "
            f"most accurate, {self.titles[-1]}, gains {_spread(self.from_network)}.",
        )


def network_grid(studies: Iterable[Evaluation], in_set: str, metric: str) -> NetworkGrid | None:
    """None unless two networks or more have that iD set, and an OOD set in common."""
    alike = [
        on
        for on in studies
        if (recipe := recipe_of(on.study)) and recipe.in_set == in_set and is_benchmark(on.study)
    ]
    if len(alike) < 2:
        return None
    shared = [
        name
        for name in alike[0].sets
        if all(on.has(entry, name) for on in alike for entry in DETECTORS)
    ]
    ordered = sorted(alike, key=lambda on: on.study.accuracy.share)
    return NetworkGrid(ordered, shared, metric) if shared else None
