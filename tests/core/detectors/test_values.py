"""The indicators' scores, against pytorch-ood, scikit-learn and their formulas written out."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from pytorch_ood.detector import ODIN
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from torch import nn

from benchmarks.features import FeatureSource
from benchmarks.peers import PEERS
from ood_core.detectors.indicators import INDICATORS
from ood_core.inputs.pictures.networks.torch_model import TorchModel
from ood_core.rows.outputs import Outputs


def in_float64(rows):
    """With a little noise, so that the features have full rank, and a softmax short of 1."""
    noise = np.random.default_rng(len(rows)).uniform(0, 0.1, rows.features.shape)
    head = replace(rows.head, weight=rows.head.weight / 4, bias=rows.head.bias / 4)
    features = rows.features + noise
    return replace(rows, features=features, logits=head(features), head=head)


SOURCE = FeatureSource(30)
TRAIN, ROWS = in_float64(SOURCE.inside(1500)), in_float64(SOURCE.scored(600))


def ours(key, **settings):
    return INDICATORS[key](**settings).fit(TRAIN).score(ROWS)


@pytest.fixture
def float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("key", PEERS)
def test_rows_rank_as_in_pytorch_ood(key, float64):
    assert spearmanr(ours(key), PEERS[key](TRAIN, ROWS)).statistic >= 0.999


def test_odin_with_its_step_ranks_pictures_as_in_pytorch_ood(float64):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        layers = nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(288, 16), nn.ReLU()
        network = nn.Sequential(*layers, nn.Linear(16, 5))
    for weight in network.parameters():
        weight.data *= 5
    pictures = np.random.default_rng(0).integers(256, size=(400, 8, 8, 3), dtype=np.uint8)
    pixels = torch.from_numpy(pictures).permute(0, 3, 1, 2) / 255
    theirs = ODIN(network, eps=0.005, temperature=10).predict(pixels)
    rows = TorchModel(network, network[-1]).outputs(pictures)
    assert spearmanr(INDICATORS["odin"]().fit(rows).score(rows), theirs).statistic >= 0.999
    assert spearmanr(INDICATORS["odin"](step=0).fit(rows).score(rows), theirs).statistic < 0.999


def tied_mahalanobis(train, labels, rows):
    means = np.stack([train[labels == label].mean(axis=0) for label in np.unique(labels)])
    tied = EmpiricalCovariance(assume_centered=True).fit(train - means[labels])
    return np.min([tied.mahalanobis(rows - mean) for mean in means], axis=0)


@pytest.mark.parametrize(("key", "by_class"), [("mahalanobis", 1), ("mahalanobis_global", 0)])
def test_mahalanobis_is_scikit_learns_squared_distance(key, by_class):
    expected = tied_mahalanobis(TRAIN.features, by_class * TRAIN.labels, ROWS.features)
    np.testing.assert_allclose(ours(key), expected, rtol=1e-3)


def test_pca_is_the_smallest_residual_of_scikit_learns_class_pcas():
    fits = [PCA(12).fit(TRAIN.features[TRAIN.labels == label]) for label in range(10)]
    rebuilt = np.stack([fit.inverse_transform(fit.transform(ROWS.features)) for fit in fits])
    expected = np.linalg.norm(rebuilt - ROWS.features, axis=2).min(axis=0)
    np.testing.assert_allclose(ours("pca"), expected, rtol=1e-6)


@pytest.mark.parametrize(("k", "signed"), [(20, False), (50, False), (7, False), (20, True)])
def test_conformance_is_the_mahalanobis_score_of_the_neighbours_deviations(k, signed):
    def vectors(rows, skip):
        nearest = np.argsort(cdist(rows, TRAIN.features))[:, skip : skip + k]
        deviations = TRAIN.features[nearest] - rows[:, None]
        return deviations.mean(axis=1) if signed else np.linalg.norm(deviations, axis=1)

    expected = tied_mahalanobis(vectors(TRAIN.features, 1), TRAIN.labels, vectors(ROWS.features, 0))
    np.testing.assert_allclose(ours("conformance", k=k, signed=signed), expected, rtol=1e-3)


def test_a_unit_that_only_an_outlier_wakes_counts_for_much():
    train = replace(TRAIN, features=np.pad(TRAIN.features, ((0, 0), (0, 1))))
    rows = train.take(np.zeros(2, int))
    rows.features[1, -1] = 0.1
    asleep, woken = INDICATORS["mahalanobis"]().fit(train).score(rows)
    assert woken > 100 * asleep


@pytest.mark.parametrize("key", ["sbp", "odin", "entropy", "gen"])
def test_very_confident_rows_do_not_tie(key):
    logits = np.array([[margin, 0, -1] for margin in (20, 40, 80, 160, 320)], np.float32)
    rows = Outputs(logits, logits)
    assert (np.diff(INDICATORS[key]().fit(rows).score(rows)) < 0).all()
