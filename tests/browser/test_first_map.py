"""What a newcomer sees: the first map, its three judges, its small multiples and its plane."""

import base64
import io
from urllib.parse import parse_qs, urlencode, urlsplit
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from ood_core import Judge, export, open_study
from ood_ui import palette
from tests.browser.test_explorer import LEGEND, assert_counts, shown

FIRST, SETS = "cifar10-resnet50", ["svhn", "scifar100", "cifar100"]
HUES = {
    "none": palette.MISSED,
    "epistemic": palette.EU,
    "aleatoric": palette.AU,
    "both": palette.BOTH,
}


def ink_in(canvas, corners):
    """How much red, green and blue the points take from the white of a box on the map."""
    picture = canvas.node.locator("canvas")
    content = base64.b64decode(picture.evaluate("node => node.toDataURL()").partition(",")[2])
    pixels, origin = np.asarray(Image.open(io.BytesIO(content)))[..., :3], picture.bounding_box()
    on_screen = np.array([canvas.pixel(*corner) for corner in corners])
    (left, top), (right, bottom) = np.sort(on_screen - (origin["x"], origin["y"]), 0).astype(int)
    return (255.0 - pixels[top:bottom, left:right]).sum(axis=(0, 1))


def test_a_fresh_install_opens_on_the_papers_idea(visit, bare_server):
    visitor = visit("/", at=bare_server).press("Feature map", role="link")
    page, canvas = visitor.page, visitor.canvas("map-canvas")
    table = shown(FIRST, SETS, Judge("best_pair"))
    assert_counts(canvas, table, LEGEND)
    shares = table.query("is_ood")["verdict"].value_counts(normalize=True)
    assert shares["none"] <= 0.25 and min(shares["epistemic"], shares["aleatoric"]) >= 0.05
    labels = canvas.node.locator(".label").all_text_contents()
    assert {it for it in labels if it[0] != "("} == set(open_study(FIRST).classes)
    assert "(blurred)" in labels
    assert canvas.node.locator(".territory").count() >= 10
    expect(page.get_by_role("button", name="Download the pictures")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("link", name="Fashion-MNIST")).to_be_in_viewport(ratio=1)

    for label, key in (("The paper's four", "together"), ("Best judge", "best")):
        counts = visitor.choose("Judge", label).canvas("map-canvas").counts()
        oods = shown(FIRST, SETS, Judge(key)).query("is_ood")
        assert counts["missed"] == ((oods["verdict"] == "none").sum(), len(oods))
    asked = {"study": [FIRST], "judge": ["best"]}
    assert parse_qs(urlsplit(page.url).query) == asked

    page.get_by_role("combobox", name="Study").fill("Fash")
    option = page.get_by_role("option", name="Fashion-MNIST, small CNN")
    line = "node => getComputedStyle(node.firstChild, '::after').content"
    assert "Pictures included" in option.evaluate(line)
    option.click()
    visitor.settle()
    assert parse_qs(urlsplit(page.url).query) == {"study": ["fashion"]}


def test_a_crowd_shows_its_true_mix(visit):
    study = open_study("cifar10")
    view = {
        "study": "cifar10",
        "judge": "best_pair",
        "map": "pca",
        "sets": ",".join(study.ood_sets),
    }
    inside = "iD%2C accepted,iD%2C false alarm,"
    canvas = visit(f"/map?{urlencode(view | {'hide': inside})}").canvas("map-canvas")
    oods = shown("cifar10", study.ood_sets, Judge("best_pair")).query("is_ood")
    xy = study.layout("pca").xy[oods.index]
    corners = np.quantile(xy, [0.3, 0.7], axis=0)
    crowd = oods[((xy > corners[0]) & (xy < corners[1])).all(axis=1)]
    ink = ink_in(canvas, corners)
    pure = [[255 - byte for byte in bytes.fromhex(hue.light[1:])] for hue in HUES.values()]
    true = crowd["verdict"].value_counts(normalize=True)[list(HUES)].to_numpy() @ pure
    assert ink / ink.sum() == pytest.approx(true / true.sum(), abs=0.025)


def test_small_multiples_share_their_zoom_and_lasso(visit):
    visitor = visit("/map?study=fashion&judge=each").choose("Colour by", "A map for each indicator")
    page, canvas = visitor.page, visitor.canvas("map-canvas")
    canvas.slide(10)
    table = shown("fashion", ["near", "far"])
    oods, ranked = table.query("is_ood"), open_study("fashion").ranked
    titles = canvas.node.locator("figcaption b").all_text_contents()
    assert len(titles) == 4
    for key in Judge().indicators:
        counts = canvas.counts(titles.index(ranked.title_and_kind(key)))
        assert counts["catches"] == ((oods[f"p_{key}"] <= 0.1).sum(), len(oods))

    page.mouse.move(*canvas.pixel(0, 0, panel=3))
    page.mouse.wheel(0, -200)
    page.wait_for_url(lambda address: "zoom=" in address)
    visitor.settle().press("Tools").press("Box")
    surfaces = canvas.node.locator(".surface")
    assert len(set(surfaces.evaluate_all("all => all.map((s) => s.dataset.transform)"))) == 1
    canvas.drag([(-15, -15), (15, 15)], panel=2)
    expect(canvas.node.locator(".line")).to_have_count(4)
    boxed = table[["tsne_x", "tsne_y"]].abs().max(axis=1)
    selected = int(page.get_by_text("rows selected").inner_text().split()[0].replace(",", ""))
    assert (boxed < 14).sum() <= selected <= (boxed < 16).sum()
    saved = "".join(ElementTree.fromstring(visitor.download("SVG")).itertext())
    assert all(title in saved for title in titles)


def test_the_plane_counts_its_quadrants(visit):
    table = export(open_study("fashion"), Judge("each", indicators=("knn", "energy")))
    table = table.query("role == 'test'")
    judge = {"study": "fashion", "judge": "each", "indicators": "knn,energy", "map": "plane"}
    visitor = visit(f"/map?{urlencode(judge)}")
    visitor.canvas("map-canvas").slide(20)
    oods = table.query("is_ood")
    counts = np.bincount((oods["p_knn"] <= 0.2) + 2 * (oods["p_energy"] <= 0.2))
    assert visitor.page.locator(".quadrant").all_text_contents() == [
        f"{name}: {count:,} of {len(oods):,} OODs"
        for name, count in zip(("Missed", "EU only", "AU only", "Both"), counts, strict=True)
    ]


def test_the_gallerys_export_button_is_whole_in_a_narrow_window(visit):
    visitor = visit("/map?study=moons")
    button = visitor.page.get_by_role("button", name="Export")
    for width in (1000, 390):
        visitor.page.set_viewport_size({"width": width, "height": 3000})
        visitor.settle()
        expect(button).to_be_in_viewport(ratio=1)
