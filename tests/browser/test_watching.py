"""Thresholds per class, and the timeline of unlabelled rows."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from ood_core import open_study
from tests.browser.driving import serving
from tests.own_examples import blobs, built


def dated_study(folder):
    days = [blobs(200, 10 + day).assign(date=f"2024-05-{day:02}") for day in range(1, 15)]
    days += [blobs(oods, 40, shift=3).assign(date=f"2024-05-{at}") for at, oods in DRIFT.items()]
    about = {"date": "2024-01-01"}
    return built(
        folder, blobs(600, 0).assign(**about), blobs(3000, 1).assign(**about), pd.concat(days)
    )


DRIFT = {12: 20, 13: 40, 14: 90}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return dated_study(tmp_path_factory.mktemp("dated"))


@pytest.fixture(scope="module")
def server(own_cache, study):
    with serving(study.folder) as address:
        yield address


def test_a_point_of_the_timeline_opens_its_rows(visit):
    visitor = visit("/missed").press("Timeline", "radio")
    page = visitor.page
    expect(page.get_by_text("Drift alarms: 3 of 14 batches")).to_be_visible()
    expect(page.get_by_text("290 rows where date is 2024-05-14")).to_be_visible()
    for trace, point, title in [(1, 0, "220 rows where date is 2024-05-12"), (0, 2, "2024-05-03,")]:
        dot = page.locator(".scatterlayer .trace").nth(trace).locator(".point").nth(point)
        dot.hover(force=True)
        dot.click(force=True)
        expect(page.get_by_text(title)).to_be_visible()
        visitor.settle()
    visitor.choose("Batch", "2024-05-13 (alarm)")
    visitor.open(page.url)
    expect(page.get_by_text("240 rows where date is 2024-05-13")).to_be_visible()
    visitor.choose("Every", "week")
    expect(page.get_by_text("530 rows where date is in the week of 2024-05-13")).to_be_visible()
    expect(page.get_by_text(re.compile(r"f\d: higher, with [\d.]+% over"))).to_have_count(6)
    expect(page.locator(".barlayer .trace")).to_have_count(12)


def test_a_threshold_per_class_is_saved_and_used(visit, study):
    visitor = visit("/threshold").choose("Threshold", "Per predicted class")
    expect(visitor.page.get_by_text("--per class")).to_be_visible()
    visitor.press("Save in the study")
    saved = open_study(study.folder)
    assert saved.manifest.judge.per == "class"
    alarms = saved.rate(saved.verdicts().flagged, saved.test_rows("in"))
    visitor.open("/missed")
    expect(visitor.page.get_by_text(f"per class flags {alarms.fraction} iD rows")).to_be_visible()
