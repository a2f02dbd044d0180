"""The map, the gallery, the explanation and the exports all mean the rows that the core means."""

import io
import re
from itertools import combinations
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from ood_core import Judge, export, open_study
from ood_core.rows.public_sets import load_image_set

LEGEND = {
    "epistemic": "caught by an EU indicator only",
    "aleatoric": "caught by an AU indicator only",
    "both": "caught by both kinds",
    "none": "missed",
}
THROUGH = {"epistemic": "caught through EU", "aleatoric": "caught through AU"}  # of the best judge
THROUGH |= {"both": "caught through both", "none": "missed"}
SOURCE_SIZE = "image => image.decode().then(() => image.naturalWidth)"


def shown(name, sets, judge=None):
    table = export(open_study(name), judge)
    return table[(table["role"] == "test") & table["set"].isin(["in", *sets])]


def assert_counts(canvas, table, legend=THROUGH):
    counts, oods, inside = canvas.counts(), table.query("is_ood"), table.query("not is_ood")
    for verdict, label in legend.items():
        assert counts[label] == ((oods["verdict"] == verdict).sum(), len(oods))
    assert counts["iD, false alarm"] == ((inside["verdict"] != "none").sum(), len(inside))


def tile_ids(visitor):
    return visitor.page.locator(".tile").evaluate_all("all => all.map((tile) => tile.dataset.id)")


def exported(visitor, kind):
    visitor.press("Export")
    content = visitor.download(kind)
    visitor.page.keyboard.press("Escape")
    visitor.settle()
    return content


def pixels(visitor, image):
    assert image.evaluate(SOURCE_SIZE)
    content = visitor.page.request.get(image.evaluate("image => image.src")).body()
    return np.atleast_3d(Image.open(io.BytesIO(content)))


def loneliest(table):
    """The OOD that is farthest from any other point, so that a pointer can only mean it."""
    from scipy.spatial import KDTree

    xy = table[["tsne_x", "tsne_y"]]
    gaps = pd.Series(KDTree(xy).query(xy, 2)[0][:, 1], table.index)
    return table.loc[gaps[table["is_ood"]].idxmax()]


def assert_apart(nodes):
    boxes = nodes.evaluate_all("all => all.map((node) => node.getBoundingClientRect().toJSON())")
    assert len(boxes) > 1
    for one, other in combinations(boxes, 2):
        across = min(one["right"], other["right"]) - max(one["left"], other["left"])
        assert across <= 0 or min(one["bottom"], other["bottom"]) <= max(one["top"], other["top"])


def parameter(visitor, name):
    return parse_qs(urlsplit(visitor.page.url).query)[name][0]


def assert_neighbours(visitor, study, row_id, pictures):
    nearest, train = study.neighbourhoods.rows[study.row_number(row_id)], load_image_set(pictures)
    for at in (0, 9):
        expected = train.images[study.train_rows["position"][nearest[at]]]
        assert (pixels(visitor, visitor.page.locator(".neighbours img").nth(at)) == expected).all()


def test_linked_views_mean_the_same_rows(visit):
    study, visitor = open_study("fashion"), visit("/map?study=fashion&map=tsne&sets=near,far")
    page, canvas = visitor.page, visitor.canvas("map-canvas")
    assert_counts(canvas, shown("fashion", ["near", "far"]))

    visitor.press("Remove Far")
    canvas.slide(20)
    table = shown("fashion", ["near"], Judge(alpha=0.2))
    assert_counts(canvas, table)

    lonely = loneliest(table)
    page.mouse.move(*canvas.pixel(lonely["tsne_x"], lonely["tsne_y"]))
    expect(page.locator(".tooltip")).to_have_attribute("data-id", lonely["id"])
    expect(page.locator(".tooltip")).to_contain_text(THROUGH[lonely["verdict"]])
    own = load_image_set("fashion_test").images[study.rows["position"][lonely.name]]
    assert (pixels(visitor, page.locator(".tooltip img")) == own).all()

    # A triangle, whose points are found again from the outline that the URL records.
    x, y = table["tsne_x"].quantile([0.2, 0.7]), table["tsne_y"].quantile([0.2, 0.7])
    canvas.drag([(x[0.2], y[0.2]), (x[0.7], y[0.2]), (x[0.2], y[0.7])])
    across, up = (table["tsne_x"] - x[0.2]) / np.ptp(x), (table["tsne_y"] - y[0.2]) / np.ptp(y)
    depth = np.minimum(np.minimum(across, up), 1 - across - up)

    visitor.choose("Map", "UMAP").choose("Colour by", "Set")
    visitor.choose("Order", "Looks most normal first")
    canvas.slide(10)
    rows = pd.read_csv(io.BytesIO(exported(visitor, "CSV")), dtype={"id": str})
    assert set(table["id"][depth > 0.03]) <= set(rows["id"]) <= set(table["id"][depth > -0.03])
    assert len(rows) > 56
    assert rows["p_best"].is_monotonic_decreasing
    assert ((rows["verdict"] != "none") == (rows["p_best"] <= 0.1)).all()
    assert tile_ids(visitor) == list(rows["id"][:28])
    visitor.press("Next page")
    assert tile_ids(visitor) == list(rows["id"][28:56])

    page.locator(".tile").nth(3).click()
    visitor.settle()
    opened = rows.iloc[31]
    ring = canvas.node.locator(".pin circle").last.bounding_box()
    centre = ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2
    assert centre == pytest.approx(canvas.pixel(opened["umap_x"], opened["umap_y"]), abs=3)
    assert_neighbours(visitor, study, opened["id"], "fashion_train_sample")

    visitor.press("Zoom in")
    page.wait_for_url(re.compile("zoom="))
    visitor.settle()
    copy = visit(page.url)
    assert tile_ids(copy) == tile_ids(visitor)
    assert copy.page.locator(".sentence").inner_text() == page.locator(".sentence").inner_text()
    assert copy.canvas("map-canvas").counts() == canvas.counts()
    assert copy.canvas("map-canvas").pixel(1, 1) == pytest.approx(canvas.pixel(1, 1), abs=1)


