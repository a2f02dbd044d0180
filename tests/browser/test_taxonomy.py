import re

from playwright.sync_api import expect

from ood_core.detectors.indicators import INDICATORS
from ood_core.teaching.taxonomy.readings import AU_ROWS, DETECTORS, EU_ROWS, OTHERS, SLOW
from ood_core.teaching.taxonomy.shipped import shipped_readings
from ood_core.toy import Scene, Training, results_of
from tests.browser.driving import PATIENCE


def tallied(rates):
    return {"iD" if name == "in" else name: (r.count, r.total) for name, r in rates.items()}


def test_the_tiles_show_the_cores_counts_and_follow_the_slider(visit):
    visitor, results = visit("/taxonomy"), results_of(Scene())
    visitor.canvas("rate").slide(20)
    for name, keys in (("tiles-au", AU_ROWS), ("tiles-eu", EU_ROWS)):
        for at, key in enumerate(keys):
            expected = tallied(shipped_readings()[key].flagged(results, 0.2))
            assert visitor.canvas(name).counts(at) == expected
    titles = [INDICATORS[key].facts.title for key in DETECTORS]
    expect(visitor.canvas("plane").node.locator(".label")).to_have_text(titles)
    expect(visitor.page.get_by_text("Outlier Exposure is filed under AU")).to_be_visible()


def test_a_tile_opens_on_its_facts_and_leads_to_the_fashion_map(visit):
    visitor, facts = visit("/taxonomy"), INDICATORS["deep_svdd"].facts
    visitor.page.mouse.click(*visitor.canvas("tiles-eu").pixel(2, 2, EU_ROWS.index("deep_svdd")))
    dialog = visitor.page.get_by_role("dialog")
    for text in (facts.idea, facts.fails, facts.adaptation, facts.source):
        expect(dialog).to_contain_text(text)
    expect(dialog.locator(".katex")).to_be_visible()
    assert "detector=deep_svdd" in visitor.settle().page.url
    visitor.press("See it on the Fashion-MNIST map", role="link")
    assert "/map?" in visitor.page.url and "judge=deep_svdd" in visitor.page.url
    expect(visitor.page.get_by_text("stale or mangled")).to_have_count(0)


def test_another_scenes_tiles_fill_in(visit):
    visitor = visit("/taxonomy?data=blobs&size=2&clusters=none", settle=False)
    progress = visitor.page.get_by_text(f"of {len(SLOW)} trained on this scene")
    expect(progress).to_be_visible()
    tallies = visitor.canvas("tiles-eu").node.locator(".tally")
    expect(visitor.canvas("tiles-others").node.locator(".tally")).to_have_count(len(OTHERS))
    expect(tallies).to_have_count(len(EU_ROWS), timeout=5 * PATIENCE)
    expect(progress).to_have_count(0)
    alarms = results_of(Scene(Training("blobs", size=2), clusters=())).false_alarms("odin", 0.05)
    assert visitor.settle().canvas("tiles-au").counts(0) == {"iD": (alarms.count, alarms.total)}


def test_presenting_hides_the_answer_until_it_is_clicked(visit):
    visitor = visit("/taxonomy?present=1&detector=ocsvm")
    assert not visitor.canvas("presented").counts(0)
    assert {"Class 1 (iD)", "A (OOD)"} <= visitor.canvas("presented").counts().keys()
    visitor.press("Show the answer").canvas("presented").slide(20)
    expected = shipped_readings()["ocsvm"].flagged(results_of(Scene()), 0.2)
    assert visitor.canvas("presented").counts(0) == tallied(expected)


def test_controls_that_are_first_opened_after_other_steps_show_the_scene(visit):
    visitor = visit("/taxonomy").press("Present").press("Leave")
    visitor.canvas("rate").slide(20)
    visitor.press("Change the scene")
    sliders = visitor.page.get_by_test_id("stSliderThumbValue")
    assert sliders.all_inner_texts() == ["2", "1,000", "0.10", "0.00"]
    expect(visitor.page.get_by_role("radio", name="Moons")).to_be_checked()


def test_a_change_made_during_training_outlasts_a_slow_connection(visit):
    visitor, sockets, delayed = visit("/glossary", tampered=True), [], None

    def relay(socket):
        sockets.append(socket)
        socket.connect_to_server().on_message(
            lambda message: socket.send(message) if delayed is None else delayed.append(message)
        )

    page = visitor.page
    page.route_web_socket("**/stream", relay)
    page.goto(visitor.address + "/taxonomy?data=blobs&size=4&clusters=none")
    expect(page.get_by_text(f"of {len(SLOW)} trained on this scene")).to_be_visible()
    page.get_by_role("button", name="Change the scene").click()
    circles = page.get_by_role("radio", name="Circles")
    circles.wait_for()
    delayed = []
    circles.click()
    # Meanwhile the page goes on asking for news, from its old address.
    for _ in range(PATIENCE // 100):
        if len(set(re.findall(rb"(\d+) of \d+ trained", b"".join(delayed)))) > 1:
            break
        page.wait_for_timeout(100)
    late, delayed = delayed, None
    for message in late:
        sockets[-1].send(message)
    page.get_by_role("slider", name="Classes").press("ArrowRight")
    expect(page).to_have_url(re.compile("data=circles&classes=3"))
