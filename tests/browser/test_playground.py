from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

import numpy as np
from playwright.sync_api import expect

from ood_core.toy import Cluster, Ensemble, Gap, Painted, Scene, Training, results_of
from ood_core.toy.scene_results import OWN, Probe, members_of
from ood_ui.scene.parameters import from_parameters, scene_link
from tests.browser.driving import SCREEN

TILES = ("mahalanobis_global", "pca", "sbp", "dknn", "ensemble")
PAPER = Scene()
A, B, C = PAPER.clusters
SMALL = PAPER.retrained(size=100, steps=30)


def parameters(visitor):
    return dict(parse_qsl(urlsplit(visitor.page.url).query))


def scene_of(visitor):
    scene, mangled = from_parameters(parameters(visitor))
    assert not mangled
    return scene


def counted(scene, key, alpha=0.05):
    results = results_of(scene)
    rates = results.catches(key, alpha) | {"False alarms": results.false_alarms(key, alpha)}
    return {name: (rate.count, rate.total) for name, rate in rates.items()}


def assert_tiles_count(visitor, scene, alpha=0.05):
    for at, key in enumerate(TILES):
        assert visitor.canvas("tiles").counts(at) == counted(scene, key, alpha), key


def enter(visitor, label, value):
    box = visitor.page.get_by_role("spinbutton", name=label, exact=True)
    box.fill(str(value))
    box.press("Enter")
    visitor.settle()


def test_the_papers_scene_is_on_the_first_screen_and_follows_the_slider(visit):
    visitor = visit("/moons")
    page, spaces = visitor.page, visitor.canvas("spaces")
    assert_tiles_count(visitor, PAPER)
    tiles = visitor.canvas("tiles").node.locator(".tallies").first.bounding_box()
    assert tiles["y"] + tiles["height"] <= SCREEN["height"]
    figures = visitor.canvas("tiles").node.locator("figure")
    expect(figures.nth(TILES.index("pca"))).to_contain_text("Catches A and B; misses C.")
    expect(figures.nth(TILES.index("ensemble"))).to_contain_text("it uses only Class PCA")

    page.mouse.move(*spaces.pixel(C.x, C.y))
    expect(spaces.node.get_by_role("tooltip")).to_have_text("C (OOD)")
    expect(spaces.node.locator("figure").nth(1).locator(".spot").first).to_be_visible()

    spaces.slide(20)
    assert_tiles_count(visitor, PAPER, 0.2)
    assert visitor.canvas("parts").counts(0) == counted(PAPER, "detector1", 0.2)
    caught = results_of(PAPER).caught("ensemble", 0.2)
    expect(page.locator(".st-key-tnr .bartext").last).to_have_text(f"{caught.share:.1%}")


def test_counts_follow_a_drag_and_the_link_keeps_it(visit):
    visitor = visit("/moons")
    page, spaces = visitor.page, visitor.canvas("spaces")
    page.mouse.move(*spaces.pixel(A.x, A.y))
    page.mouse.down()
    page.mouse.move(*spaces.pixel(0, 1), steps=4)
    first = visitor.canvas("tiles").node.locator(".tally").first
    expect(first).not_to_have_attribute("data-count", "400")  # with the button still down
    page.mouse.up()
    page.wait_for_url("**clusters=**")
    visitor.settle()
    dropped = scene_of(visitor).clusters[0]
    assert np.allclose(dropped[1:], (0, 1, A.spread), atol=0.02)
    assert_tiles_count(visitor, PAPER.with_cluster(dropped))
    expect(page.get_by_text("In the paper's scene it catches A.")).to_be_visible()

    grip = dropped.x + 2.5 * dropped.spread
    spaces.drag([(grip, dropped.y), (grip + 0.25, dropped.y)])
    resized = scene_of(visitor)
    assert resized.clusters[0] == dropped._replace(spread=0.25)
    assert_tiles_count(visitor.open(page.url), resized)


