"""`serve --hide-answers` shows solutions to the teacher's link alone."""

import csv
import io
import re
import subprocess

import pytest
from playwright.sync_api import expect

from ood_core.teaching.exercises import exercise
from tests.browser.driving import free_port, wait_for
from tests.browser.test_lessons import predict
from tests.forking import quick_python

SHOWN = "/exercises?exercise=12&seed=3&present=1&answer=1"


@pytest.fixture(scope="module")
def hiding(own_cache):
    """The server's address, and the link that it printed."""
    port = free_port()
    command = [quick_python(), "-c", "from ood_ui.cli import main; main()", "serve", "--no-browser"]
    command += ["--hide-answers", "--base-path", "class", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = next(line.split()[-1] for line in process.stdout if "token=" in line)
            wait_for(port, process)
            yield f"http://127.0.0.1:{port}/class", link
        finally:
            process.kill()


def test_only_the_teachers_link_shows_answers_and_it_leaves_the_address_bar(visit, hiding):
    address, link = hiding
    visitor = visit(f"{SHOWN}&token=guess", at=address, host=False)
    expect(visitor.page.get_by_text("Answers are hidden")).to_be_visible()
    expect(visitor.page.get_by_text(re.compile("✓|The ECE is"))).to_have_count(0)

    badge = visitor.page.get_by_text("Teacher", exact=True)
    visitor.open("/exercises?exercise=12&seed=3")
    expect(badge).to_have_count(0)

    visitor.open("/").press("You are a visitor here")  # the link names localhost, and this does not
    visitor.page.get_by_label("The link, or its token").fill(link)
    with visitor.page.expect_navigation():
        visitor.page.keyboard.press("Enter")
    assert visitor.settle().page.url == f"{address}/"
    visitor.open("/exercises")
    expect(badge.first).to_be_visible()
    expect(visitor.open(SHOWN).page.get_by_text(f"{exercise(12, 3).answer} ✓")).to_be_visible()


def test_a_student_gets_no_solution_on_the_page_in_the_browser_or_on_the_sheet(visit, hiding):
    student = visit("/lessons?lesson=9", at=hiding[0], host=False)
    page = student.page
    predict(student, "It falls in step: still calibrated", "A hunch")
    student.press("Do it for me")
    expect(page.get_by_test_id("stAlert")).to_contain_text("your teacher will give the result")
    assert "overconfident" not in page.evaluate("JSON.stringify(localStorage)")
    student.press("Hand in").page.get_by_role("textbox", name="Your name").fill("Zoë")
    sheet = student.settle().download("Download my answers").decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(sheet))
    assert [row[name] for name in ("reason", "result", "right", "evidence")] == [
        "A hunch",
        *[""] * 3,
    ]
