import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from scipy.spatial import ConvexHull, KDTree
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from ood_core import open_study
from ood_core.base.jobs import detach
from ood_core.maps import projections
from ood_core.maps.projections import balanced
from ood_core.rows.sets import SetKind
from ood_core.study.layout_jobs import Fitting, fitting_state, queue_layouts, start_layouts
from ood_core.study.layouts import KEPT_OF, principal_plane, unrated, write_layout
from ood_core.study.scoring_part import read_row_features
from tests.job_examples import until
from tests.made_study import made_study

CLUSTERS = np.arange(240) % 3
FEATURES = 12 * np.eye(3, 8)[CLUSTERS] + np.random.default_rng(0).normal(size=(240, 8))


def nearest(points, k):
    return np.argsort(cdist(points, points))[:, 1 : k + 1]


@pytest.fixture(scope="module")
def lazy_umap():
    """Its import would compile for minutes, mostly what we never call. This compiles on call."""
    with mock.patch.multiple(
        "numba.core.dispatcher.Dispatcher", compile=mock.DEFAULT, disable_compile=mock.DEFAULT
    ):
        import_module("umap")


def test_the_stand_in_is_scikit_learns_pca():
    expected = PCA(2).fit_transform(FEATURES)
    np.testing.assert_allclose(np.abs(principal_plane(FEATURES)), np.abs(expected), atol=1e-8)
    assert principal_plane(FEATURES[:, :1]).shape == (240, 2)


def test_a_new_row_goes_to_the_cluster_of_most_of_its_neighbours():
    xy = np.array([[0.0, 0], [1, 1], [2, 2], [90, 90], [99, 99]])
    assert projections.place(xy, np.arange(5)[None]).tolist() == [[2, 2]]


def test_kept_is_the_share_of_neighbours_that_stay_neighbours():
    xy = FEATURES[:, :2]
    pairs = zip(nearest(FEATURES, 9), nearest(xy, 9), strict=True)
    expected = [len(set(before) & set(after)) / 9 for before, after in pairs]
    np.testing.assert_allclose(projections.kept_share(xy, nearest(FEATURES, 9)), expected)


@pytest.mark.slow
@pytest.mark.usefixtures("lazy_umap")
def test_tsne_and_umap_keep_clusters_apart_and_place_the_rows_beyond_their_sample(monkeypatch):
    monkeypatch.setattr(projections, "MOST_ROWS", 150)
    layouts = list(projections.fit_layouts(FEATURES.astype(np.float32), [], CLUSTERS == 0))
    assert [layout.name for layout in layouts] == ["tsne", "balanced", "umap"]
    for layout in layouts:
        assert (CLUSTERS[nearest(layout.xy, 5)] == CLUSTERS[:, None]).all()
        assert layout.fitted_rows == np.isfinite(layout.kept).sum() == 150
        assert np.nanmean(layout.kept) > 0.5


@pytest.mark.slow
@pytest.mark.usefixtures("lazy_umap")
@pytest.mark.parametrize("features", [np.zeros((40, 3)), FEATURES[:10]], ids=["alike", "few"])
def test_degenerate_rows_still_get_places(features):
    layouts = projections.fit_layouts(features, [], np.arange(len(features)) < 3)
    assert [np.isfinite(layout.xy).all() for layout in layouts] == [True] * 3


def test_balancing_gives_few_id_rows_room_and_keeps_their_neighbours():
    xy = np.random.default_rng(0).uniform(-1, 1, (4000, 2))
    is_inside = np.hypot(*(xy - 0.4).T) < 0.4
    moved = balanced(xy, is_inside)
    before, after = (ConvexHull(at[is_inside]).volume / ConvexHull(at).volume for at in (xy, moved))
    assert before < 0.13 and after > 0.3
    assert projections.kept_share(moved, KDTree(xy).query(xy, 16)[1][:, 1:]).mean() > 0.75


def test_the_shipped_balanced_maps_are_what_the_code_makes_and_lose_few_neighbours():
    for name in ("cifar10", "cifar10-resnet50", "mnist"):
        study = open_study(name)
        plain, stored = study.layout("tsne"), study.layout("balanced")
        again = balanced(plain.xy, study.of_kind(SetKind.IN))
        np.testing.assert_allclose(stored.xy, again, atol=0.05)  # both are stored rounded
        if name != "cifar10-resnet50":  # whose features are not kept, so nobody can say
            assert stored.kept.mean() > plain.kept.mean() - 0.01


def test_a_layout_from_another_process_appears_in_a_study_that_is_already_open(tmp_path):
    study = made_study(tmp_path, {})
    assert study.projections == ["pca"]
    assert np.isnan(study.layout("pca").kept).all()
    features = read_row_features(study.part("scoring"))
    # A stand-in, so that UMAP need not compile itself once more.
    write_layout(study.part("layouts"), replace(unrated("pca", features[:, :2]), name="umap"))
    queue_layouts(study).result()
    assert not list(study.part("layouts").glob(".*"))
    assert study.projections == ["tsne", "umap", "pca"]
    assert study.layout("tsne").kept.mean() > study.layout("pca").kept.mean() > KEPT_OF / 220


@pytest.mark.parametrize("start", [queue_layouts, start_layouts])
def test_a_fit_that_fails_says_so(tmp_path, monkeypatch, start):
    monkeypatch.setattr("ood_core.study.layout_jobs.detach", detach)
    study = SimpleNamespace(part=lambda _: tmp_path)
    assert fitting_state(study) is Fitting.IDLE
    start(study)
    assert fitting_state(study) is Fitting.RUNNING
    until(lambda: fitting_state(study) is Fitting.FAILED)


def test_a_fit_in_a_process_that_is_not_ours_runs_until_it_is_killed(tmp_path):
    study = SimpleNamespace(part=lambda _: tmp_path)
    script = (
        "import sys, pathlib; from ood_core.study.layout_jobs import fitting\n"
        "with fitting(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as process:
        process.stdout.readline()
        assert fitting_state(study) is Fitting.RUNNING
        process.kill()
    until(lambda: fitting_state(study) is Fitting.FAILED)