def test_clusters_data_and_settings_change_by_ordinary_controls_and_reset(visit):
    visitor = visit("/moons?pane=clusters")
    visitor.press("Add a cluster").press("Remove B")
    enter(visitor, "D: x", 1.25)
    visitor.press("Data", "radio").press("Circles", "radio").press("Detectors", "radio")
    visitor.page.get_by_role("slider", name="DkNN").press("ArrowLeft")
    visitor.page.wait_for_url("**settings=**")
    scene = replace(PAPER, clusters=(A, C, Cluster("D", 1.25, 1.5, 0.12)))
    scene = scene.retrained(shape="circles").with_setting("dknn", "k", 19)
    assert scene_of(visitor.settle()) == scene
    assert_tiles_count(visitor, scene)
    assert_tiles_count(visitor.press("Reset"), PAPER)


def test_a_click_probes_and_a_stroke_paints(visit):
    visitor = visit("/" + scene_link(SMALL))
    spaces = visitor.canvas("spaces")
    visitor.page.mouse.click(*spaces.pixel(2.5, 1.5))
    visitor.settle()
    place = [float(part) for part in parameters(visitor)["probe"].split("_")]
    assert np.allclose(place, (2.5, 1.5), atol=0.02)
    score = Probe(results_of(SMALL), *place).reading("pca", 0.05).score
    row = visitor.page.get_by_role("row").filter(has_text="Class PCA").first
    expect(row).to_contain_text(f"{score:.3g}")

    visitor.press("Paint", "radio").press("Class 2", "radio")
    spaces.drag([(-2, -1), (-1, -1)])
    stroke = scene_of(visitor).training.painted
    assert stroke and all(label == 1 and x < -0.7 and y < -0.7 for x, y, label in stroke)
    assert_tiles_count(visitor, SMALL.retrained(painted=stroke))
    assert len(scene_of(visitor.press("Paint 25 here")).training.painted) == len(stroke) + 25
    assert scene_of(visitor.press("Undo")).training.painted == stroke


def test_paint_outlasts_a_reload_its_limit_and_a_slip_of_the_classes(visit):
    linked = (Painted(0, 0, 0),) * 465
    visitor = visit("/" + scene_link(SMALL.retrained(classes=3, painted=linked), pane="paint"))

    def labels():
        painted = scene_of(visitor).training.painted
        assert painted[:440] == linked[:440]
        return [point.label for point in painted[440:]]

    visitor.press("Class 3", "radio").press("Paint 25").press("Class 2", "radio").press("Paint 25")
    assert labels() == [0] * 25 + [2] * 25 + [1] * 10
    visitor.open(visitor.page.url).press("Data", "radio")
    visitor.page.get_by_role("slider", name="Classes").press("ArrowLeft")
    expect(visitor.page.get_by_text("the paint of class 3 goes: 25 points")).to_be_visible()
    assert len(labels()) == 60
    visitor.settle().press("Remove that paint").press("Paint", "radio")
    assert labels() == [0] * 25 + [1] * 10 and scene_of(visitor).training.classes == 2
    visitor.press("Undo")
    assert labels() == [0] * 25
    visitor.press("Undo")  # the link gave no strokes
    assert labels() == []


def test_a_box_keeps_its_number_and_this_scene_is_the_one_on_screen(visit):
    visitor = visit("/moons?pane=clusters&alpha=0.2")
    enter(visitor, "B: x", "")
    expect(visitor.page.get_by_role("spinbutton", name="B: x")).to_have_value(str(B.x))
    assert scene_of(visitor) == PAPER
    visitor.press("other detectors on this scene")
    assert "/taxonomy?" in visitor.page.url and parameters(visitor) == {"alpha": "0.2"}
    visitor.press("Change the scene").press("Move the clusters")
    visitor.press("Clusters", "radio").press("Remove A").press("Learn")
    visitor.press("Taxonomy", "menuitem").press("Change the scene").press("Move the clusters")
    assert scene_of(visitor) == PAPER


def test_a_seed_typed_without_enter_comes_along_and_is_remembered(visit):
    visitor = visit("/exercises")
    seed = visitor.page.get_by_role("spinbutton", name="Your seed")
    seed.fill("7")
    assert parameters(visitor.press("Next")) == {"exercise": "7", "seed": "7"}
    visitor.page.get_by_test_id("stRadio").get_by_text("B", exact=True).click()
    seed.fill("8")
    visitor.press("Lock in my prediction")
    expect(visitor.page.get_by_role("button", name="Hand in (0)")).to_be_visible()
    expect(visitor.open("/exercises").page.get_by_role("spinbutton")).to_have_value("8")


