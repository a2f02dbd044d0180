"""The page that is handed on."""

from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import ood_core
from ood_core import export
from ood_core.analysis.blind_spots import BlindSpots
from ood_ui import palette
from tests.own_examples import blobs, run

MARKUP = "<script>{{ 7 * 7 }}</script>"
USUAL = {"indicators": "mahalanobis,energy", "layouts": False}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.words = set(), [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))
        self.words = " ".join(self.words.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.words += f" {data}"


def table(rows, seed, shift=0.0):
    """The rows of one site lie apart, and nothing sets those of one owner apart."""
    site = np.resize([MARKUP, "hull", "york", "bath"], rows)
    made = blobs(rows, seed, shift).assign(site=site, owner=np.resize(["ann", "bob", "cy"], rows))
    return made.assign(f5=made.f5 + 3 * (site == MARKUP) * (seed > 0), owner=made.owner + "@x.org")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    sets = {"train": table(300, 0), "test": table(900, 1), "ood": {MARKUP: table(100, 2, 0.7)}}
    out = tmp_path_factory.mktemp("summary") / "mine"
    return ood_core.build(**sets, meta="site,owner", out=out, **USUAL)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_gives_the_measured_rates_and_only_the_columns_that_it_shows(study):
    ood_core.report(study, html="page.html")
    page, rows = Page("page.html"), export(study).query("role == 'test'")
    inside, flagged = rows.query("set == 'in'"), rows.verdict != "none"
    silent = (inside.label != inside.predicted) & (inside.verdict == "none")
    assert f"{silent.sum()} of {len(inside)} are answered wrongly" in page.words
    assert f"{flagged[rows.is_ood].sum()} of 100 outliers are flagged" in page.words
    apart = flagged[(rows.site == MARKUP) & ~rows.is_ood]
    assert f"“site: {MARKUP}” in iD false alarms" in page.words
    assert f"{apart.sum()} of {len(apart)}" in page.words
    assert "script" not in page.tags and not page.addresses
    assert "@x.org" not in page.words and str(study.folder.parent) not in page.words
    assert "Damaged rows, such as" in page.words.partition("What was not tested")[2]
    colours = palette.MISSED, palette.FALSE_ALARM, palette.ACCENT
    assert all(colour.light in page.words for colour in colours)

    worst = ood_core.stress(study).worst[0]
    assert not run(f"report {study.folder} --html page.html --by owner")
    words = Page("page.html").words
    assert f"Silent errors: {worst.name}" in words and "Damaged rows, such as" not in words
    assert "site:" not in words and " f5 " in page.words and "f5" not in words


def test_another_file_is_not_overwritten(study):
    Path("notes.html").write_text("mine")
    assert "would be lost" in run(f"report {study.folder} --html notes.html")
    assert "end its name with .html" in run(f"report {study.folder} --html notes.csv")
    assert Path("notes.html").read_text() == "mine"


def test_it_claims_nothing_of_a_study_without_classes_or_outliers():
    train, test = (blobs(200, seed).drop(columns="label") for seed in (0, 1))
    ood_core.build(train=train, test=test, out="s", layouts=False)
    ood_core.report("s", html="page.html")
    found, _, gaps = Page("page.html").words.partition("What was not tested")
    assert "Accuracy" not in found and "ilent error" not in found and "caught" not in found
    assert "Outliers: none were given" in gaps and "answers are right" in gaps


@pytest.mark.slow
def test_pictures_come_with_their_heat_maps_and_beside_their_damaged_copies():
    assert not run("report fashion --html page.html")
    page = Page("page.html")
    assert (
        "Silent errors: " + BlindSpots(ood_core.open_study("fashion")).worst[0].name in page.words
    )
    assert "figure" in page.tags and all(it.startswith("data:image/") for it in page.addresses)
