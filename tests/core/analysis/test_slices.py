"""Slices: how a column is cut, and that only real differences are called out."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from ood_core.analysis import slices
from ood_core.base.stats.rates import Rate, holm
from ood_core.study.cuts import cut

DAYS = pd.date_range("2024-01-01", periods=20)


@pytest.mark.parametrize(
    ("column", "names"),
    [
        (pd.Series(["c10", None, "c2", ""]), ["c10", "(no value)", "c2", "(no value)"]),
        (pd.Series([" Sa\u0303o", "S\u00e3o"]), ["S\u00e3o"] * 2),
        (pd.Series([True, None, False], dtype="boolean"), ["True", "(no value)", "False"]),
        (pd.Series([2**60 + 1, None, 2**60], dtype="Int64"), [f"{2**60 + 1}", "(no value)"]),
        (
            pd.Series([2020.0, np.nan, 0.1, np.inf], dtype="f4"),
            ["2020", "(no value)", "0.1", "inf"],
        ),
        (pd.Series([1234.5, 0.125]), ["1234.5", "0.125"]),
        (pd.Series([np.nan, np.nan]), ["(no value)"]),
        (pd.Series(range(100)), ["0 to 19"] * 20 + ["20 to 39"]),
        (pd.Series(range(100), dtype="category"), ["0", "1"]),
        (pd.Series([0] * 900 + [*range(1, 101)]), ["0"] * 900 + ["1 to 100"]),
        (pd.Series(np.arange(1000) / 7001 + 5), ["5 to 5.03"]),
        (pd.Series(1 + np.arange(20) / 1e5), ["1 to 1.00003"]),
        (pd.Series([pd.NaT, *DAYS]), ["(no value)", "2024-01-01 to 2024-01-04"]),
    ],
)
def test_a_column_is_cut_into_values_or_ranges(column, names):
    found = cut(column)
    assert [found.names[at] for at in found.numbers[: len(names)]] == names
    assert len(set(found.names)) == len(found.names)


def sliced(columns, hits, groups=None):
    cuts = {name: cut(pd.Series(column)) for name, column in columns.items()}
    return slices.tested(slices.sliced(cuts, "in", hits, np.arange(len(hits)), groups))


def test_holm_on_a_hand_worked_case():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_the_bad_camera_stands_out_by_fishers_test_even_beside_a_column_of_ids():
    camera = np.arange(2000) % 8
    hits = np.random.default_rng(0).random(2000) < np.where(camera == 3, 0.136, 0.05)
    found = sliced({"camera": camera, "note": [f"n{n}" for n in range(2000)]}, hits)
    [bad] = [each for each in found if each.stands_out]
    assert (bad.value, bad.hits) == (3, Rate.of(hits[camera == 3]))
    table = pd.crosstab(camera == 3, hits)
    assert bad.p == pytest.approx(8 * fisher_exact(table, alternative="greater").pvalue)


def test_groups_that_straddle_slices_are_counted_as_any_rate_counts_them():
    random = np.random.default_rng(0)
    groups, side, hits = random.integers(0, 30, 200), random.integers(0, 3, 200), np.arange(200) < 9
    for each in sliced({"side": side}, hits, groups):
        for rate, own in ((each.hits, side == each.value), (each.rest, side != each.value)):
            assert rate.interval == pytest.approx(Rate.of(hits[own], groups[own]).interval)


def test_chance_is_seldom_called_out_even_if_the_rows_of_a_group_fare_alike():
    random, wrong = np.random.default_rng(0), np.zeros(3)
    for _ in range(100):
        columns = {name: random.integers(0, 6, 200) for name in "abc"}
        hits, groups = random.random(200) < 0.2, np.repeat(range(200), random.integers(1, 12, 200))
        copied = {name: column[groups] for name, column in columns.items()}, hits[groups]
        trials = sliced(columns, hits), sliced(*copied, groups), sliced(*copied)
        wrong += [any(each.stands_out for each in found) for found in trials]
    assert max(wrong[:2]) <= 5 and wrong[2] > 50  # the last ignores the groups
