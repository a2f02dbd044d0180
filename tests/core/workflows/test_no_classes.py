"""Rows with no labels, with one class, or with several labels each."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ood_core
from ood_core import ExplorerError, Judge, Scorer, export
from ood_core.inputs.options import BuildOptions
from ood_core.inputs.sources import Sources
from ood_core.rows.labels import labels_in
from ood_core.workflows.build.drafting import draft
from tests.own_examples import CENTRES, CLASSES, blobs, colour_folder, run


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plain(rows, seed, shift=0):
    return blobs(rows, seed, shift).drop(columns="label")


def tagged(rows, seed):
    """Each label moves a row along a feature of its own, and has a logit."""
    random = np.random.default_rng(seed)
    marks = random.random((rows, 3)) < 0.4
    marks[~marks.any(axis=1), 0] = True
    features = 2 * marks @ CENTRES + random.normal(size=(rows, 6))
    table = pd.DataFrame(features).add_prefix("f")
    table[[f"logit_{name}" for name in CLASSES]] = features[:, :3] - 3
    return table.assign(label=[";".join(CLASSES[row]) for row in marks]), marks


def build(**sources):
    return ood_core.build(**{"out": "study", "layouts": False} | sources)


def drafted(train, test=None, **options):
    return draft(Sources(train, test), BuildOptions(name="t", **options))


def kinds(study):
    return {key: info.uncertainty.short for key, info in study.manifest.indicators.items()}


def test_a_table_without_labels_goes_the_whole_way(capsys):
    far, new = plain(250, 2, -4), plain(1000, 3)
    study = build(train=plain(300, 0), test=plain(1500, 1), ood={"far": far})
    assert "Classes:       none, so there is EU but no AU" in capsys.readouterr().out
    assert set(kinds(study).values()) == {"EU"} and "AU is doubt" in study.caveats[0]
    assert set(export(study).query("set == 'far'")["verdict"]) == {"epistemic"}
    better = ood_core.improve(study, plain(30, 4, 1.5), plain(30, 5, -1), "better", remedy="all")
    for each in (study, better.study):
        assert ood_core.pack(each, f"{each.name}.ood")["classes"] == []
        verdicts = Scorer(f"{each.name}.ood").score(new)
        assert verdicts["flagged"].mean() == pytest.approx(0.05, abs=0.03)
        assert set(verdicts["predicted"]) == {""}
        assert ood_core.monitor(f"{each.name}.ood", new, far)["alarm"].tolist() == [False, True]
    new.to_csv("new.csv")
    for command in ("report study", "choose study", "calibrate study new.csv"):
        assert run(command) is None
    assert "ccuracy" not in capsys.readouterr().out
    with pytest.raises(ExplorerError, match="no pair: choose best"):
        export("study", Judge("best_pair"))


def test_embeddings_of_many_unnamed_kinds_are_not_taken_for_one_cloud():
    random = np.random.default_rng(0)
    kinds = random.normal(size=(60, 16))
    train, test, new = (
        np.resize(own, (rows, 16)) + random.normal(0, 0.35, (rows, 16))
        for own, rows in ((kinds[:40], 800), (kinds[:40], 500), (kinds[40:], 200))
    )
    scorer = Scorer(build(train=train, test=test))
    assert scorer.score(new)["flagged"].mean() > 0.9
    assert scorer.score(new, Judge("mahalanobis_unit"))["flagged"].mean() < 0.6


def test_one_class_is_none_and_other_labels_are_not_id():
    test = blobs(90, 1).assign(label=["ok"] * 80 + ["fraud"] * 10)
    made = drafted(blobs(90, 0).assign(label="ok"), test)
    assert made.facts["Classes"].startswith("only ok") and "Accuracy" not in made.facts
    assert len(made.plan.sets[0]) == 80 and "(fraud), and are left out" in made.warnings[0]


def test_a_few_tight_clumps_are_kinds_of_row_and_many_are_objects():
    random = np.random.default_rng(0)
    for clumps, are_objects in ((12, False), (150, True)):
        rows = np.resize(random.normal(0, 9, (clumps, 8)), (600, 8)) + random.normal(
            0, 0.1, (600, 8)
        )
        assert ("Groups" in drafted(rows).facts) == are_objects


def test_a_column_that_looks_like_the_classes_is_asked_about():
    table = blobs(90, 0).rename(columns={"label": "target"})
    with pytest.raises(ExplorerError, match="no column called label, but has target"):
        drafted(table)
    assert drafted(table, meta=["target"]).plan.classes == ("",)
    assert len(drafted(table, label="target").plan.classes) == 3


def test_logits_without_labels_keep_their_classes_and_claim_no_accuracy():
    train, test = (blobs(90, seed, logits=True).drop(columns="label") for seed in (0, 1))
    made = drafted(train, test)
    assert list(made.plan.classes) == list(CLASSES) and "Accuracy" not in made.facts
    predicted = train.filter(like="logit").to_numpy().argmax(axis=1)
    assert np.array_equal(made.plan.train.outputs.labels, predicted)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["ash", "ash;birch", "birch; cedar"], ["ash", "birch", "cedar"]),
        (["b|a", "a", "c"], ["a", "b", "c"]),
        (["['a', 'b']", "['b']", "[]"], ["a", "b"]),
        (["3 10", "10", "2"], ["2", "3", "10"]),
        (["Portland, OR", "Portland, ME", "Salem, OR"], None),
        (["animal", "animal|cat", "animal|dog"], None),
        (["missile", "projectile, missile", "tench, Tinca tinca", "hen, fowl"], None),
        (["dog", "hot dog"], None),
    ],
)
def test_several_labels_are_told_from_classes_with_such_names(labels, expected):
    assert labels_in(labels) == (expected or sorted(labels))
    assert labels_in(labels, named=labels) == sorted(labels)


def test_several_labels_get_joint_energy_however_they_are_written():
    (train, marks), (test, _) = tagged(200, 0), tagged(300, 1)
    study = build(train=train, test=test)
    assert study.manifest.labels == tuple(CLASSES) and not study.has_classes
    assert [key for key, kind in kinds(study).items() if kind == "AU"] == ["joint_energy"]
    logits = test.filter(like="logit")
    by_hand = -np.log(1 + np.exp(logits)).sum(axis=1)
    np.testing.assert_allclose(study.scores("joint_energy"), by_hand, rtol=1e-5)
    ood_core.pack(study, "d.ood")
    verdicts = Scorer("d.ood").score(test.assign(**dict.fromkeys(logits, -9.0)))
    assert verdicts["flagged"].all() and set(verdicts["predicted"]) == {""}

    bare, names = train.drop(columns="label"), [f"tag_{name}" for name in CLASSES]
    shares = train.rename(columns=lambda name: name.replace("logit", "prob"))
    shares[[f"prob_{name}" for name in CLASSES]] = expit(train.filter(like="logit"))
    for table, options in (
        (train.assign(label=train["label"].str.split(";")), {}),
        (train.assign(label=train["label"].str.split(";").map(str)), {}),
        (bare.join(pd.DataFrame(marks.astype(int), columns=names)), {"label": "tag_*"}),
        (bare.join(pd.DataFrame(marks, columns=CLASSES)), {"label": "ant,bee,cat"}),
        (shares, {}),
    ):
        plan = drafted(table, test if table is not shares else None, **options).plan
        assert list(plan.labels) == list(CLASSES) and plan.train.outputs.features.shape[1] == 6
        own = train.filter(like="logit").to_numpy()[plan.train.positions].reshape(-1, 3)
        np.testing.assert_allclose(plan.train.outputs.logits, own, atol=1e-4)
    arrays = {"features": train.iloc[:, :6].to_numpy(), "labels": marks}
    assert list(drafted(arrays).plan.labels) == ["0", "1", "2"]


@pytest.mark.slow
def test_pictures_without_classes_and_a_loader_with_several_labels(tmp_path):
    import torch

    from tests.live_examples import Net, colours

    for name, each, seed in (("train", 40, 0), ("test", 60, 1)):
        colour_folder(tmp_path / name, each, seed, classes=["good"])
    colour_folder(tmp_path / "odd", 10, 2, classes=["red", "green"])
    study = build(model=Net(), size=8, mean=0, std=1, train="train/good", test="test/good")
    assert set(kinds(study).values()) == {"EU"}
    assert Scorer(study, model=Net()).score("odd/green")["flagged"].all()

    def several(rows, seed):
        pixels, labels = colours(rows, seed)
        marks = torch.eye(3)[labels]
        marks[::2, 0], pixels[::2, 0] = 1, pixels[::2].amax(1)
        return pixels, marks

    own = {"train": several(60, 0), "test": several(90, 1), "classes": list(CLASSES)}
    study = build(model=Net(), out="several", **own)
    assert study.manifest.labels == tuple(CLASSES) and "ant;bee" in set(study.rows["label"])
    with torch.no_grad():
        by_hand = -torch.nn.functional.softplus(Net().eval()(own["test"][0])).sum(1)
    np.testing.assert_allclose(study.scores("joint_energy"), by_hand, rtol=1e-4)


@pytest.mark.slow
def test_sentences_without_classes(tmp_path):
    from tests.text_examples import sentences, tiny_model

    train, test, sport = (
        sentences([topic], 100, seed)[["said"]]
        for seed, topic in enumerate(["bank", "bank", "sport"])
    )
    model = tiny_model(tmp_path / "model", classes=("good", "bad"))
    study = build(train=train, test=test, text="said", model=str(model))
    assert set(kinds(study).values()) == {"EU"}
    assert Scorer(study).score(sport)["flagged"].mean() > 0.75
