"""The wheel, built from this checkout, installed elsewhere and run from there."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.browser.driving import Visitor, chromium, serving

ROOT = Path(__file__).parents[2]
PLACES = {
    "ood_core": "ood_core",
    "ood_ui": "ood_ui",
    "data": "ood_core/data",
    "pages": "ood_ui/site/pages",
    ".streamlit": "ood_ui/site/.streamlit",
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(command, check=True, cwd=folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def site(wheel):
    folder = wheel.parent / "site"
    options = ["--no-deps", "--no-index", "--no-compile", "--disable-pip-version-check"]
    command = [sys.executable, "-m", "pip", "install", *options, "--target", folder, wheel]
    subprocess.run(command, check=True)
    return folder


@pytest.fixture
def outside(site, tmp_path, monkeypatch):
    """New processes find the wheel's packages before the checkout's."""
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.chdir(tmp_path)


def test_it_has_two_packages_which_carry_the_app_the_pages_and_the_data(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    expected = {
        f"{place}/{path.relative_to(ROOT / source).as_posix()}"
        for source, place in PLACES.items()
        for path in (ROOT / source).rglob("*")
        if path.is_file() and path.suffix != ".pyc" and not path.parent.match("scoring-*")
    }
    assert {name.partition("/")[0] for name in names} == {"ood_core", "ood_ui"}
    assert names == {"ood_ui/site/app.py", *expected}
    assert wheel.stat().st_size < 100e6


def test_it_looks_for_its_files_inside_itself(site, outside):
    script = "from ood_core.base.folders import SHIPPED; from ood_ui.hosting import SITE; "
    found = subprocess.check_output([sys.executable, "-c", script + "print(SHIPPED, SITE)"])
    assert os.fsdecode(found).strip() == f"{site / 'ood_core/data'} {site / 'ood_ui/site'}"


def test_its_command_reports_on_a_shipped_study(site, outside):
    output = subprocess.check_output([site / "bin" / "ood-explorer", "report", "moons", "--json"])
    assert {line["ood_set"] for line in json.loads(output)["results"]} == {"A", "B", "C"}


def test_it_serves_a_page_with_its_picture(outside):
    with serving(python=sys.executable) as address, chromium(light=True) as browser:
        visitor = Visitor(browser, address).open("/moons")
        visitor.page.locator(".surface[data-transform]").first.wait_for()
        assert visitor.page.get_by_role("heading", level=1).first.inner_text().endswith("?")
