"""Codes, ids and times keep what their spelling says, from any kind of file."""

import json

import numpy as np
import pandas as pd
import pytest

from ood_core import ExplorerError, Judge, Scorer, build, export
from ood_core.base.table_files import csv_bytes, quick_frame
from ood_core.inputs.options import LIMITS
from ood_core.inputs.sources import named_classes
from ood_core.inputs.tables import pieces
from ood_core.inputs.tables.formats import read_source
from tests.own_examples import blobs

SITES = ["01", "1", "1.1", "1.10"]
PER_SITE = Judge("knn", per="site")


def sited(rows, seed):
    """Each site is wider than the last, so each has a threshold of its own."""
    table, places = blobs(rows, seed), np.random.default_rng(seed).integers(0, 4, rows)
    table["f5"] *= 1 + 2 * places
    town = np.random.default_rng(seed).choice(["Hull", "HULL", "Leeds"], rows, p=[0.4, 0.2, 0.4])
    return table.assign(site=np.array(SITES)[places], town=town)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("codes")
    for name, table in (("train", sited(200, 0)), ("test", sited(1600, 1))):
        table.to_csv(folder / f"{name}.csv", index=False)
    sources = {"train": folder / "train.csv", "test": folder / "test.csv"}
    return build(**sources, out=folder / "study", meta=["site"], indicators=["knn"], layouts=False)


@pytest.mark.parametrize("sites", [SITES, ["01"], ["1.10"], ["1", "1.1"]], ids="+".join)
def test_codes_give_the_same_verdicts_from_any_file(study, tmp_path, sites):
    assert sorted(set(study.metadata["site"])) == SITES
    new, scorer = sited(200, 2).query("site in @sites").reset_index(drop=True), Scorer(study)
    new.to_csv(tmp_path / "new.csv", index=False)
    new.drop(columns="site").assign(id=new.index).to_csv(tmp_path / "bare.csv", index=False)
    new[["site"]].assign(id=new.index).to_csv(tmp_path / "about.csv", index=False)
    expected = scorer.score(new, PER_SITE)["p_knn"].tolist()
    assert scorer.score(tmp_path / "new.csv", PER_SITE)["p_knn"].tolist() == expected
    joined = scorer.score(tmp_path / "bare.csv", PER_SITE, metadata=tmp_path / "about.csv")
    assert joined["p_knn"].tolist() == expected
    with pytest.raises(ExplorerError, match=r"site .* holds numbers.*dtype=str"):
        scorer.score(pd.read_csv(tmp_path / "new.csv"), PER_SITE)


def test_a_town_is_one_in_any_letter_case(study):
    assert set(export(study)["town"]) == {"Hull", "Leeds"}
    new, scorer, judge = sited(90, 3), Scorer(study), Judge("knn", per="town")
    tidy = scorer.score(new.replace({"town": {"HULL": "Hull"}}), judge)
    pd.testing.assert_frame_equal(scorer.score(new, judge), tidy)


def written(path, rows):
    if path.suffix == ".csv":
        pd.DataFrame(rows).to_csv(path, index=False)
    else:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
@pytest.mark.parametrize("offsets", [("+02:00", "+02:00"), ("-05:30", "-05:30"), ("+01:00", "Z")])
def test_ids_and_times_are_not_moved_or_respelt(tmp_path, name, offsets):
    times = [f"2024-03-31T0{at}:30:00{offset}" for at, offset in enumerate(offsets)]
    rows = [{"id": time, "shot": "2024-03-31", "when": time} for time in times]
    table = read_source(written(tmp_path / name, rows), name, LIMITS, ["shot"]).to_pandas()
    assert table["id"].tolist() == times and table["shot"][0] == "2024-03-31"
    exported = csv_bytes(table[["when"]], headed=False).decode().splitlines()
    assert [time.replace(" ", "T") for time in exported] == times


def test_streamed_lines_may_lack_a_key(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "CHUNK_BYTES", 20)
    path = written(tmp_path / "t.jsonl", [{"a": 1.5}] * 4 + [{"a": 2.5, "site": "north"}])
    [piece] = pieces.table_pieces(path, [])
    chunks = [chunk.table for chunk in piece()]
    assert len(chunks) > 1
    assert [site for it in chunks for site in it["site"].to_pylist()] == [None] * 4 + ["north"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-16-be"])
def test_another_encoding_is_named_as_the_cause(tmp_path, encoding):
    texts = {"t.csv": "a,note\n" + "1,x\n" * 9000 + "2,é\n", "t.jsonl": '{"a": 1, "note": "é"}\n'}
    for name, text in (texts | {"last.csv": "a,note\n1,é"}).items():
        (tmp_path / name).write_text(text, encoding)
        with pytest.raises(ExplorerError, match="is not UTF-8"):
            read_source(tmp_path / name, name, LIMITS)
    (tmp_path / "classes.txt").write_text("é\nb\n", encoding)
    with pytest.raises(ExplorerError, match="is not UTF-8"):
        named_classes([str(tmp_path / "classes.txt")])


def test_a_quick_frame_is_the_frame_that_pandas_would_make():
    columns = {"id": ["a", "é"], "flagged": np.array([True, False]), "p": np.array([0.5, 1])}
    quick, plain = quick_frame(columns), pd.DataFrame(columns)
    for frame in (quick, plain):
        frame.loc[0, "p"], frame.columns.name = 0.25, "own"
    pd.testing.assert_frame_equal(quick, plain)
    assert columns["p"][0] == 0.5 and quick_frame(columns).columns.name is None
