"""What the first run of `build` prints, for each kind of input."""

import runpy
import shlex

import pytest
import torch

from ood_core import open_study
from ood_core.base.progress import ProgressBar
from tests.own_examples import blobs, colour_folder, run
from tests.text_examples import sentences, tiny_model

NETWORK = """
from torch import nn

def net():
    return nn.Sequential(nn.Conv2d(3, 8, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 5))
"""


def of_a_csv(folder):
    for name, table in {"a": blobs(200, 0), "b": blobs(80, 1), "c": blobs(60, 2, 5)}.items():
        table.assign(site="Hull").to_csv(folder / f"{name}.csv", index=False)
    return "--train a.csv --test b.csv --ood c.csv"


def of_pictures(folder):
    for seed, name in enumerate("abc"):
        colour_folder(folder / name, 20, seed)
    (folder / "net.py").write_text(NETWORK)
    torch.save(runpy.run_path(folder / "net.py")["net"]().state_dict(), folder / "net.pt")
    return (
        "--train a --test b --ood c --model net.py:net --weights net.pt --size 8 --mean .5 --std .2"
    )


def of_sentences(folder):
    tiny_model(folder / "bert")
    for seed, (name, topics) in enumerate(
        {"a": "bank food", "b": "bank food", "c": "sport"}.items()
    ):
        sentences(topics.split(), 90, seed).to_csv(folder / f"{name}.csv", index=False)
    return "--train a.csv --test b.csv --ood c.csv --model bert --text said --label topic"


@pytest.mark.parametrize("sources", [of_a_csv, of_pictures, of_sentences])
def test_it_says_what_it_understood_and_what_comes_next_in_few_lines(
    sources, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ProgressBar, "__call__", lambda *_: None)  # a terminal erases it
    flags = sources(tmp_path)
    capsys.readouterr()
    assert run(f"build {flags} --out 'my study' --no-layouts") is None
    lines = "".join(capsys.readouterr()).splitlines()
    assert len(lines) < 15
    assert {"Training rows", "Classes", "Features", "Judge"} < {it.split(":")[0] for it in lines}
    *command, folder = shlex.split(lines[-1].split("`")[1])
    assert command == ["ood-explorer", "serve"] and open_study(folder).ood_sets == ["c"]


def test_what_bears_on_the_result_is_still_said(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (train := blobs(200, 0, logits=True)).to_csv("a.csv", index=False)
    train[:30].to_csv("c.csv", index=False)
    assert run("build --train a.csv --ood c.csv --out mine --no-layouts") is None
    said = capsys.readouterr().err
    assert "are also training rows" in said and "ood-explorer calibrate mine" in said
