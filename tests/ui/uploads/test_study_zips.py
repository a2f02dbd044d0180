"""A study as a zip file, and zip files that are not what they should be."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from ood_core import ExplorerError, Scorer, export
from ood_core.inputs.pictures.lookup import has_picture
from ood_core.inputs.registry import takes_pictures
from ood_ui.uploads.study_zips import pack, unpack
from tests.own_examples import blobs, built

LIMIT = 10**6


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return built(tmp_path_factory.mktemp("own"), blobs(60, 0), blobs(60, 1), far=blobs(20, 2, 4))


@pytest.fixture
def files(study):
    with zipfile.ZipFile(io.BytesIO(pack(study, "mine"))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def reopen(tmp_path):
    def open_zip(files, compression=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(path := tmp_path / "given.zip", "w", compression) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return unpack(path, tmp_path / "opened", LIMIT)

    return open_zip


@pytest.fixture
def refusal(reopen, tmp_path):
    def sentence(files, **more):
        with pytest.raises(ExplorerError) as caught:
            reopen(files, **more)
        assert [path.name for path in tmp_path.iterdir()] == ["given.zip"]
        assert str(caught.value).startswith("given.zip ") and str(tmp_path) not in str(caught.value)
        return str(caught.value)

    return sentence


def named(files, ending):
    return next(name for name in files if name.endswith(ending))


def with_manifest(files, **changes):
    return files | {"mine/study.json": json.dumps(json.loads(files["mine/study.json"]) | changes)}


def test_it_comes_back_the_same_and_still_scores(study, files, reopen):
    opened = reopen(files)
    assert not opened.trusted
    pd.testing.assert_frame_equal(export(opened), export(study))
    pd.testing.assert_frame_equal(*(Scorer(s).score(blobs(5, 3)) for s in (opened, study)))


@pytest.mark.parametrize(
    "rename",
    [lambda n: n.removeprefix("mine/"), lambda n: f"a b/é/{n}", lambda n: n.replace("/", "\\")],
)
def test_a_folder_zipped_by_hand_opens_without_its_clutter(study, files, reopen, rename):
    clutter = {"mine/": "", "mine/.DS_Store": "x", "mine/net.py": "x", "__MACOSX/._study.json": "x"}
    opened = reopen({rename(name) or "./": data for name, data in (files | clutter).items()})
    unpacked = {path.relative_to(opened.folder).as_posix() for path in opened.folder.rglob("*.*")}
    assert unpacked == {name.removeprefix("mine/") for name in files}


@pytest.mark.parametrize("stray", ["../x.npz", "mine/../../x.npz", "..\\x.npz", "{here}/x.npz"])
def test_stray_paths_are_refused(files, refusal, stray, tmp_path):
    assert "leads out of its folder" in refusal(files | {stray.format(here=tmp_path): "x"})


def test_what_unpacks_past_the_limit_is_refused_at_every_depth(files, refusal):
    arrays, table = named(files, "neighbours.npz"), named(files, "train.parquet")
    np.savez_compressed(zeros := io.BytesIO(), rows=np.zeros(LIMIT))
    swollen = [
        {arrays: bytes(LIMIT)},
        {arrays: zeros.getvalue()},
        {table: pd.DataFrame({"id": np.zeros(LIMIT, np.int8)}).to_parquet()},
        {table: pd.DataFrame({"id": ["x" * 2000] * 1000}).to_parquet()},
    ]
    for change in swollen:
        assert "the limit of 1 MB" in refusal(files | change)
    assert "over 1,000 files" in refusal(files | {f"{n}.txt": "" for n in range(1000)})
    assert "unusually compressed" in refusal(files, compression=zipfile.ZIP_BZIP2)


def test_damage_gets_one_sentence(files, refusal, tmp_path):
    rows = named(files, "rows.parquet")
    np.savez(pickled := io.BytesIO(), rows=np.array([{}], object))
    assert "holds no study.json" in refusal({"train.csv": "label,x"})
    assert "several studies" in refusal(files | {"other/study.json": "{}"})
    assert "upgrade OOD Explorer" in refusal(with_manifest(files, format_version=99))
    for damaged in [
        files | {rows: files[rows][:200]},
        files | {named(files, "neighbours.npz"): pickled.getvalue()},
        {name: content for name, content in files.items() if "layouts" not in name},
        with_manifest(files, classes=["ant"]),
        with_manifest(files, build="../view"),
        with_manifest(files, judge={"detector": "nothing"}),
    ]:
        assert "is damaged" in refusal(damaged)
    (tmp_path / "given.zip").write_text("label,x")
    with pytest.raises(ExplorerError, match="not a zipped study"):
        unpack(tmp_path / "given.zip", tmp_path / "opened")


def test_the_model_and_pictures_that_it_names_are_ignored(study, files, reopen):
    sets = [info.model_dump() | {"image_set": "fashion_test"} for info in study.manifest.sets]
    opened = reopen(with_manifest(files, sets=sets, provenance={"model": {"spec": "net.py:Net"}}))
    assert not takes_pictures(opened) and not has_picture(opened, 0)
    with pytest.raises(ExplorerError, match="never run"):
        Scorer(opened)
