"""All that the taxonomy shows of one detector on one scene, as plain arrays."""

from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Floats, Integers
from ood_core.base.stats.rates import Rate
from ood_core.detectors.indicators.laplace import LaplaceEntropy
from ood_core.detectors.indicators.trained.voters import Voters
from ood_core.teaching.taxonomy.truths import Extent, Following, true_maps
from ood_core.toy import Scene, SceneResults, results_of
from ood_core.toy.frame import FRAME


class Reading(NamedTuple):
    cell_ranks: Integers  # of `FRAME.points()`, among the calibration scores
    test_ranks: Integers  # of the scene's rows
    correlations: Floats  # a `Following` for each `Extent`
    split: Floats  # the expected entropy and the mutual information (2, cells), or empty
    split_correlations: Floats  # `correlations` for each of those

    def following(self, extent: Extent) -> Following:
        return Following(*self.correlations[list(Extent).index(extent)].tolist())

    def parts_following(self, extent: Extent) -> list[Following]:
        at = list(Extent).index(extent)
        return [Following(*part[at].tolist()) for part in self.split_correlations]

    def flagged(self, results: SceneResults, alpha: float) -> dict[str, Rate]:
        """How many test rows of each of the scene's sets are flagged."""
        hits = self.test_ranks <= results.toy_model.scale.limit(alpha)
        return {name: Rate.of(hits[results.rows_of(name)]) for name in results.sets}


def take_reading(scene: Scene, key: str) -> Reading:
    """Fit the detector, which for one of `table.SLOW` takes a second or two, and measure it."""
    results = results_of(scene)
    cells, maps = results.on_grid(key), true_maps(results.scene.training)
    indicator = results.toy_model.bank(key, scene.settings_of(key)).indicators[0]
    split = (
        indicator.split(results.toy_model.outputs(FRAME))
        if isinstance(indicator, Voters | LaplaceEntropy)
        else ()
    )
    return Reading(
        cells.ranks(key).astype(np.uint16),
        results.ranked(key).ranks(key).astype(np.uint16),
        np.array([maps.followed_by(cells.scores(key), extent) for extent in Extent]),
        np.array(split, np.float32),
        np.array([[maps.followed_by(part, extent) for extent in Extent] for part in split]),
    )