def test_pictures_from_the_data_folder_are_those_of_their_rows(visit, needs_data):
    needs_data("scifar100", "cifar10_train")
    study, lonely = open_study("cifar10"), loneliest(table := shown("cifar10", ["scifar100"]))
    visitor = visit(f"/map?study=cifar10&map=tsne&sets=scifar100&row={lonely['id']}")
    page, canvas = visitor.page, visitor.canvas("map-canvas")
    assert_counts(canvas, table)
    assert_neighbours(visitor, study, lonely["id"], "cifar10_train")
    page.mouse.move(*canvas.pixel(lonely["tsne_x"], lonely["tsne_y"]))
    expect(page.locator(".tooltip")).to_have_attribute("data-id", lonely["id"])
    own = load_image_set("scifar100").images[study.rows["position"][lonely.name]]
    assert (pixels(visitor, page.locator(".tooltip img")) == own).all()


def test_a_selection_follows_the_sets_and_filters_by_verdict(visit):
    visitor = visit("/map?study=fashion").press("Tools").press("Select view").press("Remove Far")
    table = shown("fashion", ["near"])
    missed = table.query("is_ood and verdict == 'none'")
    expect(visitor.page.get_by_text("rows selected")).to_contain_text(
        f"{len(table):,} rows selected: {(table['verdict'] != 'none').sum():,} flagged "
        f"and {len(missed):,} missed"
    )
    visitor.choose("Verdict", f"Missed OODs ({len(missed):,})")
    assert parameter(visitor, "verdict") == "missed"
    visitor.open(visitor.page.url)
    rows = pd.read_csv(io.BytesIO(exported(visitor, "CSV")), dtype={"id": str})
    assert sorted(rows["id"]) == sorted(missed["id"])
    assert tile_ids(visitor) == list(rows["id"][:28])


def test_the_report_draws_the_screens_map_without_a_server(visit, tmp_path):
    visitor = visit("/map?study=fashion&map=plane&colour=versus&by=odin&zoom=plane_2_2_2")
    screen = visitor.canvas("map-canvas")
    screen.drag([(1.5, 1.5), (2.5, 1.5), (2, 2.5)])
    figure = tmp_path / "figure.svg"
    figure.write_bytes(visitor.press("Tools").download("SVG"))
    (report := tmp_path / "report.html").write_bytes(exported(visitor, "HTML report"))

    def drawn():
        page = visitor.page
        outline = page.locator(".surface polygon").bounding_box()
        share = outline["width"] / page.locator(".surface").bounding_box()["width"]
        return page.locator(".surface text, .entry").all_text_contents(), share

    words, share = drawn()
    assert "p-value by the EU indicators" in words
    visitor.new_tab().route(re.compile("^http"), lambda route: route.abort())
    visitor.page.goto(report.as_uri())
    expect(visitor.page.locator(".canvas")).to_have_attribute("aria-busy", "false")
    assert drawn() == (words, pytest.approx(share, abs=0.02))
    assert "api/studies" not in report.read_text() and not visitor.problems

    visitor.page.goto(figure.as_uri())
    assert_apart(visitor.page.locator(":root > text"))


