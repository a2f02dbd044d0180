"""`build` and `calibrate` on tables: what they say, and the awkward data that must just work."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ood_core import ExplorerError, Judge, Scorer, export, open_study, report
from ood_core.base.stats.softmax import softmax
from ood_core.inputs.heads import fit_head
from ood_core.study.amending import save_judge
from ood_core.workflows.build.calibrating import replace_inside
from ood_ui.cli.building import spread_lists
from tests.own_examples import blobs, built, drafted, run


def test_the_summary_says_what_was_understood(tmp_path):
    train, test = blobs(90, 0, logits=True).assign(note="x"), blobs(300, 1, logits=True)
    draft = drafted(tmp_path, train, test, far=blobs(200, 2, 5, logits=True))
    predicted = test.filter(like="logit_").idxmax(axis=1).str.removeprefix("logit_")
    assert f"{(predicted == test['label']).sum()} of 300" in draft.facts["Accuracy"]
    assert draft.facts["Classes"] == "3: ant, bee, cat"
    assert draft.facts["Features"] == "6: f0, f1, f2, f3, f4, f5"
    assert draft.facts["Metadata"] == "note"
    assert draft.plan.calibrated and not draft.warnings


def test_it_warns_of_chance_and_leaks(tmp_path):
    train = blobs(90, 0, logits=True)
    test = pd.concat([train[:7], blobs(83, 1, logits=True)])
    test["label"] = np.random.default_rng(0).permutation(test["label"])
    said = " ".join(drafted(tmp_path, train, test).warnings)
    assert "near chance" in said
    assert "7 of 90 test rows are also training rows" in said


def test_swapped_logits_and_classes_that_look_alike_are_refused(tmp_path):
    swap = {"logit_ant": "logit_bee", "logit_bee": "logit_ant"}
    with pytest.raises(ExplorerError, match="in the order bee, ant, cat, the accuracy"):
        drafted(tmp_path, blobs(90, 0, logits=True).rename(columns=swap))
    with pytest.raises(ExplorerError, match="may be one class"):
        drafted(tmp_path, blobs(90, 0).replace({"label": {"bee": "Ant."}}))


def test_arrays_with_numbered_logits_take_their_order_from_classes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["train", "test", "one", "two"]):
        table = blobs(90, seed, logits=True)
        logits = table.filter(like="logit_").to_numpy()[:, ::-1]
        features = table.filter(like="f").to_numpy()
        np.savez(name, features=features, logits=logits, labels=table["label"].tolist())
    flags = "--ood one.npz night=two.npz --classes cat bee ant --out study --no-layouts"
    assert run(f"build --train train.npz --test test.npz {flags}") is None
    study = open_study("study")
    assert study.ood_sets == ["one", "night"] and study.accuracy.share > 0.8
    verdicts = Scorer(study).score({"features": features, "logits": logits})
    assert (verdicts["predicted"] == table["label"]).mean() > 0.9


@pytest.mark.parametrize("classes", [2, 3])
def test_the_linear_head_is_scikit_learns(classes):
    features = blobs(90, 0).filter(like="f").to_numpy() * [1, 1e6, 1, 1, 1, 0] + 5
    labels = (features[:, 0].argsort().argsort() * classes) // 90
    peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(features, labels)
    ours = softmax(fit_head(features, labels)(features))
    np.testing.assert_allclose(ours, peer.predict_proba(features), atol=1e-6)


def test_a_head_on_wide_features_is_kept_from_overfitting():
    random = np.random.default_rng(0)
    labels = np.arange(4000) % 4
    features = 0.15 * random.normal(size=(4, 200))[labels] + random.normal(size=(4000, 200))
    seen, unseen = slice(600), slice(600, None)
    usual = make_pipeline(StandardScaler(), LogisticRegression()).fit(features[seen], labels[seen])
    ours = softmax(fit_head(features[seen], labels[seen])(features[unseen]))
    theirs = usual.predict_proba(features[unseen])
    assert log_loss(labels[unseen], ours) < 0.7 * log_loss(labels[unseen], theirs)


def test_the_order_of_a_file_changes_nothing(tmp_path):
    train = blobs(300, 0)
    first = export(built(tmp_path, train)).set_index("id")
    second = export(built(tmp_path, train[::-1])).set_index("id").loc[first.index]
    assert first["role"].tolist() == second["role"].tolist()
    np.testing.assert_allclose(first["score_ood_free"], second["score_ood_free"], rtol=1e-4)


def test_without_oods_unlabelled_rows_get_verdicts_and_no_metrics(tmp_path):
    new = pd.concat([blobs(30, 2), blobs(30, 3, shift=8)]).drop(columns="label")
    study = built(tmp_path, blobs(300, 0), blobs(300, 1), new)
    rows = export(study).query("set == 'unlabelled'")
    flagged = (rows["verdict"] != "none").to_numpy()
    assert flagged[30:].all() and flagged[:30].sum() < 6
    assert rows["is_ood"].isna().all() and report(study).empty
    assert "ood_free" in study.detectors and "ensemble" not in study.detectors
    assert study.manifest.indicators["odin"].title == "ODIN (temperature only)"


def wide(rows, width, classes, seed):
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    centres = 3 * np.random.default_rng(0).normal(size=(classes, width))
    features = centres[labels] + random.normal(size=(rows, width))
    return pd.DataFrame({"label": labels, "features": list(features)})


def times(table, factor):
    return table.assign(**(table.filter(like="f") * factor))


NAMES = {"ant": "猫 <b>*x*</b>", "bee": "=1+1", "cat": "قط/a=b"}
AWKWARD = {
    "more features than rows": lambda seed: wide(30, 120, 3, seed),
    "one feature": lambda seed: blobs(90, seed)[["f0", "label"]],
    "constant and duplicate columns": lambda seed: blobs(90, seed).eval("same = f0").assign(one=1),
    "duplicate rows": lambda seed: pd.concat([blobs(30, seed)] * 4),
    "a class of two rows": lambda seed: pd.concat([blobs(90, seed), blobs(2, 9).assign(label="z")]),
    "a thousand classes": lambda seed: wide(2000, 8, 1000, seed),
    "features in the millions": lambda seed: times(blobs(90, seed), 5e6),
    "tiny features": lambda seed: times(blobs(90, seed), 1e-9),
    "any script and markup": lambda seed: blobs(90, seed).replace({"label": NAMES}),
    "six rows": lambda seed: blobs(6, seed),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_simply_work(tmp_path, case):
    train, far = AWKWARD[case](1), AWKWARD[case](2)[:210]
    far = times(far, 30)
    study = built(tmp_path, train, far=far)
    rows = export(study)
    assert set(study.classes) == set(train["label"].astype(str))
    assert np.isfinite(rows.filter(regex="^(score|p)_").to_numpy()).all()
    assert report(study).query("detector == 'mahalanobis'")["auroc"].item() > 90
    again = Scorer(study).score(far)
    assert again["verdict"].tolist() == rows.query("set == 'far'")["verdict"].tolist()


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda table: table.drop(columns="f3"), "far.csv lacks the training table's column f3"),
        (lambda table: table.assign(f6=1.5), "far.csv has a column f6"),
        (lambda table: table.assign(f1=np.inf), "far.csv, row 1, column f1 is infinite"),
        (lambda table: table[:0], "far.csv"),
    ],
)
def test_bad_input_leaves_no_study(tmp_path, monkeypatch, spoil, complaint):
    monkeypatch.chdir(tmp_path)
    blobs(90, 0).to_csv("train.csv")
    spoil(blobs(30, 1)).to_csv("far.csv")
    assert complaint in run("build --train train.csv --ood far.csv --out study")
    assert not (tmp_path / "study").exists()


def test_a_cancelled_build_leaves_the_old_study(tmp_path):
    old = built(tmp_path, blobs(90, 0))

    def cancel(task, done):
        if task == "Writing the study":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        drafted(tmp_path, blobs(120, 1)).build(old.folder, cancel, layouts=False)
    assert open_study(old.folder).manifest == old.manifest


def test_slow_layouts_are_started_and_not_waited_for(tmp_path, monkeypatch):
    started = []
    monkeypatch.setattr("ood_core.workflows.build.drafting.start_layouts", started.append)
    study = drafted(tmp_path, blobs(90, 0)).build(tmp_path / "study")
    assert study.projections == ["pca"] and started == [study]


def test_a_flag_takes_several_values():
    given = "build --ood a b=c --train t --mean 1 -2 --ood=d e"
    spread = "build --ood a --ood b=c --train t --mean 1 --mean -2 --ood=d --ood e"
    assert spread_lists(given.split()) == spread.split()


def test_calibrating_loosens_thresholds_that_were_too_tight(tmp_path):
    train = blobs(900, 0, logits=True)
    for name in ("ant", "bee", "cat"):  # a classifier that has learnt these rows by heart
        train[f"logit_{name}"] += 20 * (train["label"] == name)
    study = built(tmp_path, train, far=blobs(210, 1, 4, logits=True).assign(id=range(210)))
    study = save_judge(study, Judge("odin", 0.1))
    fresh, before = blobs(2000, 2, logits=True), export(study).query("set == 'far'")
    assert "Uncalibrated" in study.caveats[0]
    assert Scorer(study).read(fresh).ranked.verdicts(study.manifest.judge).flagged.mean() > 0.5

    pd.concat([blobs(1500, 3, logits=True), train[:40]]).to_csv(tmp_path / "unseen.csv")
    study, warnings = replace_inside(Scorer(study), tmp_path / "unseen.csv")
    assert not study.caveats and "40 of 1,540 rows" in warnings[0]
    assert Scorer(study).score(fresh)["flagged"].mean() == pytest.approx(0.1, abs=0.04)
    kept = ["id", "role", "label", "predicted", "score_pca"]
    after = export(study).query("set == 'far'")
    assert after[kept].to_numpy().tolist() == before[kept].to_numpy().tolist()


def test_seen_rows_cannot_calibrate(tmp_path):
    study = built(tmp_path, blobs(90, 0, logits=True))
    with pytest.raises(ExplorerError, match="unseen rows"):
        replace_inside(Scorer(study), tmp_path / "train.parquet")
    assert open_study(study.folder).manifest == study.manifest


def test_the_wrong_file_does_not_replace_a_calibration(tmp_path):
    study = built(tmp_path, blobs(90, 0), blobs(300, 1), far=blobs(300, 2, 5))
    blobs(30, 3).to_csv(tmp_path / "few.csv")
    for name, complaint in (("far.parquet", "this study's OODs"), ("few.csv", "12 calibration")):
        with pytest.raises(ExplorerError, match=complaint):
            replace_inside(Scorer(study), tmp_path / name)
    blobs(300, 4, 5).to_csv(tmp_path / "strange.csv")
    with pytest.raises(ExplorerError, match="come to accept outliers"):
        replace_inside(Scorer(study), tmp_path / "strange.csv")
    assert open_study(study.folder).manifest == study.manifest


def test_it_warns_of_repeated_ids_and_shared_rows(tmp_path):
    train, test = blobs(90, 0), blobs(300, 1)
    assert "89 ids" in drafted(tmp_path, train.assign(id="same")).warnings[0]
    assert "300 of 300 rows" in drafted(tmp_path, train, test, same=test).warnings[0]


def test_five_hundred_rows_alone_are_enough_to_flag_outliers(tmp_path):
    assert Scorer(built(tmp_path, blobs(500, 0))).score(blobs(50, 1, 9))["flagged"].all()