def test_an_own_ensemble_shows_its_counts_and_weights(visit):
    visitor = visit("/moons?members=pca")
    visitor.choose("Indicators", "DkNN (AU)").press("Linear", "radio")
    scene = replace(PAPER, ensemble=Ensemble(("pca", "dknn"), "linear"))
    assert visitor.canvas("own").counts(0) == counted(scene, OWN)
    weight = members_of(results_of(scene), OWN, 0.05)[1].weight
    row = visitor.page.get_by_role("row").filter(has_text="DkNN (AU)")
    expect(row).to_contain_text(f"{weight:+.2f}")


def test_presenting_hides_the_answer_until_it_is_clicked(visit):
    visitor = visit("/moons?present=1&region=dknn", dark=True)
    answer = visitor.page.get_by_text("Catches C; misses A and B.")
    expect(answer).to_have_count(0)
    expect(visitor.page.locator("figure")).to_have_count(1)
    visitor.press("Show the answer")
    expect(answer).to_be_visible()
    visitor.page.mouse.click(*visitor.canvas("presented").pixel(2.5, 1.5))
    assert "probe" in parameters(visitor.settle())
    assert "probe" not in parameters(visitor.press("Remove the probe"))


def test_presenting_gives_nothing_away_and_leaves_the_shading_as_it_was(visit):
    visitor = visit("/moons").press("Present").choose("Shade input space by", "Softmax (SBP)")
    corner = "(picture) => [...picture.getContext('2d').getImageData(20, 20, 1, 1).data]"
    assert visitor.canvas("presented").node.locator("canvas").evaluate(corner) == [255] * 4
    assert not parameters(visitor.press("Leave"))


def test_the_keyboard_grows_the_smallest_cluster_and_keeps_its_place(visit):
    visitor = visit("/moons?pane=clusters&clusters=A_2_1_0.01~B_0_0_0.1")
    page = visitor.page
    page.locator(".handle").first.press("+")
    assert scene_of(visitor.settle()).clusters[0].spread == 0.02
    expect(page.locator(".handle").first).to_be_focused()
    page.get_by_role("button", name="Remove B").press("Enter")
    visitor.settle()
    expect(page.locator(".st-key-pane-clusters:focus-within")).to_have_count(1)
    visitor.press("Present").page.get_by_role("button", name="Show the answer").press("Enter")
    expect(page.get_by_role("button", name="Hide the answer")).to_be_focused()


def test_a_mangled_link_keeps_what_it_can_and_says_so(visit):
    visitor = visit("/moons?clusters=A_1&probe=nan_0&region=gone&alpha=0.1")
    notice = visitor.page.get_by_test_id("stAlert")
    for name in ("clusters", "probe", "region"):
        expect(notice).to_contain_text(name)
    assert_tiles_count(visitor, PAPER, 0.1)


def test_extreme_scenes_draw_or_say_why_not(visit):
    empty = Scene(Training(size=2, overlap=0.0, hidden=(1,)), (), ensemble=Ensemble(()))
    visitor = visit("/" + scene_link(empty, probe="0_0", pane="probe", region="ensemble"))
    assert visitor.canvas("tiles").counts(0) == counted(empty, "mahalanobis_global")
    expect(visitor.page.get_by_test_id("stAlert")).to_contain_text("add a cluster")

    visitor.open("/" + scene_link(PAPER.retrained(gaps=(Gap(0.5, 0.25, 3.0),))))
    expect(visitor.page.get_by_test_id("stAlert")).to_contain_text("make them smaller")
    assert_tiles_count(visitor.press("Fill the gaps"), PAPER)


def test_on_a_phone_the_plots_come_first_and_no_page_scrolls_sideways(visit):
    visitor = visit("/moons")
    visitor.page.set_viewport_size({"width": 390, "height": 640})
    expect(visitor.canvas("spaces").node.locator(".surface").first).to_be_in_viewport(ratio=1)
    main = visitor.open("/taxonomy").page.get_by_test_id("stMain")
    expect(main.locator("table").last).to_contain_text("AUROC")
    assert main.evaluate("(main) => main.scrollWidth") == 390
