"""Every option is right about equally often, and the picture tells which.

`OOD_EXPLORER_SEEDS=200` looks at more pictures.
"""

import os
from collections import Counter

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from ood_core.teaching.exercises import OFFERED, exercise
from ood_core.teaching.exercises.posing import LETTERS
from ood_core.toy.shapes import FRAME
from ood_ui.views.learning.exercises import Assignment

SEEDS = range(int(os.environ.get("OOD_EXPLORER_SEEDS", "8")))
pytestmark = pytest.mark.slow


def first_draw(number, seed, options):
    return np.random.default_rng([number, seed]).integers(options)


@pytest.mark.parametrize("number", OFFERED)
def test_an_even_draw_decides_the_answer_and_the_words_never_vary(number):
    posed = [exercise(number, seed) for seed in SEEDS]
    size = len(posed[0].options)
    pairs = {(first_draw(number, seed, size), posed[seed].answer) for seed in SEEDS}
    assert len(pairs) == len(dict(pairs)) == len({answer for _, answer in pairs}) > 1
    counts = Counter(first_draw(number, seed, size) for seed in range(200))
    assert min(counts.values()) > 0.7 * 200 / size
    sheets = [Assignment(number, seed) for seed in SEEDS]
    assert len({(s.say("Setup"), s.say("Question"), s.posed.options) for s in sheets}) == 1


def cell(point):
    return cdist([point], FRAME.points()).argmin()


@pytest.mark.parametrize("seed", SEEDS)
def test_6_far_means_eu_pale_means_au_and_among_the_points_neither(seed):
    posed = exercise(6, seed)
    centre = posed.scene.clusters[0][1:3]
    far = cdist([centre], posed.points).min() > 0.6
    pale = 0.2 < posed.shares.ravel()[cell(centre)] < 0.8
    assert posed.answer == posed.options[(far + 2 * pale - 1) % 4]


@pytest.mark.parametrize("seed", range(max(30, len(SEEDS))))
def test_7_all_are_far_and_only_the_missed_one_is_drawn_among_the_datas_features(seed):
    posed = exercise(7, seed)
    assert cdist([each[1:3] for each in posed.scene.clusters], posed.points).min() > 0.75
    data, clusters = posed.facts["training_features"], posed.facts["features"]
    pixels = 300 / np.ptp(np.concatenate([data, *clusters.values()]), axis=0)
    dots = np.unique((data * pixels / 4).round(), axis=0) * 4  # a heap of points is seen as one
    gaps = cdist([each.mean(axis=0) * pixels for each in clusters.values()], dots)
    beside = dict(zip(LETTERS, ((gaps > 9) & (gaps < 30)).sum(axis=1), strict=True))  # not ringed
    assert beside.pop(posed.answer) >= 5 and not any(beside.values())


@pytest.mark.parametrize("seed", SEEDS)
def test_8_all_faint_is_au_strong_and_unlike_is_eu(seed):
    posed = exercise(8, seed)
    shares = posed.facts["maps"].reshape(5, -1)[:, cell(posed.facts["probe"])]
    seen = 1 if np.ptp(shares) > 0.6 else 0 if 0.1 < shares.mean() < 0.9 else 2
    assert posed.answer == posed.options[seen]


@pytest.mark.parametrize("seed", SEEDS)
def test_9_counting_the_strays_gives_the_band(seed):
    posed = exercise(9, seed)
    strays = np.mean(posed.scene.training.truth.posterior(posed.points).argmax(1) != posed.labels)
    assert posed.answer == posed.options[np.searchsorted([0.05, 0.15, 0.27], strays, "right")]


@pytest.mark.parametrize("seed", SEEDS)
def test_10_the_marks_that_both_plots_share_give_the_band(seed):
    posed = exercise(10, seed)
    shared = (cdist(*posed.facts["alarms"]).min(axis=1) == 0).mean()
    assert posed.answer == posed.options[int(shared < 0.78) + int(shared < 0.3)]


@pytest.mark.parametrize("seed", range(40))
def test_11_and_12_follow_from_their_charts(seed):
    posed = exercise(11, seed)
    far, unsure = posed.facts["further"] < 0.05, posed.facts["less_sure"] < 0.05
    assert posed.answer == posed.options[far + 2 * unsure]
    posed = exercise(12, seed)
    bins = posed.facts["shown"]
    excess = np.average(bins.confidence - bins.accuracy, weights=bins.rows)
    assert posed.answer == posed.options[int(excess < 0.05) + int(excess < -0.05)]
