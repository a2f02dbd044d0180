"""Each lesson's claim, on every seed that its page offers."""

import csv
import io

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.metrics import roc_auc_score

from ood_core.base.stats.softmax import split_entropy as split
from ood_core.detectors.indicators import PAPER_FOUR, Uncertainty
from ood_core.rows.public_sets import load_image_set
from ood_core.rows.roles import Role
from ood_core.study.study import open_study
from ood_core.teaching.answers import Answer, Bands, answer_sheet, restored
from ood_core.teaching.lessons import collapse, combining, confidence, gap, overlap, people
from ood_core.toy import Scene, results_of
from ood_ui.views.learning.base import SEEDS
from ood_ui.views.learning.confidence import ASTRAY, FAR, odds

AU, EU = Uncertainty.ALEATORIC, Uncertainty.EPISTEMIC


@pytest.mark.parametrize("seed", SEEDS)
def test_1_far_from_its_data_a_network_is_surer_in_most_directions_but_not_all(seed):
    far = confidence.walk(seed, *FAR)
    assert far.nearest > 3
    assert far.at_probe > 2 * far.typical
    assert 0.85 < far.surer_directions.share < 1
    for turn in (-ASTRAY, ASTRAY):  # the edges of where the task counts as done
        assert confidence.walk(seed, FAR[0] + turn, FAR[1] - 0.5).at_probe > 2 * far.typical
    assert far.flagged == {"sbp": False, "mahalanobis": True}


@pytest.mark.parametrize("seed", SEEDS)
def test_1_the_other_directions_run_along_the_boundary(seed):
    toy_model = results_of(Scene().retrained(seed=seed)).toy_model
    ring = confidence.places(np.arange(360.0), FAR[1])
    predicted = toy_model.network.outputs(ring).logits.argmax(axis=1)
    crossings = np.flatnonzero(predicted != np.roll(predicted, 1))
    unsure = np.flatnonzero(
        confidence.sureness(toy_model, ring) <= confidence.walk(seed, *FAR).typical
    )
    degrees_off = np.abs((unsure[:, None] - crossings + 180) % 360 - 180).min(axis=1)
    assert np.mean(degrees_off <= 15) >= 0.9


def test_odds_read_as_people_write_them():
    assert [odds(np.log(each)) for each in (1, 2.5, 52_341, 1e39)] == [
        "1 to 1",
        "2.5 to 1",
        "52,000 to 1",
        "10³⁹ to 1",
    ]


def test_entropy_splits_as_worked_by_hand():
    certain, toss = [[50.0, 0], [0, 50.0]], [[0.0, 0], [0, 0]]
    expected, mutual = split(np.stack([certain, toss], axis=1))
    assert expected == pytest.approx([0, np.log(2)], abs=1e-12)
    assert mutual == pytest.approx([np.log(2), 0], abs=1e-12)


def test_the_two_parts_add_up_to_the_entropy_of_the_mean():
    logits = np.random.default_rng(0).normal(0, 3, (5, 40, 3))
    assert sum(split(logits)) == pytest.approx(entropy(softmax(logits, 2).mean(0), axis=1))


@pytest.mark.parametrize("seed", SEEDS)
def test_2_more_data_measures_the_overlap_and_does_not_remove_it(seed):
    few, many = (overlap.step(seed, overlap.SIZES[at]) for at in (0, -1))
    assert overlap.true_entropy() == pytest.approx(np.log(2))
    assert few.expected_entropy < 0.35
    assert many.expected_entropy == pytest.approx(np.log(2), abs=0.05)
    assert many.mutual_information < 0.02
    assert many.errors.share < few.errors.share
    assert many.errors.share == pytest.approx(many.best_errors.share, abs=0.01)
    assert many.best_errors.share > 0.07


def test_2_cluster_c_lies_where_there_is_no_data():
    assert overlap.emptiness_at_c() > 50


@pytest.mark.parametrize("seed", SEEDS)
def test_3_data_from_the_gap_removes_the_doubt_and_data_from_elsewhere_does_not(seed):
    start = gap.step(seed, 0, True)
    filled, elsewhere = (gap.step(seed, gap.ADDED[-1], in_gap) for in_gap in (True, False))
    assert len(filled.points) == len(elsewhere.points) == len(start.points) + gap.ADDED[-1]
    assert gap.START.truth.entropy(gap.PROBE)[0] < 1e-6
    assert min(start.mutual_information, elsewhere.mutual_information) > 0.15
    assert filled.mutual_information < 0.01
    assert filled.right_share > 0.99 and elsewhere.right_share < 0.9
    assert filled.distance < start.distance / 4 and elsewhere.distance > 0.9 * start.distance


@pytest.mark.parametrize("seed", SEEDS)
def test_3_far_from_the_data_the_networks_mostly_agree(seed):
    assert gap.agreeing_far_away(seed).share > 0.8


