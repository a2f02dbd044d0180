"""The tables, claims and exports of the Results page."""

import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from ood_core.base.stats.bootstrap import Estimate
from ood_core.reproduction.claims import CLAIMS, check_claims
from ood_core.reproduction.experiments import ENSEMBLE, EXPERIMENTS
from ood_core.reproduction.exports import as_csv, as_latex
from ood_core.reproduction.findings import (
    ALL,
    ALMOST_ALL,
    ANY,
    MOST,
    Case,
    ClaimFinding,
    ClaimOutcome,
)
from ood_core.reproduction.measuring import Entry, Evaluation
from ood_core.reproduction.printed import PaperSetting, printed_lines
from ood_core.reproduction.tables import (
    experiment_table,
    headline_entries,
    lead_table,
    metric_table,
    printed_table,
)
from ood_core.shipped.recipes import RECIPES
from tests.made_study import made_study

RESNET50 = PaperSetting("cifar10", "resnet50")
AWKWARD = r"=50%_a&b{\x}"


@pytest.fixture(scope="module")
def on(tmp_path_factory):
    """It passes for a CIFAR-10 study that lacks two of the paper's sets."""
    folder, shifts = tmp_path_factory.mktemp("cifar"), {"svhn": 1, "places": -1}
    provenance = {"recipe": "cifar10-resnet50"}
    return Evaluation(made_study(folder, shifts, provenance=provenance, notes=["Pretrained."]))


@pytest.fixture(scope="module")
def unsplit(tmp_path_factory):
    """A user's study, whose one OOD set is too small to fit on."""
    return Evaluation(made_study(tmp_path_factory.mktemp("own"), {AWKWARD: 2}, split=False))


def read(table):
    return pd.read_csv(io.BytesIO(as_csv(table)), dtype={"paper": str})


def test_the_papers_tables_are_whole_and_each_run_has_a_recipe():
    lines = printed_lines()
    assert {line.table for line in lines} == {1, *range(3, 14)}
    assert sum(len(line.figures) for line in lines if line.table == 1) == 22 * 4 * 3
    assert {line.setting.recipe for line in lines} <= set(RECIPES)


def test_the_three_impossible_cells_of_table_1_are_doubted():
    doubted = {
        (line.setting.recipe, line.ood_set, line.detector, line.figures[metric])
        for line in EXPERIMENTS["main"].lines
        for metric in line.doubts
    }
    assert doubted == {
        ("cifar10-resnet50", "SVHN", "mahalanobis", "98.19"),
        ("cifar10-resnet50", "SVHN", "sbp", "97.31"),
        ("svhn-resnet34", "ImageNet", "odin", "60.84"),
    }


def test_table_1_puts_our_test_rows_beside_the_papers_cell(on):
    table = read(experiment_table(on, EXPERIMENTS["main"], RESNET50))
    cells = table.set_index(["ood_set", "detector", "fitted_on", "metric"])
    rows = on.study.test_rows("in", "svhn")
    expected = roc_auc_score(
        on.study.test_rows("svhn")[rows], on.study.scores("ensemble", "own", "svhn")[rows]
    )

    cell = cells.loc["svhn", "ensemble", "own", "auroc"]
    assert cell.low < cell.ours == round(100 * expected, 2) < cell.high
    assert cell.paper == "97.84"
    assert "Pretrained." in cell.note
    assert "places for LSUN" in cell.note
    assert pd.isna(cells.loc[("svhn", "ensemble", "others", "auroc"), "paper"])
    assert "caps AUROC at 96.72" in cells.loc[("svhn", "mahalanobis", "none", "auroc"), "note"]


def test_a_set_that_we_lack_is_not_measured_and_says_how_it_would_be(on):
    table = experiment_table(on, EXPERIMENTS["main"], RESNET50)
    lacking = [cell for cell in table.cells if cell.ood_set == "scifar100"]
    assert lacking and not any(cell.ours for cell in lacking)
    assert "not measured & 48.33" in as_latex(table)
    assert any("ood-explorer rebuild" in note for note in table.notes)


def test_the_chart_leaves_out_the_papers_figures_for_sets_that_ours_only_stand_in_for(on):
    table = metric_table(on, [ENSEMBLE], "auroc", (EXPERIMENTS["main"], RESNET50))
    assert {c.ood_set: c.printed for c in table.cells} == {"svhn": "97.84", "places": "", None: ""}


def test_a_run_of_the_papers_alone_exports_its_printed_digits():
    table = read(printed_table(EXPERIMENTS["detectors"], PaperSetting("svhn", "resnet34")))
    assert table["ours"].isna().all()
    assert table.iloc[0][["ood_set", "detector", "paper"]].tolist() == [
        "CIFAR-10",
        "detector1",
        "86.32",
    ]


