"""With fewer rows than features, the scores are the full formulas', and the study stays small."""

import numpy as np
import pytest
from sklearn.decomposition import PCA

from ood_core.base.stats import gaussians
from ood_core.detectors.indicators import INDICATORS, vim
from ood_core.rows.outputs import Head, Outputs
from ood_core.rows.roles import digest_rows
from ood_core.rows.sets import RowSet, SetInfo, SetKind
from ood_core.study.scoring_part import read_bank
from ood_core.workflows.build.building import Plan, build_study

GAUSSIAN = ["mahalanobis", "mahalanobis_global", "mahalanobis_unit", "relative_mahalanobis"]


def outputs(rows, width, seed, dtype=np.float64):
    head = Head(np.random.default_rng(0).normal(size=(3, width)), np.arange(3.0))
    labels = np.arange(rows) % 3
    noise = np.random.default_rng(seed).normal(size=(rows, width))
    features = ((head.weight[labels] + noise) * np.geomspace(0.1, 10, width)).astype(dtype)
    features[:, 0] *= seed != 1  # dead in training
    return Outputs(features, head(features), labels, head=head)


@pytest.mark.parametrize("key", [*GAUSSIAN, "conformance", "vim"])
def test_scores_are_those_of_the_full_matrices(key, monkeypatch):
    train, rows = outputs(90, 150, 1), outputs(20, 150, 2)
    fitted = INDICATORS[key]().fit(train)
    assert all(array.size < 150 * 90 for array in fitted.state().values())
    scores = [fitted.score(each) for each in (rows, train)]
    for module in (gaussians, vim):
        monkeypatch.setattr(module, "has_few_rows", lambda _: False)
    full = INDICATORS[key]().fit(train)
    np.testing.assert_allclose(scores[0], full.score(rows), rtol=1e-6)
    np.testing.assert_allclose(scores[1], full.score(train), rtol=1e-5, atol=1e-2)


@pytest.mark.slow
def test_a_wide_study_is_small_and_scores_new_rows_as_its_own(tmp_path):
    def rows(name, seed):
        made = outputs(300, 2000, seed, np.float32)
        info = SetInfo(name=name, title=name, kind=SetKind.IN)
        return RowSet(info, made, digest_rows(made.features))

    inside = rows("in", 2)
    study = build_study(Plan("wide", "Wide", "abc", rows("train", 1), [inside]), tmp_path)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*")) < 20e6
    again = read_bank(study.part("scoring"), study.manifest).score(inside.outputs)
    for key in study.manifest.indicators:
        np.testing.assert_allclose(again[key], study.scores(key), rtol=1e-6)
    plane = PCA(2, svd_solver="full").fit_transform(inside.outputs.features.astype(float))
    np.testing.assert_allclose(abs(study.layout("pca").xy), abs(plane), atol=1e-2)
