"""Lesson 5: the paper's four indicators alone, OR-ed, and as its ensemble."""

from dataclasses import dataclass

import numpy as np

from ood_core.base.stats.gaussians import NearestMean, fit_gaussians
from ood_core.base.stats.pvalues import p_values
from ood_core.base.stats.rates import Rate
from ood_core.detectors.indicators import PAPER_FOUR
from ood_core.rows.roles import Role
from ood_core.toy import SceneResults
from ood_core.toy.scene_results import Detector

ALPHA = 0.05
CAUGHT_FROM = 0.9  # a cluster counts as caught when this share of it is flagged


@dataclass(frozen=True)
class Performance:
    """How one detector does."""

    catches: dict[str, Rate]  # by cluster
    false_alarms: Rate

    @property
    def missed(self) -> list[str]:
        return [name for name, rate in self.catches.items() if rate.share < CAUGHT_FROM]


def performance(results: SceneResults, detector: Detector) -> Performance:
    """`each` is the OR of the paper's four, each at ALPHA."""
    return Performance(results.catches(detector, ALPHA), results.false_alarms(detector, ALPHA))


def caught_by_own_shapes(results: SceneResults, cluster: str) -> Rate:
    """What Mahalanobis would flag if each class had a covariance of its own."""
    model = results.toy_model
    classes = (model.labels == label for label in np.unique(model.labels))
    fits = [fit_gaussians(model.train.features[own], model.labels[own]) for own in classes]
    usual, these = (
        np.min([NearestMean(*fit)(features) for fit in fits], axis=0)
        for features in (
            model.held.features[model.held_roles == Role.CALIBRATION],
            results.outputs.features[results.rows_of(cluster)],
        )
    )
    return Rate.of(p_values(usual, these) <= ALPHA)


def if_independent(alpha: float, indicators: int = len(PAPER_FOUR)) -> float:
    """The false-alarm rate of an OR over indicators that have nothing to do with each other."""
    return 1 - (1 - alpha) ** indicators
