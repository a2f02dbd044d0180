import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import auc, precision_recall_curve, roc_auc_score, roc_curve

from ood_core import ExplorerError, open_study, report
from ood_core.base.stats.bootstrap import OPENOOD_METRICS, Draws, Resampling
from tests.made_study import made_study
from tests.own_examples import run


def by_scikit_learn(inside, outside):
    """FPR95 with OOD as the positive class, and the areas under the precision-recall curves."""
    scores = np.concatenate([inside, outside])
    is_ood = np.arange(len(scores)) >= len(inside)
    fpr, tpr, _ = roc_curve(is_ood, scores, drop_intermediate=False)
    curves = precision_recall_curve(~is_ood, -scores), precision_recall_curve(is_ood, scores)
    areas = (auc(recall, precision) for precision, recall, _ in curves)
    return [100 * share for share in (fpr[np.argmax(tpr >= 0.95)], *areas)]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return made_study(tmp_path_factory.mktemp("report") / "s", {"a_1": 0.3, "b": 0.6, "c": 1})


def of_set(study, key, name):
    return study.scores(key)[study.test_rows("in")], study.scores(key)[study.test_rows(name)]


@pytest.mark.parametrize("decimals", [0, 1, 8])
def test_openoods_metrics_match_scikit_learn_in_every_resample(decimals):
    random = np.random.default_rng(decimals)
    scores = random.normal(size=90).round(decimals), random.normal(1, size=60).round(decimals)
    draws = Draws(90, 0), Draws(60, 1)
    found = Resampling(*scores, draws).estimates(OPENOOD_METRICS).values()
    assert [each.value for each in found] == pytest.approx(by_scikit_learn(*scores))
    for at in range(20):
        drawn = (np.repeat(own, d.counts[at][d.lots]) for own, d in zip(scores, draws, strict=True))
        ours = [each.resampled[at] for each in found]
        assert ours == pytest.approx(by_scikit_learn(*drawn), abs=1e-3)


def test_near_and_far_are_means_over_sets(study):
    table = report(study, convention="openood", near=["a_1", "b"], detectors="energy")
    figures = table.set_index("ood_set")[["fpr95", "aupr_in", "aupr_out"]]
    a, b, c = (np.array(by_scikit_learn(*of_set(study, "energy", s))) for s in study.ood_sets)
    assert list(figures.index) == ["a_1", "b", "c", "near mean", "far mean"]
    assert figures.to_numpy() == pytest.approx(np.array([a, b, c, (a + b) / 2, c]))


def test_cifar10_is_divided_as_openood_divides_it():
    study = open_study("cifar10")
    fpr = report(study, convention="openood", detectors="energy").set_index("ood_set")["fpr95"]
    assert fpr["near mean"] == pytest.approx(fpr[["cifar100", "tinyimagenet"]].mean())
    assert fpr["far mean"] == pytest.approx(fpr[["svhn", "places"]].mean())
    tnr = report(study, detectors="energy").set_index("ood_set")["tnr95"]
    assert (round(fpr["cifar100"], 1), round(100 - tnr["cifar100"], 1)) == (39.5, 56.7)


def test_a_difference_is_paired(study):
    table = report(study, against="energy", detectors=["energy", "max_logit"])
    same, other = (line for _, line in table[table["ood_set"] == "a_1"].iterrows())
    assert not same[["auroc_diff", "auroc_diff_low", "auroc_diff_high"]].any()
    first, second = (of_set(study, key, "a_1") for key in ("max_logit", "energy"))
    is_ood = np.repeat([False, True], [len(part) for part in first])
    first, second, random = np.concatenate(first), np.concatenate(second), np.random.default_rng(0)

    def lead(rows):
        return 100 * np.subtract(*(roc_auc_score(is_ood[rows], s[rows]) for s in (first, second)))

    spread = np.std([lead(random.integers(len(first), size=len(first))) for _ in range(100)])
    assert other["auroc_diff"] == pytest.approx(lead(slice(None)))
    width = other["auroc_diff_high"] - other["auroc_diff_low"]
    assert width == pytest.approx(3.92 * spread, rel=0.3)


def test_every_form_holds_the_same_figures(study, capsys):
    def printed(flags):
        command = f"report {study.folder} --convention openood --far c --detectors knn {flags}"
        assert run(command) is None
        return capsys.readouterr().out

    table = pd.read_csv(io.StringIO(printed("--intervals --csv")))
    whole = json.loads(printed("--intervals --json"))
    pd.testing.assert_frame_equal(table, pd.DataFrame(whole["results"] + whole["means"]))
    value, low, high = (f"{table['fpr95' + end][0]:.1f}" for end in ("", "_low", "_high"))
    assert f"{value} ({low} to {high})" in printed("--intervals")
    assert rf"${value}$ {{\scriptsize $({low}, {high})$}}" in printed("--intervals --latex")
    plain = printed("--latex")
    assert f"${value}$ &" in plain and r"a\_1" in plain and "interval" not in plain


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"against": "kn"}, "choose from mahalanobis"),
        ({"against": "best"}, "best is a judge.*choose"),
        ({"detectors": ["knn", "together"]}, "together is a judge"),
        ({"against": "ensemble:mine"}, "ensemble:own"),
        ({"convention": "ood"}, "paper or openood"),
        ({"near": "b"}, "add `convention="),
        ({"convention": "openood", "near": "in"}, "no OOD set"),
    ],
)
def test_a_mistake_is_named(study, asked, cause):
    with pytest.raises(ExplorerError, match=cause):
        report(study, **asked)
