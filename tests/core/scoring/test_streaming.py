"""`score` in chunks gives what `Scorer.score` gives of the whole."""

import csv
import gzip
import io
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ood_core import Judge, Scorer, monitor
from ood_core.inputs.tables import pieces
from ood_core.rows.roles import numbered
from ood_core.scoring.streaming import RowNames
from tests.own_examples import blobs, built, run

STORED = Path(__file__).parents[2] / "compatibility" / "stored"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return built(tmp_path_factory.mktemp("insects"), blobs(300, 0), blobs(600, 1))


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(pieces, "CHUNK_ROWS", 70)
    monkeypatch.setattr(pieces, "CHUNK_BYTES", 5000)
    monkeypatch.setattr("ood_core.inputs.pictures.sources.CHUNK_PICTURES", 3)


NEW = pd.concat([blobs(150, 2), blobs(50, 3, 3)], ignore_index=True).assign(
    id=[f"r{at % 120}" for at in range(200)], note=['two\nlines, "quoted"', '5" wide'] * 100
)
TITLED = "New insects;\n\n" + NEW.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
SAVERS = {
    "new.csv": lambda path: NEW.to_csv(path, index=False),
    "titled.csv": lambda path: path.write_bytes(TITLED.encode("utf-8-sig")),
    "new.tsv.gz": lambda path: path.write_bytes(gzip.compress(NEW.to_csv(sep="\t").encode())),
    "new.jsonl": lambda path: NEW.to_json(path, orient="records", lines=True),
    "groups.parquet": lambda path: NEW.to_parquet(path, row_group_size=45),
    "counted.parquet": lambda path: NEW.drop(columns="id").rename_axis("id").to_parquet(path),
    "parts": lambda path: NEW.to_parquet(path, partition_cols=["label"]),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_same_table(study, tmp_path, small_chunks, name):
    SAVERS[name](source := tmp_path / name)
    scorer = Scorer(study)
    assert sum(len(list(piece())) for piece in scorer.extractor.pieces(source)) >= 3
    assert run(f"score {study.folder} {source} --out {tmp_path}/out.parquet --fdr 0.2") is None
    whole = scorer.score(source, fdr=0.2)
    assert whole["flagged"].any() and whole["id"].is_unique
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), whole)


def test_a_csv_has_one_header_and_monitor_tallies_alike(study, tmp_path, small_chunks):
    NEW.to_csv(source := tmp_path / "new.csv", index=False)
    assert run(f"score {study.folder} {source} --out {tmp_path}/out.csv --per class") is None
    whole = Scorer(study).score(source, Judge(per="class"))
    assert pd.read_csv(tmp_path / "out.csv")["verdict"].tolist() == whole["verdict"].tolist()
    pd.testing.assert_frame_equal(monitor(study, source, by="note"), monitor(study, NEW, by="note"))


@pytest.mark.parametrize("bad", ["1,2,3", "1,2,3x,4,5,6,ant"])
def test_a_late_fault_is_told_by_its_row_and_nothing_is_left(study, tmp_path, small_chunks, bad):
    (source := tmp_path / "new.csv").write_text(blobs(200, 2).to_csv(index=False) + bad)
    assert ", row 201" in run(f"score {study.folder} {source} --out {tmp_path}/out.csv")
    assert list(tmp_path.iterdir()) == [source]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.sampled_from(["a", "b", "a-2", "a-3", "a-2-2", "é"]), min_size=1, max_size=12))
def test_repeats_are_numbered_on_disk_as_in_memory(names):
    row_names = RowNames(":memory:")
    row_names.add(names)
    row_names.number_repeats()
    assert row_names.unique(names[:3], 0) + row_names.unique(names[3:], 3) == numbered(names)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text('a,"\n', max_size=30))
def test_a_block_ends_where_pythons_reader_ends_a_row(text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pieces, "CHUNK_ROWS", 1)
        blocks = list(pieces.line_blocks(io.StringIO(text), ","))
    assert [next(csv.reader(block)) for block in blocks] == list(csv.reader(io.StringIO(text)))


@pytest.mark.slow
def test_memory_does_not_grow_with_the_rows(study, tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "CHUNK_ROWS", 1000)
    peaks = []
    for rows in (3000, 3000, 15_000):
        blobs(rows, 4).to_parquet(source := tmp_path / "new.parquet")
        tracemalloc.start()
        assert run(f"score {study.folder} {source} --out {tmp_path}/out.parquet --fdr 0.1") is None
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


@pytest.mark.slow
def test_pictures_come_in_chunks_of_which_one_may_be_unreadable(tmp_path, small_chunks, capsys):
    import shutil

    own, new = STORED / "pictures", shutil.copytree(STORED / "pictures" / "new", tmp_path / "new")
    for number in range(3):
        (new / f"a{number}.json").write_text("{}")
    moved = {"model": f"{own}/net.py:Net", "weights": own / "net.safetensors"}
    flags = f"--model {moved['model']} --weights {moved['weights']} --out {tmp_path}/out.parquet"
    assert run(f"score {own}/study {new} {flags}") is None
    assert capsys.readouterr().err.count("cannot be read as a picture") == 3
    ours, whole = (
        pd.read_parquet(tmp_path / "out.parquet"),
        Scorer(own / "study", **moved).score(new),
    )
    assert ours["id"].tolist() == whole["id"].tolist()
    np.testing.assert_allclose(ours["score_odin"], whole["score_odin"], rtol=1e-4)


def test_a_folder_of_parts_is_never_written_over(study, tmp_path):
    NEW.to_parquet(source := tmp_path / "part-000000.parquet")
    assert "is not empty" in run(f"score {study.folder} {source} --out {tmp_path} --ray")
