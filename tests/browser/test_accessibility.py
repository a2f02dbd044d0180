"""axe-core finds no fault under WCAG 2.2 AA, and a projector or a phone cuts nothing off."""

from itertools import combinations
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ood_core.teaching.taxonomy.readings import DETECTORS
from ood_ui.navigation import PAGES
from ood_ui.views.learning.course import LESSONS
from tests.browser.test_lessons import predict

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
FAULTS = """async () => {
  const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
  const { violations } = await axe.run({ runOnly, resultTypes: ["violations"] });
  return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}"""
CUT_OFF = Path(__file__).with_name("cut_off.js").read_text(encoding="utf-8")
BADGES = "/lessons?lesson=9&present=1&answer=1"
PHONE = {"width": 390, "height": 740}


@pytest.mark.parametrize("dark", [False, True])
def test_axe_finds_no_fault(visit, dark):
    paths = [f"/{page.path}" + "?study=fashion" * page.of_study for page in PAGES.values()]
    visitor = visit(BADGES, dark=dark)
    visitor.page.evaluate(AXE.read_text(encoding="utf-8"))
    found = {BADGES: visitor.page.evaluate(FAULTS)}
    for path in paths[:3] if dark else paths:
        found[path] = visitor.turn_to(path).page.evaluate(FAULTS)
    assert not {path: faults for path, faults in found.items() if faults}


def test_every_lesson_fits_a_projector(visit):
    visitor, found = visit("/lessons"), {}
    for number in range(1, len(LESSONS) + 1):
        for view in ("try=1", "answer=1&plot=chart", "answer=1&why=1"):
            path = f"/lessons?lesson={number}&present=1&{view}"
            found[path] = visitor.turn_to(path).page.evaluate(CUT_OFF, "all")
    assert not {path: parts for path, parts in found.items() if parts}


def test_a_phone_shows_every_option_and_label(visit):
    student = visit("/lessons?lesson=8")
    student.page.set_viewport_size(PHONE)
    predict(student, "The threshold is set too high")
    assert not student.page.evaluate(CUT_OFF, "sides")
    assert not student.turn_to("/exercises?exercise=10&seed=1").page.evaluate(CUT_OFF, "sides")

    student.turn_to("/taxonomy")
    plane = student.canvas("plane").node
    boxes = [label.bounding_box() for label in plane.locator(".label").all()]
    assert len(boxes) == len(DETECTORS)
    assert all(0 < box["x"] < PHONE["width"] - box["width"] for box in boxes)
    for one, other in combinations(boxes, 2):
        left, right = sorted((one, other), key=lambda box: box["x"])
        assert left["x"] + left["width"] < right["x"] + 2 or abs(one["y"] - other["y"]) >= 13


def test_on_a_phone_a_row_that_is_tapped_comes_into_view(visit):
    visitor = visit("/map?study=moons&map=input")
    visitor.page.set_viewport_size(PHONE)
    visitor.settle().page.mouse.click(*visitor.canvas("map-canvas").pixel(0, 1))
    expect(visitor.page.locator(".explained .lead")).to_be_in_viewport(ratio=0.9)
