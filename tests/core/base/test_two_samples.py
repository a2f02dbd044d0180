from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from ood_core.base.stats.contrasts import Contrasts
from ood_core.base.stats.two_samples import (
    broad_shift,
    few_outliers,
    rank_test,
    share_bound,
    share_z,
)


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


@pytest.mark.parametrize(
    ("hits", "rows", "other_hits", "others"),
    [(3, 50, 0, 900), (20, 46, 30, 150), (9, 300, 4, 2000), (5, 5, 100, 1000), (700, 5000, 1, 60)],
)
def test_a_share_is_tested_nearly_as_by_fisher(hits, rows, other_hits, others):
    table = [[hits, rows - hits], [other_hits, others - other_hits]]
    peer = stats.fisher_exact(table, alternative="greater").pvalue
    z = share_z(np.array(hits), rows, np.array(other_hits), others)
    assert 0.7 < stats.norm.sf(z) / peer < 4


@pytest.mark.parametrize(("hits", "rows"), [(0, 30), (1, 30), (12, 30), (30, 30), (1900, 2000)])
def test_a_shares_interval_is_clopper_and_pearsons(hits, rows):
    ends = [share_bound(np.array(hits / rows), rows, 0.025, upper) for upper in (False, True)]
    np.testing.assert_allclose(ends, stats.binomtest(hits, rows).proportion_ci(), atol=0.004)


def test_the_batch_effect_of_a_share_is_that_of_its_beta_law():
    random, contrasts = np.random.default_rng(0), Contrasts.of_shares(2)
    sizes = random.integers(5, 60, 3000)
    hits = random.binomial(sizes, random.beta(3, 6, 3000))
    effect = contrasts.batch_effect(np.c_[hits, sizes - hits])
    np.testing.assert_allclose(effect.variances(), 1 / (3 + 6 + 1), rtol=0.08)
    usual, day = np.array([10**5, 2 * 10**5]), np.array([8500, 1500])
    beta = stats.beta(3, 6).sf(0.85)
    assert 0.4 < contrasts.test(usual, day, effect).p / 4 / beta < 4
