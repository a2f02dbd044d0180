"""Stored studies, marks and students' answers open whole, and give what they gave."""

import json
import os
import re
import shutil

import pandas as pd
import pytest

from ood_core import ExplorerError, Judge, Scorer, export, improve, open_study, report
from ood_core.base.folders import TOKEN_VARIABLE

NAMES = ("table", "marked", "improved")


@pytest.mark.parametrize("name", [*NAMES, "plain", "zipped", "pictures"])
def test_its_rows_and_figures_are_what_they_were(name, stored, assert_as_released):
    study = open_study(stored / name / "study")
    assert_as_released(export(study), f"{name}/export", combination=name == "zipped")
    if name == "zipped":
        assert report(study).empty and study.caveats  # it has no OOD rows, and is uncalibrated
    elif (stored / name / "report.parquet").exists():
        assert_as_released(report(study), f"{name}/report")


@pytest.mark.parametrize("name", NAMES)
def test_it_judges_new_rows_as_it_did(name, stored, assert_as_released):
    scored = Scorer(stored / name / "study").score(stored / "table" / "new.csv")
    assert_as_released(scored, f"{name}/score")


@pytest.mark.parametrize(
    ("source", "rows", "released", "lowest"),
    [
        ("plain/study", "plain/new.csv", "plain/score", 0.098),
        ("packs/pictures.ood", "pictures/new", "packs/pictures", 0.16),
    ],
)
def test_a_rate_that_could_flag_nothing_gives_way_to_the_lowest_that_can(
    source, rows, released, lowest, stored
):
    scorer, then = Scorer(stored / source), pd.read_parquet(stored / f"{released}.parquet")
    assert (then["verdict"] == "none").all()
    with pytest.raises(ExplorerError, match=f"alpha={lowest}"):
        scorer.score(stored / rows)
    now = scorer.score(stored / rows, Judge(alpha=lowest))
    kept = list(then.filter(regex="^(id|predicted|score_.*|p_.*)$"))
    pd.testing.assert_frame_equal(now[kept], then[kept], check_dtype=False, rtol=1e-3, atol=1e-3)


def test_an_uncalibrated_one_judges_new_rows_once_it_is_calibrated(stored, run, tmp_path):
    study = shutil.copytree(stored / "zipped" / "study", tmp_path / "study")
    with pytest.raises(ExplorerError, match="calibrate"):
        Scorer(study).score(stored / "table" / "new.csv")
    run("calibrate", study, stored / "table" / "train.csv", "--no-layouts")
    now = Scorer(study).score(stored / "table" / "new.csv")
    then = pd.read_parquet(stored / "zipped" / "score.parquet")
    assert list(now["score_knn"]) == pytest.approx(list(then["score_knn"]), abs=1e-4)


def test_its_marks_improve_it_as_they_did(stored):
    sets = improve(stored / "marked" / "study", remedy="examples").comparison.sets
    assert list(sets["rows"]) == [103, 154]  # the marked test rows count in no figure
    assert list(sets["before"]) == pytest.approx([4.854, 61.688], abs=1e-3)


def test_it_judges_new_pictures_with_a_model_that_has_moved(stored, run, assert_as_released):
    line = "score study new --model net.py:Net --weights net.safetensors --out new.parquet"
    run(*line.split(), cwd=stored / "pictures")
    scored = pd.read_parquet(stored / "pictures" / "new.parquet")
    assert_as_released(scored, "pictures/score", tolerance=1e-3)


@pytest.fixture(scope="module")
def later(stored):
    """The table study, with keys that only a later version would know."""
    folder = shutil.copytree(stored / "table" / "study", stored / "later")
    recorded = json.loads((folder / "study.json").read_bytes())
    recorded["name"] = "later"
    for holder in holders(recorded):
        holder["not_yet_invented"] = {"kept": [1, "é", None]}
    (folder / "study.json").write_text(json.dumps(recorded))
    return folder


def holders(recorded):
    return [
        recorded,
        recorded["judge"],
        recorded["train"],
        recorded["provenance"],
        recorded["indicators"]["knn"],
        *recorded["sets"],
        *recorded["fits"],
    ]


