import csv
import io

import numpy as np
from playwright.sync_api import expect

from ood_core.teaching.exercises import exercise
from ood_core.teaching.lessons.collapse import CLUSTER, START, collapse
from ood_core.teaching.lessons.confidence import places
from ood_ui.views.learning import confidence
from tests.browser.driving import Visitor


def predict(visitor, option, reason="A hunch"):
    visitor.page.get_by_test_id("stRadio").get_by_text(option, exact=True).click()
    visitor.page.get_by_role("textbox", name="Why?").fill(reason)
    visitor.press("Lock in my prediction")


def on_first_screen(locator):
    box = locator.bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= 768


def test_a_student_predicts_drags_reads_and_hands_in_after_a_reload(visit):
    student = visit("/lessons?lesson=4")
    page = student.page
    assert on_first_screen(student.canvas("scene").node)
    predict(student, "Far from the training points' features", "Far is far")
    student.canvas("scene").drag([(START.x, START.y), (CLUSTER.x, CLUSTER.y)])
    far = collapse().far_in_input.fraction
    expect(page.get_by_test_id("stAlert")).to_contain_text(f"{far} points are far from the data")

    student.open("/exercises?seed=2&exercise=12")  # a new session
    predict(student, exercise(12, 2).answer, reason="")
    student.press("Hand in (2)")
    download = page.get_by_role("button", name="Download my answers")
    expect(page.get_by_text("First give your name and a reason")).to_be_visible()
    page.get_by_role("textbox", name="Your name").fill("Zoë")
    expect(page.get_by_text("First give a reason")).to_be_visible()
    expect(download).to_be_disabled()
    for reason in ("It is", "It is pale"):
        page.get_by_role("textbox", name="Exercise 12, seed 2: why").fill(reason)
        page.keyboard.press("Tab")
        student.settle()
    expect(download).to_be_enabled()
    sheet = (
        student.settle()
        .open("/exercises")
        .press("Hand in (2)")
        .download("Download my answers")
        .decode("utf-8-sig")
    )
    assert page.url.endswith("/exercises?seed=2")
    rows = csv.DictReader(io.StringIO(sheet))
    assert [(row["student"], row["item"], row["reason"], row["right"]) for row in rows] == [
        ("Zoë", "Lesson 4", "Far is far", "no"),
        ("Zoë", "Exercise 12, seed 2", "It is pale", "yes"),
    ]

    page.get_by_text("Erase them and start again").click()
    student.press("Erase all 2")
    expect(page.get_by_role("button", name="Hand in (0)")).to_be_visible()
    kept = page.evaluate("JSON.stringify(localStorage)")
    assert "Zoë" not in kept and "Lesson 4" not in kept


def test_presenting_shows_one_large_plot_and_hides_the_answer_until_it_is_clicked(visit):
    teacher = visit("/lessons?lesson=1&present=1")
    page, plots = teacher.page, ".surface, .js-plotly-plot"
    assert page.locator(plots).count() == 1
    assert page.locator(plots).bounding_box()["width"] > 750
    assert page.evaluate("parseFloat(getComputedStyle(document.documentElement).fontSize)") >= 20
    expect(page.get_by_text("the odds are")).to_have_count(0)

    teacher.press("Show the answer")
    expect(page.get_by_text("Surer ✓")).to_be_visible()
    expect(page.locator(plots)).to_have_count(1)
    assert on_first_screen(page.get_by_text("the odds are"))

    teacher.press("Next")
    assert page.url.endswith("/lessons?present=1&lesson=2")
    expect(page.get_by_role("button", name="Show the answer")).to_be_visible()


def test_a_written_link_to_an_answer_shows_the_scene_of_that_answer(visit):
    page = visit("/lessons?lesson=5&present=1&answer=1").page
    expect(page.locator("figcaption")).to_contain_text("OR of 4")
    assert on_first_screen(page.get_by_role("radio", name="Ensemble of 4"))


def swipe(visitor, start, end):
    """With a finger, through Chromium's own handling of touches."""
    touch = visitor.context.new_cdp_session(visitor.page)
    for step, (x, y) in enumerate(np.linspace(start, end, 8).tolist()):
        kind = "touchMove" if step else "touchStart"
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    visitor.page.wait_for_timeout(150)  # a finger that rests before it lifts does not fling
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    visitor.settle()


def test_on_a_phone_a_swipe_scrolls_or_drags_a_handle_and_the_next_lesson_opens_at_its_top(
    browser, server
):
    student = Visitor(browser, server)
    student.page.set_viewport_size({"width": 390, "height": 740})
    device = student.context.new_cdp_session(student.page)
    device.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    predict(student.open("/lessons?lesson=1"), "Surer")
    main, scene = student.page.get_by_test_id("stMain"), student.canvas("scene")

    def scrolled_by(start, end):
        before = scene.node.bounding_box()["y"]  # on the screen, since the text above may change
        swipe(student, start, end)
        return before - scene.node.bounding_box()["y"]

    for picture in (".surface", ".js-plotly-plot"):
        student.page.locator(picture).evaluate("(node) => node.scrollIntoView({block: 'center'})")
        assert scrolled_by((90, 400), (90, 480)) < -40
    probe, far = (scene.pixel(*places(*each)[0]) for each in (confidence.START, confidence.FAR))
    assert scrolled_by(probe, far) == 0

    student.press("On to lesson 2")
    assert main.evaluate("(main) => main.scrollTop") == 0
    student.context.close()


def test_lesson_6_shows_fashion_pictures_without_the_data_folder(visit, bare_server):
    page = visit("/lessons?lesson=6", at=bare_server).page
    expect(page.locator(".hard-pictures img")).to_have_count(8)
    expect(page.locator(".hard-pictures img").last).to_have_js_property("naturalWidth", 28)
