"""Indicators that are near chance, or inverted, on tuning rows."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from ood_core import Judge, open_study
from ood_core.analysis.failing import failing_state, failure_sentence, failures, tuning_auroc
from ood_core.rows.roles import Role
from ood_core.study.study import Study
from tests.own_examples import blobs, built


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    tables = blobs(300, 0), blobs(800, 1)
    return built(tmp_path_factory.mktemp("far"), *tables, far=blobs(800, 2, shift=4))


def spoilt(study, rows, change):
    copy = Study(study.folder)
    own = copy.ranked.table["mahalanobis"]
    copy.ranked = copy.ranked.of(
        {**copy.ranked.table, "mahalanobis": np.where(rows, change(own), own)}
    )
    return copy


def test_the_auroc_is_scikit_learns_on_tuning_rows(study):
    fit = study.roles <= Role.CHOICES
    expected = roc_auc_score(study.set_numbers[fit], study.scores("odin")[fit])
    assert tuning_auroc(study, "odin") == pytest.approx(100 * expected)


def test_only_tuning_rows_mark_an_indicator(study):
    fit, noise = study.roles <= Role.CHOICES, np.random.default_rng(0).random(len(study))
    assert failing_state(study, "mahalanobis") is None
    assert failing_state(spoilt(study, fit, np.negative), "mahalanobis") == "inverted"
    assert failing_state(spoilt(study, fit, lambda _: noise), "mahalanobis") == "near chance"
    assert failing_state(spoilt(study, ~fit, np.negative), "mahalanobis") is None


def test_short_features_explain_mahalanobis_on_cifar10():
    cifar = open_study("cifar10")
    found = {each.key: each for each in failures(cifar, Judge("together"))}["mahalanobis"]
    assert found.cure == "mahalanobis_unit"
    assert np.median(found.outside) < np.median(found.inside)
    assert "shorter features" in failure_sentence(cifar, found)
    assert failures(cifar, Judge(indicators=(found.cure, "odin"))) == []
