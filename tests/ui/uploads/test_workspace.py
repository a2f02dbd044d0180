"""A visitor's workspace, with real worker processes."""

import io
import os
import time
import zipfile
from threading import Semaphore

import pytest

from ood_core import ExplorerError
from ood_core.base.folders import own_folder
from ood_core.base.table_files import csv_bytes
from ood_core.study import layout_jobs
from ood_core.study.study import Study
from ood_ui.uploads import keeping, work
from ood_ui.uploads.example import example_tables, example_zip
from ood_ui.uploads.held_files import Upload
from ood_ui.uploads.workspace import Workspace, study_name
from tests.own_examples import blobs

PATIENCE = 600
TRAIN = Upload("train.csv", csv_bytes(blobs(90, 0).assign(image="cat.png")))


@pytest.fixture
def workspace(monkeypatch, tmp_path):
    monkeypatch.setenv("OOD_EXPLORER_DATA", str(tmp_path))
    monkeypatch.setattr(layout_jobs.POOL, "free", Semaphore(0))  # the maps never get their turn
    opened = Workspace(keeping.browser_folder("mine"), is_shared=True)
    yield opened
    opened.close()


def settled(workspace):
    assert workspace.making.settled.wait(PATIENCE)
    return workspace.making


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def test_tables_become_a_study_that_the_next_server_finds(workspace):
    workspace.add("train", [TRAIN])
    workspace.add("oods", [Upload("far away.csv", csv_bytes(blobs(20, 1, 4)))])
    tables = files_in(workspace.folder)
    workspace.build("mine")
    with pytest.raises(ExplorerError, match="being built from these tables"):
        workspace.add("train", [TRAIN])
    assert not settled(workspace).error
    later = Workspace(workspace.folder)
    study = Study(later.studies["mine"], trusted=False)
    assert study.ood_sets == ["far away"] and study.classes == ("ant", "bee", "cat")
    assert layout_jobs.fitting_state(study) is layout_jobs.Fitting.RUNNING
    assert not any(study.train_rows["picture"])
    later.remove("mine")
    assert not workspace.studies and files_in(workspace.folder) == tables


def test_a_refused_table_still_gives_its_columns_and_hides_the_servers_folders(workspace):
    workspace.add("train", [Upload("one.csv", b"label,x\ncat,1\ndog,inf\n")])
    assert (job := workspace.reading()).ended.wait(PATIENCE) and workspace.reading() is job
    assert "one.csv, row 2, column x is infinite" in job.status.error
    assert str(workspace.folder) not in job.status.error and workspace.columns == ["label", "x"]


def is_accepted(workspace):
    job = workspace.reading()
    assert job.ended.wait(PATIENCE) and workspace.reading() is job
    return not job.status.error


def test_a_table_is_kept_until_its_replacement_is_accepted(workspace):
    workspace.add("train", [TRAIN])
    for name in ("train.csv", "other.csv"):
        workspace.add("train", [Upload(name, b"label,x\ncat,1\ncat,2\n")])
    assert not is_accepted(workspace)
    for content in (csv_bytes(blobs(30, 1)), b"damaged"):
        workspace.add("test", [Upload("test.csv", content)])
    workspace.drop(workspace.files["test"][0])

    later = Workspace(workspace.folder)
    later.bring_back("train", list(later.files.replaced("train"))[-1])
    assert later.files.sources().train.read_bytes() == TRAIN.content and is_accepted(later)
    assert not later.files.replaced("train")
    [[unreplaced]] = later.files.replaced("test").values()
    assert unreplaced.read_bytes() == csv_bytes(blobs(30, 1))


def test_ood_files_of_one_name_are_all_kept(workspace):
    workspace.add("train", [TRAIN])
    for uploads in (
        [("odd.csv", b"1")],
        [("odd.csv", b"1")],
        [("ODD.csv", b"2"), ("odd.csv", b"3"), ("odd.parquet", b"4")],
        [("a_vectors.tsv", b"5"), ("a_metadata.tsv", b"cat")],
        [("a_vectors.tsv", b"6"), ("a_metadata.tsv", b"cat")],
    ):
        workspace.add("oods", [Upload(*each) for each in uploads])
    sets = {path.read_bytes(): name for name, path in workspace.files.sources().oods}
    assert len(workspace.files["oods"]) == 8
    assert sets == {
        b"1": "odd",
        b"2": "ODD-2",
        b"3": "odd-3",
        b"4": "odd-2",
        b"5": "a",
        b"6": "2-a",
    }


