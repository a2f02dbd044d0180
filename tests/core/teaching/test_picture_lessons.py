"""The claims of lessons 7 to 10, and that their shipped results are what the code gives."""

import numpy as np
import pytest
from PIL import Image
from scipy import stats
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

from ood_core import open_study
from ood_core.analysis.failing import failure
from ood_core.base.stats.metrics import reliability, risks
from ood_core.study import storage
from ood_core.teaching import experiments
from ood_core.teaching.experiments import METHODS, Condition
from ood_core.teaching.lessons import abstaining, one_picture, shift, short_features, splitting
from ood_core.teaching.lessons.short_features import CURE, PLAIN, trial
from ood_core.teaching.lessons.splitting import AU, EU, Finding, course, finding

RENEW = "Run `python -m ood_core.teaching.experiments`."


def test_a_condition_changes_only_what_it_names():
    whole, noisy, few, without = map(
        experiments.training_set,
        (Condition(), Condition(noise=50), Condition(size=300), Condition(held_out=7)),
    )
    assert set(whole.labels) == set(experiments.LABELS) == {*without.labels, 7}
    np.testing.assert_array_equal(few.images, whole.images[:300])
    np.testing.assert_array_equal(noisy.images, whole.images)
    assert np.mean(noisy.labels != whole.labels) == pytest.approx(0.5 * 5 / 6, abs=0.02)
    assert len(without) == (whole.labels != 7).sum()


@pytest.mark.slow
def test_a_short_training_run_resembles_the_shipped_one():
    condition = Condition(noise=50)
    now = experiments.measure_split(condition, effort=0.1)
    for at, method in enumerate(METHODS):
        shipped = splitting.run(condition, method)
        assert np.mean(now["predicted"][at] == shipped.predicted) > 0.7, RENEW
        parts = now["split"][at].mean(axis=1, dtype=float)
        assert parts == pytest.approx(shipped.split.mean(axis=1), abs=0.2), RENEW


@pytest.mark.slow
def test_the_shipped_spoilt_pictures_results_are_what_the_code_gives():
    for name, now in experiments.measure_spoilt(100).items():
        shipped = experiments.results()[name]
        shipped = shipped[:100] if name.endswith("logits") else shipped[..., :100]
        assert np.isclose(now, shipped, rtol=0.02, atol=0.02).mean() > 0.99, f"{name}: {RENEW}"


def test_7_all_pass_on_noisy_labels_none_on_a_held_out_class_and_only_laplace_on_less_data():
    for method in METHODS:
        assert finding("noise", method) is Finding.PASSES
        assert finding("class", method) is Finding.BOTH_RISE
        passes = Finding.PASSES if method == "laplace" else Finding.OTHER_FALLS
        assert finding("size", method) is passes


@pytest.mark.parametrize("method", METHODS)
def test_7_the_parts_move_together_and_either_finds_a_held_out_class(method):
    assert splitting.togetherness(method) > 0.9
    assert splitting.togetherness(method) == pytest.approx(
        stats.spearmanr(*splitting.run(Condition(), method).split).statistic
    )
    aurocs = splitting.unseen_aurocs(method)
    assert min(aurocs) > 70 and np.ptp(aurocs) < 5
    assert course("size", method)[-1, AU] < course("size", method)[0, AU]


def test_7_on_few_pictures_laplace_claims_near_ignorance_though_it_is_mostly_right():
    few = splitting.run(experiments.BY_SIZE[-1], "laplace")
    assert few.split[EU].mean() > 0.9 * np.log(len(experiments.LABELS))
    assert few.accuracy.share > 0.7


def test_7_the_extremes_are_the_extremes():
    run = splitting.run(Condition(), "ensemble")
    au, eu, calm = run.extremes(6)
    assert (run.split[AU, au[0]], run.split[EU, eu[0]]) == tuple(run.split.max(axis=1))
    assert run.split[:, calm].max() < 1e-3


