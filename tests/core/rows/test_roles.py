import numpy as np
import pytest

from ood_core.rows.roles import (
    Role,
    digest_names,
    digest_rows,
    in_roles,
    numbered,
    ood_roles,
    shared_roles,
)


def digests(count):
    return digest_rows(np.arange(count)[:, None])


def test_a_digest_is_the_start_of_the_sha256_of_the_rows_bytes():
    abc = np.frombuffer(b"abc", np.uint8)[None]
    assert digest_names(digest_rows(abc)) == ["ba7816bf8f01cfea"]  # FIPS 180's first example


def test_repeated_ids_get_counters_that_clash_with_no_other():
    assert numbered(["a", "a", "a-2", "b", "a"]) == ["a", "a-3", "a-2", "b", "a-4"]


@pytest.mark.parametrize(
    ("count", "sizes"),
    [(10_000, [500, 500, 2000, 7000]), (100, [10, 10, 40, 40]), (2, [0, 0, 1, 1])],
)
def test_id_rows_are_dealt_to_fit_calibration_and_test(count, sizes):
    assert np.bincount(in_roles(digests(count))).tolist() == sizes


@pytest.mark.parametrize(
    ("count", "most", "fit"), [(10_000, 1000, 1000), (2000, 200, 200), (200, 1000, 40), (199, 9, 0)]
)
def test_ood_rows_never_calibrate_and_a_small_set_is_all_for_testing(count, most, fit):
    sizes = np.bincount(ood_roles(digests(count), most)).tolist()
    assert sizes == [fit // 2, fit // 2, 0, count - fit]


@pytest.mark.parametrize("deal", [in_roles, ood_roles])
def test_roles_depend_on_neither_the_order_nor_duplicates(deal):
    shuffled = np.random.default_rng(0).permutation(np.r_[:600, :50, :50])
    np.testing.assert_array_equal(deal(digests(600)[shuffled]), deal(digests(600))[shuffled])


def test_a_row_that_is_tested_in_one_set_is_fitted_in_no_other():
    roles = np.array([Role.WEIGHTS, Role.CHOICES, Role.TEST])
    assert shared_roles(np.array([7, 8, 7], np.uint64), roles).tolist() == [3, 1, 3]
