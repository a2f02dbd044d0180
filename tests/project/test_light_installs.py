"""The service's and the student's installs, made as the manual says, outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from ood_core.version import VERSION
from ood_ui.navigation import PAGES
from ood_ui.views.learning.course import LESSONS
from tests.browser.driving import Visitor, chromium, serving

ROOT = Path(__file__).parents[2]
PACKS = ROOT / "tests" / "compatibility" / "stored" / "packs"
TABLES = PACKS.with_name("table")
HEAVY = {"torch", "umap", "numba", "transformers", "ray"}


class Install:
    def __init__(self, name, folder):
        manual = (ROOT / "docs" / "shipping.md").read_text(encoding="utf-8")
        line = re.search(rf"pip install .*\./installs/{name}$", manual, re.M)[0]
        self.folder, self.python = folder, folder / "bin" / "python"
        self.environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        command = [self.python, "-m", *shlex.split(line)]
        done = subprocess.run(
            command, cwd=ROOT, env=self.environment, capture_output=True, text=True
        )
        if done.returncode and "connection broken" in done.stderr:
            pytest.skip("pip cannot reach a package index.")
        assert not done.returncode, done.stderr

    def run(self, *arguments):
        command = [self.folder / "bin" / "ood-explorer", *arguments]
        given = {"cwd": self.folder.parent, "env": self.environment}
        return subprocess.run(command, capture_output=True, text=True, **given)

    @property
    def libraries(self):
        return {path.name for path in self.folder.glob("lib/*/site-packages/*")}

    @property
    def megabytes(self):
        """As the manual's command leaves it, which is without bytecode."""
        files = (it for it in self.folder.rglob("*") if it.suffix != ".pyc")
        size = sum(it.lstat().st_blocks * 512 for it in files) / 1e6
        print(f"{self.folder.name} takes {size:.0f} MB")
        return size


@pytest.fixture
def install(tmp_path, request):
    yield Install(request.param, tmp_path / request.param)
    shutil.rmtree(tmp_path / request.param)


@pytest.mark.parametrize("name", ["service", "student"])
def test_it_asks_for_the_same_libraries_as_the_whole(name):
    whole, light = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "installs" / name)
    )
    assert set(light["dependencies"]) < set(whole["dependencies"])


@pytest.mark.parametrize("install", ["service"], indirect=True)
def test_a_service_scores_tables_pictures_and_text(install, tmp_path):
    assert not install.libraries & {*HEAVY, "streamlit", "sklearn", "scipy"}
    sources = {"table": "../table/new.csv", "pictures": "../pictures/new", "text": "said.txt"}
    for name, source in sources.items():
        rate = ["--alpha", "0.16"] * (name == "pictures")  # its own is too low for its few rows
        done = install.run(
            "score", PACKS / f"{name}.ood", PACKS / source, "--out=out.parquet", *rate
        )
        assert not done.returncode, done.stderr
        ours, stored = map(pd.read_parquet, (tmp_path / "out.parquet", PACKS / f"{name}.parquet"))
        scores = stored.filter(regex="^score_")
        assert ours[scores.columns].to_numpy() == pytest.approx(scores.to_numpy(), 1e-3, 1e-3)
        assert rate or ours["verdict"].tolist() == stored["verdict"].tolist()
    watched = install.run("monitor", PACKS / "text.ood", PACKS / "said.txt")
    assert "of 1 batches" in watched.stdout, watched.stderr
    assert install.run("serve", "--no-browser").stderr == (
        "This needs streamlit, which this install lacks: install OOD Explorer in full, "
        "as its README shows.\n"
    )
    table = PACKS / "table.ood", PACKS / sources["table"]
    assert 'pip install "ray[data]"' in install.run("score", *table, "--out", "out", "--ray").stderr
    assert install.megabytes < 400


@pytest.mark.parametrize("install", ["student"], indirect=True)
def test_a_student_has_every_page_and_lesson_and_can_build(install, tmp_path, monkeypatch):
    assert not install.libraries & HEAVY
    monkeypatch.chdir(tmp_path)
    links = [f"/{entry.path}" for name, entry in PAGES.items() if name != "try_picture"]
    links += [f"/lessons?lesson={number + 1}" for number in range(1, len(LESSONS))]
    alone = {"PYTHONPATH": "", "OOD_EXPLORER_CACHE": tmp_path / "cache"}  # others' has features
    with serving(python=install.python, **alone) as address, chromium(light=True) as browser:
        visitor = Visitor(browser, address).open("/glossary")
        for link in links:
            visitor.turn_to(link)
            assert not visitor.page.get_by_text("this install lacks").count(), link
        page = visitor.open("/improve?study=fashion").page
        expect(page.get_by_text("Making them needs PyTorch")).to_be_visible()
        visitor.press("Try it all on the half-moons")
        expect(page.get_by_role("button", name="typical misses")).to_be_visible(timeout=60_000)
    train, test, near, new = (TABLES / f"{it}.csv" for it in ("train", "test", "near", "new"))
    for command in (
        ("build", "--train", train, "--test", test, "--ood", near, "--out", "mine"),
        ("pack", "mine", "--out", "mine.ood"),
        ("score", "mine.ood", new, "--out", "out.csv"),
    ):
        done = install.run(*command)
        assert not done.returncode, done.stderr
    assert install.run("--version").stdout == f"ood-explorer {VERSION}\n"
    assert f"ood_explorer_student-{VERSION}.dist-info" in install.libraries
    complaint = install.run("score", "fashion", PACKS / "../pictures/new", "--out", "out.csv")
    assert complaint.stderr.splitlines()[-1].startswith("This needs torch, which this install")
    assert install.megabytes < 1000
