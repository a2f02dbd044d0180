"""`score` and `Scorer`: what was tuned is what ships."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.neighbors import NearestNeighbors

from ood_core import ExplorerError, Judge, Scorer, Study, export, open_study
from ood_core.analysis.sweeps import Examiner
from ood_core.inputs.registry import takes_pictures
from ood_core.rows.public_sets import load_image_set
from ood_core.scoring.scorer import is_ready
from ood_core.study.amending import save_judge
from ood_core.workflows.build.building import build_study
from tests.own_examples import blobs, built, run

TRAIN, FAR = blobs(600, 0), blobs(210, 2, shift=2)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return built(tmp_path_factory.mktemp("scoring"), TRAIN, blobs(1500, 1), far=FAR)


def test_the_same_rows_get_the_same_scores_alone_or_together(study):
    scorer, own = Scorer(study), export(study).query("set == 'far'").reset_index(drop=True)
    together = scorer.score(FAR.iloc[:, ::-1])
    shared = list(together.columns.drop(["detector", "flagged"]))
    assert list(together.columns[:5]) == ["id", "predicted", "detector", "flagged", "verdict"]
    pd.testing.assert_frame_equal(together[shared], own[shared])
    alone = scorer.score(FAR.filter(like="f").to_numpy()[7])
    pd.testing.assert_frame_equal(alone[shared], own[shared][7:8].reset_index(drop=True))


@pytest.mark.slow
@settings(max_examples=10, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(10, 10**6),
    alpha=st.floats(0.02, 0.3),
    detector=st.sampled_from(["together", "mahalanobis", "conformance", "ensemble", "ood_free"]),
)
def test_about_alpha_of_fresh_in_distribution_rows_are_flagged(
    tmp_path_factory, seed, alpha, detector
):
    folder = tmp_path_factory.mktemp("fresh")
    study = built(folder, blobs(300, seed), blobs(2500, seed + 1), far=FAR)
    flagged = Scorer(study).score(blobs(2500, seed + 2), Judge(detector, alpha))["flagged"]
    # With 1,000 calibration rows, the count of a conformal rule is beta-binomial.
    rank = int(alpha * 1001)
    low, high = stats.betabinom(2500, rank, 1001 - rank).interval(0.9995)
    assert low <= flagged.sum() <= high


def test_the_saved_judge_is_the_one_that_ships(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(study.folder, "copy")
    with pytest.raises(ExplorerError, match="no detector 'nothing'"):
        save_judge(open_study("copy"), Judge("nothing"))
    save_judge(open_study("copy"), Judge("ensemble", 0.01))
    FAR.to_csv("far.csv")
    assert run("score copy far.csv --out scored.parquet") is None
    assert run("export copy --out all.parquet") is None
    scored, exported = pd.read_parquet("scored.parquet"), pd.read_parquet("all.parquet")
    assert set(scored["detector"]) == {"ensemble"} and 0 < scored["flagged"].mean() < 1
    assert scored["flagged"].equals(scored["p_ensemble"] <= 0.01)
    assert scored["verdict"].tolist() == exported.query("set == 'far'")["verdict"].tolist()
    assert "overwrite" in run("score copy far.csv --out far.csv")


def test_scoring_tables_imports_nothing_heavy(study, tmp_path):
    code = "import sys; from ood_ui.cli import main\ntry: main()\nfinally: print(*sys.modules)"
    rows = study.folder.parent / "far.parquet"
    command = [sys.executable, "-c", code, "score", study.folder, rows, "--out", tmp_path / "o.csv"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "ood_core.scoring.scorer" in loaded
    assert not {"streamlit", "umap", "torch", "sklearn", "plotly"} & set(loaded)


def test_a_new_row_has_neighbours_and_a_place(study):
    examined = Examiner(Scorer(study)).examine(FAR)
    peer = NearestNeighbors().fit(TRAIN.filter(like="f")).kneighbors(FAR.filter(like="f"))[1]
    np.testing.assert_array_equal(examined.near.rows[:, :5], peer)
    xy = study.layout("pca").xy
    assert np.abs(examined.places("pca") - xy[-len(FAR) :]).mean() < 0.25 * xy.std()


def test_an_uploaded_study_scores_tables_and_nothing_else(study):
    uploaded = Study(study.folder, trusted=False)
    assert len(Scorer(uploaded).score(FAR)) == len(FAR)
    uploaded.manifest = study.manifest.model_copy(update={"provenance": {"recipe": "fashion"}})
    assert not takes_pictures(uploaded)
    with pytest.raises(ExplorerError, match="never run"):
        Scorer(uploaded)


def test_a_study_without_its_scoring_part_makes_it_again(tmp_path):
    from ood_core.base.folders import SHIPPED_WEIGHTS
    from ood_core.shipped.recipes import RECIPES
    from ood_core.workflows.build.recipe_plans import recipe_plan

    recipe = replace(RECIPES["fashion"], surveyed=False)
    study = build_study(recipe_plan(recipe, SHIPPED_WEIGHTS / "fashion.safetensors", 100), tmp_path)
    shutil.rmtree(study.part("scoring"))
    assert takes_pictures(study) and not is_ready(study)
    positions = study.rows["position"].to_numpy()[-20:]
    again = Scorer(study).score(load_image_set("fashion_test").images[positions])
    own = export(study)[-20:]
    assert is_ready(study) and again["id"].tolist() == own["id"].tolist()
    scores = [f"score_{key}" for key in study.manifest.indicators]
    np.testing.assert_allclose(again[scores], own[scores], rtol=2e-3, atol=2e-3)


def test_verdicts_keep_a_frames_index_and_a_series_is_read_by_name(study):
    scorer, mixed = Scorer(study), pd.concat([TRAIN[:20], FAR[20:40]])
    shuffled = mixed.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(scorer.score(shuffled).sort_index(), scorer.score(mixed))
    alone = scorer.score(mixed.loc[25][::-1])
    pd.testing.assert_frame_equal(alone, scorer.score(mixed.loc[[25]]))


def test_slips_in_naming_a_judge(study):
    assert Judge(indicators="knn") == Judge(indicators=("knn",))
    assert (study.p_values("together") == export(study)["p_together"]).all()
    with pytest.raises(ExplorerError, match="no judge"):
        Scorer(study).score(FAR, "knn")


def test_judging_a_new_row_reads_only_the_calibration_rows(tmp_path, monkeypatch):
    study = built(tmp_path, blobs(300, 0), blobs(400, 1), far=blobs(250, 2, shift=4))
    whole = Scorer(study).score(blobs(9, 3))
    monkeypatch.setattr("ood_core.study.view_part.BATCH_ROWS", 64)
    monkeypatch.delattr("ood_core.study.view_part.read_rows")
    pd.testing.assert_frame_equal(Scorer(study.folder).score(blobs(9, 3)), whole)
