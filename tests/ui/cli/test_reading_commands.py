"""`report` and `export`, and the figures that the shipped CIFAR-10 study must show."""

import csv
import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from ood_core import Judge, export, open_study, report
from ood_core.base.stats.metrics import Metrics
from ood_core.base.table_files import csv_bytes
from ood_core.detectors.indicators import PAPER_FOUR
from ood_ui.cli import main
from tests.made_study import made_study
from tests.own_examples import blobs, built
from tests.peer_metrics import scikit_learn_metrics


def run(*arguments):
    """The exit status or message, and the standard output."""
    with (
        mock.patch.object(sys, "argv", ["ood-explorer", *map(str, arguments)]),
        redirect_stdout(io.StringIO()) as output,
        redirect_stderr(io.StringIO()),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    return stop.value.code, output.getvalue()


def assert_recomputed(line, rows):
    tested = rows.loc[rows.role == "test", ["set", f"score_{line['detector']}"]]
    scores = (tested[tested.set == name].iloc[:, 1] for name in ("in", line["ood_set"]))
    expected = scikit_learn_metrics(*scores)
    assert {name: line[name] for name in expected} == pytest.approx(expected), line


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return made_study(tmp_path_factory.mktemp("made"), {"near": 0.7, "far": -2})


@pytest.fixture(scope="module")
def cifar10():
    return open_study("cifar10")


@pytest.fixture(scope="module")
def cifar10_results():
    return pd.DataFrame(json.loads(run("report", "cifar10", "--json")[1])["results"])


def test_every_reported_figure_can_be_recomputed_from_an_export(made, tmp_path):
    status, output = run("report", made.folder, "--json")
    results, out = pd.DataFrame(json.loads(output)["results"]), tmp_path / "rows.csv"
    assert not status
    assert set(results.fitted_on) == {"none", "all", "own", "others", "fgsm"}
    for (ood_set, fitted_on), lines in results.groupby(["ood_set", "fitted_on"]):
        fit = [] if fitted_on in ("none", "all") else ["--fitted-on", fitted_on, "--set", ood_set]
        assert run("export", made.folder, "--out", out, *fit) == (0, "")
        rows = pd.read_csv(out)
        for line in lines.to_dict("records"):
            assert_recomputed(line, rows)


def test_an_export_has_the_documented_columns(made, tmp_path):
    run("export", made.folder, "--out", tmp_path / "rows.parquet")
    rows = pd.read_parquet(tmp_path / "rows.parquet")
    assert list(rows) == [
        *("id", "set", "is_ood", "role", "label", "predicted", "verdict"),
        *(f"{kind}_{key}" for kind in ("score", "p") for key in made.detectors),
        *("p_together", "p_best", "tsne_x", "tsne_y", "umap_x", "umap_y"),
    ]
    assert rows.id.is_unique
    assert (rows.is_ood == (rows.set != "in")).all()
    assert set(rows.role) == {"fit", "calibration", "test"}
    assert rows.tsne_x.isna().all()


@pytest.mark.parametrize("detector", ["together", "odin", "ensemble"])
def test_the_verdict_is_none_exactly_when_the_judge_does_not_flag(made, tmp_path, detector):
    run("export", made.folder, "--out", tmp_path / "a.csv", "--detector", detector, "--alpha", 0.2)
    rows = pd.read_csv(tmp_path / "a.csv")
    assert ((rows.verdict != "none") == (rows[f"p_{detector}"] <= 0.2)).all()
    assert rows.verdict.nunique() > 1


def test_p_values_can_be_recomputed_from_the_calibration_rows(made):
    rows = export(made)
    for key in made.detectors:
        scores = rows[f"score_{key}"].to_numpy()
        above = (scores[rows.role == "calibration"] >= scores[:, None]).sum(axis=1)
        np.testing.assert_array_equal(rows[f"p_{key}"], (1 + above) / 41, key)


def test_the_plain_report_shows_the_same_figures(made):
    text = [line.split() for line in run("report", made.folder)[1].splitlines()]
    for line in report(made).to_dict("records"):
        figures = [f"{line[name]:.2f}" for name in Metrics._fields]
        assert [line["detector"], line["fitted_on"], *figures] in text


def test_a_study_without_oods_says_why_it_has_no_metrics(tmp_path):
    made_study(tmp_path, {})
    assert "need OOD rows" in run("report", tmp_path)[1]
    assert json.loads(run("report", tmp_path, "--json")[1])["results"] == []


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--out", "rows.xlsx"], "ends in .csv or .parquet"),
        (["--alpha", "5"], "give 0.05"),
        (["--detector", "oden"], "choose from together, each, mahalanobis"),
        (["--fitted-on", "own"], "name one of near, far"),
        (["--fitted-on", "own", "--set", "svhn"], "choose from in, near, far"),
        (["--set", "near"], "add --fitted-on"),
        (["--out", "old.csv/rows.csv"], "old.csv"),
    ],
)
def test_a_mistake_gets_one_sentence_and_costs_no_file(
    made, tmp_path, monkeypatch, arguments, said
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.csv").write_text("mine")
    message, output = run("export", made.folder, "--out", "old.csv", *arguments)
    assert said in message
    assert "\n" not in message
    assert not output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_text_that_a_spreadsheet_would_run_stays_text():
    risky = ["=1+1", "@SUM(A1)", "+A1", "-2+3", "\t=1", "\r=1", "-1\n=2"]
    harmless = ["-1", "+2.5", "a=b", 'say "hi", twice', "é", "a\r=1", "a\n=1"]
    texts = [*risky, *harmless]
    table = pd.DataFrame({"id": texts, "label": pd.Categorical(texts), "=x": -0.5})
    header, *lines = csv.reader(io.StringIO(csv_bytes(table).decode(), newline=""))
    assert header == ["id", "label", "'=x"]
    expected = [*("'" + text for text in risky), *harmless]
    assert lines == [[text, text, "-0.5"] for text in expected]
    assert table.id.tolist() == texts


def test_cifar10_reports_every_detector_on_every_set(cifar10, cifar10_results):
    sets = {"svhn", "scifar100", "cifar100", "tinyimagenet", "places"}
    offered = cifar10_results.groupby("ood_set").detector.agg(set)
    assert set(offered.index) == sets
    assert all(detectors == set(cifar10.detectors) for detectors in offered)
    assert cifar10.accuracy.share >= 0.91


def test_on_cifar10_the_ensemble_beats_each_of_its_four_indicators(cifar10_results):
    means = cifar10_results.groupby(["detector", "fitted_on"]).auroc.mean()
    assert means["ensemble", "own"] > max(means[key, "none"] for key in PAPER_FOUR)


def test_cifar10s_figures_can_be_recomputed_from_its_export(cifar10, cifar10_results):
    shown = cifar10_results[cifar10_results.fitted_on.isin(["none", "own"])]
    for ood_set, lines in shown[shown.detector.isin([*PAPER_FOUR, "ensemble"])].groupby("ood_set"):
        rows = export(cifar10, Judge(fitted_on="own", ood_set=ood_set))
        for line in lines.to_dict("records"):
            assert_recomputed(line, rows)


def test_on_cifar10_five_percent_means_about_five_percent(cifar10):
    rows = export(cifar10).query("set == 'in' and role == 'test'")
    untied = [key for key in cifar10.manifest.indicators if key != "dknn"]
    rates = {key: (rows[f"p_{key}"] <= 0.05).mean() for key in [*untied, "together"]}
    assert {key: rate for key, rate in rates.items() if not 0.032 <= rate <= 0.07} == {}
    assert (rows.p_dknn <= 0.05).mean() <= 0.07


def test_choose_saves_only_when_asked_and_report_then_uses_it(tmp_path):
    folder = made_study(tmp_path, {"near": 0.7, "far": -2}).folder
    judges = json.loads(run("choose", folder, "--alpha", 0.1, "--json")[1])["judges"]
    assert [line["judge"] for line in judges] == ["best", "best_pair", "saved"]
    assert open_study(folder).manifest.judge == Judge("best", 0.05)
    assert "It is the study's judge" in run("report", folder)[1]
    assert judges[0]["name"] in run("choose", folder, "--alpha", 0.1, "--save")[1]
    assert f"False alarms of best ({judges[0]['name']}) at 10.0%" in run("report", folder)[1]


def test_report_by_a_column_agrees_with_the_exported_rows(tmp_path):
    tables = [blobs(240, seed).assign(Site=[1, 2, None] * 80) for seed in range(3)]
    train, test, far = (
        table.astype({"Site": "Int64"}).astype({"Site": "category"}) for table in tables
    )
    study = built(tmp_path, train, test, far=far.assign(f5=far["f5"] + 3))
    rows = export(study).query("role == 'test'")
    found = json.loads(run("report", study.folder, "--by", "site", "--json")[1])["slices"]
    assert [each["value"] for each in found] == [1, 2, None] * 2
    for each in found:
        site = rows["Site"].isna() if each["value"] is None else rows["Site"] == each["value"]
        flagged = rows[site & (rows["set"] == each["set"])]["verdict"] != "none"
        assert (each["rows"], each["flagged_share"]) == (len(flagged), flagged.mean())
    assert "far, by Site: missed" in run("report", study.folder, "--by", "Site")[1]
    assert "choose from Site, label" in run("report", study.folder, "--by", "sight")[0]
