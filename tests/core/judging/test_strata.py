"""`per`: each class, or each value of a column, gets the false alarms that were asked for."""

import shutil

import numpy as np
import pandas as pd
import pytest

from ood_core import ExplorerError, Judge, Scorer, choose, export, open_study
from ood_core.analysis.reasons import explain_row
from ood_core.analysis.thresholds import Candidate, Catch
from ood_core.study.amending import save_judge
from tests.own_examples import blobs, built, run

SITES = {"calm": 0.5, "noisy": 0.3, "7": 0.19, "rare": 0.01}
FEATURES = [f"f{at}" for at in range(6)]


def at_sites(rows, seed):
    table, random = blobs(rows, seed), np.random.default_rng(seed + 100)
    table["site"] = random.choice(list(SITES), rows, p=list(SITES.values()))
    table[FEATURES] += (table[["site"]] == "noisy").to_numpy() * random.normal(size=(rows, 6))
    return table


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    far = blobs(300, 2, shift=2)
    return built(tmp_path_factory.mktemp("strata"), at_sites(600, 0), at_sites(5000, 1), far=far)


@pytest.fixture
def copied(study, tmp_path):
    return open_study(shutil.copytree(study.folder, tmp_path / "study"))


@pytest.mark.parametrize("key", ["mahalanobis", "conformance", "ood_free"])
@pytest.mark.parametrize(("per", "column"), [("class", "predicted"), ("site", "site")])
def test_a_p_value_is_the_rank_among_calibration_rows_of_the_same_value(study, key, per, column):
    rows = export(study, Judge(key, 0.1, per=per))
    usual = rows.query("role == 'calibration'")
    for value, own in rows.query("set == 'in' and role == 'test'").groupby(column):
        peers = usual if value == "rare" else usual[usual[column] == value]
        as_high = peers[f"score_{key}"].to_numpy() >= own[[f"score_{key}"]].to_numpy()
        expected = (1 + as_high.sum(axis=1)) / (len(peers) + 1)
        np.testing.assert_array_equal(own[f"p_{key}"], expected)
        np.testing.assert_array_equal(own["verdict"] != "none", expected <= 0.1)


@pytest.mark.parametrize("detector", ["together", "best", "ensemble"])
def test_it_evens_out_the_false_alarms_of_new_rows(study, detector):
    scorer, new = Scorer(study), at_sites(4000, 3).query("site != 'rare'")
    one, apart = (scorer.score(new, Judge(detector, 0.1, per=per)) for per in (None, "site"))
    one_rates, rates = (each["flagged"].groupby(new["site"]).mean() for each in (one, apart))
    assert one_rates["noisy"] > 2 * one_rates["calm"]
    assert rates.between(0.055, 0.15).all()
    assert (apart["flagged"] == (apart[f"p_{detector}"] <= 0.1)).all()


def test_rare_and_unseen_values_are_pooled_and_named(study, caplog):
    new = at_sites(30, 4).assign(site=["rare", "moon", None] * 10)
    pooled = Scorer(study).score(new, Judge("knn", per="site"))
    pd.testing.assert_frame_equal(pooled, Scorer(study).score(new, Judge("knn")))
    assert "pooled, under the overall threshold: rare." in caplog.text
    assert "site of 20 of these rows" in caplog.text and "moon" in caplog.text


@pytest.mark.parametrize("alpha", [0.003, 0.006, 0.02])
def test_pooling_follows_the_rate_so_that_every_value_can_flag(study, alpha):
    absurd = at_sites(4, 5).assign(site=list(SITES), f4=50.0, f5=-50.0)
    assert Scorer(study).score(absurd, Judge(alpha=alpha, per="site"))["flagged"].all()


def test_a_value_is_the_same_however_it_arrives(study):
    scorer, judge, new = Scorer(study), Judge(per="SITE"), blobs(40, 6)
    expected = scorer.score(new.assign(site="7"), judge)
    assert not expected.equals(scorer.score(new))
    for scored in (
        scorer.score(new.assign(Site=7), judge),
        scorer.score(new.assign(site=7.0), judge),
        scorer.score(new[FEATURES].to_numpy(), judge, metadata={"site": 7}),
        scorer.score(new, judge, metadata=pd.DataFrame({"site": ["7"] * 40})),
    ):
        pd.testing.assert_frame_equal(scored, expected)


def test_a_missing_column_is_refused(study):
    with pytest.raises(ExplorerError, match="no column ward: choose from class, site"):
        Scorer(study).score(blobs(5, 7), Judge(per="ward"))
    with pytest.raises(ExplorerError, match="new rows have no column site"):
        Scorer(study).score(blobs(5, 7), Judge(per="site"))
    with pytest.raises(ExplorerError, match="2 lines for 5 rows"):
        Scorer(study).score(blobs(5, 7), Judge(per="site"), metadata={"site": ["a", "b"]})


def test_an_explanation_agrees_with_the_verdict(study):
    judge = Judge("together", 0.2, per="site")
    flagged = study.verdicts(judge).flagged
    for row in range(0, 200, 5):
        told = explain_row(study, judge, row)
        assert any(each.fires for each in told.evidence if each.consulted) == flagged[row]


def test_a_share_to_catch_is_met(study):
    candidate = Candidate.of(study, Judge(per="class"))
    alpha = candidate.meeting(Catch(0.8)).alpha
    assert candidate.caught(alpha).share >= 0.8 and alpha < 0.5


def test_a_saved_judge_keeps_it_and_a_flag_sets_it_aside(copied, tmp_path, capsys):
    saved = save_judge(copied, Judge("knn", per="site"))
    np.testing.assert_array_equal(saved.p_values("knn"), export(saved)["p_knn"])
    (new := at_sites(200, 8)).to_csv(source := tmp_path / "new.csv", index=False)
    for flag, per in [("", "site"), ("--per class", "class"), ("--per none", None)]:
        assert not run(f"score {saved.folder} {source} --out {tmp_path}/out.parquet {flag}")
        expected = Scorer(saved.folder).score(new, Judge("knn", per=per))
        np.testing.assert_allclose(pd.read_parquet(tmp_path / "out.parquet").p_knn, expected.p_knn)
    assert "Flagged by knn per site" in capsys.readouterr().out
    choose(saved, save=True)
    assert open_study(saved.folder).manifest.judge.per == "site"


def test_calibrating_with_rows_that_lack_the_column_says_so(copied, tmp_path, caplog):
    save_judge(copied, Judge("knn", per="site"))
    blobs(600, 9).to_csv(tmp_path / "in.csv", index=False)
    assert not run(f"calibrate {copied.folder} {tmp_path}/in.csv --no-layouts")
    assert "have no column site" in caplog.text
    assert open_study(copied.folder).manifest.judge == Judge("knn")
