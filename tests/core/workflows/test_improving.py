"""Marks, remedies and the study that they make, on made-up tables and on `fashion`."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import pairwise_distances

import ood_core
from ood_core import ExplorerError, Scorer, compare, improve, open_study
from ood_core.base.progress import silent
from ood_core.base.stats.gaussians import EVENING, fit_whitening, whitened
from ood_core.detectors.indicators.examples import RIDGE, Examples
from ood_core.inputs.pictures.lookup import picture
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import Role
from ood_core.study.marks import MARKS_FILE, Mark, change_marks, read_marks
from ood_core.workflows.build.calibrating import replace_inside
from ood_core.workflows.improve.applying import check_destination
from ood_core.workflows.report.summary import Summary
from tests.made_study import made_study
from tests.own_examples import blobs, colour_folder, drafted, run

FEATURES = [f"f{at}" for at in range(6)]


def export(study):
    rows = ood_core.export(study)
    return rows.assign(flagged=rows.verdict != "none")


def lump(rows, seed, column="f4", shift=2.6):
    """A tight cloud at the edge of one class, most of which passes."""
    table = pd.DataFrame(np.random.default_rng(seed).normal(0, 0.4, (rows, 6)), columns=FEATURES)
    table["f0"] += 3
    table[column] += shift
    return table


def named(table, prefix):
    return table.assign(id=[f"{prefix}{at:03}" for at in range(len(table))])


def build(folder, **more):
    train, test = named(blobs(900, 0), "t"), named(blobs(2500, 1), "")
    options = {"layouts": False, **more}
    return ood_core.build(train=train, test=test, out=folder, **options)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    odd = pd.concat([lump(500, 2), lump(500, 2).head(50)])
    oods = {"odd": named(odd, "o"), "far": named(blobs(300, 3, shift=2.2)[FEATURES], "f")}
    return build(tmp_path_factory.mktemp("improving") / "old", ood=oods)


def ids(study, name, flagged, role="test"):
    rows = export(study)
    return rows["id"][(rows["set"] == name) & (rows.flagged == flagged) & (rows.role == role)]


@pytest.fixture(scope="module")
def done(study):
    marks = ids(study, "odd", False).head(10)
    return improve(study, marks, out=study.folder.parent / "new", remedy="examples")


def test_with_every_miss_marked_no_loss_is_claimed(done, study, tmp_path):
    assert not done.comparison.unprovable and "The catch goes" in str(done)
    misses = pd.concat([ids(study, name, False) for name in study.ood_sets])
    tried = improve(study, misses, out=tmp_path / "all", remedy="examples")
    assert tried.comparison.caught.before.share == 1
    assert f"{len(misses):,} of the {len(misses):,} misses are marked" in str(tried)
    assert "The catch goes" not in str(tried)
    both = compare(study, tried.study)
    assert "catch" not in {*both.checks["measure"]} and "are marked" in both.untested[0]


def test_a_pack_carries_the_examples(done, study, tmp_path):
    improved, new = open_study(study.folder.parent / "new"), lump(40, 9)
    assert "examples" in ood_core.pack(improved, tmp_path / "d.ood")["indicators"]
    ours, theirs = Scorer(tmp_path / "d.ood").score(new), Scorer(improved).score(new)
    assert ours["flagged"].mean() > 0.5 and ours["verdict"].equals(theirs["verdict"])


def test_a_remedy_for_a_study_that_has_changed_meanwhile_is_refused(study, tmp_path):
    """Its metadata, pictures and maps would be missing."""
    copy = open_study(shutil.copytree(study.folder, tmp_path / "old"))
    tried = improve(copy, ids(copy, "odd", False).head(10), remedy="examples")
    _ = copy.neighbourhoods, tried._tried.case.features.bank
    open_study(copy.folder).add_score("mine", np.arange(len(copy)))
    with pytest.raises(ExplorerError, match="built again meanwhile"):
        tried.write(tmp_path / "new", "new")
    assert not (tmp_path / "new").exists()


def test_a_second_opinion_is_not_taken_for_the_classifier(done, study, tmp_path):
    record = json.loads((done.study.folder / "study.json").read_text())
    record["provenance"]["second_opinion"] = {"spec": {"model": "timm/resnet18"}}
    folder = shutil.copytree(done.study.folder, tmp_path / "new")
    (folder / "study.json").write_text(json.dumps(record))
    check_destination(study, folder, overwrite=False)  # it is still this study's remedy
    page = Summary(open_study(folder), study.manifest.judge, (), silent)
    assert page.model.startswith("The model sorts rows")


def test_the_examples_score_is_kernel_ridge_regression():
    random = np.random.default_rng(0)
    known, examples, rows = (random.normal(at, 1, (n, 5)) for at, n in ((0, 200), (1, 9), (0, 50)))
    ours = Examples().learn(Outputs(known, known[:, :0], np.arange(200) % 2), examples)
    anchors = ours._placed(np.concatenate([known, examples]))
    theirs = KernelRidge(200 * RIDGE, kernel="precomputed")
    theirs.fit(np.exp(-pairwise_distances(anchors)), np.repeat([0, 1], [200, 9]))
    expected = theirs.predict(np.exp(-pairwise_distances(ours._placed(rows), anchors)))
    np.testing.assert_allclose(ours.score(Outputs(rows, rows[:, :0])), expected, atol=2e-3)
    assert np.isfinite(ours.score(Outputs(1e30 * rows, rows[:, :0]))).all()


@pytest.mark.parametrize("rows", [12, 300])
def test_whitening_gives_mahalanobis_lengths_under_a_shrunk_covariance(rows):
    points = np.random.default_rng(0).normal(size=(rows, 20)) * np.arange(1, 21)
    covariance = np.cov(points.T, bias=True)
    covariance += EVENING * np.trace(covariance) / 20 * np.eye(20)
    probes = np.random.default_rng(1).normal(size=(30, 20))
    ours = (whitened(probes, *fit_whitening(points, np.zeros(rows, int))) ** 2).sum(axis=1)
    ratios = ours / np.vecdot(probes, np.linalg.solve(covariance, probes.T).T)
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-4)


def test_examples_catch_fresh_outliers_and_keep_the_promise_on_false_alarms(study, done):
    old, new = Scorer(study), Scorer(done.study.folder)
    fresh = lump(1000, 9)
    assert new.score(fresh).flagged.mean() > old.score(fresh).flagged.mean() + 0.4
    chance = np.sqrt(0.05 * 0.95 * (1 / 1000 + 1 / 6000))  # of the calibration rows, and of these
    assert new.score(blobs(6000, 10)).flagged.mean() == pytest.approx(0.05, abs=3 * chance)
    own = export(done.study).query("set == 'odd'").head(500)
    np.testing.assert_array_equal(new.score(lump(500, 2)).flagged, own.flagged)


def test_marked_rows_and_their_copies_stop_being_test_rows_and_the_old_study_stays(study, done):
    before, after = export(open_study(study.folder)), export(done.study)
    marked = ids(study, "odd", False).head(10)
    copies = [f"o{500 + int(name[1:])}" for name in marked if int(name[1:]) < 50]
    assert copies
    assert set(after["id"][after.role != before.role]) == {*marked, *copies}
    assert set(after.role[after.role != before.role]) == {"marked"}
    assert before.equals(export(study))
    assert read_marks(done.study.folder / MARKS_FILE) == dict.fromkeys(marked, Mark.OUTLIER)


def test_before_and_after_are_counted_on_the_same_unmarked_rows(study, done):
    before, after = export(study), export(done.study)
    same = (after.role == "test") & (after["set"] == "odd")
    line = done.comparison.sets.set_index("set").loc["odd"]
    assert line.rows == same.sum()
    assert line.before == pytest.approx(100 * before.flagged[same].mean())
    assert line.after == pytest.approx(100 * after.flagged[same].mean())
    assert line.low < line.difference < line.high


@pytest.mark.parametrize("remedy", ["examples", "inliers", "all"])
def test_a_trial_shows_what_the_written_study_does(study, tmp_path, remedy):
    marks = ids(study, "odd", False).head(10), ids(study, "in", True).head(20)
    tried = improve(study, *marks, remedy=remedy).comparison
    written = improve(study, *marks, tmp_path / "new", remedy=remedy).study
    assert tried.sets.equals(compare(study, written.folder).sets)
    scored = Scorer(written.folder).score(blobs(2500, 1)).flagged
    np.testing.assert_array_equal(scored, export(written).flagged[:2500])
    assert len(written.train_rows) == 900 + 20 * (remedy != "examples")


@pytest.mark.slow
@pytest.mark.parametrize("role", [Role.CALIBRATION, Role.TEST])
def test_neither_test_rows_nor_calibration_rows_rank_the_remedies(tmp_path, role):
    def ranking(name, changed):
        made = made_study(tmp_path / name, {"near": 0.7, "far": -2}, changed)
        marks = made.rows["id"][(made.set_numbers == 1) & (made.roles == Role.WEIGHTS)][:8]
        return improve(made, marks).remedies

    pd.testing.assert_frame_equal(ranking("plain", None), ranking("changed", role))


def test_a_marked_calibration_row_goes_on_calibrating_and_teaches_nothing(study, tmp_path):
    alarms = ids(study, "in", True, "calibration")
    done = improve(study, inliers=alarms, out=tmp_path / "new")
    assert "inliers" in done.untried
    np.testing.assert_array_equal(done.study.roles, study.roles)
    assert any(f"{len(alarms)} marked rows set the thresholds" in each for each in done.remarks)


def test_a_marked_rows_whole_group_leaves_the_test_rows(tmp_path):
    def grouped(table, prefix):
        return named(table, prefix).assign(bag=[f"{prefix}{at // 4}" for at in range(len(table))])

    sources = {"train": grouped(blobs(400, 0), "t"), "test": grouped(blobs(1200, 1), "i")}
    oods = {"odd": grouped(lump(400, 2), "o")}
    made = ood_core.build(**sources, ood=oods, group="bag", out=tmp_path / "a", layouts=False)
    mark = ids(made, "odd", False).iloc[0]
    rows = export(improve(made, [mark], out=tmp_path / "b").study)
    assert list(rows.bag[rows.role == "marked"]) == [f"o{int(mark[1:]) // 4}"] * 4


def test_new_rows_teach_a_study_that_has_no_ood_set(tmp_path):
    plain = build(tmp_path / "plain")
    named(lump(15, 2), "").to_csv(tmp_path / "odd.csv", index=False)  # the iD rows have these ids
    done = improve(plain, tmp_path / "odd.csv", out=tmp_path / "new")
    assert done.remedy == "examples"
    assert "has not seen it" in done.remarks[0]
    np.testing.assert_array_equal(done.study.roles, plain.roles)
    assert Scorer(done.study).score(lump(500, 3)).flagged.mean() > 0.8


def test_rows_that_belong_stop_being_flagged(study, tmp_path):
    done = improve(study, inliers=lump(90, 4, "f5", -6), out=tmp_path / "new")
    fresh = lump(300, 5, "f5", -6)
    assert Scorer(study).score(fresh).flagged.mean() > 0.9
    assert Scorer(done.study).score(fresh).flagged.mean() < 0.3


def test_it_says_when_nothing_helps_and_why(tmp_path):
    made = build(tmp_path / "old", ood={"twins": named(blobs(2500, 7)[FEATURES], "o")})
    done = improve(made, ids(made, "twins", False).head(15))
    assert done.remedy is None
    assert str(done).startswith("No remedy clearly helps")
    assert "among the known classes" in done.reasons[0]


def test_misses_that_examples_could_cure_are_not_called_aleatoric(tmp_path):
    odd = {"odd": named(lump(500, 2), "o")}
    study = build(tmp_path / "old", ood=odd, indicators=["mahalanobis", "energy"])
    [reason] = improve(study, remedy="judge").reasons
    assert reason.startswith("odd") and "apart from the known classes" in reason


def test_a_second_round_keeps_the_first_examples_and_calibrate_keeps_both(done, tmp_path):
    again = improve(done.study, lump(10, 6, "f3"), out=tmp_path / "again", remedy="examples").study
    blobs(2500, 11).to_csv(tmp_path / "fresh.csv", index=False)
    calibrated = replace_inside(Scorer(again), tmp_path / "fresh.csv")[0]
    assert calibrated.manifest.judge == again.manifest.judge
    for column in ("f3", "f4"):
        assert Scorer(calibrated).score(lump(300, 8, column)).flagged.mean() > 0.6


def test_saved_marks_are_used_and_can_be_undone(study, tmp_path):
    folder = shutil.copytree(study.folder, tmp_path / "copy")
    marks = dict.fromkeys(ids(study, "odd", False).head(5), Mark.OUTLIER)
    change_marks(folder / MARKS_FILE, marks)
    undo = change_marks(folder / MARKS_FILE, {next(iter(marks)): None, '=a,"b"\n': Mark.INLIER})
    assert "1 marks are of rows that the study no longer has." in improve(folder).remarks
    change_marks(folder / MARKS_FILE, undo)
    assert read_marks(folder / MARKS_FILE) == marks


@pytest.mark.parametrize(
    "text",
    [
        "id\n007\no001\n",
        "\ufeffID;note\r\n007;a\r\n\r\n o001 ;b\r\n",
        "Id\tmark\n007\tOutlier\no001\toutlier\no002\tbelongs here\n",
        "007\no001\n",
    ],
)
def test_a_file_of_ids_is_read_as_people_save_it(study, tmp_path, text):
    (tmp_path / "ids.csv").write_bytes(text.encode())
    assert set(improve(study, tmp_path / "ids.csv")._tried.case.marks) == {"007", "o001"}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--outliers {at}/none.csv", "There is no file"),
        ("--outliers {at}/strange.csv", "No id in"),
        ("--outliers {at}/nameless.csv", "has no id column"),
        ("--outliers {at}/one.csv --inliers {at}/one.csv", "both an outlier and an inlier"),
        ("--outliers {at}/typo.csv", "has the mark outlyer"),
        ("--remedy inliers", "No row is marked as belonging"),
        ("--remedy magic", "There is no remedy"),
        ("--second-opinion default", "not at hand"),
        ("--out {study}", "name another folder"),
        ("--out {at}", "is not a study"),
    ],
)
def test_a_mistake_gets_one_sentence(study, tmp_path, flags, words):
    for name, text in {"strange": "id\nx\n", "nameless": "a,b\nc,d\n", "one": "id\no001\n"}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    (tmp_path / "typo.csv").write_text("id,mark\no001,outlyer\no002,inlier\n")
    assert words in run(f"improve {study.folder} {flags.format(at=tmp_path, study=study.folder)}")


def test_the_commands_print_json(study, tmp_path, capsys):
    export(study).query("set == 'odd' and not flagged").head(12).to_csv(tmp_path / "ids.csv")
    out = tmp_path / "new"
    assert run(f"improve {study.folder} --outliers {tmp_path}/ids.csv --out {out} --json") is None
    improved = json.loads(capsys.readouterr().out)
    gains = [line["gain"] for line in improved["remedies"]]
    assert gains == sorted(gains, reverse=True)
    assert run(f"compare {study.folder} {out} --json") is None
    assert json.loads(capsys.readouterr().out) == improved["comparison"]


def test_misses_given_back_as_an_ood_set_are_pointed_to_improve(tmp_path):
    odd = lump(400, 2)
    draft = drafted(tmp_path, blobs(300, 0), blobs(600, 1), odd=odd, misses=odd.head(250))
    assert any("250 of 250" in each and "improve" in each for each in draft.warnings)


def test_a_study_without_its_features_says_so(study, tmp_path):
    folder = shutil.copytree(
        study.folder, tmp_path / "bare", ignore=shutil.ignore_patterns("scor*")
    )
    with pytest.raises(ExplorerError, match="has no features"):
        improve(folder, ["o001"])


COLOURS = """
import torch
from torch import nn

