"""Your data, Choose a threshold and Try a picture, as a visitor uses them."""

import gzip
import io
import json
import re
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from ood_core import Judge, open_study
from ood_core.base.table_files import csv_bytes
from tests.browser.driving import serving
from tests.own_examples import blobs, built


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    tables = blobs(90, 0), blobs(300, 1)
    return built(tmp_path_factory.mktemp("served"), *tables, near=blobs(600, 2, shift=1.2))


@pytest.fixture(scope="module")
def own_server(own_cache, served, tmp_path_factory):
    """A shared one, on which each visitor starts with nothing."""
    data = tmp_path_factory.mktemp("data")
    with serving(served.folder, "--shared", OOD_EXPLORER_DATA=data) as address:
        yield address


def main(visitor):
    return visitor.page.get_by_test_id("stMain")


def upload(visitor, label, name, content):
    uploader = visitor.page.get_by_test_id("stFileUploader").filter(has_text=label)
    expect(uploader).to_have_count(1)  # one that has handed its file on lingers for a moment
    uploader.locator("input").set_input_files({"name": name, "mimeType": "", "buffer": content})


def follow(visitor, link, heading):
    main(visitor).get_by_role("link", name=link).click()
    expect(visitor.page.get_by_role("heading", level=1)).to_contain_text(heading)
    return visitor.settle()


def test_a_study_is_kept_for_its_own_browser_and_then_its_own_computer(visit, own_server, tmp_path):
    visitor = visit("/data", own_server, host=False)
    page = main(visitor)
    expect(page).to_contain_text("7 days after your last visit")
    marked_up = blobs(900, 0).replace({"ant": "<b>*ant*</b> :red[x]"})
    upload(visitor, "Training rows", "mine.csv", csv_bytes(marked_up))
    expect(page.get_by_test_id("stTable")).to_contain_text("3: <b>*ant*</b>")
    page.get_by_label("Name", exact=True).fill("my cats")
    page.get_by_role("button", name="Build the study").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    visitor.open("/threshold")  # a new session, elsewhere, while the build goes on
    visitor.page.get_by_role("combobox", name="Study").click()
    visitor.page.get_by_role("option", name="my-cats").click()

    expect(page).to_contain_text("made to work with few OODs")
    expect(page).to_contain_text("The study records this choice")
    visitor.settle().choose("Judge", "Energy (AU)").press("Save in the study")
    expect(main(visitor.open("/threshold?study=my-cats"))).to_contain_text("What Energy does")
    expect(page).to_contain_text("ood-explorer score my-cats new.csv --out verdicts.csv")
    packed = visitor.download("Download the study")
    recorded = json.loads(zipfile.ZipFile(io.BytesIO(packed)).read("my-cats/study.json"))
    assert recorded["judge"]["detector"] == "energy"

    other = main(visit("/threshold?study=my-cats&pick=saved", own_server, host=False))
    expect(other).to_contain_text("uploaded from another browser")
    expect(other).not_to_contain_text("mangled")

    visitor.open("/data").press("Remove")
    expect(page.get_by_role("heading", name="my-cats")).to_be_visible()
    visitor.press("Yes, delete it")
    expect(page.get_by_role("heading", name="my-cats")).to_have_count(0)
    expect(page.get_by_role("button", name="Build the study")).to_be_enabled()

    with serving(OOD_EXPLORER_DATA=tmp_path) as address:
        first = visit("/data", address)
        upload(first, "Or open a study", "again.zip", packed)
        expect(main(first).get_by_role("button", name="Open the map")).to_be_visible()
    with serving(OOD_EXPLORER_DATA=tmp_path) as address:
        expect(main(visit("/missed?study=again", address))).to_contain_text("Energy lets")


