"""The exercises. A seed decides each one's scene, and running that scene decides its answer."""

from collections.abc import Callable

import numpy as np

from ood_core.base.cache import Memo
from ood_core.teaching.exercises import offered, retired
from ood_core.teaching.exercises.posing import Exercise
from ood_core.toy import limits

EXERCISES: tuple[Callable[[np.random.Generator], Exercise], ...] = (
    retired.who_catches,
    retired.softmax_sees,
    retired.where_to_collect,
    retired.noisy_labels,
    retired.price_of_or,
    offered.who_if_any,
    offered.hidden_cluster,
    offered.kind_of_doubt,
    offered.error_floor,
    offered.shared_alarms,
    offered.picture_verdict,
    offered.temperature,
)
OFFERED = range(6, len(EXERCISES) + 1)  # the rest are only graded
_POSED = Memo(
    lambda number, seed: EXERCISES[number - 1](np.random.default_rng([number, seed])), 400
)


def exercise(number: int, seed: int) -> Exercise:
    """That exercise, counted from 1, as it is for that seed."""
    limits.Limit("The exercise", 1, len(EXERCISES)).check(number)
    limits.SEED.check(seed)
    return _POSED(number, seed)
