"""A study's folder is written again only where nothing is lost, or with `overwrite`."""

import csv
import shutil

import numpy as np
import pandas as pd
import pytest

import ood_core
from ood_core import ExplorerError, Judge, export, open_study, report
from ood_core.study.amending import save_judge
from ood_core.study.marks import Mark, read_marks, write_marks
from tests.own_examples import blobs, run

BUILD = "build --train train.csv --out s --no-layouts --indicators knn,energy"
WHOLE = f"{BUILD} --test test.csv --ood far.csv"


def numbered(rows):
    return rows.assign(id=range(len(rows)), site=np.arange(len(rows)) % 2).replace(
        {"site": {0: "north", 1: "south"}}
    )


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Every file numbers its rows from 0, so ids repeat."""
    folder = tmp_path_factory.mktemp("original")
    tables = {"train": blobs(150, 0), "test": blobs(300, 1), "far": blobs(400, 2, 2)}
    for name, rows in {**tables, "other": blobs(150, 3), "more": blobs(390, 4)}.items():
        numbered(rows).to_csv(folder / f"{name}.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert run(WHOLE) is None
    return folder


@pytest.fixture
def study(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "work"))
    return open_study("s")


def mark(study, **ids):
    marks = {each: Mark(kind) for kind, own in ids.items() for each in own}
    write_marks(study.folder / "marks.csv", marks)


def marked_rows(folder):
    """By the set and the line of its file, which no numbering of ids changes."""
    study = open_study(folder)
    marks, rows = read_marks(study.folder / "marks.csv"), study.rows
    rows = rows[rows["id"].isin(list(marks))]
    return {(row.set, row.position): marks[row.id] for row in rows.itertuples()}


def test_a_rebuild_keeps_the_judge_and_each_mark_on_its_row(study):
    judge = Judge("knn", 0.1, per="site")
    save_judge(study, judge)
    mark(study, outlier=["5-2", "350"], inlier=["7"])
    before = marked_rows("s")
    assert run(f"{BUILD} --test test.csv --ood more.csv far.csv") is None
    assert open_study("s").manifest.judge == judge and len(open_study("s").ood_sets) == 2
    assert marked_rows("s") == before
    assert set(before) == {("far", 5), ("far", 350), ("in", 7)}


def test_the_same_file_may_be_read_in_another_way(study):
    assert run(WHOLE) is None and run(f"{WHOLE} --ignore f5") is None


@pytest.mark.parametrize(
    ("work", "command", "loss"),
    [
        (None, WHOLE.replace("train.csv", "other.csv"), "another study"),
        (None, f"{BUILD} --test test.csv", "far.csv"),
        ("calibration", WHOLE, "more.csv"),
        ("score", WHOLE, "your score"),
        ("marks", f"{WHOLE} --ignore f5", "1 of its marks"),
        ("judge", WHOLE.replace("knn,", "pca,"), "saved judge"),
        (None, "rebuild moons --no-layouts --out s", "another study"),
    ],
)
def test_a_build_that_would_lose_something_takes_overwrite(work, command, loss, study):
    assert run(WHOLE) is None  # so that it knows this folder's training file
    study = open_study("s")
    {
        "calibration": lambda: run("calibrate s more.csv --no-layouts"),
        "score": lambda: study.add_score("mine", np.arange(len(study))),
        "marks": lambda: mark(study, outlier=["7"]),
        "judge": lambda: save_judge(study, Judge("knn")),
    }.get(work, lambda: None)()
    before = open_study("s").manifest
    refusal = run(command)
    assert loss in refusal and "--overwrite" in refusal and open_study("s").manifest == before
    assert run(f"{command} --overwrite") is None
    assert open_study("s").manifest.build != before.build and not marked_rows("s")


def test_calibrate_moves_no_mark_to_another_row_and_loses_none(study):
    mark(study, outlier=["5-2", "350"], inlier=["7"])
    assert run("calibrate s more.csv --no-layouts") is None
    assert marked_rows("s") == {("far", 5): "outlier", ("far", 350): "outlier"}
    assert run("calibrate s test.csv --no-layouts") is None
    assert marked_rows("s") == {("far", 5): "outlier", ("far", 350): "outlier", ("in", 7): "inlier"}


def test_a_copy_with_a_score_has_the_marks_and_replaces_no_other_score(study):
    mark(study, outlier=["350"])
    values = np.arange(len(study))
    mark(study.add_score("mine", values, out="copy"), inlier=["7"])
    study.add_score("mine", -values, out="copy")
    assert marked_rows("copy") == {("far", 350): "outlier", ("in", 7): "inlier"}
    with pytest.raises(ExplorerError, match="your score"):
        study.add_score("other", values, out="copy")
    assert "mine" not in study.add_score("other", values, out="copy", overwrite=True).detectors


def test_improve_replaces_only_its_own_earlier_result(study):
    shutil.copytree("s", "plain")
    mark(study, outlier=[str(at) for at in range(300, 340)])
    improve = "improve s --remedy examples --out"
    assert run(f"{improve} better") is None and run(f"{improve} better") is None
    assert "another study" in run(f"{improve} plain")
    assert "another study" in run(WHOLE.replace("--out s", "--out better"))
    save_judge(open_study("better"), Judge("energy"))
    assert "saved judge" in run(f"{improve} better")
    assert run(f"{improve} better --overwrite") is None


IDS = ["=1+1", "'=1+1", "+a", "-5", "@x", "\tb", "'c", "plain"]


def test_marks_hold_no_formula_and_come_back_as_they_were(tmp_path):
    marks = dict.fromkeys(IDS, Mark.OUTLIER)
    write_marks(path := tmp_path / "marks.csv", marks)
    assert not pd.read_csv(path)["id"].str.match("[=+@\t-]").any()
    assert read_marks(path) == marks


def test_released_marks_are_read_as_they_were_written(tmp_path):
    with (path := tmp_path / "marks.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "mark"), *((each, "inlier") for each in IDS)])
    assert list(read_marks(path)) == IDS


def test_every_public_function_takes_a_study_its_path_or_its_name(study):
    for function in (report, export):
        assert function("s").equals(function(study)) and function(study.folder).size
    assert export("moons").equals(export(open_study("moons")))
    for name in ("report", "export", "choose", "improve", "open_study", "Scorer"):
        with pytest.raises(ExplorerError, match="DataFrame is no study"):
            getattr(ood_core, name)(pd.DataFrame())