def test_4_the_chosen_cluster_is_far_in_input_space_and_hidden_in_feature_space():
    hidden = collapse.collapse()
    toy_model = hidden.toy_model
    assert toy_model.accuracy.share > 0.98
    assert cdist(hidden.points, toy_model.points).min() > 1
    nearest = cdist(hidden.features, toy_model.train.features).min(axis=1)
    assert np.median(nearest) < 0.02 * np.ptp(toy_model.train.features)
    assert hidden.has_collapsed
    assert max(rate.share for rate in hidden.caught.values()) < 0.05


def test_4_a_nearer_place_and_a_wider_network_both_catch_it():
    start, end, wide = (
        collapse.collapse(collapse.START),
        collapse.collapse(),
        collapse.collapse(narrow=False),
    )
    assert (
        cdist(start.points, end.toy_model.points).min()
        < cdist(end.points, end.toy_model.points).min()
    )
    for each in (start, wide):
        assert not each.has_collapsed
        assert each.caught["mahalanobis"].share > 0.95


def test_5_on_the_chosen_scene_only_the_combinations_catch_every_cluster():
    results = results_of(Scene())
    assert all(combining.performance(results, key).missed for key in PAPER_FOUR)
    assert not combining.performance(results, "each").missed
    assert not combining.performance(results, "ensemble").missed


@pytest.mark.parametrize("seed", SEEDS)
def test_5_or_costs_false_alarms_and_the_ensemble_does_not(seed):
    results = results_of(Scene().retrained(seed=seed))
    assert 0.09 < combining.performance(results, "each").false_alarms.share < 0.2
    assert combining.performance(results, "ensemble").false_alarms.share == pytest.approx(
        0.05, abs=0.02
    )
    assert combining.if_independent(0.5, 2) == 0.75


def test_5_the_shared_covariance_hides_much_of_cluster_b_from_mahalanobis():
    results = results_of(Scene())
    shared, pca = (
        combining.performance(results, key).catches["B"] for key in ("mahalanobis", "pca")
    )
    assert 10 * shared.count < combining.caught_by_own_shapes(results, "B").count < pca.count


def test_6_au_indicators_notice_confusable_classes_better():
    study = open_study("fashion")
    found = people.confusable(study)
    assert len(set(found.pair)) == 2
    assert set(study.rows["label"].iloc[found.rows[found.hard]]) == set(found.pair)
    assert (study.roles[found.rows] == Role.TEST).all()
    assert found.of_kind(AU)[0].auroc > found.of_kind(EU)[0].auroc + 2
    for notice in found.notices:
        peer = roc_auc_score(found.hard, study.scores(notice.key)[found.rows])
        assert notice.auroc == pytest.approx(100 * peer)


def test_6_an_au_indicator_leads_on_disputed_pictures_but_the_working_ones_tie(needs_data):
    needs_data("cifar10_test")
    if load_image_set("cifar10_test").human_counts is None:
        pytest.skip("The data folder lacks CIFAR-10H's votes.")
    study = open_study("cifar10")
    found = people.disputed(study)
    # Votes that were matched to the wrong pictures would agree with a tenth of the labels.
    assert np.mean(found.votes.argmax(axis=1) == study.true_classes[found.rows]) > 0.98
    assert found.of_kind(AU)[0].auroc > found.of_kind(EU)[0].auroc + 2
    assert {each.key for each in found.notices if each.fails} == {
        "mahalanobis",
        "mahalanobis_global",
    }
    assert found.mean_auroc(AU) == pytest.approx(found.mean_auroc(EU), abs=2)
    assert found.notices[0].hard.share < 0.75


def test_6_without_votes_there_are_no_disputed_pictures(monkeypatch, tmp_path):
    monkeypatch.setenv("OOD_EXPLORER_DATA", str(tmp_path))
    assert people.disputed(open_study("cifar10")) is None
    assert people.disputed(open_study("fashion")) is None


def test_a_share_falls_in_one_band():
    bands = Bands((0.05, 0.125))
    assert bands.options == ("Under 5%", "5% to 12.5%", "12.5% or more")
    assert [bands.of(share) for share in (0.049, 0.05, 0.9)] == list(bands.options)


ANSWER = Answer("Lesson 2", "Which?", "A", 'A "hunch",\nno more', "B", "3 of 4", "/lessons")


def test_the_sheet_marks_each_answer_and_keeps_a_students_words_as_text():
    other = ANSWER._replace(item="Exercise 1, seed 4", prediction="B", reason="=1+1")
    sheet = answer_sheet(" Zoë ", [other, ANSWER]).decode("utf-8-sig")
    lesson, exercise = csv.DictReader(io.StringIO(sheet))
    assert lesson == {"student": "Zoë", **ANSWER._asdict(), "right": "no"}
    assert (exercise["right"], exercise["reason"]) == ("yes", "'=1+1")


def test_damaged_answers_in_a_browser_are_passed_over():
    assert restored([list(ANSWER), list(ANSWER)[1:], None, [1] * 7, "abcdefg"]) == [ANSWER]
    assert restored({"Lesson 1": 1}) == []
