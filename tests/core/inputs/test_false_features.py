"""Counters, clocks and a classifier's outputs are no features, and real features stay features."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

from ood_core import ExplorerError
from ood_core.inputs.tables.shape import TableShape
from tests.core.inputs.test_table_columns import NAMES, scored, set_up
from tests.own_examples import CLASSES, blobs

ROWS = 400
TABLE, RANDOM = blobs(ROWS, 0), np.random.default_rng(0)
STEPS, ARRIVALS = np.arange(ROWS), RANDOM.exponential(50, ROWS).cumsum()
DAYS = pd.date_range("2024-01-01", periods=ROWS // 4).repeat(4)
COUNTERS = {
    "by_threes": 5000 + 3 * STEPS,
    "falling": 9000 - STEPS,
    "uneven": RANDOM.integers(1, 500, ROWS).cumsum(),
    "one_in_five": np.sort(RANDOM.choice(5 * ROWS, ROWS, replace=False)),
    "logged": 1.7e9 + ARRIVALS,
    "millis": (1.7e12 + 1000 * ARRIVALS).astype(int),
    "nanos": DAYS.as_unit("ns").astype(int),
    "booked": DAYS.strftime("%Y%m%d").astype(int),
    "order date": 45_000 + STEPS // 4,
    "customerID": RANDOM.integers(10**7, 10**8, ROWS),
}
MEASURES = {
    "girth": RANDOM.normal(size=ROWS),
    "rounded": RANDOM.normal(size=ROWS).round(2),
    "humidity": RANDOM.uniform(0, 100, ROWS),
    "age": RANDOM.integers(18, 90, ROWS),
    "income": RANDOM.integers(20_000, 90_000, ROWS),
    "price": RANDOM.lognormal(12, 0.5, ROWS).round(-2),
    "reaction_time": RANDOM.gamma(4, 100, ROWS).round(),
    "year": RANDOM.integers(1990, 2024, ROWS),
    "revenue": RANDOM.lognormal(21, 1, ROWS).round(),
    "atomic_number": RANDOM.integers(1, 93, ROWS),
}


@pytest.mark.parametrize("shuffled", [False, True])
def test_counters_and_clocks_are_metadata_in_any_order(shuffled):
    table = TABLE.assign(**COUNTERS)
    setup = set_up(table.sample(frac=1, random_state=0) if shuffled else table)
    assert setup.record.features == tuple(NAMES) and "by_threes" in setup.facts["Not features"]
    assert not scored(setup.record, table).warnings


def test_what_counts_up_by_name_or_by_a_fixed_step_is_metadata():
    table = TABLE.assign(batch=STEPS // 8, Time=ARRIVALS, seconds=STEPS / 10)
    assert set_up(table).record.features == tuple(NAMES)
    assert set_up(table, features=["f*", "batch"]).record.features == (*NAMES, "batch")


@pytest.mark.parametrize("name", MEASURES)
def test_a_feature_by_which_the_table_is_sorted_stays_a_feature(name):
    table = TABLE.assign(**MEASURES).sort_values(name)
    shape = set_up(table).record
    assert shape.features == (*NAMES, *MEASURES) and len(scored(shape, table[-50:])) == 50


def test_a_feature_that_later_rows_show_to_be_a_counter_is_refused():
    table = TABLE.assign(odometer=ARRIVALS)
    with pytest.raises(ExplorerError, match=r"odometer rises.*`meta=`"):
        scored(set_up(table[:300]).record, table[300:])
    assert len(scored(set_up(table[:300], features=["f*", "odo*"]).record, table[300:])) == 100


def test_a_stored_study_keeps_the_counter_that_it_took_for_a_feature():
    stored = {"width": 7, "precision": "float64", "logits": (), "classes": CLASSES}
    for features in ((*NAMES, "ticket"), ()):
        rows = scored(TableShape(features=features, **stored), TABLE.assign(ticket=3 * STEPS))
        assert rows.outputs.features[:, -1].tolist() == (3 * STEPS).tolist()


IS_ANT = (TABLE["label"] == "ant").to_numpy()
TWO = TABLE.assign(label=np.where(IS_ANT, "yes", "no"))
ODDS = 2 * IS_ANT - 1 + RANDOM.normal(size=ROWS)
YES, SAID = expit(ODDS), np.where(ODDS > 0, "yes", "no")


@pytest.mark.parametrize(
    "outputs",
    [
        {"y_pred_proba": YES, "y_pred": (YES > 0.5) * 1},
        {"prediction": SAID, "score": YES, "correct": TWO["label"].eq(SAID)},
        {"prediction_label": SAID, "prediction_score": np.maximum(YES, 1 - YES)},
        {"predict": SAID, "p0": 1 - YES, "p1": YES},
        {".pred_yes": YES, ".pred_no": 1 - YES},
        {"y_hat": ODDS > 0, "decision_function": ODDS},
        {"decision_function": ODDS},
        {"prob_no": 1 - YES},
        {"probability": YES},
        {"fraud_probability": YES},
        {"y_score": YES},
    ],
    ids="+".join,
)
def test_two_classes_outputs_are_the_classifier(outputs):
    table = TWO.assign(**outputs)
    shape = set_up(table).record
    logits = scored(shape, table.drop(columns="label")).outputs.logits
    assert shape.features == tuple(NAMES) and shape.classes == ("no", "yes")
    np.testing.assert_allclose(softmax(logits, axis=1)[:, 1], YES, atol=1e-5)
    with pytest.raises(ExplorerError, match="lacks the training table's column"):
        scored(shape, TWO)


CHANCES = softmax(TABLE[NAMES[:3]].to_numpy() / 3 + RANDOM.normal(size=(ROWS, 3)), axis=1)
WINNER = CHANCES.argmax(axis=1)


@pytest.mark.parametrize(
    "outputs",
    [
        {f"y_pred_proba_{at}": CHANCES[:, at] for at in range(3)} | {"y_pred": WINNER},
        {f"{CLASSES[at]}_prob": CHANCES[:, at] for at in (2, 0, 1)},
        {"predicted_class": np.array(CLASSES)[WINNER], "confidence": CHANCES.max(axis=1)},
        {f"logit_{name}": np.log(CHANCES[:, at]) for at, name in enumerate(CLASSES)}
        | {"pred": WINNER, "max_prob": CHANCES.max(axis=1)},
    ],
    ids="+".join,
)
def test_several_classes_outputs_are_the_classifier(outputs):
    table = TABLE.assign(**outputs)
    shape = set_up(table).record
    chances = softmax(scored(shape, table).outputs.logits, axis=1)
    assert shape.features == tuple(NAMES) and (chances.argmax(axis=1) == WINNER).all()
    np.testing.assert_allclose(chances.max(axis=1), CHANCES.max(axis=1), atol=1e-5)


@pytest.mark.parametrize(
    "outputs", [{"y_pred": (YES > 0.5) * 1}, {"rf_proba": YES, "xgb_proba": YES**2}], ids="+".join
)
def test_outputs_that_give_no_one_classifier_are_only_kept_out(outputs):
    setup = set_up(TWO.assign(**outputs))
    assert setup.record.features == tuple(NAMES) and not setup.record.logits
    assert "a classifier's outputs" in setup.facts["Not features"]


def test_features_with_such_words_in_their_names_stay_features():
    real = {
        "credit_score": 600 + 50 * ODDS,
        "hat": IS_ANT,
        "score": YES,
        "prob_rain": RANDOM.uniform(size=ROWS),
        "predicted_demand": RANDOM.gamma(4, 10, ROWS),
        "confidence": RANDOM.integers(1, 6, ROWS),
    }
    shape = set_up(TWO.assign(**real)).record
    assert shape.features == (*NAMES, *real) and not shape.logits
    cut_off = set_up(TWO.assign(credit_score=real["credit_score"], prediction=SAID)).record
    assert cut_off.features == (*NAMES, "credit_score") and not cut_off.logits
