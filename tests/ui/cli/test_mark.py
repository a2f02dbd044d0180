"""`mark` believes a sheet's predictions, and works out the answers for itself."""

import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from ood_core.teaching.answers import Answer, answer_sheet
from ood_core.teaching.exercises import exercise
from ood_ui.cli import main

RELEASED = Path(__file__).parents[2] / "compatibility" / "stored" / "answers" / "sheet.csv"
LESSON_9 = "It falls less: overconfident"


@pytest.fixture
def mark(tmp_path, monkeypatch, capsys):
    """Marks in `tmp_path`, and gives the exit status, the output and the remarks."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ood-explorer", "mark", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def said(item, prediction, reason="Because", result=""):
    return Answer(item, "", prediction, reason, result, "", "")


def hand_in(file, student, *answers):
    Path(file).write_bytes(answer_sheet(student, answers))


def grades():
    return pd.read_csv("grades.csv", encoding="utf-8-sig").set_index("student")


def verdict(seed, right):
    posed = exercise(11, seed)
    chosen = next(option for option in posed.options if (option == posed.answer) == right)
    return said(f"Exercise 11, seed {seed}", chosen)


def test_a_released_sheet_gets_the_marks_that_it_was_given(mark):
    assert not mark(RELEASED, "--out", "grades.csv")[0]
    zoe = grades().loc["Zoë"]
    assert zoe[["score", "answered", "altered", "seeds"]].tolist() == [1, 4, 0, "2 17"]
    assert zoe[["Lesson 1", "Lesson 4", "Exercise 3", "Exercise 5"]].tolist() == [0, 1, 0, 0]
    reasons = pd.read_csv("grades-reasons.csv", encoding="utf-8-sig")
    assert reasons["reason"].tolist() == pd.read_csv(RELEASED)["reason"].tolist()


def test_a_forged_result_gains_nothing_and_the_class_sees_what_it_got_wrong(mark):
    wrong = "It falls in step: still calibrated"
    hand_in("ann.csv", "Ann", said("Lesson 9", LESSON_9, "=1+1"), verdict(1, True))
    hand_in("bo.csv", "Bo", said("Lesson 9", wrong, result=wrong), verdict(2, True))
    hand_in("cy.csv", "Cy", said("Lesson 9", wrong, ""), verdict(3, True), verdict(4, False))
    _, output, remarks = mark(".")
    assert grades()["exercise_score"].to_dict() == {"Ann": 1, "Bo": 1, "Cy": 0.5}
    assert "cy.csv answers exercises on 2 different seeds" in remarks and "ann.csv" not in remarks
    assert grades()["score"].to_dict() == {"Ann": 2, "Bo": 1, "Cy": 0.5}
    assert grades()["altered"].tolist() == [0, 1, 0]
    assert grades()["without_reason"].tolist() == [0, 0, 1]
    assert output.splitlines()[1].split("  ")[-1] == f"2 said {wrong}; it was {LESSON_9}"
    assert "2 of 3" in output.splitlines()[1] and "bo.csv claims" in output
    reasons = pd.read_csv("grades-reasons.csv", encoding="utf-8-sig")
    assert reasons["question"].tolist() == ["Lesson 9"] * 3 + ["Exercise 11"] * 4
    assert reasons["reason"][2] == "'=1+1"
    assert mark(".")[1] == output  # its own files are no sheets


def test_what_cannot_be_read_is_named_and_the_rest_is_marked(mark):
    odd = [said("Lesson 99", "A"), said("Exercise 2", "A"), said("Lesson 8", "Maybe")]
    hand_in("ann.csv", "Ann", said("Lesson 9", LESSON_9), said("Lesson 9", LESSON_9), *odd)
    Path("empty.csv").touch()
    Path("essay.pdf").write_bytes(b"%PDF")
    Path("other.csv").write_text("a,b\n1,2\n")
    Path("binary.csv").write_bytes(bytes(range(256)))
    status, output, remarks = mark(".", "absent.csv")
    assert not status and grades()["score"].tolist() == [1]
    for name in ("empty.", "essay.", "other.", "binary.", "absent.", "twice", "Maybe", "99"):
        assert name in remarks
    assert "not read: 9" in output
    assert "nothing to mark" in mark("other.csv")[0]


def test_a_sheet_that_was_handed_in_twice_counts_once_and_namesakes_stay_apart(mark):
    hand_in("early.csv", "Ann", verdict(1, True))
    hand_in("late.csv", "Ann", verdict(1, True), said("Lesson 9", LESSON_9))
    shutil.copy("late.csv", "late (1).csv")
    hand_in("namesake.csv", "Ann", verdict(2, False))
    remarks = mark(".")[2]
    assert grades()["score"].tolist() == [2, 0]
    assert "early.csv is left out" in remarks and "both name Ann" in remarks


def test_a_sheet_may_have_been_through_a_spreadsheet(mark):
    table = pd.read_csv(RELEASED).iloc[:2].rename(columns=str.title)
    table.assign(Student="007").to_csv("semicolons.csv", sep=";", index=False)
    table.to_excel("book.xlsx", index=False)
    mark(".")
    assert grades()["score"].to_dict() == {"007": 1, "Zoë": 1}


def test_the_grades_never_overwrite_a_sheet(mark):
    hand_in("ann.csv", "Ann", verdict(1, True))
    assert "student's sheet" in mark(".", "--out", "ann.csv")[0]