def test_8_short_features_put_mahalanobis_at_chance_and_length_one_cures_it():
    study = open_study("cifar10")
    clues = short_features.clues(study)
    assert failure(study, PLAIN).by_length
    assert clues.shortness < 0.75 and clues.following > 0.2
    aurocs = [trial(study, key).auroc for key in short_features.REMEDIES]
    assert aurocs[0] < 60 and [each > 80 for each in aurocs] == [False, False, False, True, True]
    assert not (clues.rows & study.test_rows("in", *study.ood_sets)).any()
    before, after = (short_features.digits_by_au_alone(study, key) for key in (PLAIN, CURE))
    assert before.share > 0.5 and after.count < before.count / 2


def test_the_reliability_diagram_is_scikit_learns_and_the_ece_as_by_hand():
    batch = shift.known("blur", 6)
    accuracy, confidence = calibration_curve(batch.right, batch.confidence, n_bins=10)
    np.testing.assert_allclose(batch.reliability[:2], [confidence, accuracy])
    by_hand = reliability(np.array([0.55, 1, 0.95, 0.9]), np.array([True, True, True, False]))
    assert by_hand.ece == pytest.approx((0.45 + 3 * (0.95 - 2 / 3)) / 4)


def test_9_clean_pictures_fare_as_in_the_study():
    study, clean = open_study("fashion"), shift.known()
    rows = study.rows[study.test_rows("in")].set_index("position").loc[clean.positions]
    assert np.mean(np.array(study.classes)[rows["predicted"]] == clean.predicted) > 0.995
    assert [rate.share for rate in clean.flags.values()] == pytest.approx([0.05] * 5, abs=0.015)
    assert clean.reliability.ece < 0.03
    assert shift.strangers().accuracy.count == 0


def test_9_blur_makes_it_overconfident_and_mahalanobis_flags_the_shoes_and_not_the_mistakes():
    worst = shift.known("blur", experiments.AMOUNTS["blur"][-1])
    assert worst.accuracy.share + 0.2 < worst.mean_confidence < shift.known().mean_confidence
    assert worst.reliability.ece > 0.2
    facts = shift.shoe_facts(worst)
    assert min(facts["shoes_right"].share, facts["shoes_flagged"].share) > 0.9
    assert facts["mistakes_flagged"].share < 0.1 < 0.5 < facts["mistakes_doubted"].share


def test_risks_as_by_hand():
    found = risks(np.array([3.0, 1, 4, 2]), np.array([True, False, True, False]))
    assert found == pytest.approx([0, 0, 1 / 3, 1 / 2])


def test_10_au_suits_mistakes_and_a_distance_strangers_but_laplaces_eu_finds_mistakes_too():
    au, entropy, information, eu = map(abstaining.talents, abstaining.KEYS)
    assert au.mistakes > eu.mistakes + 10 and eu.strangers > au.strangers + 5
    assert information.mistakes == pytest.approx(entropy.mistakes, abs=1)
    assert information.mistakes > information.strangers + 5
    peer = roc_auc_score(~shift.known().right, abstaining.scores("known", "sbp"))
    assert au.mistakes == pytest.approx(100 * peer)

    def best(share):
        return sorted(abstaining.KEYS, key=lambda key: abstaining.stream(key, share).aurc)

    assert best(0)[-1] == "mahalanobis"
    assert best(50)[:2] == ["laplace_information", "mahalanobis"]


def test_10_with_no_refusals_every_stranger_is_an_error():
    clean, half = (abstaining.stream("sbp", share).errors(100) for share in (0, 50))
    assert clean.count == (~shift.known().right).sum()
    assert (half.count, half.total) == (clean.count + clean.total, 2 * clean.total)


def test_the_boots_eu_is_under_its_arch_and_its_au_where_its_two_classes_differ():
    study = open_study(one_picture.STUDY)
    reason, rivals = one_picture.one_picture(study)
    for kind, own in one_picture.measured(study).items():
        assert storage.read_arrays(one_picture.STORED)[kind] == pytest.approx(own, abs=0.02)
    assert study.rows["label"].iat[study.row_number(one_picture.BOOT)] == "Ankle boot"
    eu, au = (layer.reshape(16, 16) for layer in reason.layers.values())
    assert eu[8:].sum() > 0.8 * eu.sum() and au[:8].sum() > 0.7 * au.sum()
    first, second = (Image.fromarray(it[..., 0]).resize((16, 16)) for it in rivals.values())
    difference = np.abs(np.asarray(first, float) - np.asarray(second))
    assert np.average(difference, weights=au) > 1.3 * difference.mean()
