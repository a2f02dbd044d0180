"""The taxonomy's detectors, and what it shows of each: on a scene, and on a study of pictures."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Floats, Integers
from ood_core.base.stats.metrics import Metrics, metrics
from ood_core.base.stats.rates import Rate
from ood_core.detectors.indicators import INDICATORS, Family
from ood_core.detectors.indicators.laplace import LaplaceEntropy
from ood_core.detectors.indicators.trained.voters import Voters
from ood_core.rows.sets import IN_SET
from ood_core.study.study import Study
from ood_core.teaching.taxonomy.truths import Extent, Following, true_maps
from ood_core.toy import Scene, SceneResults, results_of
from ood_core.toy.shapes import FRAME

AU_ROWS = ("odin", "dknn", "confident", "self_supervised", "outlier_exposure", "deep_ensemble")
EU_ROWS = ("ocsvm", "deep_svdd", "vae", "outlier_exposure_density", "geom", "goad")
TABLE_2 = (*AU_ROWS, *EU_ROWS)
OTHERS = ("sbp", "entropy", "conformance", "mahalanobis", "mahalanobis_global", "pca")
BAYESIAN = ("mc_dropout", "laplace_entropy", "laplace_information")
DETECTORS = (*TABLE_2, *OTHERS, *BAYESIAN)
SPLITTERS = {
    "deep_ensemble": "Deep ensemble",
    "mc_dropout": "MC dropout",
    "laplace_entropy": "Laplace",
}
"""The methods that split an entropy, by the detector whose reading holds the two parts."""
SLOW = tuple(key for key in DETECTORS if INDICATORS[key].facts.family is Family.SURVEYED)
"""Those that train something of their own."""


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


STUDY = "fashion"


@lru_cache(2)
def picture_metrics(study: Study) -> dict[str, dict[str, Metrics]]:
    """By detector and then by OOD set, on the test rows, for those that the study has."""
    inside = study.test_rows(IN_SET)
    outside = {name: study.test_rows(name) for name in study.ood_sets}
    scored = {key: study.scores(key) for key in DETECTORS if key in study.detectors}
    return {
        key: {name: metrics(scores[inside], scores[rows]) for name, rows in outside.items()}
        for key, scores in scored.items()
    }
