"""Links open the view that they opened, with the defaults that they had, and answers are kept.

A view is known by its figures, since pages may be reworded and rearranged.
"""

import json
import re

import pandas as pd
import pytest

SHOWN = "present=1&answer=1"
ROW = "a400144e13bef556"
LINKS = {
    "/": [],
    "/glossary": ["aleatoric"],
    "/map?alpha=0.1": ["9,135", "19,800", "629"],
    "/map?study=cifar10": ["10,913", "19,800", "350"],
    "/map?study=cifar10-resnet50&sets=scifar100&judge=ensemble&colour=versus&by=mahalanobis": [
        "589",
        "405",
        "1,800",
    ],
    "/map?study=fashion&judge=each&indicators=knn,energy&map=plane": ["1,866", "236"],
    "/map?study=mnist&sets=kmnist&judge=ensemble&fitted_on=fgsm&map=pca": ["506", "373"],
    "/map?study=moons&map=input&colour=class": ["145", "1,200"],
    f"/map?study=fashion&row={ROW}": ["1,713", "173", ROW],
    "/missed?sets=svhn": ["3,260", "9,000", "350"],
    "/missed?study=fashion&judge=knn&tab=alarms": ["2,020", "171", ROW],
    "/results?table=main": ["55.4", "32,800"],
    "/results?study=mnist&metric=tnr95": ["+3.0", "18,000"],
    "/threshold?study=fashion&pick=knn&alpha=0.02": ["808", "82"],
    "/threshold?pick=energy&goal=catch&catch=0.8": ["25,919", "943"],
    f"/picture?study=fashion&row={ROW}&noise=30": ["1.9%", "0.65%"],
    f"/moons?data=circles&seed=3&alpha=0.2&region=knn&{SHOWN}": ["157", "384"],
    f"/moons?data=spirals&classes=3&clusters=A_2_1.5_0.1~B_0_0_0.2&region=pca&{SHOWN}": [
        "116",
        "126",
    ],
    f"/taxonomy?detector=pca&alpha=0.1&{SHOWN}": ["PCA"],
    f"/lessons?lesson=1&direction=90&distance=5.0&{SHOWN}": ["52,000"],
    f"/lessons?lesson=2&seed=1&{SHOWN}": ["11.8%", "7.9%"],
    f"/lessons?lesson=5&{SHOWN}": ["259", "2,000"],
}


@pytest.fixture(scope="module")
def server(serve):
    return serve()


@pytest.mark.parametrize("link", LINKS)
def test_a_link_opens_the_same_view(link, server, visit):
    tab = visit(server + link).shows(*LINKS[link])
    assert tab.page.url.partition("?")[0].rstrip("/") == server + link.partition("?")[0].rstrip("/")


def named(words):
    return re.compile(words, re.IGNORECASE)


def test_a_students_answers_are_shown_and_handed_in(server, visit, stored):
    kept = json.loads((stored / "answers" / "local_storage.json").read_bytes())
    tab = visit(f"{server}/lessons?lesson=1", kept)
    page = tab.page
    hand_in = page.get_by_role("button", name=named(r"hand in.*\b4\b")).first
    hand_in.wait_for()
    tab.shows("Less sure")
    tab.until(lambda: not page.get_by_role("button", name=named("lock in")).count())

    hand_in.click()
    page.get_by_role("textbox", name=named("name")).fill("Zoë")
    page.keyboard.press("Enter")
    released = pd.read_csv(stored / "answers" / "sheet.csv", encoding="utf-8-sig")
    sheets = []

    def has_the_name():  # it may reach the server after the click does
        with page.expect_download() as started:
            page.get_by_test_id("stDownloadButton").locator("button:visible").last.click()
        sheets.append(pd.read_csv(started.value.path(), encoding="utf-8-sig"))
        return (sheets[-1]["student"] == "Zoë").all()

    tab.shows().until(has_the_name)
    assert [each for each in sheets[-1] if each in released] == list(released)
    facts = ["student", "item", "prediction", "reason", "result", "right", "link"]
    pd.testing.assert_frame_equal(sheets[-1][facts], released[facts])
