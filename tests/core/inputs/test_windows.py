"""Sentences that are longer than the model reads."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ood_core import Judge, Scorer, export
from ood_core.inputs.text.windows import windows_of
from tests.text_examples import sentences, text_study, tiny_model

KNOWN, KNN = ["bank", "food", "travel"], Judge("knn")
STORED = Path(__file__).parents[2] / "compatibility" / "stored" / "packs" / "text.ood"


def long_ones(count, seed, topics=KNOWN):
    """Of about twice the model's length, each on one topic."""
    parts = [sentences([it], 4 * count // len(topics), seed) for it in topics]
    table = pd.concat(parts, ignore_index=True)
    return table.groupby(table.index // 4).agg({"said": " ".join, "topic": "first"})


USUAL, FOREIGN = long_ones(150, 5)["said"], long_ones(150, 6, ["sport"])["said"]


def aged(study, folder):
    """A copy, as the study would be had it been built before there were windows."""
    path = shutil.copytree(study.folder, folder) / "study.json"
    manifest = json.loads(path.read_text())
    del manifest["provenance"]["text"]["windows"]
    path.write_text(json.dumps(manifest))
    return Scorer(folder)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Its tokenizer keeps the end of what is too long."""
    folder = tmp_path_factory.mktemp("windows")
    settings = tiny_model(folder / "model") / "tokenizer_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"truncation_side": "left"}))
    given = {"train": long_ones(300, 0), "test": long_ones(900, 1), "indicators": ["knn"]}
    return text_study(folder, model=folder / "model", **given)


@pytest.mark.parametrize("text", ["a bb ccc " * 40 + "dddddddd " * 9, "字" * 999, "x" * 31])
def test_windows_fit_and_leave_nothing_out(text):
    text = "".join(it if it == " " else chr(0x4E00 + at) for at, it in enumerate(text))
    windows = windows_of(text, lambda parts: np.array([*map(len, parts)]), 30)
    assert all(len(each) <= 30 and each in text for each in windows)
    assert set("".join(windows)) - {" "} == set(text) - {" "}


@pytest.mark.slow
def test_a_foreign_part_is_caught_wherever_it_is_at_the_promised_rate(study):
    scorer = Scorer(study)
    assert scorer.score(USUAL, KNN)["flagged"].mean() < 0.11
    assert (alone := scorer.score(FOREIGN, KNN)["flagged"].mean()) > 0.75
    for mixed in (
        USUAL + " " + FOREIGN,
        FOREIGN + " " + USUAL,
        USUAL + " " + FOREIGN + " " + USUAL,
    ):
        assert scorer.score(mixed, KNN)["flagged"].mean() > alone - 0.1
    own = export(study).iloc[::7]
    again = scorer.read(own["text"])
    assert again.ranked.table["knn"] == pytest.approx(own["score_knn"].to_numpy(), abs=1e-4)
    assert not again.rows.warnings and study.accuracy.share > 0.9


@pytest.mark.slow
def test_an_older_study_has_windows_unless_its_thresholds_were_set_on_cut_sentences(
    study, tmp_path
):
    short = text_study(tmp_path, indicators=["knn"])
    assert aged(short, tmp_path / "a").score(USUAL + " " + FOREIGN, KNN)["flagged"].mean() > 0.9
    cut = aged(study, tmp_path / "b").read([f"{FOREIGN[0]} {USUAL[0]}", USUAL[0]])
    assert cut.outputs.features[0] == pytest.approx(cut.outputs.features[1], abs=1e-5)
    assert "build the study again" in cut.rows.warnings[0]


def test_an_older_pack_reads_as_it_did_and_counts_what_it_cut():
    new = Scorer(STORED).read(["pay " * 14, "pay " * 15, "pay " * 14 + "soup"])
    assert "2 of the 3 sentences are cut at the model's length of 16 tokens" in new.rows.warnings[0]
    assert new.outputs.features[2] == pytest.approx(new.outputs.features[0], abs=1e-5)
