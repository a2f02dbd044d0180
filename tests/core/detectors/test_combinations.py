import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ood_core.base.errors import ExplorerError
from ood_core.detectors.combinations import COMBINATIONS
from ood_core.detectors.combinations.base import FitInfo
from ood_core.detectors.combinations.experts import MixtureOfExperts
from ood_core.detectors.combinations.fitting import (
    Fit,
    TuningRows,
    fit_combination,
    fit_combinations,
)
from ood_core.detectors.combinations.simple import AnyOf, FisherSum, LargestExcess, Logistic
from ood_core.detectors.indicators import INDICATORS, PAPER_FOUR
from ood_core.detectors.indicators.info import IndicatorInfo
from ood_core.rows.sets import SetInfo, SetKind

NINE = np.column_stack([np.arange(1.0, 10), np.arange(10.0, 100, 10)])


def available(*keys):
    def info(base, _, stage):
        facts = INDICATORS[base].facts
        return IndicatorInfo(
            base=base,
            stage=int(stage or 0),
            title=facts.title,
            uncertainty=facts.uncertainty,
            family=facts.family,
        )

    return {key: info(*key.partition("_stage")) for key in keys}


def tuning_rows(seed, shifts, rows=200):
    random = np.random.default_rng(seed)
    table = {key: random.normal(shift, 1, rows) for key, shift in shifts.items()}
    return TuningRows.of(table, np.arange(rows) % 2)


def auroc(combiner, inside, outside):
    scores = combiner.score(np.concatenate([inside, outside]))
    return roc_auc_score(np.arange(len(scores)) >= len(inside), scores)


def test_the_papers_recipe_is_scikit_learns_scaler_and_regression():
    random = np.random.default_rng(0)
    units = [1e-3, 1, 1e4, 0]
    inside, outside = random.normal(0, 1, (300, 4)) * units, random.normal(1, 2, (80, 4)) * units
    both, is_ood = np.concatenate([inside, outside]), np.arange(380) >= 300
    peer = make_pipeline(StandardScaler(), LogisticRegression(C=1)).fit(both, is_ood)

    ours = COMBINATIONS["ensemble"].combiner().fit(inside, outside)

    np.testing.assert_allclose(ours.score(both), peer.decision_function(both), atol=1e-6)


def test_the_or_rule_ranks_by_the_smaller_p_value():
    rule = AnyOf().fit(NINE, NINE[:0])
    scores = rule.score(np.array([[8.5, 10], [0, 95], [5, 50]]))
    np.testing.assert_allclose(np.exp(-scores), [2 / 10, 1 / 10, 6 / 10])


def test_the_max_rule_takes_the_larger_excess_in_id_deviations():
    rule = LargestExcess().fit(NINE, NINE[:0])
    deviation = np.sqrt(60 / 9)  # of 1 to 9, whose 95th percentile is 8.6
    scores = rule.score(np.array([[10.6, 86], [0, 76]]))
    np.testing.assert_allclose(scores, [2 / deviation, -1 / deviation])


def test_fishers_sum_multiplies_the_p_values():
    fisher = FisherSum().fit(NINE, NINE[:0])
    scores = fisher.score(np.array([[8.5, 50], [0, 0]]))
    np.testing.assert_allclose(np.exp(-scores), [2 / 10 * 6 / 10, 1])


@pytest.mark.parametrize("stages", [1, 6])
def test_the_stages_weigh_as_much_together_however_many_they_are(stages):
    members = ("knn", "odin", *(f"knn_stage{number + 1}" for number in range(stages)))
    inside = np.repeat(NINE[:, :1], len(members), axis=1)
    shares = FisherSum().meet(available(*members)).fit(inside, inside[:0]).shares(inside[-1:])[0]
    np.testing.assert_allclose(shares[:2], np.log(5))
    assert shares[2:].sum() == pytest.approx(0.4 * shares[:2].sum())


def test_fishers_sum_keeps_rows_in_order_past_the_last_fit_row():
    scores = FisherSum().fit(NINE, NINE[:0]).score(np.array([[9.5, 0], [20, 0], [1e30, 0]]))
    assert np.isfinite(scores).all()
    assert (np.diff(scores) > 0).all()


def two_regimes(seed):
    """Where the third score is high the first tells OODs apart, and elsewhere the second."""
    random = np.random.default_rng(seed)
    sets = []
    for shift in (0, 2):
        regime = random.choice([-1.0, 1.0], 1500)
        telling, noise = random.normal(shift, 0.5, 1500), random.normal(1, 3, 1500)
        pair = np.where(regime > 0, [telling, noise], [noise, telling])
        sets.append(np.column_stack([*pair, regime]))
    return sets


