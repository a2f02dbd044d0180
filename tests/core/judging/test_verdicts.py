from dataclasses import replace

import numpy as np
import pytest

from ood_core import ExplorerError, Judge
from ood_core.base.stats.pvalues import p_values
from ood_core.detectors.combinations import COMBINATIONS
from ood_core.detectors.combinations.fitting import TuningRows, fit_combination
from ood_core.detectors.indicators import INDICATORS, PAPER_FOUR
from ood_core.detectors.indicators.info import IndicatorInfo
from ood_core.judging.calibration import Calibration, RankScale
from ood_core.judging.ranked_rows import RankedRows

INFOS = {
    key: IndicatorInfo(base=key, title=key, uncertainty=facts.uncertainty, family=facts.family)
    for key in PAPER_FOUR
    if (facts := INDICATORS[key].facts)
}
PAIR = ("mahalanobis", "odin")  # one EU and one AU


def ranked(calibration, rows, keys=PAPER_FOUR):
    table, known = (
        dict(zip(keys, np.array(part, float).T, strict=True)) for part in (rows, calibration)
    )
    return RankedRows(table, Calibration(known), {key: INFOS[key] for key in keys}, [])


# Nine calibration rows on which the two disagree, so their smallest counts are 1 1 2 2 3 3 4 4 5.
BY_HAND = ranked(
    [(score, 10 - score) for score in range(1, 10)],
    [(10, 0), (0, 10), (10, 9), (9, 0), (5, 5)],
    PAIR,
)


def test_a_p_value_counts_the_calibration_scores_at_or_above():
    found = p_values(np.array([3.0, 1, 2, 2]), np.array([0, 1, 2, 2.5, 3, 4]))
    assert found.tolist() == [1, 1, 0.8, 0.4, 0.4, 0.2]


def test_a_p_value_equal_to_alpha_flags_whatever_the_rounding():
    assert [RankScale(99).limit(percent / 100) for percent in range(1, 100)] == list(range(1, 100))
    assert RankScale(2000).limit(0.05) == 100


def test_each_indicator_alone_by_hand():
    strict, loose = (BY_HAND.verdicts(Judge("each", alpha, PAIR)) for alpha in (0.1, 0.2))
    assert strict.names.tolist() == ["epistemic", "aleatoric", "epistemic", "none", "none"]
    assert loose.names.tolist() == ["epistemic", "aleatoric", "both", "epistemic", "none"]
    assert [loose.fired(row) for row in (0, 2, 4)] == [["mahalanobis"], list(PAIR), []]


def test_together_by_hand():
    verdicts = BY_HAND.verdicts(Judge("together", 0.3, PAIR))
    assert verdicts.p.tolist() == [0.3, 0.3, 0.3, 0.5, 1]
    assert verdicts.names.tolist() == ["epistemic", "aleatoric", "epistemic", "none", "none"]
    assert verdicts.at(0.5).names.tolist()[2:] == ["both", "epistemic", "none"]
    assert not verdicts.at(0.29).flagged.any()


def test_one_indicator_as_judge_gives_only_its_own_kind():
    verdicts = BY_HAND.verdicts(Judge("odin", 0.2))
    assert verdicts.names.tolist() == ["none", "aleatoric", "aleatoric", "none", "none"]


def test_together_follows_its_definition_with_ties():
    calibration, rows = np.random.default_rng(0).integers(25, size=(2, 80, 4))
    t_rows = (1 + (calibration >= rows[:, None]).sum(axis=1)).min(axis=1)
    t_calibration = (calibration >= calibration[:, None]).sum(axis=1).min(axis=1)
    expected = (1 + (t_calibration <= t_rows[:, None]).sum(axis=1)) / 81
    verdicts = ranked(calibration, rows).verdicts(Judge(alpha=0.2))
    np.testing.assert_array_equal(verdicts.p, expected)
    np.testing.assert_array_equal(verdicts.flagged, expected <= 0.2)


