import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from benchmarks.features import FeatureSource
from ood_core.base import neighbours
from ood_core.base.arrays import run_blocks
from ood_core.base.neighbours import NeighbourIndex
from ood_core.rows.roles import digest_rows
from ood_core.rows.sets import RowSet, SetInfo, SetKind
from ood_core.workflows.build.building import Plan, build_study


def assert_exact(features, queries, k):
    found = NeighbourIndex(features).nearest(queries, k)
    true = cdist(queries, features)
    assert found.recall is None
    np.testing.assert_allclose(found.distances, np.sort(true)[:, :k], rtol=1e-5)
    np.testing.assert_allclose(found.distances, np.take_along_axis(true, found.rows, 1), rtol=1e-5)
    assert (np.diff(np.sort(found.rows)) > 0).all()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    rows=st.sampled_from([1, 2, 50, 55, 300, 4095, 4096, 9001]),
    width=st.integers(1, 20),
    k=st.sampled_from([1, 10, 50, 91, 200]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_the_search_is_exact_at_any_size(rows, width, k, dtype):
    points = np.random.default_rng(rows).normal(size=(rows + 40, width)).astype(dtype)
    assert_exact(points[:rows], points[rows:], k)


AWKWARD = {
    "far from the origin": lambda points: points + 1e5,
    "two tight, distant clusters": lambda points: points + 1e3 * np.sign(points[:, :1]),
    "one column in other units": lambda points: points * [1e7, 1, 1, 1],
    "tiny": lambda points: points * 1e-12,
    "huge": lambda points: points * 1e14,
    "whole numbers, so many ties": np.round,
    "mostly dead": lambda points: np.maximum(points - 1.5, 0),
    "all alike": np.ones_like,
}


@pytest.mark.parametrize("change", AWKWARD.values(), ids=AWKWARD)
def test_awkward_features_are_searched_exactly_and_alike_in_any_batch(change):
    points = change(np.random.default_rng(0).normal(size=(6060, 4))).astype(np.float32)
    features, queries = points[60:][np.argsort(points[60:, 0])], points[:60]
    assert_exact(features, queries, 50)
    index = NeighbourIndex(features)
    alone = [index.nearest(query[None], 50).rows[0] for query in queries[:10]]
    np.testing.assert_array_equal(alone, index.nearest(queries, 50).rows[:10])


def test_queries_that_span_several_blocks_keep_their_order():
    points = np.random.default_rng(0).normal(size=(2600, 3))
    assert_exact(points[:100], points[100:], 3)


def test_no_queries_have_no_neighbours():
    assert NeighbourIndex(np.eye(9)).nearest(np.empty((0, 9)), 2).rows.shape == (0, 2)


def test_a_row_is_not_its_own_neighbour_but_its_duplicate_is():
    found = NeighbourIndex(np.array([[0.0], [0], [1], [5]])).nearest_others(np.arange(4), 2)
    assert found.rows.tolist() == [[1, 2], [0, 2], [0, 1], [2, 0]]
    assert found.distances.tolist() == [[0, 1], [0, 1], [1, 1], [4, 5]]
    crowd = NeighbourIndex(np.zeros((30, 2))).nearest_others(np.arange(30), 3)
    assert (crowd.rows != np.arange(30)[:, None]).all()


def test_threads_do_every_block_and_pass_on_errors():
    done = []
    run_blocks(done.append, map(slice, range(9)), cost=1e12)
    assert sorted(done) == list(map(slice, range(9)))
    with pytest.raises(ZeroDivisionError):
        run_blocks(lambda part: 1 / part.stop, map(slice, range(9)), cost=1e12)


@pytest.fixture
def small_is_large(monkeypatch):
    for name, value in {"MANY_ROWS": 3000, "MANY_QUERIES": 400, "SHARING_QUERIES": 700}.items():
        monkeypatch.setattr(neighbours, name, value)


def test_clusters_take_over_on_large_sets_and_report_their_true_recall(small_is_large):
    source = FeatureSource(32)
    features, queries = source.inside(10_000).features, source.outside(1000).features
    index = NeighbourIndex(features)
    found = index.nearest(queries, 20)
    true = np.argpartition(cdist(queries, features), 20)[:, :20]
    recall = (found.rows[:, :, None] == true[:, None]).any(axis=2).mean()
    assert 0.98 <= recall < 1
    assert found.recall == pytest.approx(recall, abs=0.005)
    assert index.nearest(queries[:399], 20).recall is None
    np.testing.assert_array_equal(NeighbourIndex(features).nearest(queries, 20).rows, found.rows)


@pytest.mark.parametrize("change", AWKWARD.values(), ids=AWKWARD)
def test_clusters_find_distinct_and_near_rows_among_awkward_features(small_is_large, change):
    points = change(np.random.default_rng(0).normal(size=(3400, 4))).astype(np.float32)
    found = NeighbourIndex(points[400:]).nearest(points[:400], 50)
    furthest = np.sort(cdist(points[:400], points[400:]))[:, 49:50]
    assert (found.distances <= furthest * (1 + 1e-5)).mean() >= 0.97
    assert (np.diff(np.sort(found.rows)) > 0).all()


def test_annoy_takes_over_where_most_rows_are_one_cluster(small_is_large, monkeypatch):
    monkeypatch.setattr(neighbours, "ANNOY_COST", 1)
    points = np.random.default_rng(0).normal(size=(4400, 4)).astype(np.float32)
    points[np.arange(4400) % 5 > 0] = 0
    index = NeighbourIndex(points[400:])
    found = index.nearest(points[:400], 10)
    assert "_forest" in vars(index)
    furthest = np.sort(cdist(points[:400], points[400:]))[:, 9:10]
    recall = (found.distances <= furthest * (1 + 1e-5)).mean()
    assert found.recall == pytest.approx(recall, abs=0.01) and recall >= 0.95


def test_the_search_stays_exact_where_clusters_would_save_nothing(small_is_large):
    noise = np.random.default_rng(0).normal(size=(4400, 100)).astype(np.float32)
    assert_exact(noise[:4000], noise[4000:], 10)


def test_a_study_records_the_recall_of_each_set_that_was_not_searched_exactly(
    small_is_large, tmp_path
):
    def rows(name, kind, outputs):
        info = SetInfo(name=name, title=name, kind=kind)
        return RowSet(info, outputs, digest_rows(outputs.features))

    source = FeatureSource(16)
    train = rows("train", SetKind.IN, source.inside(3000))
    sets = [
        rows("in", SetKind.IN, source.inside(20)),
        rows("many", SetKind.OOD, source.outside(400)),
    ]
    study = build_study(Plan("large", "Large", "0123456789", train, sets), tmp_path)
    recalls = study.manifest.provenance["annoy_recall"]
    assert list(recalls) == ["many"]
    assert recalls["many"] >= 0.95
    assert f"{recalls['many']:.1%} or more were found" in study.caveats[-1]


@pytest.mark.parametrize("decay", [0.7, 0.9, 1.0])
def test_a_lone_query_is_sieved_to_the_same_neighbours(decay):
    random = np.random.default_rng(0)
    rows = (random.normal(size=(12_040, 40)) * decay ** np.arange(40) + 30).astype(np.float32)
    features, queries = rows[40:], np.concatenate([rows[:37], rows[50:52], 9 * rows[:1]])
    features[100:300] = features[10]
    index = NeighbourIndex(features)
    together = index.exact(queries, 50)
    for at, query in enumerate(queries):
        alone = index.exact(query[None], 50)
        assert alone.rows[0].tolist() == together.rows[at].tolist()
        truth = np.sort(np.linalg.norm(features.astype(float) - query, axis=1))[:50]
        np.testing.assert_allclose(alone.distances[0], truth, rtol=1e-5)
    assert (index._sieve.candidates(queries[0], 54) is None) == (decay == 1)
