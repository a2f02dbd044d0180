import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

from ood_core.base.stats import bootstrap
from ood_core.base.stats.bootstrap import PR_METRICS, ROC_METRICS, Draws, Estimate, Resampling


def estimates(inside, outside, names=ROC_METRICS):
    return Resampling(inside, outside, (Draws(len(inside), 0), Draws(len(outside), 1))).estimates(
        names
    )


def by_scikit_learn(inside, outside):
    scores = np.concatenate([inside, outside])
    is_in = np.arange(len(scores)) < len(inside)
    fpr, tpr, _ = roc_curve(is_in, -scores, drop_intermediate=False)
    return {
        "tnr95": 1 - fpr[np.argmax(tpr >= 0.95)],
        "auroc": roc_auc_score(is_in, -scores),
        "dtacc": (1 + tpr - fpr).max() / 2,
        "aupr_in": average_precision_score(is_in, -scores),
        "aupr_out": average_precision_score(~is_in, scores),
    }


@pytest.mark.parametrize("decimals", [0, 1, 9])
@pytest.mark.parametrize(("sizes", "shift"), [((200, 90), 1), ((40, 3), -2), ((1, 1), 5)])
def test_each_resample_scores_as_scikit_learn_scores_its_rows(sizes, shift, decimals):
    random = np.random.default_rng(decimals)
    sets = [random.normal(at * shift, 1, n).round(decimals) for at, n in enumerate(sizes)]
    found = estimates(*sets) | estimates(*sets, PR_METRICS)
    draws = [Draws(n, seed) for seed, n in enumerate(sizes)]
    for number in (0, 7, 499):
        drawn = [np.repeat(s, d.counts[number][d.lots]) for s, d in zip(sets, draws, strict=True)]
        assert tuple(map(len, drawn)) == sizes
        for metric, expected in by_scikit_learn(*drawn).items():
            assert found[metric].resampled[number] == pytest.approx(100 * expected, abs=1e-3)
    for metric, expected in by_scikit_learn(*sets).items():
        assert found[metric].value == pytest.approx(100 * expected)


@pytest.mark.parametrize("largest_draw", [10_000, 400])
def test_an_auroc_interval_is_as_wide_as_delongs(monkeypatch, largest_draw):
    monkeypatch.setattr(bootstrap, "LARGEST_DRAW", largest_draw)
    random = np.random.default_rng(3)
    inside, outside = np.sort(random.normal(0, 1, 1500)), np.sort(random.normal(1, 1, 1100))
    wins = outside[:, None] > inside
    variance = wins.mean(axis=0).var() / len(inside) + wins.mean(axis=1).var() / len(outside)
    low, high = estimates(inside, outside)["auroc"].interval
    assert high - low == pytest.approx(100 * 2 * 1.96 * np.sqrt(variance), rel=0.15)


def test_pairing_decides_what_overlapping_intervals_cannot():
    random = np.random.default_rng(4)
    inside, outside = random.normal(0, 1, 500), random.normal(1, 1, 500)
    worse, better = (estimates(inside, outside + shift)["auroc"] for shift in (0, 0.03))
    assert better.interval[0] < worse.value
    assert (better - worse).interval[0] > 0


def test_a_mean_is_taken_within_each_resample():
    parts = Estimate(1, np.array([0.0, 2.0])), Estimate(3, np.array([4.0, 2.0]))
    assert Estimate.mean(parts).text() == "2.0 (2.0 to 2.0)"
    assert (parts[0] - parts[1]).text(signed=True) == "−2.0 (−3.9 to −0.1)"