def test_a_selection_of_every_row_and_of_none(visit):
    study = open_study("cifar10")
    table = shown("cifar10", study.ood_sets)
    assert len(table) > 39_000
    visitor = visit(f"/map?study=cifar10&map=tsne&sets={','.join(study.ood_sets)}")
    visitor.press("Tools").press("Select view")
    rows = pd.read_parquet(io.BytesIO(exported(visitor, "Parquet")))
    assert sorted(rows["id"]) == sorted(table["id"])
    visitor.press("Last page")
    assert tile_ids(visitor)[-1] == rows["id"].iloc[-1]

    left, top = table["tsne_x"].min(), table["tsne_y"].max()
    visitor.press("Box").canvas("map-canvas").drag([(left, top), (left + 4, top - 4)])
    expect(visitor.page.get_by_text("That outline holds no points")).to_be_visible()


def test_hidden_kinds_stay_out_of_a_selection_and_figures_save(visit, tmp_path):
    visitor = visit("/map?study=fashion&map=plane").press("iD, accepted")
    visitor.press("Tools").press("Select view")
    table = shown("fashion", ["near", "far"]).query("is_ood or verdict != 'none'")
    expect(visitor.page.get_by_text(f"{len(table):,} rows selected")).to_be_visible()

    report = exported(visitor, "HTML report").decode()
    assert all(row_id in report for row_id in tile_ids(visitor))
    assert {source[:11] for source in re.findall(r'src="([^"]*)', report)} == {"data:image/"}
    figure = "".join(ElementTree.fromstring(visitor.download("SVG")).itertext())
    assert f"missed  {(table['verdict'] == 'none').sum():,} of" in figure
    picture = Image.open(io.BytesIO(visitor.download("PNG"))).convert("RGB")
    assert len(picture.getcolors(10**6)) > 100

    (tmp_path / "report.html").write_text(report, encoding="utf-8")
    visitor.new_tab().goto((tmp_path / "report.html").as_uri())
    hidden = visitor.page.locator('.entry[aria-pressed="false"]')
    expect(hidden).to_have_attribute("data-label", "iD, accepted")
    hidden.click()
    expect(hidden).to_have_count(0)


def test_zoomed_in_points_turn_into_pictures_and_the_zoom_survives(visit):
    lonely = loneliest(shown("fashion", ["near", "far"]))
    visitor = visit(f"/map?study=fashion&zoom=tsne_{lonely['tsne_x']}_{lonely['tsne_y']}_12")
    canvas = visitor.canvas("map-canvas")
    expect(canvas.node.locator(f'.thumbnail image[href$="/{lonely.name}"]')).to_be_attached()
    before = canvas.pixel(0, 0)
    visitor.choose("Colour by", "Indicators that fired").choose("Map", "UMAP").choose(
        "Map", "t-SNE"
    )
    assert canvas.pixel(0, 0) == pytest.approx(before, abs=1)
    visitor.page.mouse.click(*canvas.pixel(lonely["tsne_x"], lonely["tsne_y"]))
    assert parameter(visitor.settle(), "row") == lonely["id"]

    # In a crowd, the corner of the topmost picture is nearer to the points of those beneath it.
    visitor.open("/map?study=fashion&zoom=tsne_0_0_7")
    top = canvas.node.locator(".thumbnail image").last
    row, box = int(top.get_attribute("href").rpartition("/")[2]), top.bounding_box()
    is_high = box["y"] < canvas.pixel(0, 0)[1]  # its outer edge may be cut off
    for x in (2, box["width"] - 2):
        visitor.page.mouse.click(box["x"] + x, box["y"] + (box["height"] - 2 if is_high else 2))
        assert parameter(visitor.settle(), "row") == open_study("fashion").rows["id"][row]


def test_a_mangled_url_opens_the_default_view_with_a_notice(visit):
    visitor = visit(
        "/map?study=fashion&sets=gone&judge=<b>&alpha=nan&indicators=&map=x&colour=y&row=z"
        "&zoom=tsne_1&selection=outline%3D1_2&hide=a&start=-1&fitted_on=me"
    )
    expect(visitor.page.get_by_text("stale or mangled")).to_contain_text("selection, row")
    assert_counts(visitor.canvas("map-canvas"), shown("fashion", ["near", "far"]))


def test_a_page_that_mends_its_address_adds_no_step_for_back(visit):
    visitor = visit("/missed?study=gone").open("/missed?study=moons&alpha=0.1&order=x")
    visitor.page.get_by_test_id("stHeader").get_by_text("Your model", exact=True).last.click()
    visitor.page.get_by_test_id("stTopNavDropdownLink").filter(has_text="Try a").click()
    expect(visitor.page.get_by_text("turns to “fashion”")).to_be_visible()
    steps = visitor.settle().page.evaluate("navigation.entries().map((entry) => entry.url)")
    assert [step.removeprefix(visitor.address) for step in steps] == [
        "/missed",
        "/missed?study=moons&alpha=0.1",
        "/picture?study=fashion",
    ]
    visitor.press("Missed OODs", "link")  # which has kept its own study
    assert visitor.page.url.endswith("/missed?study=moons&alpha=0.1")
    for _ in range(2):
        visitor.page.go_back()
        visitor.settle()
    visitor.press("False alarms", "radio")
    assert visitor.page.url.endswith("/missed?study=moons&alpha=0.1&tab=alarms")


