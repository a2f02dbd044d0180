from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from ood_core.base.stats.two_samples import broad_shift, few_outliers, mix_test, rank_test


def counts_of(places, usual):
    """From the places, from 1, of the new rows among the pooled ones."""
    return np.bincount(np.sort(places) - np.arange(len(places)) - 1, minlength=usual + 1)


@pytest.mark.parametrize("score", [few_outliers, broad_shift])
@pytest.mark.parametrize("places", [(1, 2, 3), (1, 2, 9), (2, 4, 7), (3, 6, 14), (5, 11, 20)])
def test_the_tail_is_near_that_of_every_permutation(score, places):
    scores = score(np.arange(1, 41) / 41)
    sums = scores[np.array([*combinations(range(40), 3)])].sum(axis=1)
    exact = (sums >= scores[np.array(places) - 1].sum() - 1e-9).mean()
    assert rank_test([counts_of(places, 37)], score) == pytest.approx(exact, rel=0.35)


def test_two_strata_are_permuted_apart():
    random, strata = np.random.default_rng(0), [(60, [1, 3, 8, 30, 41]), (25, [2, 3, 9, 15])]
    observed, sums = 0, 0
    for usual, places in strata:
        total = usual + len(places)
        scores = broad_shift(np.arange(1, total + 1) / (total + 1))
        observed += scores[np.array(places) - 1].sum()
        sums += random.permuted(np.tile(scores, (60_000, 1)), axis=1)[:, : len(places)].sum(axis=1)
    found = rank_test([counts_of(places, usual) for usual, places in strata], broad_shift)
    assert found == pytest.approx((sums >= observed).mean(), rel=0.25)


def test_a_vast_batch_costs_nothing_and_is_not_taken_for_drift():
    assert 0.3 < rank_test([np.full(2001, 10**6)], broad_shift) < 0.7
    assert rank_test([np.append(10**9, np.zeros(2000, int))], few_outliers) < 1e-100


def test_the_mix_is_fishers_test_of_the_most_changed_class():
    p, changed = mix_test(np.array([50, 50, 50, 0]), np.array([22, 4, 20, 0]))
    peer = stats.fisher_exact([[4, 42], [50, 100]], alternative="less").pvalue
    assert changed == 1 and p == pytest.approx(2 * 3 * peer)
