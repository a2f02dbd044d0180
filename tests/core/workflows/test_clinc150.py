"""The clinc150 recipe, on made-up sentences in the published format and with a tiny model."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from ood_core import Scorer, export, open_study
from ood_core.base.errors import ExplorerError
from ood_core.inputs.pictures.lookup import absent_sets, awaits_download
from ood_core.maps.places import rows_with_words
from ood_core.rows.public_sets import save_set
from ood_core.shipped.archives import ARCHIVES
from ood_core.workflows.build import rebuilding as clinc150
from ood_core.workflows.build.rebuilding import rebuild
from tests.text_examples import sentences, tiny_model

pytestmark = pytest.mark.slow
SIZES = {"train": 240, "val": 150, "test": 60, "oos_train": 20, "oos_val": 20, "oos_test": 30}
SPLITS = {
    name: sentences(["sport"] if "oos" in name else ["bank", "food", "travel"], size, seed)
    for seed, (name, size) in enumerate(SIZES.items())
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinc150")
    published = {name: table.to_numpy().tolist() for name, table in SPLITS.items()}
    (folder / "data_full.json").write_text(json.dumps(published))
    (archive,) = (each for each in ARCHIVES if each.title == "CLINC150")
    save_set(folder / "clinc150.npz", *archive.read(folder / "data_full.json"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OOD_EXPLORER_DATA", str(folder))
        patch.setattr(clinc150, "MODEL", str(tiny_model(folder / "model")))
        rebuild("clinc150", folder / "study", layouts=False)
    return folder


@pytest.fixture
def study(folder, monkeypatch):
    monkeypatch.setenv("OOD_EXPLORER_DATA", str(folder))
    return open_study(folder / "study")


def test_the_authors_test_splits_are_the_test_rows_and_nothing_else_is(study):
    table = export(study)
    tested = table.query("role == 'test'")
    assert tested["text"].tolist() == [*SPLITS["test"]["said"], *SPLITS["oos_test"]["said"]]
    assert table.query("role != 'test'").groupby(["set", "role"]).size().to_dict() == {
        ("in", "calibration"): 100,
        ("in", "fit"): 50,
        ("out_of_scope", "fit"): 40,
    }


def test_the_study_holds_no_sentence_and_finds_them_once_they_are_downloaded(
    study, folder, tmp_path, monkeypatch
):
    stored = pd.concat(map(pd.read_parquet, study.folder.rglob("*.parquet")))
    assert not stored.astype(str).isin([*pd.concat(SPLITS.values())["said"]]).any(axis=None)
    monkeypatch.setenv("OOD_EXPLORER_DATA", str(tmp_path))
    assert (study.sentence(0), absent_sets(study)) == ("", ["clinc150"])
    assert awaits_download(study) and "text" not in export(study)

    shutil.copy(folder / "clinc150.npz", tmp_path)
    assert not (awaits_download(study) or absent_sets(study))
    assert study.sentence(7, train=True) == SPLITS["train"]["said"][7]
    assert set(study.set_numbers[rows_with_words(study, "goal")]) == {1}


def test_without_its_scoring_part_it_judges_its_own_sentences_as_it_did(
    study, tmp_path, monkeypatch
):
    light = shutil.copytree(
        study.folder, tmp_path / "s", ignore=shutil.ignore_patterns("scoring-*")
    )
    again, kept = Scorer(light).score(study.sentences()), export(study)
    assert again["predicted"].tolist() == kept["predicted"].tolist()
    for column in ("score_knn", "score_vim", "score_energy"):
        np.testing.assert_allclose(again[column], kept[column], rtol=0.01, atol=0.01)

    monkeypatch.setenv("OOD_EXPLORER_DATA", str(tmp_path))
    with pytest.raises(ExplorerError, match="ood-explorer download clinc150"):
        Scorer(light)
