"""Runs the manual's examples, as a reader would."""

import io
import re
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ood_core import export, open_study
from tests.own_examples import run

DOCS = Path(__file__).parents[2] / "docs"
ALARM = 3  # the exit status of `monitor`


def wording(text):
    """Figures and spacing differ between machines."""
    return " ".join(re.sub(r"[-+<]?\d[\d.,]*(e-\d+)?", "0", text).split())


def command(line, *shown):
    words = line.removeprefix("$ ").removeprefix("ood-explorer ")
    with redirect_stdout(io.StringIO()) as printed:
        status = run(words + " --no-layouts" * words.startswith("build"))
    assert status == (ALARM if any("ALARM" in each for each in shown) else None)
    for each in shown:
        assert wording(each.removesuffix("...")) in wording(printed.getvalue())


def follow(page, *headings):
    """Run the blocks directly under those headings, or all the page's. Returns Python's names."""
    text, names = (DOCS / page).read_text(encoding="utf-8"), {}
    sections = [re.split(r"\n##+ ", text.split(f"# {heading}\n")[1])[0] for heading in headings]
    for language, code in re.findall(r"```(\w+)\n(.*?)```", "".join(sections) or text, re.DOTALL):
        lines = code.replace("\\\n", "").splitlines()
        if file := re.match(r"# ([\w/]+\.py)\n", code):
            Path(file[1]).parent.mkdir(exist_ok=True)
            Path(file[1]).write_text(code)
        elif language == "python":
            exec(code, names)
        elif language == "console":
            command(*lines)
        elif language == "sh":
            for line in lines:
                command(line)
    return names


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("OOD_EXPLORER_CACHE", str(tmp_path / "cache"))


def test_from_a_model_to_a_pack():
    names = follow("tutorial.md")
    assert open_study("mine").accuracy.share > 0.9
    verdicts = pd.read_csv("verdicts.csv").set_index("id").sort_index()
    strange = verdicts.index.str[0].astype(int) > 6
    assert verdicts["flagged"][strange].mean() > 0.5 > verdicts["flagged"][~strange].mean()
    from_bytes = names["scorer"].score(names["received"])
    assert from_bytes["verdict"].tolist() == [verdicts["verdict"].iloc[-1]]


def test_from_a_pretrained_model():
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    except Exception as error:
        pytest.skip(f"The model hub does not give timm/resnet18.a1_in1k: {type(error).__name__}")
    follow("tutorial.md", "A model and some pictures")
    # A few will do, at 224 pixels.
    for folders, kept in {"train/*": 5, "test/*": 3, "strange": 3, "new": 1}.items():
        for folder in Path().glob(folders):
            for picture in sorted(folder.iterdir())[kept:]:
                picture.unlink()
    known = min(Path("strange").iterdir())
    Path("new", known.name).write_bytes(known.read_bytes())
    follow("building.md", "Pictures")
    study = open_study("resnet")
    assert study.classes == tuple("0123456") and study.accuracy.share > 0.4
    assert study.manifest.indicators["odin"].title == "ODIN"
    assert "mahalanobis_stage4" in study.detectors
    columns = [f"score_{key}" for key in study.manifest.indicators]
    again, own = (
        rows.set_index("id").loc[known.name, columns].astype(float)
        for rows in (pd.read_csv("verdicts.csv"), export(study))
    )
    np.testing.assert_allclose(again, own, rtol=2e-3, atol=2e-3)


def test_from_tables_to_a_pack_and_its_watch():
    assert follow("tables.md")["flagged"].tolist() == [False, True, True, True]
    names = follow("shipping.md", "Score new rows")
    assert pd.read_csv("verdicts.csv")["verdict"].tolist() == names["verdicts"]["verdict"].tolist()
    assert names["strict"]["flagged"].tolist() == (names["verdicts"]["p_best"] <= 0.01).tolist()
    follow("shipping.md", "A threshold for each class or site", "Few false flags in a batch")
    assert pd.read_csv("sifted.csv").eval("flagged == (q <= 0.1)").all()
    follow("shipping.md", "Pack a judge", "Watch for drift")


def test_a_score_of_ones_own():
    follow("tables.md", "A first table")
    assert "blend" in follow("detectors.md", "As a plugin", "As numbers")["study"].detectors
    assert set(pd.read_csv("centred.csv")["detector"]) == {"centre"}


@pytest.mark.slow
def test_on_a_shipped_study():
    follow("exploring.md")
    follow("shipping.md", "Choose another judge")
    follow("improving.md")
    assert "examples" in open_study("fashion-2").detectors


WITH_BOTH = """
from ood_core import Scorer, build, pack

study = build(train="train.words", ood={"long": "long.words"}, out="words", layouts=False)
pack(study, "words.ood")
Scorer("words.ood").score("long.words").to_csv("verdicts.csv")
"""


def test_an_indicator_and_a_kind_of_input_are_added_as_the_architecture_says():
    shutil.copytree(DOCS.with_name("ood_core"), "ood_core")
    follow("architecture.md", "Add an indicator", "Add a kind of input")
    Path("ood_core/inputs/words/__init__.py").touch()
    random = np.random.default_rng(0)
    for name, rows, length in ("train", 600, 60), ("long", 200, 300):
        lines = (
            f"{label} {''.join(random.choice(list(label + 'abcd'), length + random.integers(20)))}"
            for label in ["aaa", "ddd"] * (rows // 2)
        )
        Path(f"{name}.words").write_text("\n".join(lines))
    subprocess.run([sys.executable, "-c", WITH_BOTH], check=True)
    verdicts = pd.read_csv("verdicts.csv")
    assert verdicts["flagged"].all() and verdicts["predicted"].tolist() == ["aaa", "ddd"] * 100
    assert open_study("words").p_values("length")[-200:].max() < 0.05
