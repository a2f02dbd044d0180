"""The user's other columns: kept with their types, beside the right rows."""

import numpy as np
import pandas as pd
import pytest

from ood_core import ExplorerError, Scorer, export, open_study
from ood_core.inputs.options import BuildOptions, Choices
from ood_core.inputs.sources import Sources, in_set
from ood_core.inputs.tables.metadata_file import MetadataFile
from ood_core.rows.outputs import Outputs
from ood_core.rows.sets import RowSet
from ood_core.workflows.build.calibrating import replace_inside
from ood_core.workflows.build.drafting import draft
from ood_ui.uploads.study_zips import pack, unpack
from tests.own_examples import blobs


def described(rows, seed):
    numbers = 1000 * seed + np.arange(rows)
    return blobs(rows, seed).assign(
        id=numbers,
        serial=numbers + 2**60,
        night=numbers % 2 == 0,
        day=pd.to_datetime(numbers, unit="D"),
        set=pd.Categorical(numbers % 3),
        p_together="theirs",
    )


def test_metadata_survives_calibration_and_the_zip_and_is_exported(tmp_path):
    far = described(30, 2).drop(columns=["night", "serial"]).assign(camera="c")
    options = BuildOptions(name="mine", features=["f?"])
    study = draft(Sources(described(90, 0), oods=[("far", far)]), options).build(
        tmp_path / "study", layouts=False
    )
    assert (study.metadata["serial"] - 2**60).dropna().astype(str).equals(study.rows["id"][:30])
    described(60, 1).to_parquet(tmp_path / "unseen.parquet")
    study, _ = replace_inside(Scorer(study), tmp_path / "unseen.parquet")
    (tmp_path / "study.zip").write_bytes(pack(study, "mine"))
    rows = export(unpack(tmp_path / "study.zip", tmp_path / "opened"))
    numbers = rows["id"].astype(int)
    assert rows["serial"][:60].tolist() == (numbers[:60] + 2**60).tolist()
    assert rows["night"].dtype == "boolean" and rows["night"][60:].isna().all()
    assert (rows["day"] == pd.to_datetime(numbers, unit="D")).all()
    assert rows["meta_set"].tolist() == (numbers % 3).tolist() and set(rows["set"]) == {"in", "far"}
    assert rows["p_together"].dtype.kind == "f" and set(rows["meta_p_together"]) == {"theirs"}
    assert rows["camera"].notna().tolist() == [False] * 60 + [True] * 30


def test_a_group_column_is_exported_even_if_it_is_the_id_too():
    table = blobs(90, 0).assign(patient=[f"p{at // 3}" for at in range(90)])
    options = BuildOptions(name="mine", id="patient", group="patient")
    [rows] = draft(Sources(table), options).plan.sets
    assert rows.metadata["patient"].tolist() == rows.groups.tolist()


def test_an_older_study_has_none():
    study = open_study("moons")
    assert study.metadata.shape == (len(study), 0)


def test_a_table_is_joined_to_pictures_by_path_or_id(tmp_path):
    def pictures(folder, ids):
        paths = np.array([str(tmp_path / folder / each) for each in ids], object)
        digests = np.array([abs(hash(path)) for path in paths], np.uint64)
        outputs = Outputs(np.ones((len(ids), 1)), np.ones((len(ids), 2)))
        return RowSet(in_set(tmp_path / folder), outputs, digests, None, np.array(ids), paths)

    sets = [
        pictures("train", ["a/0.png", "a/1.png"]),
        pictures("test", ["a/0.png", "b/7.png", "x"]),
    ]
    lines = (
        "file,patient,age\ntest\\a\\0.png,007,1\n./train/a/0.png,8,2\na/1.png,8,3\n7,9,4\nlost,9,5"
    )
    (path := tmp_path / "about.csv").write_text(lines)
    (train, test), said = MetadataFile.read(path, Choices(group="patient")).join(sets)
    assert train.metadata["age"].tolist() == [2, 3] and test.groups.tolist() == ["007", "9", ""]
    assert test.metadata["age"].tolist() == [1, 4, pd.NA]
    assert "1 of the 3 pictures in test" in said[0] and "name no picture: lost" in said[1]
    with pytest.raises(ExplorerError, match="names none of the pictures"):
        MetadataFile.read(path, Choices(id="age")).join([pictures("other", ["z.png"])])
