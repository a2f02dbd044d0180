"""With no word about judges, a study is strong, keeps its rate, and says when it cannot."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ood_core
from benchmarks.results import OF_THE_DEFAULT, PAGE, default_judge
from ood_core import ExplorerError, Judge, Scorer, open_study
from ood_core.analysis.recommendation import mean_catch
from ood_core.detectors.indicators import PAPER_FOUR
from ood_core.study.study import named_studies
from tests.own_examples import blobs, built, run

STORED = Path(__file__).parents[2] / "compatibility" / "stored"


def build(folder, train, **more):
    return ood_core.build(train=train, out=folder / "study", layouts=False, **more)


def test_it_meets_its_targets_on_the_shipped_studies():
    studies = [open_study(name) for name in OF_THE_DEFAULT]
    four, blind, best = (
        np.array([mean_catch(study, Judge(key)) for study in studies])
        for key in ("together", "guarded", "best")
    )
    assert blind.mean() >= 77 and best.mean() >= 81 and (blind >= four - 2).all()
    assert default_judge(studies) in PAGE.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", named_studies())
def test_a_shipped_study_has_best_as_it_would_be_chosen_now_and_a_pack_can_hold_it(name):
    study = open_study(name)
    assert study.manifest.judge == Judge("best")
    assert study.manifest.resolved_judge == study.choice("best").contender.judge
    members = study.ranked.consulted(Judge("best"))
    assert not any(study.manifest.indicators[key].obstacle for key in members)


def test_a_judge_with_no_detector_is_the_studys_own_at_that_rate(tmp_path):
    new = built(tmp_path, blobs(300, 0), blobs(600, 1))
    stored = open_study(STORED / "table" / "study")
    for study in (new, stored):
        verdicts, own = ood_core.export(study, Judge(alpha=0.2))["verdict"], study.manifest.judge
        assert verdicts.equals(ood_core.export(study, replace(own, alpha=0.2))["verdict"])
        assert not verdicts.equals(ood_core.export(study, Judge("together", 0.2))["verdict"])
    assert stored.manifest.judge.detector != new.manifest.judge.detector == "best"
    assert Judge(indicators=PAPER_FOUR) == Judge("together")


def test_a_stored_study_keeps_its_judge_and_can_be_packed_with_best(tmp_path):
    study = open_study(shutil.copytree(STORED / "plain" / "study", tmp_path / "study"))
    assert study.manifest.judge.detector == "together"
    new = pd.read_csv(STORED / "plain" / "new.csv")
    ood_core.pack(study, tmp_path / "d.ood", Judge("best"))
    ours, theirs = Scorer(tmp_path / "d.ood").score(new), Scorer(study).score(new, Judge("best"))
    assert ours["verdict"].equals(theirs["verdict"])


def test_fifty_id_rows_are_enough_for_five_percent(tmp_path):
    scorer = Scorer(built(tmp_path, blobs(300, 0), blobs(50, 1)))
    assert scorer.study.manifest.judge.alpha == 0.05
    assert scorer.score(blobs(50, 2, shift=4)).flagged.mean() > 0.95
    assert scorer.score(blobs(500, 3)).flagged.mean() < 0.2


def test_a_rate_that_cannot_be_met_is_refused_everywhere_with_the_lowest_that_can(tmp_path):
    test = blobs(150, 1).assign(site=["a", "b"] * 75)
    study = build(tmp_path, blobs(300, 0).assign(site="a"), test=test, ood=blobs(50, 2, shift=4))
    new, strict = blobs(50, 3, shift=4).assign(site="a"), Judge(alpha=0.01)
    for asked in (
        lambda: Scorer(study).score(new, strict),
        lambda: Scorer(study).score(new, Judge(alpha=0.01, per="site")),
        lambda: Scorer(study).score(new, fdr=0.01),
        lambda: ood_core.monitor(study, new, judge=strict),
        lambda: ood_core.pack(study, tmp_path / "d.ood", strict),
        lambda: ood_core.export(study, strict),
        lambda: ood_core.compare(study, study, alpha=0.01),
        lambda: ood_core.choose(study, 0.01),
        lambda: ood_core.improve(study, alpha=0.01),
    ):
        with pytest.raises(ExplorerError, match=r"can meet is 1\.7%, so give `\w+=0\.017"):
            asked()  # 60 calibration rows give p = 1 / 61 at the least
    assert Scorer(study).score(new, Judge(alpha=0.017)).flagged.mean() > 0.9


def test_with_too_few_rows_it_judges_at_the_lowest_rate_until_it_has_more(tmp_path, caplog):
    study = build(tmp_path, blobs(300, 0), test=blobs(25, 1))
    assert study.manifest.judge.alpha == 0.091 and "judges at 9.1%" in caplog.text
    assert Scorer(study).score(blobs(50, 2, shift=4)).flagged.mean() > 0.9
    again = build(tmp_path, blobs(300, 0), test=pd.concat([blobs(25, 1), blobs(5, 4)]))
    assert again.manifest.judge.alpha == 0.077
    assert ood_core.calibrate(again, blobs(200, 3), layouts=False).manifest.judge == Judge("best")


def test_thresholds_from_a_classifiers_training_rows_judge_no_new_row(tmp_path):
    study, new = build(tmp_path, blobs(600, 0, logits=True)), blobs(9, 1, logits=True)
    new.to_csv(tmp_path / "new.csv", index=False)
    for line in ("score {} {} --out {}/v.csv", "monitor {} {}", "pack {0} --out {2}/d.ood"):
        assert "calibrate" in run(line.format(study.folder, tmp_path / "new.csv", tmp_path))
    assert len(ood_core.export(study)) == len(study)
    done = ood_core.calibrate(study.folder, blobs(300, 2, logits=True), layouts=False)
    assert len(Scorer(done).score(new)) == 9


def test_rows_held_out_from_our_own_classifier_need_no_caveat(tmp_path):
    study = build(tmp_path, blobs(3000, 0))
    assert not any("ncalibrated" in each for each in study.caveats)
    assert 0.02 < Scorer(study).score(blobs(3000, 1)).flagged.mean() < 0.08
    record = study.folder / "study.json"
    record.write_text(json.dumps(json.loads(record.read_bytes()) | {"calibrated": False}))
    assert open_study(study.folder).manifest.calibrated  # as the release stored such a study


@pytest.mark.slow
@pytest.mark.parametrize("key", ["best", "guarded"])
def test_it_catches_blank_saturated_and_noise_pictures(key):
    random = np.random.default_rng(0)
    plain = [np.full((28, 28), level, np.uint8) for level in (0, 128, 255)]
    noise = [*random.integers(256, size=(20, 28, 28), dtype=np.uint8)]
    assert Scorer("fashion").score(plain + noise, Judge(key)).flagged.all()