def test_tables_outlast_every_mishap_and_a_refusal_is_mended_on_the_page(visit, own_server):
    visitor = visit("/data", own_server, host=False)
    visitor.page.set_viewport_size({"width": 390, "height": 740})
    page = main(visitor)
    refusal = page.get_by_test_id("stAlertContentError")
    rows = blobs(300, 0).assign(logit_0=0.5, logit_1=0.25, logit_2=0.1)
    rows = rows.rename(columns={"label": "target"})
    upload(visitor, "Training rows", "mine.csv.gz", gzip.compress(csv_bytes(rows)))
    expect(refusal).to_contain_text("Label column")
    expect(refusal).to_be_in_viewport()
    visitor.settle().choose("Label column", "target")
    expect(refusal).to_contain_text("Classes, in order")
    for label, text in {"Classes, in order": "cat, ant, bee", "Name": "pets"}.items():
        visitor.settle().page.get_by_role("textbox", name=label).fill(text)
        visitor.page.keyboard.press("Enter")
    expect(page.get_by_test_id("stTable")).to_contain_text("3: cat, ant, bee")

    upload(visitor, "Or open a study", "wrong.zip", visitor.download("Download the example"))
    expect(refusal).to_contain_text("wrong.zip holds no study.json")
    expect(refusal).to_be_in_viewport()
    page.get_by_role("button", name="Use the example").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page).to_contain_text("Cancelled")
    page.get_by_role("button", name="Use the example").click()
    expect(page.get_by_role("heading", name="parcels")).to_be_visible()
    follow(visitor.settle(), "Missed OODs", "Which OODs get through")
    expect(page).to_contain_text("of 560 OODs missed")

    upload(visitor.open("/data"), "OOD sets", "odd.csv", csv_bytes(rows[:30]))
    expect(page.get_by_test_id("stTable")).to_contain_text(re.compile("mine.csv.*odd.*cat, ant"))
    expect(page.get_by_role("textbox", name="Name")).to_have_value("pets")


def test_a_saved_choice_is_what_the_map_shows(visit, own_server, served):
    visitor = visit("/threshold?judge=energy&alpha=0.3&goal=catch&catch=0.8", own_server)
    page = main(visitor)
    visitor.press("Use it").press("Save in the study")
    expect(page).to_contain_text("The study records this choice")
    saved = open_study(served.folder)
    judge, flagged = saved.manifest.judge, saved.verdicts().flagged
    assert judge != Judge() and not re.search("judge=|alpha=", visitor.page.url)
    caught, alarms = (flagged[saved.test_rows(name)] for name in ("near", "in"))
    expect(page).to_contain_text(f"{caught.sum()} of {len(caught)} OOD test rows")
    expect(page).to_contain_text(f"{alarms.sum()} of {len(alarms)} iD test rows")
    follow(visitor, "See it on the map", "Which indicator")
    visitor.page.locator(".tile").first.click()
    expect(page.locator(".explained .said").first).to_be_visible()
    expect(page).to_contain_text(f"misses {(~caught).sum()} of")


def test_a_shipped_study_gets_flags_in_place_of_saving(visit, own_server):
    page = main(visit("/threshold?study=fashion&pick=knn&alpha=0.02", own_server, dark=True))
    expect(page).to_contain_text("fashion pictures --out verdicts.csv --detector knn --alpha 0.02")
    expect(page.get_by_role("button", name="Save in the study")).to_have_count(0)


def test_a_picture_is_spoilt_until_it_is_flagged(visit, own_server):
    visitor = visit("/picture?study=study", own_server, dark=True, host=False)
    page, sentence = main(visitor), visitor.page.locator(".sentence")
    expect(page).to_contain_text("takes pictures, so this page alone turns to “fashion”")
    expect(sentence).to_contain_text("Accepted by")
    page.get_by_role("slider", name="Noise").press("End")
    expect(sentence).to_contain_text("Flagged by")
    expect(page.locator(".explained h2")).to_contain_text("noise 60%")
    visitor.settle().press("Reset")

    upload(visitor, "Drop in a picture", "notes.png", b"not a picture")
    expect(page).to_contain_text("notes.png cannot be read as a picture")
    stripes = np.tile(np.repeat(np.uint8([0, 255]), 50), (1000, 9))
    Image.fromarray(stripes).save(file := io.BytesIO(), "jpeg")
    upload(visitor.settle(), "Drop in a picture", "<i>stripes.jpg", file.getvalue())
    expect(page.locator(".explained h2")).to_have_text("_i_stripes.jpg")
    expect(page.get_by_alt_text("The input")).to_have_js_property("naturalWidth", 28)
    expect(main(visitor.settle())).to_contain_text("Scaled down")

    visitor.open("/picture?study=fashion&judge=vae")
    expect(page.locator(".explained h2")).to_have_text("_i_stripes.jpg")
    expect(page).to_contain_text("cannot run")
    page.get_by_role("combobox", name="Judge").click()
    visitor.page.keyboard.type("e")
    expect(visitor.page.get_by_role("option", name="Energy")).to_be_visible()
    expect(visitor.page.get_by_role("option", name="VAE")).to_have_count(0)


def test_a_read_only_server_takes_and_saves_nothing(visit, served):
    with serving(served.folder, "--read-only") as address:
        visitor = visit("/data", address)
        expect(main(visitor)).to_contain_text("This server is read-only")
        assert not main(visitor).get_by_test_id("stFileUploader").count()
        page = main(visitor.open("/threshold?pick=gen"))
        expect(page).to_contain_text("This server is read-only")
        assert not page.get_by_role("button", name="Save in the study").count()
        assert str(served.folder) not in page.inner_text()
