"""`ood_core.build`, beside the command that goes through it."""

import inspect
import pydoc
from pathlib import Path

import pandas as pd
import pytest
import typer.main

import ood_core
from ood_core import ExplorerError, export, open_study
from ood_core.base.progress import TimeLeft
from ood_core.inputs.options import BuildRequest
from ood_core.workflows.build.keywords import requested
from ood_ui.cli import app
from tests.own_examples import blobs, run

ONLY_IN_PYTHON = {"progress", "on_summary"}


def flags():
    parameters = typer.main.get_command(app).commands["build"].params
    return {each.opts[0].removeprefix("--").replace("-", "_") for each in parameters}


def test_every_flag_has_its_keyword():
    assert set(inspect.signature(ood_core.build).parameters) == flags() | ONLY_IN_PYTHON


def test_help_tells_of_every_keyword():
    text = pydoc.plain(pydoc.render_doc(ood_core.build))
    assert [name for name in flags() | ONLY_IN_PYTHON if f" {name}: " not in text] == []


def test_a_keyword_that_is_no_option_is_refused(tmp_path):
    with pytest.raises(TypeError, match="uploaded"):
        ood_core.build(train=blobs(30, 0), out=tmp_path, uploaded=True)


def test_flags_are_read_as_their_keywords_are(monkeypatch):
    asked = []

    def note(on_summary, **keywords):
        asked.append(requested(keywords))
        raise ExplorerError("Enough.")

    monkeypatch.setitem(vars(ood_core), "build", note)
    run(
        "build --train a --out b --ood c.csv n=d --features x,y 'z w' --no-scale --size 8 6 "
        "--model m --model-args k=1 j=2 --mean .5 .4 .3 --classes u v --score s=aleatoric --no-fgsm"
    )
    assert asked == [
        BuildRequest(
            name="b",
            train=Path("a"),
            out=Path("b"),
            ood=[("c", Path("c.csv")), ("n", Path("d"))],
            features=["x", "y", "z w"],
            scale=False,
            size=(8, 6),
            model="m",
            model_args={"k": 1, "j": 2},
            mean=(0.5, 0.4, 0.3),
            classes=["u", "v"],
            score=[("score_s", "aleatoric")],
            fgsm=False,
        )
    ]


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
    assert (study.manifest.judge.detector, theirs.manifest.judge.detector) == ("best", "best")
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
