"""A user's own columns, followed from the worst slice to the map and a row's card."""

import io

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from ood_core import export
from tests.browser.driving import serving
from tests.own_examples import blobs, built

BAD = "<b>*old*</b>, 3"


def filmed(rows, seed, shift=0):
    table = blobs(rows, seed, shift=shift)
    cameras = np.array(["a", "b", "c", BAD])[np.arange(rows) % 4]
    table.loc[cameras == BAD, "f5"] *= 1 if seed == 0 else 3
    return table.assign(camera=cameras, email=[f"{seed}.{at}@mail.example" for at in range(rows)])


def test_the_worst_camera_is_called_out_and_can_be_seen_alone(visit, own_cache, tmp_path):
    study = built(tmp_path, filmed(150, 0), filmed(900, 1), near=filmed(120, 2, shift=1.2))
    rows = export(study).query("role == 'test'")
    own = rows[(rows["camera"] == BAD) & (rows["set"] == "in")]
    alarms = f"{(own['verdict'] != 'none').sum()} of {len(own)}"
    with serving(study.folder) as address:
        visitor = visit("/missed?tab=slices", address)
        page = visitor.page
        for words in (f"camera: {BAD}", "False alarms", alarms, "Stands out"):
            expect(page.locator(".st-key-slices tbody tr").first).to_contain_text(words)

        visitor.press("Show this slice on the map", "link")
        expect(page.get_by_test_id("stMain")).to_contain_text(
            f"{BAD}, the best judge flags {alarms}"
        )
        visitor.choose("Colour by", "Column: camera").press("Filter: camera")
        expect(page.get_by_test_id("stPopoverBody")).to_contain_text(BAD)
        visitor.choose("Values to show", "b")
        sizes = rows[rows["set"] == "in"]["camera"].value_counts()[["b", BAD]]
        counts = {name: (size, sizes.sum()) for name, size in sizes.items()}
        assert visitor.open(page.url).canvas("map-canvas").counts() == counts

        visitor.press("Tools").press("Select view").press("Export")
        taken = pd.read_parquet(io.BytesIO(visitor.download("Parquet")))
        assert taken["camera"].value_counts().to_dict() == sizes.to_dict()
        report = visitor.download("HTML report").decode()
        assert "camera: b" in report and "mail.example" not in report
        visitor.open(f"/map?row={own['id'].iat[0]}")
        expect(page.get_by_label("Metadata")).to_contain_text(f"camera{BAD}")
