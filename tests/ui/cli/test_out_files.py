"""`--out` replaces only our own earlier output of the same kind, unless told to."""

import shutil
import sqlite3
from pathlib import Path

import pandas as pd
import pytest

from tests.own_examples import blobs, built, run

SHEET = Path(__file__).parents[2] / "compatibility" / "stored" / "answers" / "sheet.csv"
COMMANDS = {
    "export study --out": "out.parquet",
    "export study --detector knn --out": "out.csv",
    "score study new.parquet --out": "out.csv",
    "score study new.parquet --fdr 0.1 --detector knn --out": "out.parquet",
    "pack study --detector mahalanobis --out": "out.ood",
    "mark sheet.csv --out": "out.csv",
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    built(folder, blobs(150, 0), blobs(400, 1).assign(site="north"), blobs(20, 2))
    shutil.copy(SHEET, folder)
    return folder


@pytest.fixture(autouse=True)
def work(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "work"))


@pytest.mark.parametrize(("command", "name"), COMMANDS.items())
def test_a_users_file_takes_overwrite_and_our_own_does_not(command, name, monkeypatch, tmp_path):
    out, command = Path(name), f"{command} {name}"
    out.write_bytes(mine := Path("train.parquet" if "parquet" in name else __file__).read_bytes())
    assert "--overwrite" in run(command) and out.read_bytes() == mine
    assert run(f"{command} --overwrite") is None and out.read_bytes() != mine
    assert run(command) is None
    monkeypatch.setenv("OOD_EXPLORER_CACHE", str(tmp_path / "cache"))  # as on another computer
    assert run(command) is None


def test_an_output_that_was_edited_or_is_of_another_kind_is_kept(monkeypatch, tmp_path):
    score = "score study new.parquet --out out.csv"
    assert run(score) is None
    assert "--overwrite" in run("export study --out out.csv")
    pd.read_csv("out.csv").assign(flagged=True).to_csv("out.csv", index=False)
    assert "has been changed" in run(score)
    monkeypatch.setenv("OOD_EXPLORER_CACHE", str(tmp_path / "cache"))
    pd.read_csv("out.csv").assign(reviewed="yes").to_csv("out.csv", index=False)
    assert "--overwrite" in run(score)


def test_not_even_overwrite_replaces_an_input_or_a_file_in_a_study():
    [rows] = Path("study").glob("view-*/rows.parquet")
    Path("link.parquet").symlink_to(rows)
    Path("study/notes.csv").write_text("mine")
    Path("parts").mkdir()
    shutil.copy("new.parquet", "parts")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for command in (
        "score study new.parquet --out ./study/../new.parquet",
        "score study parts --out parts/new.parquet",
        "score study new.parquet --metadata test.parquet --out test.parquet",
        f"export study --out {rows}",
        "export study --out link.parquet",
        "export study --out study/marks.csv",
        "export study --out study/notes.csv",
    ):
        assert "name a" in run(f"{command} --overwrite")
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_train_keeps_the_weights_that_are_there():
    Path("mine.safetensors").write_text("weights")
    assert "--overwrite" in run("train fashion --out mine.safetensors")


def test_a_full_disk_is_named_and_leaves_nothing(monkeypatch):
    def cramped(path, connect=sqlite3.connect):
        base = connect(path)
        base.execute("PRAGMA max_page_count = 3")  # which SQLite reports as a full disk
        return base

    before = set(Path().iterdir())
    monkeypatch.setattr(sqlite3, "connect", cramped)
    assert "No space left on device" in run("score study new.parquet --out out.csv")
    assert set(Path().iterdir()) == before
