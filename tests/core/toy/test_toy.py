import gc
import random
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import entropy, norm
from sklearn.datasets import make_moons

from ood_core.base.cache import Memo
from ood_core.base.errors import ExplorerError
from ood_core.base.folders import SHIPPED_STUDIES
from ood_core.base.stats.metrics import metrics
from ood_core.rows.roles import Role
from ood_core.study.study import Study
from ood_core.toy import (
    Cluster,
    Ensemble,
    Gap,
    Painted,
    Scene,
    SceneResults,
    ToyModel,
    Training,
    results_of,
)
from ood_core.toy import toy_model as toy_model_module
from ood_core.toy.scene import with_new_cluster, with_paint
from ood_core.toy.scene_results import OWN, Probe, members_of
from ood_core.toy.shapes import FRAME, SHAPES, Truth
from ood_core.toy.toy_model import trained_network

PAPER = Scene()
COARSE = FRAME._replace(columns=14, rows=10)
SHOWN = ("mahalanobis_global", "pca", "dknn", "sbp", "detector1", "detector2", "ensemble", OWN)


def shares(key, scene=PAPER, alpha=0.05):
    return {name: rate.share for name, rate in results_of(scene).catches(key, alpha).items()}


@pytest.mark.parametrize(
    ("key", "catches", "misses"),
    [
        ("mahalanobis_global", "A", "BC"),
        ("pca", "AB", "C"),
        ("dknn", "C", "AB"),
        ("sbp", "C", "A"),
        ("ensemble", "ABC", ""),
    ],
)
def test_the_default_scene_is_the_papers_figure_2(key, catches, misses):
    found = shares(key)
    assert all(found[name] >= 0.9 for name in catches)
    assert all(found[name] <= 0.1 for name in misses)


def test_the_ensemble_does_no_worse_than_its_two_detectors():
    results = results_of(PAPER)

    def tnr95(key):
        scores, outside = results.ranked(key).scores(key), results.set_numbers > 0
        return metrics(scores[~outside], scores[outside]).tnr95

    for part in ("detector1", "detector2"):
        assert tnr95("ensemble") >= tnr95(part)
        assert results.caught("ensemble", 0.05).count >= results.caught(part, 0.05).count


@pytest.mark.parametrize("key", [*sorted(set(SHOWN) - {"dknn"}), "together"])
def test_false_alarms_are_near_the_rate_asked_for(key):
    assert 0.032 <= results_of(PAPER).false_alarms(key, 0.05).share <= 0.07


def test_counts_match_a_threshold_worked_out_by_hand():
    results = results_of(PAPER)
    toy_model = results.toy_model
    margins = np.abs(
        np.diff(toy_model.held.logits[toy_model.held_roles == Role.CALIBRATION])
    ).ravel()
    threshold = np.sort(margins)[99]  # the largest rank with p <= 0.05 among 2,000 is 100
    flagged = np.abs(np.diff(results.outputs.logits)).ravel() < threshold
    assert np.array_equal(flagged, results.verdicts("sbp", 0.05).flagged)


@pytest.mark.parametrize("key", ["pca", "ensemble"])
def test_a_region_says_what_a_point_there_is_told(key):
    results = results_of(PAPER)
    at_points = results.at_points(key, COARSE.points()).p_values(key)
    assert np.allclose(results.region(key, COARSE).ravel(), at_points)


def test_moving_a_cluster_or_a_setting_never_retrains(monkeypatch):
    scene = PAPER.retrained(seed=11, steps=30)
    before = shares("pca", scene)
    monkeypatch.setattr(toy_model_module, "train_network", lambda *_: pytest.fail("retrained"))
    moved = scene.with_cluster(Cluster("A", 0.0, 1.0, 0.05)).with_setting("dknn", "k", 5)
    after = shares("pca", moved)
    shares("ensemble", replace(moved, c=100.0), alpha=0.2)
    assert after["A"] < before["A"]
    assert (after["B"], after["C"]) == (before["B"], before["C"])


