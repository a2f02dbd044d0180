"""A study that is missing, damaged, too new or half written says so, and nothing is lost."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from ood_core import ExplorerError, export, open_study
from ood_core.judging.judge import Judge
from ood_core.study import storage, writing
from ood_core.study.amending import save_judge
from ood_core.study.scoring_part import read_bank, read_row_features
from tests.made_study import made_study

FILES = [
    "study.json",
    *(f"view-*/{name}" for name in ("rows.parquet", "train.parquet", "neighbours.npz", "fits.npz")),
    *(f"scoring-*/{name}.npz" for name in ("train", "rows", "indicators")),
    "layouts-*/pca.npz",
]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return made_study(tmp_path_factory.mktemp("original"), {"far": 4})


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original.folder, tmp_path / "copy")


def read_everything(folder):
    study = open_study(folder)
    read_bank(study.part("scoring"), study.manifest), read_row_features(study.part("scoring"))
    return study.train_rows, study.neighbourhoods, study.layout("pca"), export(study)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def edit_manifest(folder, **changes):
    path = folder / "study.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_moved_study_opens_by_its_folder_or_its_manifest(original, folder):
    assert read_everything(folder)[-1].equals(export(original))
    assert open_study(folder / "study.json").folder == folder


def test_a_study_holds_only_json_parquet_and_plain_arrays(folder):
    files = {path for path in folder.rglob("*") if path.is_file()}
    assert files == {next(folder.glob(pattern)) for pattern in FILES}


def test_a_missing_study_names_those_that_exist(tmp_path):
    with pytest.raises(ExplorerError, match=r"no study at .*nowhere: .* one of .*moons"):
        open_study(tmp_path / "nowhere")


DAMAGE = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "overwritten": lambda content: b"version https://git-lfs.github.com/spec/v1\n",
    "a stretch zeroed": lambda content: content[:300] + bytes(200) + content[500:],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("pattern", FILES)
def test_a_damaged_file_is_named_and_left_alone(folder, pattern, damage):
    path = next(folder.glob(pattern))
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    before = contents(folder)
    with pytest.raises(ExplorerError, match=rf"{path.name} is missing or damaged: restore"):
        read_everything(folder)
    assert contents(folder) == before


@pytest.mark.parametrize("pattern", FILES[1:])
def test_a_missing_file_is_named(folder, pattern):
    path = next(folder.glob(pattern))
    path.unlink()
    with pytest.raises(ExplorerError, match=rf"{path.name} is missing or damaged"):
        read_everything(folder)


@pytest.mark.parametrize(
    "changes",
    [
        {"build": "../../up"},
        {"sets": []},
        {"classes": ["a"]},
        {"format_version": "one"},
        {"judge": {"alpha": 5}},
        {"indicators": {}},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_a_manifest_that_does_not_fit_its_study_is_refused_on_opening(folder, changes):
    edit_manifest(folder, **changes)
    with pytest.raises(ExplorerError, match="missing or damaged"):
        open_study(folder)


def test_a_manifest_saved_by_notepad_still_opens(folder):
    path = folder / "study.json"
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert len(open_study(folder)) == 340


def test_pickled_arrays_are_never_loaded(folder):
    np.savez(next(folder.glob("view-*/fits.npz")), **{"0/weights_": np.array([{}], object)})
    with pytest.raises(ExplorerError, match="damaged") as refusal:
        open_study(folder)
    assert "allow_pickle=False" in str(refusal.value.__cause__)


def test_a_newer_format_asks_for_an_upgrade_and_is_not_built_over(folder):
    edit_manifest(folder, format_version=2, sets="laid out in some new way")
    before = contents(folder)
    for use in (open_study, lambda folder: made_study(folder, {})):
        with pytest.raises(ExplorerError, match=r"has format 2.*upgrade OOD Explorer"):
            use(folder)
    assert contents(folder) == before


def test_keys_that_a_later_version_adds_are_ignored(folder):
    edit_manifest(folder, colour="blue")
    assert len(open_study(folder)) == 340


@pytest.mark.parametrize("name", ["thesis.txt", "study.json"])
def test_a_folder_of_other_things_is_not_built_over(tmp_path, name):
    (tmp_path / name).write_text('{"mine": true}')
    (tmp_path / "scoring-20261225").mkdir()
    before = contents(tmp_path)
    with pytest.raises(ExplorerError, match="not a study: name a new or empty folder"):
        made_study(tmp_path, {})
    assert contents(tmp_path) == before


def test_building_again_repairs_a_study_and_spares_what_no_record_names(folder):
    (folder / "study.json").write_text("{")
    (folder / "notes.txt").write_text("mine")
    before = {path.name for path in folder.iterdir()}
    build = made_study(folder, {}).manifest.build
    parts = {f"{part}-{build}" for part in ("view", "layouts", "scoring")}
    assert {path.name for path in folder.iterdir()} == before | parts


def test_a_build_deletes_the_old_build_and_no_file_of_the_user(original, folder):
    view = f"view-{original.manifest.build}"
    mine = {"scoring-20261225/train.npz", f"{view}/notes.txt", f"{view}/old/rows.parquet"}
    for name in mine:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("mine")
    build = made_study(folder, {}).manifest.build
    left = {path.relative_to(folder).as_posix() for path, file in contents(folder).items() if file}
    assert {name for name in left if build not in name} == {"study.json", *mine}


def test_a_failed_build_spares_what_was_put_in_its_new_folder_meanwhile(tmp_path, monkeypatch):
    def fail(folder, _):
        (folder / "notes.txt").write_text("mine")
        raise OSError

    monkeypatch.setattr(storage, "write_record", fail)
    with pytest.raises(OSError):
        made_study(tmp_path / "new", {})
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["notes.txt"]


def test_writers_at_once_leave_one_whole_study(folder):
    with ThreadPoolExecutor(4) as pool:
        builds = set(pool.map(lambda _: made_study(folder, {}).manifest.build, range(4)))
    assert len(builds) == 4 and len(list(folder.iterdir())) == 4
    read_everything(folder)


def test_a_judge_is_not_saved_while_another_writes_or_once_it_has(folder, monkeypatch):
    study = open_study(folder)
    monkeypatch.setattr(writing, "JUDGE_WAITS", 0)
    with writing.locked(folder), pytest.raises(ExplorerError, match="Another program is writing"):
        save_judge(study, Judge("knn"))
    made_study(folder, {})
    for use in (lambda: save_judge(study, Judge("knn")), lambda: study.train_rows):
        with pytest.raises(ExplorerError, match="built again meanwhile"):
            use()


def test_files_that_windows_holds_open_are_waited_for_or_tidied_later(folder, monkeypatch):
    refusals, replace, unlink = [PermissionError] * 2, Path.replace, Path.unlink

    def rename(partial, target):
        if target.name == "study.json" and refusals:
            raise refusals.pop()
        replace(partial, target)

    def delete(path, missing_ok=False):
        if path.name == "rows.parquet":
            raise PermissionError
        unlink(path, missing_ok)

    with monkeypatch.context() as windows:
        windows.setattr(Path, "replace", rename)
        windows.setattr(Path, "unlink", delete)
        assert not made_study(folder, {}).ood_sets
    assert len(list(folder.glob("view-*"))) == 2
    made_study(folder, {})
    assert len(list(folder.iterdir())) == 4


@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("name", ["rows.parquet", "indicators.npz", "study.json"])
def test_an_interrupted_build_leaves_the_old_study_or_nothing(folder, monkeypatch, name, fault):
    def rename(partial, target):
        if target.name == name:
            raise fault
        partial.rename(target)

    before = contents(folder.parent)
    monkeypatch.setattr(Path, "replace", rename)
    for target in (folder, folder.parent / "new"):
        with pytest.raises(fault):
            made_study(target, {})
    assert contents(folder.parent) == before


def test_a_build_that_is_killed_leaves_the_old_study_and_the_next_one_tidies_up(original, folder):
    script = (
        "import os, pathlib, sys; from ood_core.study import storage;"
        "from tests import made_study;"
        "storage.write_record = lambda *_: os._exit(9);"
        "made_study.made_study(pathlib.Path(sys.argv[1]), {})"
    )
    root = Path(__file__).parents[3]
    assert subprocess.run([sys.executable, "-c", script, folder], cwd=root).returncode == 9
    assert len(list(folder.glob("[!.]*"))) == 7
    assert read_everything(folder)[-1].equals(export(original))
    made_study(folder, {})
    assert len(list(folder.iterdir())) == 4
    assert storage.read_manifest(folder).build != original.manifest.build
