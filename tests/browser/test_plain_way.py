"""Build, serve, improve, pack and score, with no word about judges, in all three ways alike."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

import ood_core
from ood_core.base.table_files import csv_bytes
from ood_core.study.marks import MARKS_FILE, read_marks
from tests.browser.driving import serving
from tests.own_examples import blobs, colour_folder, run
from tests.text_examples import sentences, tiny_model

NET = Path(__file__).parents[1] / "live_examples.py"


def tables(folder):
    for name, rows, seed, shift in (("train", 300, 0, 0), ("test", 400, 1, 0), ("odd", 300, 2, 1)):
        blobs(rows, seed, shift).to_csv(folder / f"{name}.csv", index=False)
    pd.concat([blobs(20, 3), blobs(20, 4, 1)]).to_csv(folder / "new.csv", index=False)
    return {}, ".csv"


def pictures(folder):
    for seed, (name, each) in enumerate({"train": 30, "test": 50, "odd": 30, "new": 6}.items()):
        colour_folder(folder / name, each, seed)
    for at, path in enumerate(sorted([*folder.glob("odd/*/*"), *folder.glob("new/*/*")])):
        Image.fromarray(np.asarray(Image.open(path)) + np.uint8(at % 6)).save(path)
    return {"model": f"{NET}:Net", "size": "8", "mean": "0", "std": "1"}, ""


def text(folder):
    known = ["bank", "food"]
    for seed, (name, rows) in enumerate({"train": 200, "test": 200, "odd": 90, "new": 30}.items()):
        topics = known if name in ("train", "test") else ["travel", "sport", "food"]
        sentences(topics, rows, seed).to_csv(folder / f"{name}.csv", index=False)
    return {"model": str(tiny_model(folder / "model")), "text": "said", "label": "topic"}, ".csv"


KINDS = {"tables": tables, "pictures": pictures, "text": text}


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """By kind: its folder, the keywords of `build`, and the new rows. The command has built it."""
    made = {}
    for kind, write in KINDS.items():
        given, suffix = write(folder := tmp_path_factory.mktemp(kind))
        sources = {"train": "train", "test": "test", "ood": "odd"}
        given |= {key: str(folder / (name + suffix)) for key, name in sources.items()}
        flags = shlex.join(f"--{key}={value}" for key, value in given.items())
        assert run(f"build {flags} --out {folder / kind} --no-layouts") is None
        made[kind] = folder, given, folder / f"new{suffix}"
    return made


@pytest.fixture(scope="module")
def address(own_cache, builds, tmp_path_factory):
    studies = (folder / kind for kind, (folder, *_) in builds.items())
    with serving(*studies, OOD_EXPLORER_DATA=tmp_path_factory.mktemp("data")) as served:
        yield served


def pack_from(visitor, path, holds="no training row"):
    visitor.press("Make a pack")
    expect(visitor.page.get_by_text(f"Holds: {holds}")).to_be_visible()
    path.write_bytes(visitor.download("Download the pack"))
    return ood_core.Scorer(path)


@pytest.mark.parametrize("kind", KINDS)
def test_the_pages_the_commands_and_python_give_the_same_verdicts(kind, builds, address, visit):
    folder, given, new = builds[kind]
    visitor = visit(f"/improve?study={kind}&remedy=examples", address)
    visitor.press("typical misses").press("Apply it")
    holds = "no training row" if kind == "tables" else "the marked rows and up to 1,000 training"
    from_pages = pack_from(visitor, folder / "pages.ood", holds).score(new)

    assert run(f"improve {folder / kind} --remedy examples --out {folder}/better") is None
    assert run(f"pack {folder}/better --out {folder}/command.ood") is None
    assert run(f"score {folder}/command.ood {new} --out {folder}/verdicts.parquet") is None
    from_commands = pd.read_parquet(folder / "verdicts.parquet")

    study = ood_core.build(**given, out=folder / "again", layouts=False)
    marked = list(read_marks(folder / kind / MARKS_FILE))
    better = ood_core.improve(study, marked, out=folder / "again-better", remedy="examples").study
    from_python = ood_core.Scorer(better).score(new)

    assert "p_examples" in from_pages and 0 < from_python["flagged"].sum() < len(from_python)
    for other in (from_pages, from_commands):
        columns = ["id", "predicted", "detector", "verdict"]
        pd.testing.assert_frame_equal(other[columns], from_python[columns])


def test_a_study_that_is_built_on_the_page_has_the_commands_judge(builds, address, visit, tmp_path):
    folder, _, new = builds["tables"]
    visitor = visit("/data", address)
    for label, name in (("Training rows", "train"), ("Unseen iD rows", "test"), ("OOD", "odd")):
        uploader = visitor.page.get_by_test_id("stFileUploader").filter(has_text=label)
        expect(uploader).to_have_count(1)
        content = csv_bytes(pd.read_csv(folder / f"{name}.csv"))
        uploader.locator("input").set_input_files(
            {"name": f"{name}.csv", "mimeType": "", "buffer": content}
        )
        expect(visitor.page.get_by_test_id("stTable")).to_contain_text(name)
    visitor.page.get_by_label("Name", exact=True).fill("paged")
    visitor.press("Build the study")
    expect(visitor.page.get_by_role("button", name="Cancel")).to_have_count(0)
    ours = pack_from(visitor.open("/threshold?study=paged"), tmp_path / "d.ood").score(new)
    assert ours["verdict"].equals(ood_core.Scorer(folder / "tables").score(new)["verdict"])


def test_improve_starts_from_the_studys_judge_whatever_the_map_showed(address, visit):
    visitor = visit("/map?study=tables&judge=energy&alpha=0.2", address)
    visitor.press("Improve", role="link")
    expect(visitor.page.get_by_role("heading", level=1)).to_contain_text("What would fix")
    assert visitor.settle().page.url.endswith("/improve?study=tables")


def test_a_page_shows_the_lowest_rate_that_can_be_met_and_says_so(address, visit, builds):
    main = visit("/missed?study=text&alpha=0.001", address).page.get_by_test_id("stMain")
    rows = ood_core.open_study(builds["text"][0] / "text").calibration.scale.rows
    expect(main).to_contain_text(f"{rows} calibration rows are too few for 0.1% false alarms")
    expect(main).to_contain_text(f"at {np.ceil(1000 / (rows + 1)) / 10}% asked")
