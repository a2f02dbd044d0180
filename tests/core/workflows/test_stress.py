"""Damaged rows: their figures against `score`'s, and what becomes of them as a study changes."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

import ood_core
from ood_core import ExplorerError, Judge, Scorer, export, open_study, stress
from ood_core.analysis.blind_spots import BlindSpots, Ways, explain_damaged
from ood_core.analysis.sweeps import Examiner
from ood_core.base.progress import silent
from ood_core.inputs.pictures.damage import damaged_picture
from ood_core.inputs.registry import restore_extractor
from ood_core.study.marks import MARKS_FILE, Mark, write_marks
from ood_core.workflows.stress import DAMAGED_ROWS, damaged_features, sample_of
from tests.core.analysis.test_distortions import NET
from tests.core.inputs import test_estimators as estimators
from tests.core.inputs.test_categories import members
from tests.own_examples import blobs, built, colour_folder, run
from tests.text_examples import text_study

TRAIN, TEST = (members(1200, seed).rename(columns={"email": "id"}) for seed in (0, 1))


def keener(row, strength):
    row["visits"] += 3 * strength
    return row


def build(out, test=TEST):
    return ood_core.build(train=TRAIN, test=test, out=out, layouts=False, progress=silent)


@pytest.fixture(scope="module")
def stressed(tmp_path_factory):
    study = build(tmp_path_factory.mktemp("members") / "study")
    before = export(study)
    stress(study, damage=keener, progress=silent)
    pd.testing.assert_frame_equal(export(open_study(study.folder)), before)
    return study


@pytest.fixture
def few_rows(monkeypatch):
    monkeypatch.setattr("ood_core.workflows.stress.SAMPLE", 16)


@pytest.fixture
def copied(stressed, tmp_path):
    return open_study(shutil.copytree(stressed.folder, tmp_path / "study"))


@pytest.mark.parametrize(
    "judge", [None, Judge("energy", 0.2), Judge("each"), Judge("knn", 0.1, per="branch")], ids=str
)
def test_the_figures_are_those_of_scoring_the_same_rows_by_hand(stressed, judge):
    table = stress(stressed, judge).table.set_index(["kind", "strength"])
    sample = TEST.set_index("id").loc[stressed.rows["id"][sample_of(stressed)]]
    tested = export(stressed).query("role == 'test'")["id"]
    assert len(sample) == 400 and sample.index.isin(tested).all()
    by_hand = {
        ("clean", 0): TEST.set_index("id").loc[tested],
        ("original", 0): sample,
        ("keener", 2): sample.assign(visits=sample["visits"] + 6),
    }
    for name, rows in by_hand.items():
        said = Scorer(stressed).score(rows, judge)
        wrong, line = said["predicted"] != rows["label"], table.loc[name]
        expected = (~wrong).mean(), said["flagged"].mean(), (wrong & ~said["flagged"]).mean()
        assert (line["accuracy"], line["flagged"], line["silent"]) == pytest.approx(expected)
    assert (table["silent_high"] - table["silent_low"]).max() < 0.1


def test_kinds_are_ranked_by_silent_errors_and_harmless_alarms_are_named(stressed, capsys):
    assert run(f"stress {stressed.folder} --json") is None
    table = pd.DataFrame(json.loads(capsys.readouterr().out)["sets"])
    assert [*table["kind"][:3]] == ["clean", "original", "keener"]
    worst = table[2:].groupby("kind", sort=False)["silent"].max()
    assert worst.is_monotonic_decreasing
    assert {*worst.index} == {"keener", "gaps", "zeros", "units", "noise", "swap", "unseen"}
    # Only the visits bear on the label, so a new branch changes no answer, and is flagged.
    assert table.query("kind == 'unseen'")["harmless_alarms"].all()
    assert not table.query("kind == 'keener'")["harmless_alarms"].any()
    found = BlindSpots(stressed)
    assert found.worst_column(found.spots["zeros", 1]).startswith("Where visits is changed")
    assert not found.worst_column(found.spots["keener", 3])
    assert run(f"stress {stressed.folder}") is None
    assert "worst blind spot is keener" in " ".join(capsys.readouterr().out.split())


def test_a_damaged_row_has_the_reason_that_it_would_have_as_a_new_one(stressed):
    found, judge = BlindSpots(stressed), Judge("best")
    spot = found.spots["keener", 3]
    row = spot.rows[spot.is_wrong & ~found.originals.is_wrong][0]
    original = TEST[TEST["id"] == stressed.rows["id"][found.damaged.originals[row]]]
    visits = original["visits"].item()
    assert found.damaged.table["text"][row] == f"visits: {visits:g} → {visits + 9:g}"
    new = Examiner(Scorer(stressed)).examine(original.assign(visits=visits + 9))
    assert explain_damaged(stressed, judge, row).sentence == new.explanation(judge, 0).sentence
    went, at = Ways.of(found, "keener", "pca"), spot.rows.tolist().index(row)
    assert went.places[at, -1] == pytest.approx(new.places("pca")[0])
    ever = np.any([found.spots["keener", each].is_flagged for each in (1, 2, 3)], axis=0)
    assert ((went.first > 0) == ever).all()


def test_an_interrupted_run_carries_on_and_leaves_the_study_as_it_was(stressed, copied):
    (copied.part("view") / "damaged.parquet").unlink()
    tasks = []

    def stop_at_noise(task, done):
        if "Noise" in task:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stress(copied, progress=stop_at_noise)
    assert copied.damaged is None
    table = stress(copied, progress=lambda task, done: tasks.append(task)).table
    assert "Noise" in str(tasks) and "Gaps" not in str(tasks)
    whole = stress(stressed).table.query("kind != 'keener'").reset_index(drop=True)
    pd.testing.assert_frame_equal(table, whole)


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda row, strength: row, "cannot be called '<lambda>'"),
        ({"gaps": keener}, "my_gaps"),
        ({"lost": lambda row, strength: None}, "gives a NoneType"),
        ({"fewer": lambda row, strength: row.drop("age")}, "same columns"),
        ("fog", "functions of a row"),
        ([keener, keener], "have one name"),
    ],
)
def test_a_mistake_in_ones_own_damage_is_named(stressed, damage, said):
    with pytest.raises(ExplorerError, match=said):
        stress(stressed, damage=damage, progress=silent)


def test_they_last_while_the_rows_and_scores_do_and_go_with_a_word(copied, caplog):
    table, by_knn = stress(copied).table, stress(copied, Judge("knn")).table
    pd.testing.assert_frame_equal(BlindSpots(again := build(copied.folder)).table, table)
    again = ood_core.add(again, ood={"old": TEST[:50].assign(age=200)}, layouts=False)
    assert BlindSpots(again, Judge("knn")).table.equals(by_knn)
    table = BlindSpots(again).table
    scored = again.add_score("mine", np.arange(len(again)))
    pd.testing.assert_frame_equal(BlindSpots(scored).table, table)
    with pytest.raises(ExplorerError, match="holds as numbers"):
        stress(scored, Judge("mine"))
    later = members(300, 5).rename(columns={"email": "id"}).assign(score_mine=1.0)
    assert ood_core.calibrate(scored, later, layouts=False, progress=silent).damaged is None
    assert "damaged rows belong to the study as it was" in caplog.text


def test_calibrating_keeps_the_copies_of_rows_that_are_still_test_rows(copied, caplog):
    more = members(300, 5).rename(columns={"email": "id"})
    later = pd.concat([more.assign(id="new-" + more["id"]), TEST[100:]])
    done = ood_core.calibrate(copied, later, layouts=False, progress=silent)
    damaged, spot = done.damaged, BlindSpots(done).spots["keener", 2]
    ids = done.rows["id"][damaged.originals[spot.rows]]
    tested = {*export(done).query("role == 'test'")["id"]}
    assert {*ids} == {*copied.rows["id"][sample_of(copied)]} & tested
    assert f"kept of the {len(ids)} of their 400" in caplog.text and len(ids) < 400
    rows = TEST.set_index("id").loc[ids]
    fresh = Examiner(Scorer(done)).examine(rows.assign(visits=rows["visits"] + 6))
    assert (fresh.new.ranked.verdicts(done.manifest.judge).flagged == spot.is_flagged).all()
    features = damaged_features(done, make=False)[spot.rows]
    assert features == pytest.approx(fresh.new.outputs.features)
    distances = damaged.neighbourhoods(spot.rows).distances
    assert distances == pytest.approx(fresh.near.distances, rel=0.003)


def test_marked_damaged_rows_teach_improve_and_their_originals_leave_the_figures(copied, tmp_path):
    before = stress(copied).spots["keener", 3]
    marked = before.silent_rows[:20]
    write_marks(copied.folder / MARKS_FILE, dict.fromkeys(copied.damaged.ids[marked], Mark.OUTLIER))
    done = ood_core.improve(copied, out=tmp_path / "better", remedy="examples", progress=silent)
    assert not any("no longer has" in remark for remark in done.remarks)
    assert (export(done.study)["role"][copied.damaged.originals[marked]] == "marked").all()
    after = BlindSpots(done.study).spots["keener", 3]
    assert len(after.rows) == 380 and after.silent.count < before.silent.count - 20
    rows = TEST.set_index("id").loc[copied.rows["id"][copied.damaged.originals[after.rows]]]
    said = Scorer(done.study).score(rows.assign(visits=rows["visits"] + 9))
    assert (said["flagged"] == after.is_flagged).all()


def test_a_classifier_that_came_as_columns_is_run_only_if_it_was_recovered(tmp_path, few_rows):
    tables = [blobs(300, seed, logits=True) for seed in (0, 1)]
    found = stress(built(tmp_path, *tables), progress=silent)
    assert not found.remarks and found.spots["swap", 3].lost > 0.1
    bent = [it.assign(logit_ant=np.tanh(it["logit_ant"])) for it in tables]
    (other := tmp_path / "bent").mkdir()
    with pytest.raises(ExplorerError, match="answers and not the classifier"):
        stress(built(other, *bent), progress=silent)


def test_a_model_of_ones_own_is_given_again_and_its_failures_are_told(tmp_path, few_rows):
    pipeline = estimators.pipeline_for(train := estimators.TRAIN)
    given = {"train": train, "test": estimators.TEST[:200], "out": tmp_path / "study"}
    study = ood_core.build(model=pipeline, **given, **estimators.QUICK)
    study = ood_core.add(study, unlabelled=estimators.TEST[200:220], layouts=False)  # it has it
    with pytest.raises(ExplorerError, match="give it again as `model=`"):
        stress(study.folder, progress=silent)
    found = stress(study, progress=silent)
    assert (
        found.originals.is_wrong
        == found.clean.is_wrong[np.searchsorted(found.clean.rows, sample_of(study))]
    ).all()
    assert any(it.startswith("New category") and "model fails" in it for it in found.remarks)


def test_without_labels_only_what_is_flagged_is_told(tmp_path, few_rows):
    study = built(tmp_path, blobs(150, 0), blobs(300, 1).drop(columns="label"))
    found = stress(study, progress=silent)
    assert found.table["accuracy"].isna().all() and found.table["silent"].isna().all()
    assert found.table["flagged"].max() > 0.5 and "no accuracy" in found.remarks[0]
    assert "nan" not in str(found) and "accuracy" not in str(found)


def test_any_damaged_picture_is_made_again_as_it_was_scored(tmp_path, monkeypatch):
    import torch

    monkeypatch.chdir(tmp_path)
    colour_folder("train", 15, 0)
    colour_folder("test", 20, 1)
    Path("tiny.py").write_text(NET)
    exec(NET, names := {})
    torch.save(names["net"]().state_dict(), "tiny.pt")
    model = "--model tiny.py:net --weights tiny.pt --size 8 --mean .5 --std .25 --no-layouts"
    assert run(f"build {model} --train train --test test --out study") is None
    study = open_study("study")
    stress(study, damage={"negative": lambda it, _: ImageOps.invert(it)}, progress=silent)
    damaged = study.damaged
    rows = [own[3] for own in damaged.sets.values()][1:]
    assert len(rows) == 33 and isinstance(damaged_picture(study, 0), Image.Image)
    again = Scorer(study).score([damaged_picture(study, row) for row in rows])
    assert again["score_energy"].to_numpy() == pytest.approx(damaged.ranked.table["energy"][rows])


def test_sentences_are_kept_as_they_were_scored(tmp_path, few_rows):
    study = text_study(tmp_path, progress=silent)
    found = stress(study, progress=silent)
    rows = np.concatenate([path[-1].rows[:2] for path in found.kinds])
    again = Scorer(study).score(found.damaged.table["text"][rows].tolist())
    scores = found.damaged.ranked.table["knn"][rows]
    assert len(found.kinds) == 5 and again["score_knn"].to_numpy() == pytest.approx(scores, 1e-3)


@pytest.mark.parametrize("name", ["fashion", "cifar10"])
def test_the_shipped_damage_is_what_the_network_makes_of_it(name, needs_data):
    needs_data(*["cifar10_test"] * (name == "cifar10"))
    study = open_study(name)
    found, damaged = stress(study), study.damaged
    assert len(found.kinds) == 10 and not found.remarks
    assert (damaged.originals[:400] == sample_of(study)).all()
    rows = np.concatenate([own[:3] for own in damaged.sets.values()])
    pictures = [damaged_picture(study, row) for row in rows]
    logits = restore_extractor(study, {}).read(pictures, DAMAGED_ROWS, silent).outputs.logits
    assert (logits.argmax(axis=1) == damaged.predicted[rows]).mean() > 0.97
