"""An exercise's words and its link agree with its facts."""

import pytest

from ood_core.teaching.exercises import EXERCISES, OFFERED, exercise
from ood_core.teaching.exercises.posing import LETTERS
from ood_core.toy import results_of
from ood_ui.scene.parameters import from_parameters, to_parameters
from ood_ui.views.learning.base import prose


@pytest.mark.parametrize("number", OFFERED)
def test_the_prose_quotes_only_facts_that_the_exercise_has(number):
    text = prose(EXERCISES[number - 1].__name__)
    for section in ("Setup", "Question", "Result", "Why"):
        assert text.say(section, **exercise(number, 1).facts)


def test_the_playground_link_gives_the_same_counts():
    posed = exercise(7, 1)
    scene, mangled = from_parameters(to_parameters(posed.scene))
    assert not mangled
    assert results_of(scene).catches("mahalanobis", 0.05) == {
        name: posed.facts[name] for name in LETTERS
    }
