"""The part that each indicator plays in a combination."""

from typing import NamedTuple

import numpy as np

from ood_core.base.stats.rates import Rate
from ood_core.detectors.combinations.simple import Logistic
from ood_core.toy.scene_results import SceneResults


class Member(NamedTuple):
    key: str
    weight: float | None  # on its standardised score; the OR and max rules have none
    leads: Rate  # of the OODs caught, those to whose score it adds most


def members_of(results: SceneResults, key: str, alpha: float) -> list[Member]:
    fit = results.fit(key)
    caught = results.verdicts(key, alpha).flagged & (results.set_numbers > 0)
    shares = fit.shares(results.ranked(key).table)[caught]
    leads = shares == shares.max(axis=1, keepdims=True, initial=-np.inf)  # a tie counts for each
    weights = fit.combiner.weights_.tolist() if isinstance(fit.combiner, Logistic) else None
    return [
        Member(member, weights[at] if weights else None, Rate.of(leads[:, at]))
        for at, member in enumerate(fit.info.members)
    ]
