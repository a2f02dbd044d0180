"""The parts behind a verdict, as a visitor meets them."""

from playwright.sync_api import expect

from tests.browser.driving import serving
from tests.own_examples import blobs, built

HEAT_MAPS = '.explained img[alt^="EU"], .explained img[alt^="AU"]'


def test_a_miss_is_drawn_beside_its_nearest_training_picture_with_nothing_downloaded(
    visit, bare_server
):
    visitor = visit("/missed?study=fashion", at=bare_server)
    page, maps = visitor.page, visitor.page.locator(HEAT_MAPS)
    expect(page.locator(".explained .said").first).to_contain_text("It passes for")
    expect(maps).to_have_count(4)
    expect(maps.last).to_be_in_viewport()
    first = maps.first.get_attribute("src")
    page.locator(".st-key-gallery .tile").nth(2).click()
    expect(visitor.settle().page.locator(HEAT_MAPS).first).not_to_have_attribute("src", first)

    visitor.turn_to("/missed?study=cifar10-resnet50")
    expect(maps).to_have_count(0)


def test_a_tables_gallery_sorts_and_tints_the_cell_that_its_reason_names(visit, tmp_path):
    odd = blobs(30, 2).assign(f4=range(20, 50))
    study = built(tmp_path, blobs(300, 0), blobs(400, 1), unlabelled=odd)
    with serving(study.folder) as address:
        visitor = visit("/missed?tab=unlabelled", at=address)
        page, tinted = visitor.page, visitor.page.locator("tbody td:nth-child(6) mark")
        for first in ("20", "49"):
            visitor.press("f4")
            expect(tinted.first).to_have_text(first)
        expect(page.locator("th[aria-sort=descending]")).to_have_text("f4")
        assert tinted.count() == page.locator("tbody tr").count() > 10
        tinted.nth(2).click()
        expect(page.locator(".explained .said")).to_contain_text("f4 is 47, where about")
        expect(visitor.open(page.url).page.locator("td mark", has_text="49")).to_be_visible()
