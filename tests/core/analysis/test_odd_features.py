"""A table's row is explained by its own columns, in their own units."""

import numpy as np
import pandas as pd
import pytest

from ood_core.analysis.reasons import odd_features
from ood_core.base.folders import SHIPPED_STUDIES
from ood_core.study.study import Study
from tests.own_examples import blobs, built


def pumps(rows, seed, leak=0):
    table = blobs(rows, seed).rename(columns={"f4": "flow", "f5": "rpm"})
    return table.assign(flow=table["flow"] + leak, rpm=1000 * table["rpm"] + 3000, fixed=7.0)


def test_the_planted_fault_comes_first_with_the_tables_own_figures(tmp_path):
    train, leaking = pumps(300, 0), pumps(30, 2, leak=9)
    study = built(tmp_path, train, pumps(300, 1), leak=leaking)
    assert study.manifest.provenance["table"]["scale"]
    numbers, classes = train.drop(columns="label"), train.groupby("label")
    spreads = (numbers - classes.transform("mean")).std(ddof=0)
    for at, row in enumerate(np.flatnonzero(study.set_numbers == 1)):
        odd = odd_features(study, row)
        usual = classes.mean().loc[study.classes[study.predicted[row]]]
        assert odd[0].name == "flow" and len(odd) == 4
        for name, value, mean, deviations in odd:
            assert (value, mean) == pytest.approx((leaking[name][at], usual[name]), abs=1e-2)
            assert deviations == pytest.approx((value - mean) / spreads[name], abs=1e-3)


def test_a_networks_units_are_not_listed(tmp_path):
    def layer(rows, seed):
        table = blobs(rows, seed)
        noise = np.random.default_rng(seed).normal(size=(rows, 10))
        return table.join(pd.DataFrame(noise, columns=[f"f{at}" for at in range(6, 16)]))

    assert odd_features(built(tmp_path, layer(300, 0), layer(300, 1)), 0) == []
    assert odd_features(Study(SHIPPED_STUDIES / "fashion"), 0) == []
