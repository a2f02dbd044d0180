"""What is said when few calibration rows give more false alarms than were asked for."""

import re

import numpy as np
import pytest

from ood_core import Judge
from ood_core.base.stats.rates import Rate
from ood_core.judging.calibration import RankScale


def test_the_range_is_that_of_simulated_thresholds():
    said = RankScale(120).excess(Judge("knn"), Rate(14, 120))
    p_values = np.sort(np.random.default_rng(0).random((20_000, 120)), axis=1)
    simulated = 100 * np.quantile(p_values[:, 5], [0.025, 0.975])  # 6 / 121 is the last under 5%
    assert [*map(float, re.findall(r"([\d.]+)%", said))] == pytest.approx(simulated, abs=0.2)


@pytest.mark.parametrize(
    ("rows", "judge", "alarms"),
    [
        (120, Judge("knn"), 8),
        (2000, Judge("knn"), 14),
        (10, Judge("knn"), 14),
        (120, Judge("each"), 14),
        (120, Judge("knn", per="class"), 14),
    ],
)
def test_luck_is_not_blamed_otherwise(rows, judge, alarms):
    assert RankScale(rows).excess(judge, Rate(alarms, 120)) is None
