"""What every registered indicator must do. A new one is tested by being registered."""

from dataclasses import asdict, fields, replace
from functools import cache

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from ood_core.detectors.indicators import INDICATORS, Uncertainty
from ood_core.detectors.indicators.trained.outliers import auxiliary_outliers
from ood_core.rows.outputs import Cells, Head, Need, Outputs
from ood_core.study import storage
from ood_core.toy.network import train_network

pytestmark = pytest.mark.parametrize("key", INDICATORS)

CENTRES = np.array([[1.0, 1.0], [4.0, 1.5], [2.0, 4.0]])
RANDOM = np.random.default_rng(0)
LABELS = np.arange(450) % 3
POINTS, UNSEEN = CENTRES[LABELS] + RANDOM.normal(0, 0.45, (2, 450, 2))
BETWEEN = (CENTRES[LABELS] + CENTRES[LABELS - 1])[:100] / 2 + RANDOM.normal(0, 0.05, (100, 2))
ANGLES = RANDOM.uniform(0, 2 * np.pi, 100)
FAR = CENTRES.mean(axis=0) + 6 * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
MIXED = np.concatenate([UNSEEN[:40], BETWEEN[:10], FAR[:10]])
NETWORK = train_network(POINTS, LABELS, (32, 32, 3), 150, RANDOM)


def outputs(points):
    return replace(NETWORK.outputs(points), cells=Cells(points, (False, False)))


TRAIN = replace(outputs(POINTS), labels=LABELS, outliers=auxiliary_outliers(POINTS, 450))


def quick(key, effort):
    kind = INDICATORS[key]
    return kind(effort=effort) if "effort" in [field.name for field in fields(kind)] else kind()


@cache
def fitted(key):
    return quick(key, 0.15).fit(TRAIN)


def scores(indicator, points):
    return indicator.score(outputs(points))


def test_it_is_high_for_the_outliers_of_its_own_kind(key):
    epistemic = INDICATORS[key].facts.uncertainty is Uncertainty.EPISTEMIC
    inside, outside = (scores(fitted(key), p) for p in (UNSEEN, FAR if epistemic else BETWEEN))
    # Far out on one class's side, all of Laplace's last layers agree, as its facts say.
    floor = 0.6 if key == "laplace_information" else 0.8
    is_ood = np.arange(len(inside) + len(outside)) >= len(inside)
    assert roc_auc_score(is_ood, np.concatenate([inside, outside])) > floor


def test_a_score_depends_on_neither_the_batch_nor_the_order(key):
    whole = scores(fitted(key), MIXED)
    assert whole.shape == (len(MIXED),)
    order = np.random.default_rng(0).permutation(len(MIXED))
    pieces = [scores(fitted(key), part) for part in np.split(MIXED, [1, 2, 9, 59])]
    np.testing.assert_allclose(np.concatenate(pieces), whole, rtol=1e-7, atol=1e-7)
    np.testing.assert_allclose(scores(fitted(key), MIXED[order]), whole[order], 1e-7, 1e-7)


def test_saved_as_plain_arrays_it_scores_the_same(key, tmp_path):
    storage.write_arrays(tmp_path / "state.npz", fitted(key).state())
    remains = Outputs(TRAIN.features, np.empty((len(TRAIN), 0)), TRAIN.labels)
    restored = INDICATORS[key](**asdict(fitted(key)))
    restored.restore(storage.read_arrays(tmp_path / "state.npz"), remains)
    # Not to the last bit: stored arrays may be laid out otherwise, which reorders a product.
    np.testing.assert_allclose(scores(restored, MIXED), scores(fitted(key), MIXED), rtol=1e-12)
    assert restored.title == fitted(key).title


def plain_rows(features, labels=()):
    width = features.shape[1]
    head = Head(np.random.default_rng(0).normal(size=(3, width)), np.arange(3.0))
    outliers = np.random.default_rng(1).normal(0, 9, (30, width))
    labels = np.array(labels, int)
    rows = Outputs(features, head(features), labels, head=head, inputs=features, outliers=outliers)
    return replace(rows, cells=Cells(features, (False,) * width))


DEGENERATE = {
    "dead": lambda rows: rows * [1, 0],
    "constant": lambda rows: rows * [1, 0] + [0, 7],
    "duplicated": lambda rows: rows[:, [0, 0]],
    "all dead": np.zeros_like,
    "all constant": np.ones_like,
    "saturating": lambda rows: rows * 1e4,
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("damage", DEGENERATE)
def test_scores_stay_finite_with_dead_or_constant_features(key, damage):
    features = DEGENERATE[damage](POINTS[:90]).astype(np.float32)
    indicator = quick(key, 0.01).fit(plain_rows(features, LABELS[:90]))
    woken = np.concatenate([features[:5], FAR[:5], [[0, 0]]]).astype(np.float32)
    assert np.isfinite(indicator.score(plain_rows(woken))).all()


def test_it_uses_only_what_it_declares_and_alters_none_of_it(key):
    needs = INDICATORS[key].facts.needs
    optional = {
        "head": Need.HEAD,
        "inputs": Need.INPUTS,
        "outliers": Need.OUTLIERS,
        "cells": Need.CELLS,
    }
    rows = plain_rows(POINTS[:90].copy(), LABELS[:90])
    for array in (rows.features, rows.logits, rows.labels, rows.outliers):
        array.flags.writeable = False
    rows = replace(rows, **{name: None for name, need in optional.items() if need not in needs})
    assert quick(key, 0.01).fit(rows).score(rows).shape == (90,)
