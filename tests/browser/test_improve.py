"""The Improve page: marks, remedies, a new study, and two studies side by side."""

import io

import pandas as pd
import pytest
from playwright.sync_api import expect

from ood_core import compare, improve, open_study
from ood_core.study.marks import MARKS_FILE, Mark, read_marks
from tests.browser.driving import serving
from tests.own_examples import blobs, built


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mine")
    return built(folder, blobs(300, 0), blobs(600, 1), odd=blobs(400, 2, shift=0.5))


@pytest.fixture(scope="module")
def address(own_cache, mine, tmp_path_factory):
    with serving(mine.folder, OOD_EXPLORER_DATA=tmp_path_factory.mktemp("data")) as served:
        yield served


def headline(visitor):
    return visitor.page.locator(".st-key-headline").inner_text()


def shares(change):
    return f"{change.before.share:.1%} → {change.after.share:.1%}"


def test_from_typical_misses_to_a_new_study_on_fashion(visit, address):
    visitor = visit("/improve?study=fashion", address)
    visitor.press("Mark 15 typical misses")
    page = visitor.open("/improve?study=fashion").page  # the marks outlive the session
    marks = pd.read_csv(io.BytesIO(visitor.download("Export 15 marked")), dtype=str)
    expected = improve("fashion", marks).comparison
    assert shares(expected.caught) in headline(visitor)
    assert not (open_study("fashion").folder / MARKS_FILE).exists()
    expect(page.get_by_text("They lie among the known classes")).to_contain_text("Shirt")

    visitor.press("Apply it").press("Compare the two")
    assert "against=fashion-improved" in page.url
    assert shares(expected.caught) in headline(visitor)
    page.get_by_text("Newly missed", exact=True).click()
    lost = set(expected.changed.query("change == 'newly_missed'")["id"])
    shown = (
        visitor.settle().page.locator(".tile").evaluate_all("all => all.map((t) => t.dataset.id)")
    )
    assert shown
    assert set(shown) <= lost
    expect(
        visitor.open("/missed?study=fashion-improved").page.locator(".tile img").first
    ).to_be_visible()


def test_rows_are_marked_singly_by_selection_and_by_key_and_saved_in_the_study(
    visit, address, mine
):
    visitor = visit("/missed?study=study", address)
    page, tiles = visitor.page, visitor.page.locator(".tile")
    ids = tiles.evaluate_all("all => all.map((tile) => tile.dataset.id)")

    def saved():
        visitor.settle()
        return read_marks(mine.folder / MARKS_FILE)

    tiles.nth(0).hover()
    page.locator(".flag.outlier").first.click()
    tiles.nth(1).focus()
    for key in ("Shift+ArrowRight", "b"):
        page.keyboard.press(key)
    first = {ids[0]: Mark.OUTLIER, ids[1]: Mark.INLIER, ids[2]: Mark.INLIER}
    assert saved() == first
    page.get_by_label("Rows to mark").select_option("all")
    page.locator(".marker .outlier").click()
    assert len(saved()) == (mine.test_rows("odd") & ~mine.verdicts().flagged).sum()
    visitor.press("Undo")
    assert saved() == first
    expect(page.locator('.cell[data-mark="inlier"]')).to_have_count(2)
    expect(visitor.open("/improve?study=study&list=marked").page.locator(".tile")).to_have_count(3)


def test_the_shipped_pair_is_compared_and_a_set_can_be_opened(visit, address):
    visitor = visit("/improve?study=cifar10&step=compare", address)
    expected = compare("cifar10", "cifar10-resnet50")
    assert shares(expected.caught) in headline(visitor)
    expect(visitor.page.locator(".st-key-compared figure")).to_have_count(2)
    visitor.press("Caught: SVHN")
    count = expected.sets.set_index("set").newly_flagged["svhn"]
    expect(visitor.page.get_by_text(f"Newly caught: {count:,} of 9,000 in SVHN")).to_be_visible()


def test_a_set_is_added_from_the_map_and_the_study_is_handed_on(visit, address, mine, tmp_path):
    for seed, name in enumerate(("night.csv", "dusk.csv"), 7):
        blobs(30, seed, shift=9).to_csv(tmp_path / name, index=False)
    visitor = visit(f"/map?study={mine.folder.name}", address).press("Add")
    page = visitor.page
    page.locator("input[type=file]").set_input_files(sorted(tmp_path.glob("*.csv")))
    visitor.settle().press("Add the set")
    expect(page.get_by_text("A set is one table")).to_be_visible()
    page.get_by_role("button", name="Remove night.csv").click()
    visitor.settle().press("Add the set")
    expect(page.get_by_text("The judge catches 30 of 30 test rows")).to_be_visible()
    report = visitor.settle().press("Export").download("One page to hand on").decode()
    assert "dusk.csv" in report and open_study(mine.folder).ood_sets == ["odd", "dusk"]
