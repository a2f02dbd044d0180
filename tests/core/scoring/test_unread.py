"""A picture that cannot be read has its line among the verdicts."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from ood_core import Scorer
from tests.own_examples import run

OWN = Path(__file__).parents[2] / "compatibility" / "stored" / "pictures"


@pytest.mark.slow
def test_every_picture_has_a_line_in_its_place(tmp_path, monkeypatch):
    monkeypatch.setattr("ood_core.inputs.pictures.sources.CHUNK_PICTURES", 2)
    (new := tmp_path / "new").mkdir()
    names, whole = [f"{at}.png" for at in range(9)], ["3.png", "4.png", "5.png"]
    for name in [*names, "notes.txt"]:
        (new / name).write_bytes((OWN / "new/across0.png").read_bytes()[:50])
    for name in whole:
        shutil.copy(OWN / "new/across0.png", new / name)
    moved = {"model": f"{OWN}/net.py:Net", "weights": OWN / "net.safetensors"}
    flags = f"--model {moved['model']} --weights {moved['weights']} --out {tmp_path}/out.parquet"
    assert run(f"score {OWN}/study {new} {flags}") is None
    written = pd.read_parquet(tmp_path / "out.parquet")
    for table in (written, Scorer(OWN / "study", **moved).score(new)):
        assert table["id"].tolist() == names
        unread = ~table["id"].isin(whole)
        assert (table["verdict"] == "unreadable").equals(unread)
        assert table["flagged"][unread].all() and table["score_odin"].isna().equals(unread)
