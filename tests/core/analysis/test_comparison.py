"""Paired changes, two studies side by side, and groups of rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

import ood_core
from ood_core import ExplorerError, Judge, compare
from ood_core.analysis.groups import clusters
from ood_core.base.stats.rates import Change
from ood_core.scoring.remade_part import KnownFeatures
from tests.own_examples import blobs


def export(study):
    rows = ood_core.export(study)
    return rows.assign(flagged=rows.verdict != "none")


def paired(both, only_before, only_after, neither):
    counts = [both, only_before, only_after, neither]
    return np.repeat([True, True, False, False], counts), np.repeat([True, False] * 2, counts)


def test_a_paired_interval_and_test_are_the_textbooks():
    change = Change.of(*paired(794, 150, 86, 570))
    lost, gained, rows = 150.5, 86.5, 1602
    spread = 1.959964 * np.sqrt(lost + gained - (gained - lost) ** 2 / rows) / rows
    assert change.interval == pytest.approx((gained - lost) / rows + np.array([-1, 1]) * spread)
    assert change.p == pytest.approx(chi2.sf((150 - 86 - 1) ** 2 / (150 + 86), 1))


def test_copies_in_a_group_do_not_narrow_it():
    before, after = paired(40, 5, 15, 40)
    copied = Change.of(before.repeat(5), after.repeat(5), np.arange(100).repeat(5))
    assert copied.interval == pytest.approx(Change.of(before, after).interval)


def table(rows, seed, prefix, shift=0.0):
    ids = [f"{prefix}{at}" for at in range(rows)]
    return blobs(rows, seed, shift).assign(id=ids, camera=np.resize(["east", "west"], rows))


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """The second is shuffled, lacks some rows, and sees the western outliers for what they are."""
    folder, train, odd = (
        tmp_path_factory.mktemp("pair"),
        table(600, 0, "t"),
        table(800, 2, "o", 0.4),
    )
    options = {"meta": ["camera"], "layouts": False}
    test = table(900, 1, "i")
    first = ood_core.build(train=train, test=test, ood={"odd": odd}, out=folder / "a", **options)
    odd = (
        odd.assign(f5=odd.f5 + 6 * (odd.camera == "west")).head(770).sample(frac=1, random_state=0)
    )
    return first, ood_core.build(
        train=train, test=test, ood={"odd": odd}, out=folder / "b", **options
    )


def test_rows_are_matched_by_id_as_a_join_would(pair):
    comparison = compare(*pair)
    rows = pd.merge(
        *(export(each).query("role == 'test' and set == 'odd'") for each in pair), on="id"
    )
    line = comparison.sets.set_index("set").loc["odd"]
    assert line.rows == len(rows)
    assert line.difference == pytest.approx(100 * (rows.flagged_y.mean() - rows.flagged_x.mean()))
    caught = comparison.changed.query("change == 'newly_caught'")
    assert set(caught["id"]) == set(rows["id"][rows.flagged_y & ~rows.flagged_x])
    assert comparison.unmatched["only_in_first"] == 30
    assert "30 rows are only in the first study, in odd" in comparison.remarks[0]


def test_the_slice_that_changed_stands_out(pair):
    slices = compare(*pair, Judge("mahalanobis")).slices.query("column == 'camera' and p < 0.05")
    assert slices[["set", "value"]].to_numpy().tolist() == [["odd", "west"]]


def test_each_sets_p_value_allows_for_the_other_sets(pair):
    comparison = compare(*pair, Judge("mahalanobis"))
    inside, odd = comparison.by_set
    assert odd.stands_out and not inside.stands_out
    assert (odd.p, inside.p) == pytest.approx((2 * odd.change.p, inside.change.p), rel=1e-9, abs=0)


def test_studies_with_no_id_in_common_are_refused(pair):
    with pytest.raises(ExplorerError, match="no id in common"):
        compare(pair[0], "moons")


def test_groups_are_found_without_labels_and_named_by_their_metadata(pair):
    study = pair[1]
    rows = np.flatnonzero(study.test_rows("odd"))
    found = clusters(study, rows, KnownFeatures(study).rows)
    assert sorted(np.concatenate([each.rows for each in found])) == list(rows)
    assert [len(each.rows) for each in found] == sorted((len(e.rows) for e in found), reverse=True)
    for each in found:
        [camera] = [trait.name for trait, _ in each.traits if trait.column == "camera"]
        assert (study.metadata.camera[each.rows] == camera).mean() > 0.9


def test_each_cloud_is_one_group_whatever_its_size(pair):
    study, random = pair[0], np.random.default_rng(0)
    rows = np.flatnonzero((study.predicted == 0) & (study.roles == 3))[:300]
    features = random.normal(size=(len(study), 6))
    features[rows[180:260], 0] += 9
    features[rows[260:], 1] += 9
    found = [sorted(each.rows) for each in clusters(study, rows, features)]
    assert found == [list(part) for part in np.split(rows, [180, 260])]