def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 7))
"""


def tiny_backbone(folder):
    import torch
    from transformers import ConvNextImageProcessor, ResNetConfig, ResNetModel

    torch.manual_seed(0)
    ResNetModel(ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1])).save_pretrained(
        folder
    )
    ConvNextImageProcessor(size={"shortest_edge": 16}).save_pretrained(folder)
    return str(folder)


@pytest.mark.slow
def test_a_backbone_sees_what_the_classifier_forgets(tmp_path):
    from PIL import Image

    (tmp_path / "nets.py").write_text(COLOURS)
    for name, each, seed in (("train", 40, 0), ("test", 150, 1), ("odd", 80, 2)):
        colour_folder(tmp_path / name, each, seed)
    for path in (tmp_path / "odd").rglob("*.png"):  # the same colours, with the brightest on top
        pixels = np.asarray(Image.open(path))
        Image.fromarray(np.sort(pixels, axis=0)).save(path)
    sources = {"train": tmp_path / "train", "test": tmp_path / "test", "ood": [tmp_path / "odd"]}
    options = {
        "model": f"{tmp_path}/nets.py:network",
        "size": 12,
        "mean": (0, 0, 0),
        "std": (1, 1, 1),
        "layouts": False,
    }
    made = ood_core.build(**sources, **options, out=tmp_path / "old")
    done = improve(made, out=tmp_path / "new", second_opinion=tiny_backbone(tmp_path / "tiny"))
    assert done.comparison.caught.before.share < 0.1 < 0.45 < done.comparison.caught.after.share
    scored = Scorer(done.study.folder).score([Image.open(p) for p in done.study.rows.picture[-40:]])
    np.testing.assert_array_equal(scored.flagged, export(done.study).flagged[-40:])
    assert "second_knn" in replace_inside(Scorer(done.study), tmp_path / "test")[0].detectors


@pytest.mark.slow
def test_fifteen_marks_raise_the_catch_on_fashion_and_the_new_study_judges_pictures(tmp_path):
    fashion = open_study("fashion")
    missed = pd.concat([ids(fashion, name, False) for name in fashion.ood_sets])
    draws = [
        improve(fashion, missed.sample(15, random_state=n), remedy="examples") for n in range(3)
    ]
    assert np.mean([draw.comparison.caught.difference for draw in draws]) > 0.08
    assert draws[0].reasons[0].startswith("Shirt")
    new = draws[0].write(tmp_path / "new", "new")
    rows = np.arange(0, len(new), 100)
    scored = Scorer(new.folder).score([picture(new, row) for row in rows])
    np.testing.assert_array_equal(scored.flagged, new.verdicts().flagged[rows])
