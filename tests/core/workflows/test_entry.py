"""`ood_core.build`, beside the command that goes through it."""

import inspect

import pandas as pd
import pytest
import typer.main

import ood_core
from ood_core import ExplorerError, export, open_study
from ood_core.base.progress import TimeLeft
from ood_ui.cli import app
from tests.own_examples import blobs, run

ONLY_IN_PYTHON = {"progress", "on_summary"}


def flags():
    parameters = typer.main.get_command(app).commands["build"].params
    return {each.opts[0].removeprefix("--").replace("-", "_") for each in parameters}


def test_every_flag_has_its_keyword():
    assert set(inspect.signature(ood_core.build).parameters) == flags() | ONLY_IN_PYTHON


def test_the_command_hands_every_flag_on(monkeypatch):
    def note(**keywords):
        raise ExplorerError(" ".join(keywords))

    monkeypatch.setitem(vars(ood_core), "build", note)
    assert set(run("build --train a.csv --out b").split()) >= flags()


@pytest.mark.slow
def test_data_frames_give_the_study_that_the_command_makes_of_their_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables = {"train": blobs(300, 0), "test": blobs(600, 1), "far": blobs(250, 2, shift=4)}
    for name, table in tables.items():
        table.to_parquet(f"{name}.parquet")
    sources = "--train train.parquet --test test.parquet --ood far.parquet"
    assert run(f"build {sources} --ignore f4,f5 --out theirs --no-layouts") is None
    ood = {"far": tables.pop("far")}
    study = ood_core.build(**tables, ood=ood, ignore=["f4", "f5"], out="mine", layouts=False)
    theirs = open_study("theirs")
    assert (study.manifest.judge.detector, theirs.manifest.judge.detector) == ("best", "together")
    pd.testing.assert_frame_equal(export(study, theirs.manifest.judge), export(theirs))


def test_ood_sets_in_memory_need_names(tmp_path):
    with pytest.raises(ExplorerError, match="give a dict"):
        ood_core.build(train=blobs(30, 0), ood=[blobs(9, 1), blobs(9, 2)], out=tmp_path)


def test_the_time_left_follows_the_pace_of_the_step_in_hand():
    now = 0
    left = TimeLeft(lambda: now)
    said = []
    for now, done in [(0, 0), (1, 0.1), (10, 0.25), (600, 0.5), (601, 0.1), (621, 0.2)]:
        said.append(left.words(f"Running on source {now}", done))
    assert said == ["", "", "30 s left", "10 min left", "", "3 min left"]
