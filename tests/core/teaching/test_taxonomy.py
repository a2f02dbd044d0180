"""The taxonomy's measurements, its shipped readings, its worker and its reference page."""

import math
import subprocess
import sys
import time
from pathlib import Path
from threading import Semaphore

import numpy as np
import pytest
from scipy import stats

from ood_core import open_study
from ood_core.base.errors import ExplorerError
from ood_core.detectors.indicators import INDICATORS, Family, Uncertainty
from ood_core.teaching.taxonomy import training_queue
from ood_core.teaching.taxonomy.readings import (
    AU_ROWS,
    DETECTORS,
    EU_ROWS,
    SLOW,
    TABLE_2,
    picture_metrics,
    take_reading,
)
from ood_core.teaching.taxonomy.shipped import shipped_readings
from ood_core.teaching.taxonomy.training_queue import TrainingQueue, survey_of
from ood_core.teaching.taxonomy.truths import (
    Extent,
    Following,
    Leaning,
    rank_correlation,
    true_maps,
)
from ood_core.toy import Gap, Painted, Scene, Training, results_of
from ood_core.toy.shapes import FRAME
from tools.detectors_page import renewed

RENEW = "Run `python -m ood_core.teaching.taxonomy.shipped`."


def seeded(seed):
    return Scene(Training(seed=seed))


def until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("It never happened.")


def test_the_table_files_six_under_each_kind_and_the_page_has_all_the_papers_indicators():
    assert [INDICATORS[key].facts.uncertainty.short for key in AU_ROWS] == ["AU"] * 6
    assert [INDICATORS[key].facts.uncertainty.short for key in EU_ROWS] == ["EU"] * 6
    papers = {key for key, kind in INDICATORS.items() if kind.facts.family is not Family.NEWER}
    assert set(DETECTORS) == papers


def test_rank_correlation_is_scipys_with_ties_and_undefined_for_a_flat_map():
    first, noise = np.random.default_rng(0).integers(6, size=(2, 200)).astype(float)
    expected = stats.spearmanr(first, first + noise).statistic
    assert rank_correlation(first, first + noise) == pytest.approx(expected)
    assert math.isnan(rank_correlation(first, np.ones(200)))


def test_each_truth_follows_itself_and_near_cells_hold_nearly_all_the_data():
    truth = Training().truth
    maps = true_maps(Training())
    assert maps.followed_by(maps.overlap, Extent.NEAR).leaning is Leaning.OVERLAP
    assert maps.followed_by(-maps.log_density, Extent.NEAR).sparsity == pytest.approx(1)
    points, _ = truth.sample(20_000, np.random.default_rng(1))
    edges = np.linspace(*FRAME[2:4], FRAME.rows + 1), np.linspace(*FRAME[:2], FRAME.columns + 1)
    counts = np.histogram2d(points[:, 1], points[:, 0], edges)[0]
    assert counts[FRAME.image(maps.near)].sum() / 20_000 == pytest.approx(0.999, abs=0.001)


def test_the_truths_take_in_paint_and_gaps():
    spots = FRAME.points()[[1010, 12_020]]  # both far from the moons
    paint = [Painted(*spots[0], at % 2) for at in range(50)] + [Painted(*spots[1], 1)] * 100
    plain, painted = true_maps(Training()), true_maps(Training(painted=tuple(paint)))
    assert not plain.near[[1010, 12_020]].any() and painted.near[[1010, 12_020]].all()
    assert painted.overlap[[1010, 12_020]] == pytest.approx([math.log(2), 0], abs=1e-6)
    masses = [np.exp(maps.log_density).sum() for maps in (plain, painted)]
    assert masses[1] / masses[0] == pytest.approx(1150 / 1000, abs=0.002)

    inside = np.hypot(*(FRAME.points() - (0, 1)).T) < 0.4
    assert plain.near[inside].any()
    assert not true_maps(Training(gaps=(Gap(0, 1, 0.4),))).near[inside].any()


@pytest.mark.parametrize(
    ("following", "leaning", "contradicts_au"),
    [
        ((0.7, 0.1), Leaning.OVERLAP, False),
        ((0.1, 0.7), Leaning.SPARSITY, True),
        ((0.5, 0.55), Leaning.BOTH, False),
        ((-0.8, 0.2), Leaning.NEITHER, False),
        ((math.nan, 0.7), Leaning.SPARSITY, True),
    ],
)
def test_only_a_clear_lead_contradicts_the_table(following, leaning, contradicts_au):
    assert Following(*following).leaning is leaning
    assert Following(*following).contradicts(Uncertainty.ALEATORIC) == contradicts_au


