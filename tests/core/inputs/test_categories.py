"""Every predictor of a table counts: its categories and gaps as well as its numbers."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import Ridge

import ood_core
from ood_core import ExplorerError, Judge, Scorer
from ood_core.detectors.indicators.cells import RIDGE, _Regressions
from ood_core.inputs.options import BuildOptions
from ood_core.inputs.sources import Sources
from ood_core.workflows.build.drafting import draft
from tests.own_examples import blobs

FEES = {"basic": 22, "family": 47, "student": 14, "lifetime": 3}


def members(rows, seed):
    random = np.random.default_rng(seed)
    plan = random.choice([*FEES], rows, p=[0.5, 0.3, 0.18, 0.02])
    visits = random.poisson(8, rows)
    return pd.DataFrame(
        {
            "email": [f"m{seed}-{at}@example.com" for at in range(rows)],
            "joined": random.choice(["03/01/2024", "17/02/2024", "09/03/2024"], rows),
            "plan": plan,
            "branch": random.choice(["01", "02", "10"], rows),
            "age": np.where(plan == "student", 21, 48) + random.normal(0, 3, rows).round(1),
            "fee": (pd.Series(plan).map(FEES) + random.normal(0, 1, rows)).round(2),
            "visits": np.where(random.random(rows) < 0.1, np.nan, visits),
            "sauna": random.random(rows) < 0.4,
            "label": np.where(visits + random.normal(0, 2, rows) > 8, "stayed", "left"),
        }
    )


NEW = members(2000, 2)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    out = tmp_path_factory.mktemp("members") / "study"
    return ood_core.build(train=members(1500, 0), test=members(1500, 1), out=out, layouts=False)


@pytest.fixture(scope="module")
def scorer(study):
    return Scorer(study)


def recorded(table, **options):
    return draft(Sources(table), BuildOptions(name="t", **options)).plan.provenance["table"]


def test_categories_are_features_and_ids_times_and_the_label_again_are_not():
    table = members(200, 0).assign(outcome=lambda t: t["label"].str.upper(), split="train")
    assert recorded(table)["features"] == ["age", "fee", "visits", "sauna", "plan", "branch"]
    assert [*recorded(table, meta=["branch"])["categories"]] == ["plan"]
    assert recorded(table, features=["plan", "fee"])["features"] == ["fee", "plan"]


@pytest.mark.parametrize("summed", [["age", "fee", "visits", "tip"], ["fee"]])
def test_a_typed_file_keeps_a_mostly_empty_column_and_its_total_is_noticed(tmp_path, summed):
    table, path = (
        members(200, 0).assign(tip=lambda t: t["fee"].where(t["sauna"])),
        tmp_path / "t.csv",
    )
    path.write_text(table.to_csv(index=False).replace(",", ", "))
    assert "tip" in recorded(path)["features"]
    total = table[summed].sum().to_frame().T.assign(email="Total")
    pd.concat([table, total]).to_csv(path, index=False)
    with pytest.raises(ExplorerError, match="row 201 is the total"):
        recorded(path)


def test_beside_a_networks_features_a_category_only_describes_them():
    layer = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 40))).add_prefix("unit")
    assert not recorded(layer.join(members(200, 0)[["plan", "label"]]))["categories"]


def test_usual_gaps_and_rare_categories_are_ordinary(scorer):
    flagged = scorer.score(NEW)["flagged"]
    assert len(flagged) == len(NEW) and flagged.mean() == pytest.approx(0.05, abs=0.025)
    assert flagged[NEW["visits"].isna()].mean() < 0.1
    assert flagged[NEW["plan"] == "lifetime"].mean() < 0.3


@pytest.mark.parametrize(
    "change",
    [{"branch": "airport"}, {"fee": np.nan}, {"plan": None}, {"fee": NEW["fee"] * 10}],
    ids=["new category", "gap", "gap in a category", "ten times"],
)
def test_one_broken_cell_is_caught(scorer, change):
    assert scorer.score(NEW.assign(**change))["flagged"].mean() > 0.95


def test_usual_values_that_do_not_go_together_are_caught(scorer):
    assert scorer.score(NEW.query("plan == 'student'").assign(age=50.0))["flagged"].mean() > 0.95


@pytest.mark.parametrize("rows", [150, 1500])
def test_a_harmless_category_costs_no_catch_of_odd_numbers(tmp_path, rows):
    def sited(table):
        return table.assign(site=np.random.default_rng(0).choice([*"nnneesw"], len(table)))

    train, test = sited(blobs(rows, 0)), sited(blobs(1500, 1))
    odd = pd.concat([sited(blobs(400, 2, shift=1.5)), sited(blobs(400, 3)).eval("f5 = 4 * f5")])
    caught = []
    for name, meta in (("with", []), ("without", ["site"])):
        own = ood_core.build(train=train, test=test, meta=meta, out=tmp_path / name, layouts=False)
        caught.append(Scorer(own).score(odd)["flagged"].mean())
    assert caught[0] > caught[1] - 0.05 > 0.3


def test_a_gap_outranks_the_odd_cells_of_a_few_rows_with_heavy_tails(tmp_path):
    benign = load_breast_cancer(as_frame=True).frame.query("target == 1").drop(columns="target")
    own = ood_core.build(train=benign[:170], test=benign[170:], out=tmp_path / "s", layouts=False)
    assert Scorer(own).score(benign.assign(**{"mean area": np.nan}))["flagged"].all()


def test_a_category_that_one_table_lacks_is_metadata_and_later_a_refusal(scorer):
    sources = Sources(members(200, 0), oods=[("odd", NEW[:50].drop(columns="branch"))])
    made = draft(sources, BuildOptions(name="t"))
    assert [*made.plan.provenance["table"]["categories"]] == ["plan"]
    assert any("lacks branch, so that is kept as metadata" in each for each in made.warnings)
    with pytest.raises(ExplorerError, match=r"lacks .* branch.*or build with it under `meta="):
        scorer.score(NEW.drop(columns="branch"))


def test_a_file_a_frame_and_a_pack_agree(study, scorer, tmp_path):
    rows = NEW[:200].assign(branch="10", plan=NEW["plan"].mask(NEW.index % 9 == 0))
    rows.rename(columns=str.upper).iloc[:, ::-1].to_csv(tmp_path / "new.csv", sep=";", index=False)
    card = ood_core.pack(study, tmp_path / "d.ood")
    expected = scorer.score(rows.astype({"plan": "category"}))["verdict"].tolist()
    assert Scorer(tmp_path / "d.ood").score(tmp_path / "new.csv")["verdict"].tolist() == expected
    assert card["holds"].startswith("no training row")


def test_a_category_still_slices_and_sets_thresholds(study, scorer):
    assert set(study.metadata["branch"]) == {"01", "02", "10"}
    flagged = scorer.score(NEW, Judge(per="plan"))["flagged"]
    assert flagged.mean() == pytest.approx(0.05, abs=0.025)


def test_a_table_of_categories_alone_makes_a_study(tmp_path):
    table = members(600, 0)[["plan", "branch", "label"]]
    built = ood_core.build(train=table, out=tmp_path / "s", layouts=False)
    assert Scorer(built).score(table[:20].assign(plan="gold"))["flagged"].all()
    assert Scorer(built).score(NEW[["plan", "branch"]])["flagged"].mean() < 0.1


def test_a_category_that_is_new_in_the_id_rows_is_refused():
    sources = Sources(members(200, 0), members(200, 1).assign(branch="77"))
    with pytest.raises(ExplorerError, match=r"have a branch that no training row has.*meta="):
        draft(sources, BuildOptions(name="t"))


def test_each_regression_and_its_left_out_guesses_are_scikit_learns():
    terms, dropped, kept = np.random.default_rng(0).normal(size=(40, 5)), [1, 2], [0, 3, 4]
    targets = terms[:, :2] + terms[:, 3:]
    weights, guesses = _Regressions(terms).without(np.array(dropped), targets)
    peer = Ridge(RIDGE).fit(terms[:, kept], targets)
    np.testing.assert_allclose(terms @ weights[:-1] + weights[-1], peer.predict(terms[:, kept]))
    others = Ridge(RIDGE).fit(terms[1:, kept], targets[1:])
    np.testing.assert_allclose(guesses[:1], others.predict(terms[:1, kept]))