def test_a_setting_reaches_its_indicator():
    assert shares("dknn", PAPER.with_setting("dknn", "k", 1))["C"] == 0
    assert PAPER.with_setting("dknn", "k", 1).with_setting("dknn", "k", 20) == PAPER


def test_painting_over_a_cluster_makes_it_familiar():
    a = PAPER.clusters[0]
    dots = np.random.default_rng(0).normal((a.x, a.y), 0.2, (300, 2)).round(2).tolist()
    painted = PAPER.retrained(painted=tuple(Painted(x, y, 0) for x, y in dots))
    assert shares("mahalanobis_global", painted)["A"] < 0.5 < shares("mahalanobis_global")["A"]


@pytest.mark.parametrize("rule", ["or", "max", "linear"])
def test_an_own_ensemble_catches_what_either_member_does(rule):
    scene = replace(PAPER.without("B"), ensemble=Ensemble(("mahalanobis_global", "sbp"), rule))
    found = shares(OWN, scene, alpha=0.1)
    assert min(found.values()) > 0.9


EXTREMES = {
    "one point in a class": Training(size=2),
    "one point in each of four": Training("spirals", 4, size=4),
    "no noise": Training(overlap=0.0, size=200),
    "everything overlapping": Training("blobs", 3, 200, overlap=1.0, label_noise=0.5),
    "one unit": Training(hidden=(1, 1, 1, 1), size=100),
    "untrained": Training("circles", size=100, steps=1),
    "a class wiped out": Training("blobs", size=40, overlap=0.0, gaps=(Gap(-0.45, 0.56, 1.0),)),
    "paint far away": Training(size=50, painted=(Painted(100, -100, 1),)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", EXTREMES)
def test_an_extreme_scene_still_keeps_its_false_alarm_rate(name):
    results = results_of(Scene(EXTREMES[name]))
    assert np.isfinite(results.toy_model.plane(results.outputs.features)).all()
    for key in SHOWN:
        assert np.isfinite(results.ranked(key).scores(key)).all()
        assert (results.region(key, COARSE) > 0).all()
        assert results.false_alarms(key, 0.05).share <= 0.075


def test_without_clusters_only_the_fitted_combinations_say_why_not():
    results = results_of(Scene(clusters=()))
    assert [key for key in SHOWN if results.obstacle(key)] == ["detector1", "detector2", "ensemble"]
    assert results.catches(OWN, 0.05) == {}
    with pytest.raises(ExplorerError, match="add a cluster"):
        results.region("ensemble")


def test_gaps_that_leave_nothing_say_so():
    with pytest.raises(ExplorerError, match="make them smaller"):
        results_of(PAPER.retrained(gaps=(Gap(0.5, 0.25, 3.0),)))


def test_memory_is_flat_over_many_scenes():
    def alive_after(seeds):
        for seed in seeds:
            scene = PAPER.retrained(seed=seed, size=10, steps=1, hidden=(2,))
            results_of(scene).catches("sbp", 0.05)
        gc.collect()
        return sum(type(each) in (ToyModel, SceneResults) for each in gc.get_objects())

    assert alive_after(range(40)) >= alive_after(range(40, 80))


def test_training_is_repeatable_and_leaves_global_random_state_alone():
    def states():
        return random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002

    before, training = states(), Training(size=2000, steps=5, seed=4)
    first, second = (ToyModel(training, trained_network(training)) for _ in range(2))
    SceneResults(Scene(training), first).catches("ensemble", 0.05)
    assert np.array_equal(first.held.logits, second.held.logits)
    assert states() == before


def test_visitors_who_ask_at_once_share_one_result():
    made = []
    memo = Memo(lambda key: (time.sleep(0.05), made.append(key), object())[-1], 4)
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(memo, ["scene"] * 8))) == 1
    assert made == ["scene"]