def test_the_gate_trusts_each_expert_where_it_is_right():
    members = ("mahalanobis", "pca", "knn")
    mixture = MixtureOfExperts(gate_c=0.01).meet(available(*members)).fit(*two_regimes(0))
    fit = Fit(FitInfo(detector="moe", fitted_on="all", members=members), mixture)
    unseen = two_regimes(1)
    rows = np.concatenate(unseen)

    gates = fit.gates(dict(zip(members, rows.T, strict=True)))

    assert fit.experts[:2] == ("Detector 1", "Detector 2")
    np.testing.assert_allclose(gates.sum(axis=1), 1)
    assert np.mean((gates[:, 0] > gates[:, 1]) == (rows[:, 2] > 0)) > 0.95
    assert auroc(mixture, *unseen) > auroc(Logistic().fit(*two_regimes(0)), *unseen) + 0.1


def test_a_mixture_whose_gate_cannot_move_is_the_papers_recipe():
    sets = two_regimes(2)
    mixture = MixtureOfExperts(gate_c=1e-9).meet(available("mahalanobis", "pca", "knn")).fit(*sets)
    expected = Logistic().fit(*sets).score(sets[0])
    np.testing.assert_allclose(mixture.score(sets[0]), expected, atol=0.01)


def test_the_mixtures_gradient_matches_finite_differences():
    random = np.random.default_rng(3)
    mixture = MixtureOfExperts().meet(available("mahalanobis", "odin", "pca", "knn_stage1"))
    standard = random.normal(size=(50, 4))
    data = standard, np.arcsinh(standard), np.arange(50) >= 30
    at = random.normal(0, 0.3, 1 + 4 + 4 * 3)
    numeric = approx_fprime(at, lambda x: mixture._loss(x, *data)[0], 1e-7)
    np.testing.assert_allclose(mixture._loss(at, *data)[1], numeric, atol=1e-3)


def test_only_a_mixture_has_gates():
    fit = Fit(FitInfo(detector="ensemble", fitted_on="all", members=PAPER_FOUR), Logistic())
    assert fit.experts == ()
    with pytest.raises(ExplorerError, match="use moe"):
        fit.leaders({})


def test_k_is_chosen_on_the_half_that_set_no_weight():
    columns = ["pca", "conformance", *(f"conformance@{k}" for k in (10, 20, 30, 40, 50))]
    level = dict.fromkeys(columns, 0)
    outside = TuningRows(
        tuning_rows(1, level | {"conformance@10": 5, "conformance@40": 1}).weights,
        tuning_rows(2, level | {"conformance@40": 1}).choices,
    )
    members = ("pca", "conformance")
    fit = fit_combination(
        COMBINATIONS["detector2"], available(*members), tuning_rows(0, level), outside
    )
    assert fit.info.k == 40


def test_others_leaves_out_the_scored_set_and_its_family():
    level = dict.fromkeys(("mahalanobis", "odin", "knn"), 0)
    oods = {
        SetInfo(name=name, title=name, kind=SetKind.OOD, family=family): tuning_rows(
            1, level | {key: 3}
        )
        for name, family, key in (("a", "f", "mahalanobis"), ("b", "f", "odin"), ("c", None, "knn"))
    }
    fits = fit_combinations(available(*level), tuning_rows(0, level), oods)
    learnt = {
        (fit.info.fitted_on, fit.info.ood_set): {
            key for key, w in zip(fit.info.members, fit.combiner.weights_, strict=True) if w > 0.6
        }
        for fit in fits
        if fit.info.detector == "extended"
    }
    assert learnt["own", "a"] == {"mahalanobis"}
    assert learnt["others", "a"] == learnt["others", "b"] == {"knn"}
    assert learnt["others", "c"] == {"mahalanobis", "odin"}
    assert learnt["all", None] == set(level)


@pytest.mark.parametrize("keys", [PAPER_FOUR, ("sbp",), ("pca", "entropy"), ("knn", "energy")])
def test_ood_free_needs_no_oods_and_makes_do_with_any_indicators(keys):
    inside = tuning_rows(0, dict.fromkeys(keys, 0))
    fits = {fit.info.detector: fit for fit in fit_combinations(available(*keys), inside, {})}
    far = tuning_rows(1, dict.fromkeys(keys, 6)).weights

    assert {fit.info.fitted_on for fit in fits.values()} == {"none"}
    assert fits["ood_free"].score(far).min() > fits["ood_free"].score(inside.weights).max()