def mean_false_alarms(detector, calibration_rows, correlation):
    random, rates = np.random.default_rng(0), []
    for _ in range(400):
        noise = random.normal(size=(calibration_rows + 500, 5))
        scores = correlation**0.5 * noise[:, :1] + (1 - correlation) ** 0.5 * noise[:, 1:]
        rates.append(ranked(scores[500:], scores[:500]).verdicts(Judge(detector)).flagged.mean())
    return np.mean(rates)


@pytest.mark.parametrize("correlation", [0, 0.7, 1])
@pytest.mark.parametrize(("calibration_rows", "lowest"), [(2000, 0.046), (100, 0.03)])
def test_together_keeps_its_rate_on_average(calibration_rows, lowest, correlation):
    error = 3 * (0.05 / min(calibration_rows, 400) / 400) ** 0.5
    assert lowest < mean_false_alarms("together", calibration_rows, correlation) < 0.05 + error


def test_four_independent_indicators_each_at_alpha_add_up():
    assert mean_false_alarms("each", 1999, 0) == pytest.approx(1 - 0.95**4, abs=0.004)


def test_a_score_that_always_ties_flags_nothing():
    assert not ranked(np.zeros((99, 4)), np.zeros((5, 4))).verdicts(Judge()).flagged.any()


@pytest.mark.parametrize(("detector", "enough"), [("together", 99), ("each", 19), ("pca", 19)])
def test_a_rate_that_cannot_be_met_is_refused_with_the_lowest_that_can(detector, enough):
    def of(rows):  # each indicator finds another calibration row the strangest
        return ranked(np.arange(rows)[:, None] * np.ones(4) + 500 * np.eye(rows, 4), [[999] * 4])

    few, judge = of(enough - 1), Judge(detector)
    lowest = few.lowest_rate(judge)
    with pytest.raises(ExplorerError, match=f"alpha={lowest:g}"):
        few.check_rate(judge)
    assert few.verdicts(Judge(detector, lowest)).flagged.all()
    assert not few.verdicts(Judge(detector, lowest - 0.001)).flagged.any()
    assert of(enough).shortage(judge) is None and of(enough).verdicts(judge).flagged.all()


@pytest.mark.parametrize("alpha", [0, 1, 5, -0.05, float("nan")])
def test_alpha_must_be_a_share(alpha):
    with pytest.raises(ExplorerError, match=r"give 0\.05"):
        Judge(alpha=alpha)


def test_an_unknown_detector_is_refused_with_the_choices():
    with pytest.raises(ExplorerError, match="choose from together, each, mahalanobis, odin"):
        BY_HAND.verdicts(Judge("oden", indicators=PAIR))
    with pytest.raises(ExplorerError, match="no indicator 'pca'"):
        BY_HAND.verdicts(Judge(indicators=("odin", "pca")))


def test_a_combination_names_the_kinds_that_see_a_row_however_many_members_each_has():
    random = np.random.default_rng(0)
    usual = dict(zip(PAPER_FOUR, random.normal(size=(4, 999)), strict=True))
    infos = {**INFOS, "conformance": INFOS["pca"]}  # three EU members against one AU
    tuning_rows = TuningRows.of({key: random.normal(size=400) for key in infos}, np.arange(400) % 2)
    combination = replace(COMBINATIONS["ood_free"], members=tuple)
    fit = fit_combination(combination, infos, tuning_rows, None)
    rows = np.array([[0, 0, -1, 0], [4, 4, -1, 4], [0.5, 0.5, 9, 0.5], [4, 4, 4, 4]])
    scored = RankedRows(dict(zip(infos, rows.T, strict=True)), Calibration(usual), infos, [fit])

    verdicts = scored.verdicts(Judge("ood_free"))
    assert verdicts.names.tolist() == ["none", "epistemic", "aleatoric", "both"]
    anywhere = scored.of({key: random.normal(1, 1, 500) for key in infos})
    assert (anywhere.verdicts(Judge("ood_free")).p == anywhere.p_values("ood_free")).all()
