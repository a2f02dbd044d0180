import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import auc

from ood_core.base.stats.metrics import metrics, roc_curve
from ood_core.base.stats.rates import Rate
from tests.peer_metrics import scikit_learn_metrics

SCORES = st.lists(st.integers(0, 12) | st.floats(-5, 20, width=16), min_size=1, max_size=70)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(inside=SCORES, outside=SCORES)
def test_the_five_metrics_are_scikit_learns_with_ties_and_all(inside, outside):
    inside, outside = np.array(inside, float), np.array(outside, float)
    found = metrics(inside, outside)
    assert found._asdict() == pytest.approx(scikit_learn_metrics(inside, outside))
    assert 100 * auc(*roc_curve(inside, outside)) == pytest.approx(found.auroc)


def test_tnr_is_taken_where_95_percent_of_id_rows_are_accepted():
    # 19 of these 20 iD rows score at most 19, and an OOD at exactly 19 is accepted with them.
    assert metrics(np.arange(1.0, 21), np.array([5, 19, 19.5, 30])).tnr95 == 50


def test_a_perfect_a_useless_and_a_backwards_score():
    low, high = np.zeros(30), np.ones(10)
    assert metrics(low, high) == (100, 100, 100, 100, 100)
    assert metrics(low, 0 * high) == (0, 50, 50, 75, 25)
    assert metrics(high, low)[:3] == (0, 0, 50)


@pytest.mark.parametrize(("count", "total"), [(0, 5), (5, 5), (143, 1800), (1, 1)])
def test_a_rates_interval_is_wilsons(count, total):
    expected = binomtest(count, total).proportion_ci(method="wilson")
    assert Rate(count, total).interval == pytest.approx(tuple(expected), abs=1e-7)


def test_a_rate_shows_its_denominator():
    assert str(Rate(143, 1800)) == "143 of 1,800, 7.9% (6.8 to 9.3)"
    assert str(Rate(0, 0)) == "0 of 0"