def test_a_lead_is_the_difference_and_names_both_sides(on):
    first, second = Entry("knn"), Entry("sbp")
    alone = read(metric_table(on, [first, second], "auroc")).query("ood_set == 'mean'")["ours"]
    leads = read(lead_table(on, first, second)).set_index(["ood_set", "metric"])
    assert leads.loc["mean", "auroc"].ours == pytest.approx(-alone.diff().iloc[1], abs=0.02)
    assert set(leads["less"]) == {"sbp"}
    assert not read(lead_table(on, first, first))[["ours", "low", "high"]].any(axis=None)


def test_a_users_names_stay_text_in_both_exports(unsplit):
    table = metric_table(unsplit, headline_entries(unsplit, "aupr_in"), "aupr_in")
    latex = as_latex(table)
    assert set(read(table)["ood_set"]) == {f"'{AWKWARD}"}
    assert r"=50\%\_a\&b\{\textbackslash{}x\}" in latex
    assert f"{100 * 100 / 220:.1f}" in latex  # the base rate
    rows = [line for line in latex.splitlines() if line.endswith(r"\\")]
    assert {len(re.findall(r"(?<!\\)&", row)) for row in rows} == {1}


def test_latex_deals_a_large_table_out_to_pages_and_loses_no_figure(on):
    table = experiment_table(on, EXPERIMENTS["indicators"], RESNET50)
    latex = as_latex(table)
    assert latex.count(r"\begin{table}") > 1
    assert sorted(re.findall(r"\$([\d.]+)\$ \{", latex)) == sorted(
        f"{cell.ours.value:.1f}" for cell in table.cells if cell.ours
    )


@pytest.mark.parametrize("bar", [0, -2])
def test_a_leads_printed_interval_agrees_with_its_outcome(bar):
    rng = np.random.default_rng(0)
    for ends in bar + rng.normal(size=(500, 2)) * 10.0 ** rng.integers(-9, 1, (500, 2)):
        lead = Estimate(ends.mean(), np.repeat(ends, 20))
        case = Case.of_lead("", "", "", lead, bar)
        numerals = re.findall(r"[+-]?\d+\.\d+", case.evidence.replace("−", "-"))
        low, high = map(float, numerals[1:])
        assert case.outcome == (
            "holding" if low > bar else "not holding" if high < bar else "undecided"
        )
        assert all(float(each) or each[0] == "0" for each in numerals)


def test_stored_intervals_are_the_measured_ones(on, monkeypatch):
    measured = on.estimate(ENSEMBLE, "dtacc").figures
    on.save()
    again = Evaluation(on.study)
    again.load()
    monkeypatch.delattr(Evaluation, "_measure")
    assert again.estimate(ENSEMBLE, "dtacc").figures == measured


@pytest.mark.parametrize(
    ("interval", "outcome"),
    [
        ((0.1, 2), "holding"),
        ((0, 2), "undecided"),
        ((0, 0), "undecided"),
        ((-2, -1), "not holding"),
    ],
)
def test_a_case_is_decided_only_by_an_interval_clear_of_the_bar(interval, outcome):
    assert ClaimOutcome.above(interval) == outcome


@pytest.mark.parametrize(
    ("quorum", "holding", "undecided", "failing", "outcome"),
    [
        (ALL, 5, 0, 0, "holding"),
        (ALL, 4, 1, 0, "undecided"),
        (ALL, 9, 0, 1, "not holding"),
        (ALMOST_ALL, 4, 0, 1, "holding"),
        (ALMOST_ALL, 3, 1, 1, "undecided"),
        (ALMOST_ALL, 3, 0, 2, "not holding"),
        (MOST, 2, 0, 2, "not holding"),
        (MOST, 3, 0, 2, "holding"),
        (ANY, 1, 0, 9, "holding"),
        (ALL, 0, 0, 0, "undecided"),
    ],
)
def test_cases_add_up_by_the_claims_quorum(quorum, holding, undecided, failing, outcome):
    sides = (
        [ClaimOutcome.HOLDS] * holding
        + [ClaimOutcome.UNDECIDED] * undecided
        + [ClaimOutcome.FAILS] * failing
    )
    cases = tuple(Case("", "", "", side) for side in sides)
    assert ClaimFinding(replace(CLAIMS[0], quorum=quorum), cases).outcome == outcome


@pytest.mark.parametrize(("sign", "outcome"), [(1, "holding"), (-1, "not holding")])
def test_a_claim_follows_the_scores(on, monkeypatch, sign, outcome):
    scores, is_ood = on.study.scores, 1.0 * (on.study.set_numbers > 0)
    monkeypatch.setattr(
        on.study, "scores", lambda *which: sign * is_ood if "ensemble" in which else scores(*which)
    )
    findings = {each.claim.key: each for each in check_claims([Evaluation(on.study)])}
    for key, cases in (("baselines", 6), ("aupr", 4), ("indicators", 10), ("detectors", 10)):
        assert (findings[key].outcome, len(findings[key].cases)) == (outcome, cases)


def test_claims_that_a_study_cannot_test_are_undecided(unsplit):
    findings = check_claims([unsplit])
    assert {each.outcome for each in findings} == {ClaimOutcome.UNDECIDED}
    assert all(each.tally.startswith("Not tested") for each in findings)
