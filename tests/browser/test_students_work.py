"""A student's work outlasts the session, and never reaches the next student."""

import csv
import io
import json
from copy import copy

from playwright.sync_api import expect

from tests.browser.driving import free_port, serving
from tests.browser.test_lessons import predict

FAR, AMONG = "Far from the training points' features", "Among the training points' features"
LESSON = "/lessons?lesson=4"
FILL_STORAGE = """() => {
  for (let size = 2 ** 23; size >= 1; size /= 2) {
    try { localStorage.setItem(size, "x".repeat(size)); } catch {}
  }
}"""


def second_tab(visitor, path):
    tab = copy(visitor)
    tab.page = visitor.context.new_page()
    return tab.open(path)


def by_menu(visitor, title):
    visitor.page.get_by_test_id("stTopNavSection").filter(has_text="Learn").first.click()
    visitor.page.get_by_test_id("stTopNavDropdownLink").filter(has_text=title).click()
    visitor.page.wait_for_url(f"**/{title.lower()}*")
    visitor.settle()


def hand_in(visitor, count):
    return visitor.page.get_by_role("button", name=f"Hand in ({count})")


def sign(visitor, name):
    visitor.press("Hand in")
    visitor.page.get_by_role("textbox", name="Your name").fill(name)
    visitor.page.wait_for_function(
        "(name) => JSON.stringify(localStorage).includes(name)", arg=name
    )
    visitor.settle().page.keyboard.press("Escape")


def sheet(visitor):
    text = visitor.press("Hand in").settle().download("Download my answers").decode("utf-8-sig")
    visitor.page.keyboard.press("Escape")
    rows = csv.DictReader(io.StringIO(text))
    return [(row["student"], row["item"], row["prediction"]) for row in rows]


def test_work_outlasts_a_restart_of_the_server_and_a_reload(visit, own_cache):
    port = free_port()
    with serving(port=port) as address:
        student = visit(LESSON, at=address)
        predict(student, FAR)
        student.press("Do it for me")
        sign(student, "Zoë")
        other = second_tab(student, "/lessons?lesson=1")
        other.page.get_by_test_id("stRadio").get_by_text("Surer", exact=True).click()
        gallery = second_tab(student, "/missed?study=moons")
    tabs = [each.page.get_by_test_id("stApp") for each in (student, other, gallery)]
    for tab in tabs:
        expect(tab).not_to_have_attribute("data-test-connection-state", "CONNECTED")
    with serving(port=port):
        for tab in tabs:
            expect(tab).to_have_attribute("data-test-connection-state", "CONNECTED")
        assert sheet(student.settle()) == [("Zoë", "Lesson 4", FAR)]
        assert "tab=alarms" in gallery.settle().press("False alarms", "radio").page.url
        other.settle().page.get_by_role("textbox", name="Why?").fill("A hunch")
        other.press("Lock in my prediction")
        expect(hand_in(student, 2)).to_be_visible()
        expect(student.page.get_by_role("button", name="Lock in")).to_have_count(0)

        student.open(LESSON)
        expect(student.page.get_by_test_id("stAlert")).to_contain_text("The result: among")
        assert sheet(student) == [("Zoë", "Lesson 1", "Surer"), ("Zoë", "Lesson 4", FAR)]


def test_erasing_reaches_every_tab_even_one_that_is_on_another_page(visit):
    first = visit(LESSON)
    predict(first, FAR)
    first.press("Do it for me")
    sign(first, "Zoë")
    watching, away = second_tab(first, LESSON), second_tab(first, LESSON)
    expect(hand_in(away, 1)).to_be_visible()
    by_menu(away, "Glossary")

    first.press("Hand in").page.get_by_text("Erase them and start again").click()
    first.press("Erase all 1")
    expect(hand_in(watching, 0)).to_be_visible()
    predict(watching.settle().press("4 · Features", role="radio"), AMONG)
    expect(watching.page.get_by_text("Now try it")).to_be_visible()

    by_menu(away, "Lessons")
    first.page.keyboard.press("Escape")
    sign(away, "Max")
    for tab in (away, first, watching):
        assert sheet(tab) == [("Max", "Lesson 4", AMONG)]


def test_a_browser_that_will_not_store_says_so_and_damage_is_passed_over(visit):
    student = visit("/glossary")
    damaged = json.dumps({"Lesson 1": 3, "progress": {"explained": 7, "student": []}})
    student.page.evaluate("(text) => localStorage.setItem('ood-explorer.answers', text)", damaged)
    student.open(LESSON).page.evaluate(FILL_STORAGE)
    predict(student, FAR)
    student.press("Hand in").page.get_by_role("textbox", name="Your name").fill("Max")
    student.settle().page.keyboard.press("Escape")
    assert sheet(student) == [("Max", "Lesson 4", FAR)]
    expect(student.press("Hand in").page.get_by_text("will not keep them")).to_be_visible()