def test_odins_step_follows_the_numerical_gradient():
    network = results_of(PAPER).toy_model.network
    points = np.random.default_rng(0).uniform(-1, 2, (50, 2))

    def margin(at):
        return np.abs(np.diff(network.activations(at)[-1])).ravel()

    slope = np.column_stack([margin(points + 1e-7 * way) - margin(points) for way in np.eye(2)])
    expected = network.activations(points + 0.01 * np.sign(slope))[-1]
    assert np.allclose(network.nudged_logits(points, 0.01, 10.0), expected)


def test_the_moons_are_scikit_learns():
    theirs, labels = make_moons(200, noise=0.0, random_state=0)
    truth = Truth("moons", 2, 0.05, 0.0)
    assert np.array_equal(truth.posterior(theirs).argmax(axis=1), labels)
    assert np.ptp(truth.log_density(theirs)) < np.log(2.1)  # on the ridge, halved at the tips


@pytest.mark.parametrize("shape", SHAPES)
def test_the_true_density_integrates_to_one(shape):
    cell = (FRAME.right - FRAME.left) * (FRAME.top - FRAME.bottom) / (FRAME.rows * FRAME.columns)
    density = np.exp(Truth(shape, 3, 0.08, 0.0).log_density(FRAME.points()))
    assert density.sum() * cell == pytest.approx(1, abs=0.01)


def test_the_bayes_error_of_two_blobs_is_the_textbooks():
    truth = Truth("blobs", 2, 0.5, 0.0)
    points, _ = truth.sample(20_000, np.random.default_rng(0))
    error = 1 - truth.posterior(points).max(axis=1).mean()
    assert error == pytest.approx(norm.cdf(-1 / truth.blur), abs=0.005)


def test_a_probe_finds_the_neighbours_that_brute_force_does():
    results = results_of(PAPER.with_setting("dknn", "k", 7))
    c, toy_model = PAPER.clusters[2], results.toy_model
    probe = Probe(results, c.x, c.y)
    features = toy_model.network.outputs(probe.points).features
    nearest = np.argsort(np.linalg.norm(toy_model.train.features - features, axis=1))[:7]
    assert np.array_equal(probe.neighbours, nearest)
    assert probe.reading("dknn", 0.05).score == pytest.approx(entropy(probe.votes))
    assert probe.reading("sbp", 0.05).flagged
    assert not probe.reading("mahalanobis_global", 0.05).flagged


def test_each_member_leads_on_the_cluster_that_it_alone_catches():
    scene = replace(PAPER.without("B"), ensemble=Ensemble(("mahalanobis_global", "sbp"), "or"))
    results = results_of(scene)
    distance, softmax = members_of(results, OWN, 0.05)
    catches = results.catches(OWN, 0.05)
    assert (distance.leads.count, softmax.leads.count) == (catches["A"].count, catches["C"].count)
    assert distance.weight is None
    assert all(member.weight > 0 for member in members_of(results, "detector1", 0.05))


def test_new_clusters_land_apart_until_the_letters_run_out():
    scene = Scene(clusters=())
    for _ in range(6):
        scene = with_new_cluster(scene)
    assert len({(cluster.x, cluster.y) for cluster in scene.clusters}) == 6
    with pytest.raises(ExplorerError, match="remove one"):
        with_new_cluster(scene)


def test_too_much_paint_is_refused_whole():
    nearly_full = with_paint(PAPER, [(0, 0)] * 499, 1)
    assert len(with_paint(nearly_full, [(1, 1)], 0).training.painted) == 500
    with pytest.raises(ExplorerError, match="to 500, not 501"):
        with_paint(nearly_full, [(1, 1), (2, 2)], 0)


@pytest.mark.parametrize("key", ["pca", "dknn", "ensemble"])
def test_the_shipped_study_counts_as_the_playground_does(key):
    study, results = Study(SHIPPED_STUDIES / "moons"), results_of(PAPER)
    flagged = study.verdicts(results.judge(key)).flagged[study.roles == Role.TEST]
    assert flagged.sum() == results.verdicts(key).flagged.sum()
