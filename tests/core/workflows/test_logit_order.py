"""Logits in the wrong order are refused, and a classifier that is merely weak is not."""

import numpy as np
import pytest

from ood_core import ExplorerError
from ood_core.inputs.options import BuildOptions
from ood_core.inputs.sources import Sources
from ood_core.workflows.build.drafting import draft


def drafted(confusion):
    """`confusion[true][predicted]` rows are in each of the training and the test source."""
    true, predicted = np.indices(np.shape(confusion)).reshape(2, -1).repeat(np.ravel(confusion), 1)
    logits, random = 3 * np.eye(len(confusion))[predicted] - 1, np.random.default_rng(0)
    train, test = (
        {"features": random.normal(size=(len(true), 4)), "labels": true, "logits": logits}
        for _ in range(2)
    )
    return draft(Sources(train, test), BuildOptions(name="mine"))


@pytest.mark.parametrize(
    "confusion",
    [
        [[4, 8], [7, 5]],  # a coin, on few rows
        [[0, 160], [0, 40]],  # it always says the rarer class
        [[60, 130], [0, 10]],  # it finds every rare row, at the cost of many false ones
    ],
)
def test_a_weak_classifier_is_taken_as_it_is(confusion):
    accuracy = np.trace(confusion) / np.sum(confusion)
    assert drafted(confusion).facts["Accuracy"].startswith(f"{accuracy:.1%}")


@pytest.mark.parametrize(
    "confusion",
    [[[1, 11], [11, 1]], [[4, 186], [9, 1]], [[30, 0, 0], [0, 2, 28], [0, 27, 3]]],
)
def test_a_good_classifier_with_two_logits_swapped_is_refused(confusion):
    with pytest.raises(ExplorerError, match="With the logits in the order"):
        drafted(confusion)