@pytest.mark.slow
@pytest.mark.parametrize("key", DETECTORS)
def test_the_shipped_readings_are_what_the_code_gives(key):
    shipped, now = shipped_readings()[key], take_reading(Scene(), key)
    # Training magnifies the rounding, which differs between computers, and a GAN's most of all.
    slack = 0.3 if key == "confident" else 0.08 if key in SLOW else 0.002
    for field in ("cell_ranks", "test_ranks"):
        old, new = (getattr(reading, field) <= 100 for reading in (shipped, now))
        assert np.mean(old != new) <= slack, RENEW
    assert now.correlations == pytest.approx(shipped.correlations, abs=2 * slack), RENEW
    assert np.abs(now.split - shipped.split).sum() <= 4 * slack * now.split.sum(), RENEW
    results = results_of(Scene())
    counts = {"in": results.false_alarms(key, 0.1), **results.catches(key, 0.1)}
    assert now.flagged(results, 0.1) == counts


def test_the_default_scene_is_complete_at_once_and_without_torch():
    script = (
        "import sys; from ood_core.toy import Scene;"
        "from ood_core.teaching.taxonomy.training_queue import survey_of;"
        "assert len(survey_of(Scene(c=2.0)).readings) == 21 and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_changed_setting_renews_that_detector_alone():
    survey = survey_of(Scene().with_setting("dknn", "k", 50))
    renewed_keys = [k for k in DETECTORS if survey.readings[k] is not shipped_readings()[k]]
    assert renewed_keys == ["dknn"]
    assert (survey.readings["dknn"].cell_ranks != shipped_readings()["dknn"].cell_ranks).any()


class Gated:
    """Stands in for the worker, and finishes a reading only when it is let."""

    def __init__(self):
        self.calls, self.gate = [], Semaphore(0)

    def __call__(self, scene, key):
        self.calls.append((scene.training.seed, key))
        self.gate.acquire()
        return key


def test_scenes_take_turns_and_a_shared_one_is_trained_once(monkeypatch):
    monkeypatch.setattr(training_queue, "WATCHED_SECONDS", math.inf)
    worker = Gated()
    shop = TrainingQueue(worker)
    assert shop.collect(seeded(1)).pending == list(SLOW)
    until(lambda: worker.calls)
    for seed in (2, 1, 2, 1):  # none of these waits for the busy worker
        assert not shop.collect(seeded(seed)).readings
    worker.gate.release(2 * len(SLOW))
    until(lambda: not shop.collect(seeded(2)).pending)
    assert worker.calls == [(seed, key) for key in SLOW for seed in (1, 2)]


def test_a_scene_that_is_pushed_out_or_no_longer_watched_is_not_trained(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(training_queue, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    monkeypatch.setattr(training_queue, "KEPT_SCENES", 2)
    worker = Gated()
    shop = TrainingQueue(worker)
    shop.collect(seeded(1))
    until(lambda: worker.calls)
    now[0] += 2 * training_queue.WATCHED_SECONDS
    shop.collect(seeded(2))
    worker.gate.release(1 + len(SLOW))
    until(lambda: not shop.collect(seeded(2)).pending)
    assert [seed for seed, _ in worker.calls] == [1] + [2] * len(SLOW)
    shop.collect(seeded(3))
    shop.collect(seeded(4))
    assert not shop.collect(seeded(2)).readings


def test_one_failure_leaves_the_others_and_can_be_tried_again():
    failures = {"vae": ExplorerError("No luck.")}

    def take(_, key):
        if key in failures:
            raise failures.pop(key)
        return key

    shop = TrainingQueue(take)
    until(lambda: not shop.collect(seeded(1)).pending)
    assert shop.collect(seeded(1)).failures == {"vae": "No luck."}
    shop.retry(seeded(1))
    until(lambda: len(shop.collect(seeded(1)).readings) == len(SLOW))


def test_the_worker_gives_the_same_reading_and_passes_on_a_refusal():
    take = training_queue._QUEUE._take
    with pytest.raises(ExplorerError, match="no detector 'nothing'"):
        take(Scene(), "nothing")
    np.testing.assert_equal(take(Scene(), "sbp"), take_reading(Scene(), "sbp"))


def test_the_fashion_study_has_all_twelve():
    assert set(TABLE_2) <= set(picture_metrics(open_study("fashion")))


def test_the_reference_page_is_current():
    page = (Path(__file__).parents[3] / "docs" / "detectors.md").read_text(encoding="utf-8")
    assert page == renewed(page), "Run `python -m tools.detectors_page docs/detectors.md`."