def test_a_cancelled_or_killed_build_leaves_only_the_tables(workspace, monkeypatch):
    monkeypatch.setattr(work.BUILDS, "free", free := Semaphore(0))
    workspace.add("train", [TRAIN])
    before = files_in(workspace.folder)
    workspace.build_from(example_tables(), "queued")
    workspace.cancel()
    assert workspace.making.is_cancelled and files_in(workspace.folder) == before
    free.release()
    workspace.build("killed")
    while workspace.making.job._process is None:
        assert not workspace.making.settled.wait(0.01)
    workspace.making.job._process.kill()
    assert settled(workspace).error == work.STOPPED
    assert files_in(workspace.folder) == before and not workspace.studies


@pytest.mark.parametrize(
    "name", ["../../x.csv", "..\\x.csv", "..", ".x.csv", "a\0b.csv", "字" * 300 + ".csv"]
)
def test_no_file_name_leads_out_of_its_slot(workspace, name):
    workspace.add("train", [Upload(name, b"rows")])
    path = workspace.files.sources().train.resolve()
    assert path.parents[2] == workspace.folder.resolve() and path.read_bytes() == b"rows"


def test_tensorboards_two_files_are_one_table_in_either_order(workspace):
    vectors, metadata = Upload("a_vectors.tsv", b"0.5\t2\n"), Upload("a_metadata.tsv", b"cat\n")
    for uploads in ([TRAIN], [metadata], [vectors]):
        workspace.add("train", uploads)
    workspace.add("oods", [vectors, metadata, Upload("night.csv.gz", b"rows")])
    with pytest.raises(ExplorerError, match="give one file"):
        workspace.add("train", [TRAIN, vectors])
    sources = workspace.files.sources()
    assert [path.name for path in workspace.files["train"]] == [metadata.name, vectors.name]
    assert sources.train.name == vectors.name
    assert [name for name, _ in sources.oods] == ["a", "night"]


def test_past_a_limit_nothing_is_taken_and_nothing_lost(workspace, monkeypatch):
    workspace.add("oods", [Upload(f"{at}.csv", b"x") for at in range(keeping.MOST_OOD_SETS)])
    before = files_in(workspace.folder)
    with pytest.raises(ExplorerError, match=f"the limit is {keeping.MOST_OOD_SETS}"):
        workspace.add("oods", [TRAIN])
    monkeypatch.setattr(keeping, "BROWSER_BYTES", 100)
    monkeypatch.setattr(keeping, "SERVER_BYTES", 110)
    with pytest.raises(ExplorerError, match="a browser may keep"):
        workspace.add("train", [Upload("a.csv", b"x" * 99)])
    with pytest.raises(ExplorerError, match="no more room"):
        Workspace(keeping.browser_folder("other"), True).add("train", [Upload("a", b"x" * 99)])
    for at in range(keeping.MOST_STUDIES):
        (workspace.folder / "studies" / str(at)).mkdir(parents=True)
    with pytest.raises(ExplorerError, match="remove one first"):
        workspace.build("more")
    assert files_in(keeping.browsers_folder()) == before


def test_only_the_files_of_a_browser_that_stayed_away_expire(workspace):
    folders = [own_folder(), *map(keeping.browser_folder, ["gone", "back", "lately"])]
    for folder, days in zip(folders, [900, 7.1, 7.1, 6.9], strict=True):
        Workspace(folder).add("train", [TRAIN])
        os.utime(folder, (time.time() - days * 24 * 3600,) * 2)
    keeping.note_visit(folders[2])
    keeping.sweep()
    assert [folder.exists() for folder in folders] == [True, False, True, True]


def test_study_names_are_plain_and_new():
    assert study_name("हिन्दी किताबें", []) == "हिन्दी-किताबें"
    assert study_name("../My *cats* $(x)", []) == "My-cats-x"
    assert study_name("猫 と 犬", []) == "猫-と-犬"
    assert study_name("fashion", ["fashion", "fashion-2"]) == "fashion-3"
    assert study_name("--", []) == "my-study"


def test_the_example_to_download_is_the_one_that_is_built():
    tables = example_tables()
    with zipfile.ZipFile(io.BytesIO(example_zip())) as archive:
        held = [Upload(name, archive.read(name)) for name in archive.namelist()]
    assert held == [*tables["train"], *tables["test"], *tables["oods"]]
    train, test = (set(upload.content.splitlines()[1:]) for upload in held[:2])
    assert len(train) == 1500 and not train & test