def test_figure_4_without_pictures_says_how_to_get_them(visit, bare_server):
    visitor = visit("/map", at=bare_server).press("The paper's Figure 4")
    pins = visitor.canvas("map-canvas").node.locator(".pin text").all_text_contents()
    assert sorted(pin[-2:] for pin in pins) == ["AU", "AU", "EU", "EU"]
    callouts = visitor.page.locator(".callout")
    assert_apart(callouts)
    for at in (0, 3):
        label, kind = callouts.nth(at).text_content().split(": ")
        callouts.nth(at).click()
        expect(visitor.settle().page.locator(".explained h2")).to_contain_text(label)
        expect(visitor.page.locator(".sentence")).to_contain_text(f"The {kind} indicators see it")
    expect(visitor.page.get_by_role("button", name="Download the pictures")).to_be_visible()
    visitor.press("Fashion-MNIST", role="link")
    assert visitor.page.locator(".tile img").first.evaluate(SOURCE_SIZE) == 28


def test_the_map_holds_its_place_and_a_hidden_set_stays_hidden_when_another_goes(visit):
    visitor, held = visit("/glossary", tampered=True), []
    page, place = visitor.page, visitor.canvas("map-canvas").node
    page.route("**/api/scripts/**/canvas.js", lambda route: held.append(route))
    with page.expect_request("**/canvas.js"):
        visitor.start("/map?study=fashion&colour=set")
    word = "node => getComputedStyle(node, '::before').content"
    assert "Drawing the map" in place.evaluate(word) and place.bounding_box()["height"] > 340
    page.unroute_all()
    visitor.settle()
    assert place.evaluate(word) == "none"

    place.locator('.entry[data-label="Far"]').click()
    visitor.settle().press("Remove Near")
    expect(place.locator('.entry[aria-pressed="false"]')).to_have_attribute("data-label", "Far")


def test_each_chart_of_the_missed_page_opens_its_rows(visit):
    oods = shown("fashion", ["near", "far"], Judge("each")).query("is_ood")
    visitor = visit("/missed?study=fashion&judge=each")

    def assert_listed(rows):
        assert len(rows)
        assert tile_ids(visitor) and set(tile_ids(visitor)) <= set(rows["id"])
        expect(visitor.page.locator(".pager")).to_contain_text(f"of {len(rows):,}")

    missed = oods.query("verdict == 'none'")
    assert_listed(missed)
    visitor.press("Where they gather", role="radio").press("Sandal (Near) passes for Sneaker")
    assert_listed(missed.query("label == 'Sandal' and predicted == 'Sneaker'"))
    visitor.press("Who catches what", role="radio").press(re.compile("exactly ODIN$"))
    others = oods[["p_mahalanobis", "p_pca", "p_conformance"]].min(axis=1)
    assert_listed(oods[(oods["p_odin"] <= 0.05) & (others > 0.05)])
    visitor.choose("Judge", "Energy (AU)").press(re.compile("none of these$"))
    badges = visitor.page.locator(".tile").evaluate_all("all => all.map((tile) => tile.title)")
    assert {badge.rpartition("; ")[2] for badge in badges} == {"missed"}
    visitor.choose("Judge", "Indicators, each alone")
    visitor.press("Two detectors", role="radio").press("caught only by Mahalanobis")
    assert_listed(oods.query("p_mahalanobis <= 0.05 and p_odin > 0.05"))
    visitor.page.locator(".tile").first.click()
    expect(visitor.page.locator(".sentence")).to_contain_text("Missed by ODIN.")
    visitor.press("caught by neither")
    expect(visitor.page.locator(".sentence")).to_have_count(0)
    first = visitor.page.locator(".tile").first
    expect(first).to_have_attribute("title", re.compile("caught by neither$"))
    first.click()
    expect(visitor.page.locator(".sentence")).to_have_text(
        re.compile("^Missed by Mahalanobis: .* Missed by ODIN too.$")
    )
    visitor.page.set_viewport_size({"width": 390, "height": 800})
    assert visitor.settle().page.locator(".tile").first.bounding_box()["width"] >= 56
    visitor.press("What the threshold costs", role="radio")
    expect(visitor.page.get_by_test_id("stPlotlyChart")).to_have_count(2)
    expect(visitor.page.get_by_text(f"{len(missed):,} of {len(oods):,} OODs, each")).to_be_visible()
