"""A kind of input is one class, and each study is read by the kind that made it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from ood_core import ExplorerError, Scorer, Study, export, open_study
from ood_core.base.records import Record
from ood_core.inputs.kind import Extractor, Setup
from ood_core.inputs.options import BuildOptions
from ood_core.inputs.registry import example_source, kind_for
from ood_core.inputs.sources import Sources
from ood_core.inputs.tables.kind import TableExtractor
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import digest_rows
from ood_core.rows.sets import RowSet
from tests.own_examples import blobs, run


class Alphabet(Record):
    letters: str


@dataclass(frozen=True)
class LetterCounts(Extractor):
    """Lines of a label and a word, whose features are how often each letter comes in it."""

    alphabet: Alphabet

    key = "letters"
    example_source = "new.words"

    @classmethod
    def accepts(cls, sources, options):
        return sources.train_set.source.endswith(".words")

    @classmethod
    def set_up(cls, sources, options, progress):
        words = sources.train.read_text().split()[1::2]
        alphabet = Alphabet(letters="".join(sorted(set("".join(words)))))
        extractor = cls(alphabet)
        train = extractor.read(sources.train, sources.train_set, progress)
        classes = sorted(set(train.labels))
        return Setup(extractor, train, classes, alphabet, {"Letters": alphabet.letters})

    @classmethod
    def restore(cls, study, moved):
        return cls(cls.recorded(study, Alphabet))

    def read(self, source, info, progress):
        labels, words = np.array(source.read_text().split(), object).reshape(-1, 2).T
        counts = np.float32([[word.count(it) for it in self.alphabet.letters] for word in words])
        outputs = Outputs(counts, np.empty((len(counts), 0)))
        return RowSet(info, outputs, digest_rows(counts), labels)


def write_words(path, seed, length=60):
    random = np.random.default_rng(seed)
    shares = {"early": [0.3, 0.3, 0.1, 0.1, 0.1, 0.1], "late": [0.1, 0.1, 0.1, 0.1, 0.3, 0.3]}
    with path.open("w") as file:
        for label in [*shares] * 200:
            letters = random.choice(list("abcdef"), length + random.integers(20), p=shares[label])
            print(label, "".join(letters), file=file)


def test_a_made_up_kind_builds_scores_and_calibrates(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["train", "test", "fresh"]):
        write_words(tmp_path / f"{name}.words", seed)
    write_words(tmp_path / "long.words", 3, length=300)
    sources = "--train train.words --test test.words --ood long.words"
    assert run(f"build {sources} --out study --no-layouts") is None
    assert "abcdef" in capsys.readouterr().out
    study = open_study("study")
    assert study.manifest.provenance["letters"] == {"letters": "abcdef"}
    assert example_source(study) == "new.words"

    assert run("score study long.words --out scored.parquet") is None
    scored, own = pd.read_parquet("scored.parquet"), export(study).query("set == 'long'")
    assert scored["flagged"].all() and scored["predicted"].tolist() == ["early", "late"] * 200
    np.testing.assert_allclose(scored["score_energy"], own["score_energy"], rtol=1e-5)
    assert run("calibrate study fresh.words --no-layouts") is None


def test_uploads_reach_only_the_kinds_that_are_safe_for_them(tmp_path):
    write_words(train := tmp_path / "train.words", 0)
    assert kind_for(Sources(train), BuildOptions(name="mine", uploaded=True)) is TableExtractor
    assert run(f"build --train {train} --out {tmp_path}/study --no-layouts") is None
    with pytest.raises(ExplorerError, match="never run"):
        Scorer(Study(tmp_path / "study", trusted=False))


def test_a_users_study_called_moons_is_not_taken_for_ours(tmp_path):
    blobs(90, 0).to_csv(train := tmp_path / "train.csv", index=False)
    assert run(f"build --train {train} --out {tmp_path}/moons --no-layouts") is None
    assert len(Scorer(tmp_path / "moons").score(blobs(5, 1))) == 5
    with pytest.raises(ExplorerError, match="no model of yours"):
        Scorer(tmp_path / "moons", weights="net.pt")


def test_the_shipped_moons_scores_its_own_points_as_it_did():
    study = open_study("moons")
    again, own = Scorer(study).score(study.layout("input").xy[:50]), export(study)[:50]
    for column in ("score_mahalanobis", "score_odin"):
        np.testing.assert_allclose(again[column], own[column], rtol=1e-3, atol=1e-3)
