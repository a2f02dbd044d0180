"""Exercises 1 to 5 are only marked, and keep the answers that students were shown."""

import pytest

from ood_core.base.errors import ExplorerError
from ood_core.teaching.exercises import exercise

SEEDS = (1, 2, 5, 7, 999_999)
RELEASED = {
    1: ["Only the softmax (AU)", "Only the softmax (AU)", "Both", "Both", "Both"],
    2: ["A", "B", "C", "C", "B"],
    3: ["C", "A", "A", "A", "B"],
    4: ["13% to 21%", "5% to 13%", "5% to 13%", "21% or more", "5% to 13%"],
    5: ["6% to 14%", "7% to 12%", "14% to 24%", "4.8% to 11.2%", "14% to 24%"],
}


@pytest.mark.parametrize("number", RELEASED)
def test_a_retired_exercise_keeps_its_released_answers(number):
    assert [exercise(number, seed).answer for seed in SEEDS] == RELEASED[number]


@pytest.mark.parametrize(("number", "seed"), [(0, 1), (13, 1), (1, -1), (1, 10**6)])
def test_an_exercise_that_does_not_exist_is_refused(number, seed):
    with pytest.raises(ExplorerError, match="must be a whole number"):
        exercise(number, seed)
