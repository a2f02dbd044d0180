"""The last-layer Laplace approximation, against laplace-torch and by hand."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, special, stats
from sklearn.metrics import roc_auc_score

from ood_core.base.stats.softmax import split_entropy
from ood_core.detectors.combinations import COMBINATIONS
from ood_core.detectors.indicators import laplace
from ood_core.detectors.indicators.laplace import LaplaceEntropy, LaplaceInformation
from ood_core.inputs.heads import fit_head
from ood_core.rows.outputs import Head, Outputs
from tests.own_examples import blobs, built
from tools.laplace_reference import REFERENCE, example


def rows(features, head):
    return Outputs(features, head(features), head=head)


def covariances(fitted, features):
    axes = fitted.class_axes_
    return axes * fitted.variances(features)[:, None] @ axes.T


def test_the_split_is_the_textbooks_and_sure_rows_do_not_tie():
    logits = np.random.default_rng(0).normal(0, 3, (7, 50, 4))
    shares = special.softmax(logits, axis=2)
    expected, information = split_entropy(logits)
    np.testing.assert_allclose(expected, stats.entropy(shares, axis=2).mean(axis=0))
    np.testing.assert_allclose(expected + information, stats.entropy(shares.mean(axis=0), axis=1))
    for part in split_entropy(np.array([[[0, 50], [0, 60]], [[0, 55], [0, 65]]])):
        assert part[0] > part[1] > 0


def test_a_case_worked_by_hand():
    # Features -1 and 1 give the factor 2 I. Their logits are (-w, w) or (w, -w), so the classes'
    # factor has one eigenvalue b = 2 p (1 - p), along (1, -1). The prior then solves
    # prior * 2 w^2 = 2 * 2b / (2b + prior).
    w = np.log(3) / 2  # p = 3/4
    b = 3 / 8
    prior = np.sqrt(b**2 + 2 * b / w**2) - b
    head = Head(np.array([[-w], [w]]), np.zeros(2))
    fitted = LaplaceEntropy(draws=20_000).fit(rows(np.array([[-1.0], [1.0]]), head))
    assert fitted.prior_ == pytest.approx(prior, rel=0.01)

    # At 3, the log-odds are normal, with mean 6 w and variance 2 (9 + 1) / (2b + prior).
    odds = stats.norm(6 * w, np.sqrt(20 / (2 * b + prior)))

    def entropy(p):
        return special.entr(p) + special.entr(1 - p)

    def mean(of):
        return integrate.quad(lambda z: of(special.expit(z)) * odds.pdf(z), -40, 40)[0]

    wanted = mean(entropy), entropy(mean(lambda p: p)) - mean(entropy)
    assert np.ravel(fitted.split(rows(np.array([[3.0]]), head))) == pytest.approx(wanted, abs=0.005)


def test_it_agrees_with_what_laplace_torch_gave():
    peer = json.loads(Path(REFERENCE).read_text())
    train, new, head = example()
    fitted = LaplaceEntropy().fit(rows(train, head))
    assert fitted.prior_ == pytest.approx(peer["prior"], rel=0.01)
    fitted.prior_ = peer["prior"]
    np.testing.assert_allclose(covariances(fitted, new), peer["covariances"], rtol=1e-5)
    np.testing.assert_allclose(fitted.split(rows(new, head)), peer["split"], atol=0.04)
    fitted.draws = 20_000
    np.testing.assert_allclose(fitted.split(rows(new, head)), peer["split"], atol=0.004)


def test_with_few_rows_the_variances_are_those_of_the_whole_precision():
    random = np.random.default_rng(0)
    head = Head(random.normal(0, 0.3, (3, 30)), np.zeros(3))
    train, new = random.normal(size=(12, 30)), random.normal(size=(2, 30))
    fitted = LaplaceEntropy().fit(rows(train, head))
    ones, p = np.column_stack([train, np.ones(12)]), special.softmax(head(train), axis=1)
    precision = np.kron((np.diag(p.sum(0)) - p.T @ p) / 12, ones.T @ ones)
    precision += fitted.prior_ * np.eye(93)
    for features, found in zip(new, covariances(fitted, new), strict=True):
        jacobian = np.kron(np.eye(3), np.append(features, 1))
        np.testing.assert_allclose(found, jacobian @ np.linalg.solve(precision, jacobian.T))


def test_the_shortcuts_for_many_classes_and_features_keep_the_order(monkeypatch):
    random = np.random.default_rng(0)
    centres = random.normal(size=(30, 400))
    head = Head(centres / 40, np.zeros(30))
    train = rows(centres[np.arange(1500) % 30] + random.normal(size=(1500, 400)), head)
    new = rows(train.features[:200] * random.uniform(0, 2, (200, 1)), head)
    quick = LaplaceInformation().fit(train).score(new)
    monkeypatch.setattr(laplace, "MOST_AXES", 1000)
    monkeypatch.setattr(laplace, "MOST_CLASSES", 1000)
    whole = LaplaceInformation(draws=2000).fit(train).score(new)
    assert stats.spearmanr(quick, whole).statistic > 0.9


def test_memory_is_bounded_with_thousands_of_classes_and_features():
    random = np.random.default_rng(0)
    head = Head(random.normal(0, 0.05, (3000, 5000)), np.zeros(3000))
    train = rows(random.normal(size=(400, 5000)), head)
    tracemalloc.start()
    fitted = LaplaceInformation().fit(train)
    assert np.isfinite(fitted.score(train)).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # either whole factor would take more
    assert sum(array.nbytes for array in fitted.state().values()) < 11e6


@pytest.mark.slow
def test_a_new_study_has_both_and_extended_joins_them(tmp_path):
    study = built(tmp_path, blobs(300, seed=0), blobs(400, seed=1), far=blobs(250, seed=2, shift=4))
    infos = study.manifest.indicators
    others = {key: info for key, info in infos.items() if not key.startswith("laplace")}
    assert set(infos) - set(others) == {"laplace_entropy", "laplace_information"}
    assert set(infos) - set(others) < set(COMBINATIONS["extended"].members(infos))


def test_a_head_that_separates_its_rows_or_has_faint_features_is_not_drowned():
    # Sentence encoders have a few. A head fitted on standardised features weighs them by 1e32.
    random = np.random.default_rng(0)
    centres, labels = random.normal(size=(20, 60)), np.arange(800) % 20
    features = centres[labels] + random.normal(size=(800, 60))
    features[700:] = random.normal(size=(100, 60))  # of no class
    for unit in (1, 1e-33):
        own = features * np.append(np.ones(58), [unit, unit])
        head = fit_head(own[:600], labels[:600])
        parts = LaplaceEntropy().fit(rows(own[:600], head)).split(rows(own[600:], head))
        for scores in parts:
            assert roc_auc_score(np.arange(200) >= 100, scores) > 0.95
