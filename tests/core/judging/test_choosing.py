"""`best` and `best_pair`: chosen on tuning rows, safe without OODs, not overfitted with them."""

import json

import numpy as np
import pandas as pd
import pytest

from ood_core import ExplorerError, Judge, Scorer, choose, export, open_study, report
from ood_core.analysis.recommendation import mean_catch
from ood_core.judging.choosing import Chooser
from ood_core.rows.roles import Role
from tests.own_examples import blobs, built

FEATURES = [f"f{at}" for at in range(12)]
BASIS = np.linalg.qr(np.random.default_rng(0).normal(size=(12, 12)))[0]


def table(rows, seed, spread=1.0, length=1.0, shift=0.0, noise=0.1):
    """Four classes in five of twelve dimensions."""
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % 4
    latent = 4 * np.eye(4, 5)[labels] + random.normal(shift, spread, (rows, 5))
    features = length * (latent @ BASIS[:5] + random.normal(0, noise, (rows, 12)))
    return pd.DataFrame(features, columns=FEATURES).assign(label=labels)


@pytest.fixture(scope="module")
def blind(tmp_path_factory):
    return built(tmp_path_factory.mktemp("blind"), table(800, 0), table(2500, 1))


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    oods = {"short": table(2000, 2, length=0.7), "shifted": table(2000, 3, shift=-0.9)}
    return built(tmp_path_factory.mktemp("taught"), table(600, 0), table(2000, 1), **oods)


@pytest.mark.parametrize(
    "kind", [{"spread": 2}, {"length": 1.6}, {"length": 0.3}, {"shift": -1.5}, {"noise": 0.2}]
)
def test_without_oods_best_keeps_up_with_the_papers_four(blind, kind):
    scorer, outliers = Scorer(blind), table(600, 9, **kind)
    best, four = (scorer.score(outliers, Judge(k))["flagged"].sum() for k in ("best", "together"))
    assert best >= 0.85 * four > 60


def test_only_tuning_rows_choose(taught):
    def choices(*blanked):
        hidden = np.isin(taught.roles, blanked)
        scores = {key: np.where(hidden, 0, own) for key, own in taught.ranked.table.items()}
        chooser = Chooser(
            taught.rank(scores), taught.roles, taught.set_numbers, taught.manifest.sets
        )
        return [(each.contender.judge, each.reason) for each in (chooser.best, chooser.best_pair)]

    assert choices(Role.TEST) == choices()
    assert choices(Role.CHOICES) != choices()


def test_calibration_rows_do_not_choose(taught):
    copy = open_study(taught.folder)
    calibrating = copy.rows["role"] == Role.CALIBRATION
    copy.rows.loc[calibrating, copy.rows.columns.str.startswith("score_")] = 0
    del copy.ranked, copy.calibration
    assert copy.choice("best").reason == taught.choice("best").reason


def test_outliers_that_any_judge_catches_leave_the_choice_untuned(tmp_path, blind):
    easy = built(tmp_path, table(300, 0), table(800, 1), far=table(400, 2, shift=6))
    assert choose(easy).judge == choose(blind).judge


def test_best_gains_on_test_rows_and_gives_both_figures(taught):
    best, pair, own = choose(taught).table.to_dict("records")
    four = mean_catch(taught, Judge("together"))
    verdicts = export(taught, Judge("best")).query("role == 'test'")
    flagged = (verdicts["verdict"] != "none").groupby(verdicts["set"]).mean() * 100
    assert best["known"] == pytest.approx(flagged[["short", "shifted"]].mean())
    assert best["false_alarms"] == pytest.approx(flagged["in"])
    assert best["known"] == own["known"] > four + 5
    assert best["unforeseen"] <= best["known"]
    kinds = [taught.manifest.indicators[key].uncertainty.short for key in pair["members"]]
    assert kinds == ["EU", "AU"]


@pytest.mark.parametrize("key", ["best", "best_pair"])
def test_they_stand_wherever_a_key_does(taught, key):
    flagged = taught.verdicts(Judge(key, 0.1)).flagged
    assert (flagged == (taught.p_values(key) <= 0.1)).all()
    assert taught.scores(key)[flagged].min() >= taught.scores(key)[~flagged].max()
    scored = Scorer(taught.folder).score(table(2000, 1), Judge(key, 0.1))
    assert (scored["flagged"] == flagged[taught.set_numbers == 0]).all()
    assert (scored["flagged"] == (scored[f"p_{key}"] <= 0.1)).all()
    assert key not in set(report(taught)["detector"])


def test_a_saved_choice_stays_what_it_was(tmp_path, monkeypatch):
    study = built(tmp_path, blobs(300, 0), blobs(600, 1), near=blobs(600, 2, shift=1.2))
    advice = choose(study.folder, alpha=0.1, save=True)
    assert json.loads((study.folder / "study.json").read_text())["judge"]["detector"] == "best"
    monkeypatch.delattr(Chooser, "best")
    assert (open_study(study.folder).verdicts().codes == study.verdicts(advice.judge).codes).all()
    with pytest.raises(ExplorerError, match="shipped"):
        monkeypatch.undo()
        choose("moons", save=True)


def test_the_first_map_shows_the_papers_idea():
    study = open_study("cifar10-resnet50")
    shown = study.test_rows(*(info.name for info in study.manifest.sets[1:] if info.on_map))
    missed, eu, au, _ = np.bincount(study.verdicts(Judge("best_pair")).codes[shown]) / shown.sum()
    assert missed <= 0.25 and min(eu, au) >= 0.05
