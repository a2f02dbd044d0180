"""A table that holds pictures gives what a folder of them does."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import ood_core
from ood_core import ExplorerError, Scorer
from ood_core.inputs.pictures.lookup import picture
from tests.own_examples import CLASSES, colour_folder

NET = """
import torch

def net():
    torch.manual_seed(0)
    head = torch.nn.Linear(3, 3, bias=False)
    head.weight.data = 5 * torch.eye(3).flip(0)  # its classes are cat, bee, ant
    return torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), head)
"""
NAMES = CLASSES[::-1].tolist()


def files_of(folder):
    return sorted(Path(folder).rglob("*.png"))


def hub_table(folder, path):
    files = files_of(folder)
    table = pa.table(
        {
            "img": [{"bytes": file.read_bytes(), "path": None} for file in files],
            "label": [NAMES.index(file.parent.name) for file in files],
            "camera": ["north", "south"] * (len(files) // 2),
        }
    )
    notes = {"info": {"features": {"label": {"names": NAMES, "_type": "ClassLabel"}}}}
    pq.write_table(table.replace_schema_metadata({"huggingface": json.dumps(notes)}), path)
    return path


def built(folder, train, test, **more):
    (folder / "net.py").write_text(NET)
    model = {"model": f"{folder}/net.py:net", "size": 8, "mean": "0,0,0", "std": 1}
    return ood_core.build(train=train, test=test, out=folder / "s", layouts=False, **model, **more)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    colour_folder(folder / "train", 10, 0), colour_folder(folder / "test", 20, 1)
    return folder


@pytest.fixture(scope="module")
def study(folder):
    return built(
        folder, *(hub_table(folder / it, folder / f"{it}.parquet") for it in ("train", "test"))
    )


def test_hugging_faces_layout_gives_classes_metadata_and_pictures(study, folder):
    assert study.classes == tuple(NAMES)
    assert study.accuracy.share == 1
    assert set(study.metadata["camera"]) == {"north", "south"}
    for name, table in ("train", study.train_rows), ("test", study.rows):
        own = Image.open(files_of(folder / name)[table["position"].iat[7]])
        np.testing.assert_array_equal(picture(study, 7, train=name == "train"), own)


def test_every_form_of_table_is_scored_as_the_files_are(study, folder, tmp_path):
    files, scorer = files_of(folder / "test"), Scorer(study)
    wanted = scorer.score(files)
    paths = pd.DataFrame({"file_name": [it.relative_to(folder).as_posix() for it in files]})
    paths.to_csv(folder / "paths.csv")
    (tmp_path / "parts").mkdir()
    for at in (0, 30):
        bare = pd.DataFrame({"photo": [file.read_bytes() for file in files[at : at + 30]]})
        bare.to_parquet(tmp_path / f"parts/{at}.parquet")
    tables = folder / "test.parquet", folder / "paths.csv", tmp_path / "parts"
    for source in (*tables, pd.read_parquet(tables[0])):
        np.testing.assert_allclose(scorer.score(source).score_energy, wanted.score_energy, 1e-5)
    assert scorer.score(folder / "paths.csv").id.tolist() == paths.file_name.tolist()


def test_a_row_without_its_picture_keeps_its_line(study, folder, caplog):
    (folder / "gaps.csv").write_text(
        "id,image\na,test/ant/0.png\nb,test/lost.png\nc,\nd,test/cat/0.png"
    )
    found = Scorer(study).score(folder / "gaps.csv")
    assert found.id.tolist() == [*"abcd"]
    assert (found.verdict == "unreadable").tolist() == [False, True, True, False]
    assert (
        "row 2 (test/lost.png) cannot be read as a picture, since there is no such" in caplog.text
    )


def test_paths_with_named_columns_and_a_table_of_no_pictures(folder, tmp_path):
    for name in ("train", "test"):
        rows = [(str(file), file.parent.name) for file in files_of(folder / name)]
        pd.DataFrame(rows, columns=["scan", "kind"]).to_csv(tmp_path / f"{name}.csv")
    sources = tmp_path / "train.csv", tmp_path / "test.csv"
    with pytest.raises(ExplorerError, match="no column of pictures"):
        built(tmp_path, *sources)
    study = built(tmp_path, *sources, features="scan", label="kind", classes=NAMES)
    assert study.accuracy.share == 1
    assert Path(study.rows["picture"].iat[0]).is_file()
