"""The tab of blind spots: from the button to a marked row, and a shipped study's pictures."""

from playwright.sync_api import expect

from ood_core import Judge, stress
from ood_core.study.marks import MARKS_FILE, Mark, read_marks
from tests.browser.driving import serving
from tests.own_examples import blobs, built


def test_a_study_without_oods_finds_its_blind_spots_and_marks_one(visit, own_cache, tmp_path):
    study = built(tmp_path, blobs(150, 0), blobs(300, 1))
    with serving(study.folder) as address:
        visitor = visit("/results", address).press("Find its blind spots")
        page = visitor.press("Find the blind spots").page
        expect(page.get_by_text("The worst blind spot")).to_be_visible()
        worst = stress(study).worst[0]
        tile = visitor.settle().page.locator(".tile").first
        marked = tile.get_attribute("data-id")
        assert marked in study.damaged.ids[worst.silent_rows]
        tile.press("o")
        visitor.settle()
    assert read_marks(study.folder / MARKS_FILE) == {marked: Mark.OUTLIER}


def test_a_point_opens_its_rows_beside_their_originals_under_the_chosen_judge(visit):
    found = stress("fashion", Judge("energy", 0.1))
    spot = found.worst[1]
    visitor = visit("/missed?study=fashion&tab=blind&judge=energy&alpha=0.1")
    page, place = visitor.page, (100 * spot.lost, 100 * spot.flagged.share)
    page.mouse.click(*visitor.canvas("damage-paths").pixel(*place))
    expect(page.get_by_role("combobox", name="Rows", exact=True)).to_have_value(
        f"Silent errors: {spot.silent.fraction}"
    )
    assert f"damage={spot.kind}-{spot.strength}" in visitor.settle().page.url
    for picture in page.locator(".pair").first.locator("img").all():
        expect(picture).to_have_js_property("naturalWidth", 28)
    never = sum(
        not any(it)
        for it in zip(*(found.spots[spot.kind, at].is_flagged for at in (1, 2, 3)), strict=True)
    )
    assert visitor.canvas("damage-map").counts()["never noticed"] == (never, 400)
    visitor.press("Try it by degrees", "link")
    expect(page.get_by_role("slider", name=spot.title)).to_be_visible()
    assert "jpeg=64" in visitor.choose("More damage", "JPEG").page.url
    expect(page.get_by_role("combobox", name="More damage")).to_have_value("")
