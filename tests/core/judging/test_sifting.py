"""`fdr`: the expected share of false flags is bounded."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ood_core import Judge, Scorer, open_study
from ood_core.judging.calibration import Calibration
from ood_core.judging.ranked_rows import RankedRows
from tests import peer_discoveries as peer
from tests.own_examples import blobs, built, run


@pytest.fixture(scope="module")
def infos():
    return open_study("moons").manifest.indicators


def flags(infos, seed, fdr, grouped):
    usual, new, *groups = peer.batch(seed)
    first, second = (lambda _, each=each: pd.Categorical(each.astype(str)) for each in groups)
    calibration = Calibration({"knn": usual}, columns=first)
    rows = RankedRows({"knn": new}, calibration, infos, [], columns=second)
    verdicts = rows.verdicts(Judge("knn", per="site" if grouped else None)).sifted(fdr)
    np.testing.assert_allclose(verdicts.q, stats.false_discovery_control(verdicts.p))
    return np.flatnonzero(verdicts.flagged).tolist()


def test_the_flags_are_those_that_nonconform_gave(infos):
    answers = json.loads(peer.ANSWERS.read_text())
    assert sum(map(bool, answers)) > 12
    assert [flags(infos, *case) for case in peer.CASES] == answers


def test_the_share_of_false_flags_is_bounded_for_indicators_together(infos):
    random, shares, judge = np.random.default_rng(0), [], Judge(indicators=("knn", "odin"))
    for _ in range(300):
        usual, new = random.normal(size=(2, 500)), random.normal(size=(2, 300))
        new[0, :30] += 3.5
        new[1, 30:60] += 3.5
        tables = [dict(zip(judge.indicators, each, strict=True)) for each in (new, usual)]
        rows = RankedRows(tables[0], Calibration(tables[1]), infos, [])
        flagged = rows.verdicts(judge).sifted(0.2).flagged
        shares.append(flagged[60:].sum() / max(1, flagged.sum()))
    assert 0.1 < np.mean(shares) < 0.2 * 0.8 + 0.01  # a fifth of the rows cannot be false


def test_the_command_sifts_and_says_why_it_flags_nothing(tmp_path, capsys):
    study = built(tmp_path, blobs(300, 0), blobs(1500, 1))
    mixed = pd.concat([blobs(100, 2, shift=3), blobs(900, 3)], ignore_index=True)
    mixed.to_csv(tmp_path / "mixed.csv", index=False)
    mixed[99:].to_csv(tmp_path / "one.csv", index=False)
    line = f"score {study.folder} --out {tmp_path}/out.csv --fdr 0.1 {tmp_path}/"
    assert not run(line + "mixed.csv")
    out = pd.read_csv(tmp_path / "out.csv")
    assert out["flagged"][:100].all() and out["flagged"][100:].sum() < 30
    assert (out["flagged"] == (out["q"] <= 0.1)).all()
    assert (out["flagged"] == (out["verdict"] != "none")).all()
    assert list(Scorer(study).score(mixed, fdr=0.1)["flagged"]) == list(out["flagged"])
    assert not run(line + "one.csv")
    assert "the lowest rate that flags any is" in capsys.readouterr().err
    assert "can meet is 0.17%" in run(line + "one.csv --fdr 0.001")
    assert "give one of them" in run(line + "one.csv --alpha 0.1")
    assert "use together" in run(line + "one.csv --detector each")
    assert "for 10%, give 0.1" in run(line + "one.csv --fdr 10")
