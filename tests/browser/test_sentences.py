import pytest
from playwright.sync_api import expect

from tests.browser.driving import serving
from tests.text_examples import text_study


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    study = text_study(tmp_path_factory.mktemp("text"))
    with serving(study.folder) as address:
        yield study, address


def test_the_map_is_searched_by_word_and_shows_sentences_as_text(visit, talk):
    study, address = talk
    visitor = visit("/map?study=talk", at=address)
    page, sentence = visitor.page, "<b>Goal</b> & *team*, please"
    page.get_by_role("textbox", name="Search by word").fill("<b>goal")
    page.keyboard.press("Enter")
    expect(page.locator(".tile bdi")).to_have_text([sentence])
    page.locator(".tile").click()
    expect(page.locator(".explained blockquote")).to_have_text(sentence)
    row = study.rows.index[study.rows["text"] == sentence][0]
    nearest = [study.sentence(each, train=True) for each in study.neighbourhoods.rows[row]]
    expect(page.locator(".sentences bdi")).to_have_text(nearest)
    visitor.settle()
    page.mouse.move(*visitor.canvas("map-canvas").pixel(*study.layout("pca").xy[row]))
    expect(page.locator(".tooltip q")).to_be_visible()
    assert page.locator(".tooltip q").inner_text() in set(study.rows["text"])
    visitor.open(page.url)
    expect(page.get_by_role("textbox", name="Search by word")).to_have_value("<b>goal")
    visitor.press("Clear selection")
    expect(page.get_by_role("textbox", name="Search by word")).to_have_value("")


def test_a_typed_sentence_is_judged_and_a_long_one_by_its_strangest_part(visit, talk):
    page = visit("/picture", at=talk[1]).page
    long = "my card money pay bill loan cash " * 3 + "ball goal team run swim race match cup " * 2
    for typed, shown in [
        ("cook the rice soup", "sure of “food”"),
        (long, "Flagged by the best judge"),
    ]:
        page.get_by_role("textbox", name="Type a sentence").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator(".explained blockquote")).to_have_text(typed)
        expect(page.get_by_text(shown)).to_be_visible()
