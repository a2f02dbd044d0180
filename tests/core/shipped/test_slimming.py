"""A study that is made ready to ship keeps its verdicts, and judges new rows as it did."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ood_core import ExplorerError, Judge, Scorer, Study, export, open_study
from ood_core.analysis.sweeps import Examiner
from ood_core.base.folders import SHIPPED_WEIGHTS
from ood_core.rows.public_sets import load_image_set
from ood_core.scoring.scorer import is_ready
from ood_core.shipped.recipes import RECIPES
from ood_core.shipped.slimming import slim
from ood_core.study.small_bank import left_out
from ood_core.study.squeezed_arrays import squeezed
from ood_core.study.storage import read_arrays, write_arrays
from ood_core.workflows.build.building import build_study
from ood_core.workflows.build.recipe_plans import recipe_plan


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """Whole, and slim. With 20 rows a class, its PCA is too large to keep."""
    folder, recipe = tmp_path_factory.mktemp("slim"), replace(RECIPES["fashion"], surveyed=False)
    plan = recipe_plan(recipe, SHIPPED_WEIGHTS / "fashion.safetensors", 150)
    whole = build_study(replace(plan, name="small", fgsm=False), folder / "whole")
    slim(Study(shutil.copytree(whole.folder, folder / "slim")))
    return whole, Study(folder / "slim")


def pictures_of(study):
    return load_image_set("fashion_test").images[study.rows["position"].to_numpy()]


def test_its_rows_keep_their_ids_p_values_and_verdicts(studies):
    whole, small = studies
    before, after = export(whole), export(small)
    same = ["id", "verdict", "p_best", *(f"p_{key}" for key in whole.manifest.indicators)]
    pd.testing.assert_frame_equal(after[same], before[same], check_exact=True)
    pd.testing.assert_frame_equal(small.train_rows, whole.train_rows)
    assert (after["score_knn"] != before["score_knn"]).any()
    np.testing.assert_allclose(after["score_knn"], before["score_knn"], rtol=2**-16)


def test_its_neighbours_keep_every_bit(studies):
    whole, small = studies
    np.testing.assert_equal(vars(small.neighbourhoods), vars(whole.neighbourhoods))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_squeezed_floats_take_less_room_and_read_back_the_same(dtype, is_sorted, tmp_path):
    floats = np.random.default_rng(0).normal(size=(4, 5000)).astype(dtype)
    floats = np.sort(floats) if is_sorted else floats
    floats[0, :3] = np.nan, -np.inf, -0.0
    write_arrays(plain := tmp_path / "plain.npz", {"a/b": floats})
    write_arrays(small := tmp_path / "small.npz", squeezed({"a/b": floats}))
    again = read_arrays(small)["a/b"]
    assert (again.dtype, again.shape, again.tobytes()) == (dtype, floats.shape, floats.tobytes())
    assert small.stat().st_size < plain.stat().st_size


def test_its_small_bank_gives_the_scores_that_it_stores(studies):
    whole, small = studies
    assert is_ready(small) and not small.part("scoring").exists()
    again = Scorer(small).score(pictures_of(small))
    for key in whole.manifest.indicators.keys() - left_out(small) - {"dknn"}:
        errors = (again[f"score_{key}"] - whole.scores(key)) / whole.scores(key).std()
        reads_rows = key in ("pca", "knn", "conformance")
        assert errors.abs().median() < (0.03 if reads_rows else 0.001), key
    assert (again["flagged"] == whole.verdicts().flagged).mean() > 0.98


def test_a_judge_that_searches_a_stage_gets_the_whole_bank(studies):
    whole, small = studies
    scorer, judge, pictures = Scorer(small), Judge("ood_free"), pictures_of(small)[::10]
    assert left_out(small) == {"knn_stage1", "knn_stage2", "knn_stage3"}
    assert "p_ood_free" not in scorer.score(pictures) and not is_ready(small, ["knn_stage1"])
    again = scorer.score(pictures, judge)
    np.testing.assert_allclose(again["score_knn_stage1"], whole.scores("knn_stage1")[::10], 1e-3)
    assert again["flagged"].tolist() == whole.verdicts(judge).flagged[::10].tolist()


@pytest.mark.parametrize("name", ["cifar10", "mnist"])
def test_a_shipped_study_judges_a_picture_with_nothing_downloaded(name, tmp_path, monkeypatch):
    for variable in ("OOD_EXPLORER_DATA", "OOD_EXPLORER_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path))
    scorer = Scorer(name)
    noise = np.random.default_rng(0).integers(256, size=(2, 32, 32, 3), dtype=np.uint8)
    assert scorer.score(noise)["flagged"].all()
    assert np.isfinite(Examiner(scorer).examine(noise).places("tsne")).all()
    assert not any(tmp_path.iterdir())
    with pytest.raises(ExplorerError, match=f"download {name}"):
        scorer.score(noise, Judge("ood_free"))
    assert open_study(name).rows["id"].is_unique


@pytest.mark.parametrize("name", ["cifar10-resnet50", "svhn-resnet34-tuned"])
def test_a_study_without_its_network_says_so_and_asks_for_no_download(name, tmp_path, monkeypatch):
    for variable in ("OOD_EXPLORER_DATA", "OOD_EXPLORER_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(ExplorerError, match=f"shipped without its network.*rebuild {name}"):
        Scorer(name)
