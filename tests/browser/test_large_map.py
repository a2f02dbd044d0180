"""A map with too many points for markers still counts, shows and finds every one."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.large_map import enlarged
from ood_core import Judge, open_study
from ood_core.rows.roles import Role
from ood_core.study.layouts import unrated, write_layout
from ood_ui import palette
from tests.browser.driving import serving
from tests.made_study import made_study

POINTS, JUDGE, MAP = 200_000, Judge("each", 0.1), "/map?study=large&judge=each&alpha=0.1"
CAUGHT, MISSES, INSIDE = np.array([(0, 0), (3, 0), (6, 0)])  # the centres of three squares


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """With its misses apart, but for one in the middle of the caught OODs."""
    folder = tmp_path_factory.mktemp("large")
    study = open_study(
        enlarged(made_study(folder / "seed", {"ood": 0.6}), POINTS, folder / "large")
    )
    is_ood, is_test = study.set_numbers > 0, study.roles == Role.TEST
    missed = is_ood & ~study.verdicts(JUDGE).flagged
    xy = np.random.default_rng(0).uniform(-1, 1, (len(study), 2))
    xy += np.where(missed[:, None], MISSES, np.where(is_ood[:, None], CAUGHT, INSIDE))
    xy[lone := np.flatnonzero(missed & is_test)[0]] = CAUGHT
    write_layout(study.part("layouts"), unrated("pca", xy))
    return study, study.rows["id"][lone], study.verdicts(JUDGE).codes[is_ood & is_test]


def colours(canvas, corner, opposite):
    (left, top), (right, bottom) = canvas.pixel(*corner), canvas.pixel(*opposite)
    clip = {"x": left, "y": top, "width": right - left, "height": bottom - top}
    picture = Image.open(io.BytesIO(canvas.visitor.page.screenshot(clip=clip))).convert("RGB")
    return np.asarray(picture, float).reshape(-1, 3)


def share_of(colour, pixels):
    """Among those that are not white, at any opacity."""
    own, inks = (
        255.0 - np.array([*bytes.fromhex(colour.light[1:])]),
        255 - pixels[pixels.min(axis=1) < 255],
    )
    return np.mean(inks @ own > 0.995 * np.linalg.norm(inks, axis=1) * np.linalg.norm(own))


def test_a_crowd_is_shaded_by_verdict_and_hides_no_miss(visit, own_cache, large):
    study, lone, codes = large
    with serving(study.folder) as address:
        visitor = visit(f"{MAP}&map=pca", address)
        page, canvas, sizes = visitor.page, visitor.canvas("map-canvas"), np.bincount(codes)
        expect(canvas.node).to_contain_text("shaded by density")
        assert canvas.counts()["missed"] == (sizes[0], len(codes))

        crowd = colours(canvas, (-0.9, 0.9), (0.9, 0.2))
        shares = [share_of(it, crowd) for it in (palette.MISSED, palette.EU, palette.AU)]
        assert shares == pytest.approx([0, *sizes[1:3] / sizes[1:].sum()], abs=0.04)
        assert (
            shares[0] == 0 < share_of(palette.MISSED, colours(canvas, (-0.05, 0.05), (0.05, -0.05)))
        )
        page.mouse.click(*canvas.pixel(*CAUGHT))
        page.wait_for_url(lambda url: f"row={lone}" in url)
        visitor.settle()
        page.mouse.move(*canvas.pixel(*MISSES))
        expect(page.locator(".tooltip[data-id]")).to_contain_text("missed")

        canvas.drag([(-1.1, -1.03), (1.5, -1.03), (1.5, 1.03), (-1.1, 1.03)])
        caught = sizes[1:].sum()
        told = f"{caught + 1:,} rows selected: {caught:,} flagged and 1 missed"
        expect(page.get_by_test_id("stMain")).to_contain_text(told)

        visitor.turn_to(f"{MAP}&map=pca&zoom=pca_0_0_100")
        expect(canvas.node).to_contain_text("has its own marker")
        page.mouse.move(*canvas.pixel(*CAUGHT))
        expect(page.locator(".tooltip")).to_have_attribute("data-id", lone)

        visitor.turn_to(f"{MAP}&map=plane")
        missed = canvas.node.locator('.quadrant[data-label="Missed"]')
        expect(missed).to_have_attribute("data-count", str(sizes[0]))