@pytest.fixture(scope="module")
def server(serve, stored, later):
    plain = shutil.copytree(stored / "plain" / "study", stored / "trees")
    table = shutil.copytree(stored / "table" / "study", stored / "insects")
    pictures = shutil.copytree(stored / "pictures" / "study", stored / "bars")
    return serve(table, plain, pictures, later)


@pytest.mark.parametrize(
    ("link", "facts"),
    [
        ("/map?study=insects", ["30", "198", "28", "104"]),  # by its saved judge
        ("/map?study=trees&map=tsne", ["160", "160", "0", "40"]),
        ("/map?study=bars&row=down/down9.png", ["24", "down/down9.png"]),
    ],
)
def test_it_opens_in_the_app(link, facts, server, visit):
    visit(server + link).shows(*facts)


def test_a_downloaded_study_can_be_uploaded_again(stored, server, visit):
    tab = visit(f"{server}/data").shows()
    tab.page.locator('input[type="file"][accept*=".zip"]').last.set_input_files(
        stored / "zipped" / "study.zip"
    )
    main, name = tab.page.get_by_test_id("stMain"), re.compile(r"\bmap\b", re.IGNORECASE)
    main.get_by_role("button", name=name).or_(main.get_by_role("link", name=name)).first.click()
    tab.page.wait_for_url(re.compile("/map"))
    tab.shows("34")  # its iD test rows


def test_saving_a_judge_keeps_the_keys_that_this_version_does_not_know(later, server, visit):
    def recorded():
        return json.loads((later / "study.json").read_bytes())

    before = recorded()
    link = f"{server}/threshold?study=later&pick=gen&alpha=0.2&token={os.environ[TOKEN_VARIABLE]}"
    tab = visit(link).shows()
    tab.page.get_by_role("button", name=re.compile(r"\bSave\b")).first.click()
    tab.until(lambda: recorded()["judge"]["detector"] == "gen")

    after = recorded()
    assert after["judge"]["alpha"] == 0.2
    assert all(each["not_yet_invented"] == {"kept": [1, "é", None]} for each in holders(after))
    assert before.keys() <= after.keys()
    study = open_study(later)
    assert ((export(study)["verdict"] != "none") == (study.p_values("gen") <= 0.2)).all()


def test_a_sheet_gets_the_grades_that_it_got(stored, run):
    run("mark", "sheet.csv", "--out", "grades.csv", cwd=stored / "answers")
    grades = pd.read_csv(stored / "answers" / "grades.csv", encoding="utf-8-sig").iloc[0]
    assert list(grades[["student", "score", "answered", "altered"]]) == ["Zoë", 1, 4, 0]
    assert list(grades[["Lesson 1", "Lesson 4", "Exercise 3", "Exercise 5"]]) == [0, 1, 0, 0]


def named(words):
    return re.compile(words, re.IGNORECASE)


def test_a_students_answers_are_shown_and_handed_in(server, visit, stored):
    kept = json.loads((stored / "answers" / "local_storage.json").read_bytes())
    tab = visit(f"{server}/lessons?lesson=1", kept)
    page = tab.page
    hand_in = page.get_by_role("button", name=named(r"hand in.*\b4\b")).first
    hand_in.wait_for()
    tab.shows("Less sure")
    tab.until(lambda: not page.get_by_role("button", name=named("lock in")).count())

    hand_in.click()
    page.get_by_role("textbox", name=named("name")).fill("Zoë")
    page.keyboard.press("Enter")
    released = pd.read_csv(stored / "answers" / "sheet.csv", encoding="utf-8-sig")
    sheets = []

    def has_the_name():  # it may reach the server after the click does
        with page.expect_download() as started:
            page.get_by_test_id("stDownloadButton").locator("button:visible").last.click()
        sheets.append(pd.read_csv(started.value.path(), encoding="utf-8-sig"))
        return (sheets[-1]["student"] == "Zoë").all()

    tab.shows().until(has_the_name)
    assert [each for each in sheets[-1] if each in released] == list(released)
    facts = ["student", "item", "prediction", "reason", "result", "right", "link"]
    pd.testing.assert_frame_equal(sheets[-1][facts], released[facts])
