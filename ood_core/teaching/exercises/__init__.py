"""The exercises. A seed decides each one's scene, and running that scene decides its answer."""

from collections.abc import Callable

import numpy as np

from ood_core.base.cache import Memo
from ood_core.teaching.exercises import on_pictures, on_the_plane, retired
from ood_core.teaching.exercises.posing import Exercise
from ood_core.toy import limits

EXERCISES: tuple[Callable[[np.random.Generator], Exercise], ...] = (
    retired.who_catches,
    retired.softmax_sees,
    retired.where_to_collect,
    retired.noisy_labels,
    retired.price_of_or,
    on_the_plane.who_if_any,
    on_the_plane.hidden_cluster,
    on_the_plane.kind_of_doubt,
    on_the_plane.error_floor,
    on_the_plane.shared_alarms,
    on_pictures.picture_verdict,
    on_pictures.temperature,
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
