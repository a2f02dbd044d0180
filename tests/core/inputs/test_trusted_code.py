"""Code that a study names runs only for whoever built it, or names it again."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import ood_core
from ood_core import ExplorerError, Judge, Scorer, open_study
from ood_core.inputs.registry import names_strange_code
from tests.own_examples import colour_folder, run

MARKER = "open(__file__ + '.ran', 'w').close()\n"
NET = """
import torch, ood_core
from torchvision import transforms as t

def net(width=4):
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(12, width), torch.nn.ReLU())

small = t.Compose([t.Resize((2, 2)), t.ToTensor()])
"""
PLUGIN = """
import ood_core

class Sum(ood_core.Indicator):
    key = "sum"
    def score(self, rows):
        return rows.features.sum(1)
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("code")
    for name, code in {"net": NET, "other": NET, "plugin": PLUGIN}.items():
        (home / f"{name}.py").write_text(MARKER + code)
    colour_folder(home / "train", 60, 0)
    colour_folder(home / "new", 1, 1)
    ood_core.build(
        train=home / "train",
        out=home / "study",
        model=f"{home}/net.py:net",
        transform=f"{home}/net.py:small",
        plugin=f"{home}/plugin.py:Sum",
        indicators="knn",
        fgsm=False,
        layouts=False,
    )
    return home


@pytest.fixture
def study(home, tmp_path, monkeypatch):
    """A copy, in a folder where none of the code has run yet."""
    monkeypatch.chdir(home)
    for marker in home.glob("*.ran"):
        marker.unlink()
    return shutil.copytree(home / "study", tmp_path / "study")


@pytest.fixture
def stranger(monkeypatch, tmp_path):
    monkeypatch.setenv("OOD_EXPLORER_STATE", str(tmp_path / "state"))


def ran():
    return {path.name.partition(".")[0] for path in Path().glob("*.ran")}


def edit(study, change):
    record = json.loads((study / "study.json").read_bytes())
    change(record)
    (study / "study.json").write_text(json.dumps(record))


def edit_spec(study, **changes):
    edit(study, lambda record: record["provenance"]["model"]["spec"].update(changes))


def test_its_builder_need_not_name_it_even_in_a_copy(study, tmp_path):
    opened = open_study(study)
    copy = opened.add_score("mine", np.arange(len(opened)), out=tmp_path / "copy")
    assert len(Scorer(copy).score("new", Judge("sum"))) == 3
    assert ran() == {"net", "plugin"} and not names_strange_code(copy)


@pytest.mark.parametrize(
    "command",
    [
        "score {} new --out {}.csv",
        "score {} new --out {}.csv --ray --detector knn",
        "monitor {} new",
        "calibrate {} new",
        "pack {} --out {}.ood --detector knn",
        "improve {} --outliers new",
    ],
)
def test_no_command_runs_it_for_anyone_else(command, study, stranger):
    refusal = run(command.format(study, study))
    assert "net.py:net" in refusal and "--model" in refusal and not ran()
    assert names_strange_code(open_study(study))


def test_naming_the_model_runs_no_plugin_and_naming_once_is_enough(study, stranger):
    scorer = Scorer(study, model="net.py:net")
    with pytest.raises(ExplorerError, match=r"plugin\.py:Sum.*`plugin=`"):
        scorer.score("new", Judge("sum"))
    assert ran() == {"net"}
    named = Scorer(study, plugin="plugin.py:Sum").score("new", Judge("sum"))
    assert Scorer(study).score("new", Judge("sum")).equals(named)


def test_naming_ones_own_copy_does_not_let_the_strangers_run(study, stranger):
    Scorer(study, model="other.py:net", transform="other.py:small")
    with pytest.raises(ExplorerError, match="`model=`"):
        Scorer(study)
    assert ran() == {"other"}


def test_a_transform_in_another_file_has_to_be_named_too(study, stranger, home):
    edit_spec(study, transform=f"{home}/other.py:small")
    with pytest.raises(ExplorerError, match=r"other\.py:small.*`transform=`"):
        Scorer(study, model="net.py:net")
    assert not ran()
    flags = "--model net.py:net --transform net.py:small --detector knn"
    assert run(f"score {study} new --out {study}.csv {flags}") is None and ran() == {"net"}


@pytest.mark.parametrize(
    "changes",
    [
        {"model": "os:mkdir", "arguments": {"path": "made.ran"}},
        {"model": "other.py:net"},
        {"arguments": {"width": 5}},
        {"transform": "other.py:small"},
        {"model": "resnet18", "arguments": {"checkpoint_path": "weights.pt"}},
    ],
)
def test_editing_the_model_of_ones_own_study_gains_nothing(changes, study):
    edit_spec(study, **changes)
    with pytest.raises(ExplorerError, match="is not run"):
        Scorer(study)
    assert not ran()


@pytest.mark.skipif(sys.platform == "win32", reason="its file names have no colon")
def test_a_folder_cannot_pass_code_off_as_a_hub_model(study, monkeypatch):
    monkeypatch.chdir(study)
    Path("hf-hub:net").mkdir()
    Path("hf-hub:net/config.json").touch()
    Path("hf-hub.py").write_text(MARKER + NET)
    edit_spec(study, model="hf-hub:net")
    with pytest.raises(ExplorerError, match="is not run"):
        Scorer(study)
    assert not ran()


def test_nor_does_editing_a_plugin_or_adding_a_second_opinion(study):
    edit(study, lambda it: it["indicators"]["sum"]["settings"].update(reference="other.py:net"))
    with pytest.raises(ExplorerError, match="is not run"):
        Scorer(study).score("new", Judge("sum"))
    opinion = {"spec": {"model": "other.py:net"}, "of_text": False}
    edit(study, lambda record: record["provenance"].update(second_opinion=opinion))
    with pytest.raises(ExplorerError, match=r"ood_core.improve"):
        Scorer(study)
    assert ran() == {"net"}
