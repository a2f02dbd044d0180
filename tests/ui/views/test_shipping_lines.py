"""The command and the Python lines that the threshold page offers."""

import ast
import shlex

import pandas as pd

from ood_core import Judge
from ood_core.study.amending import save_judge
from ood_core.study.study import Study
from ood_ui.views.threshold.saving import command, python_lines
from tests.own_examples import blobs, built, run


def test_the_lines_shown_ship_the_judge_that_was_tuned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    place = '-it\'s $(a) "study"'
    built(tmp_path, blobs(90, 0), blobs(300, 1)).folder.rename(place)
    study, judge = Study(tmp_path / place), Judge("mahalanobis", 0.31)
    blobs(300, 1).to_csv("new.csv", index=False)
    tuned = sorted(study.verdicts(judge).names)
    assert tuned != sorted(study.verdicts().names)
    for saved in (False, True):
        study = save_judge(study, judge) if saved else study
        line, names = command(study, place, judge), {}
        assert ("--detector" in line) != saved
        assert run(shlex.join(shlex.split(line)[1:])) is None
        exec(python_lines(study, place, judge), names)
        assert sorted(pd.read_csv("verdicts.csv")["verdict"]) == tuned
        assert sorted(names["verdicts"]["verdict"]) == tuned

    pair = Judge(indicators=("knn", "energy"))
    assert command(study, place, pair) is None
    assert len(ast.parse(python_lines(study, place, pair)).body) == 3
    assert "indicators=('knn', 'energy')" in python_lines(study, place, pair)
