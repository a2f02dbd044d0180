"""`monitor`: drift raises an alarm, and chance does so no more often than is stated."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.drift_power import batches
from ood_core import ExplorerError, Judge, Scorer, monitor, open_study
from ood_core.analysis.timeline import timeline, timeline_columns
from ood_core.judging.calibration import Calibration
from ood_core.judging.drift import Watch
from ood_core.judging.ranked_rows import RankedRows
from tests.own_examples import CENTRES, blobs, built, run

FEATURES = [f"f{at}" for at in range(6)]
PAIR = ("knn", "odin")


def mixed(rows, oods, seed):
    return pd.concat([blobs(oods, seed + 50, shift=3), blobs(rows - oods, seed)], ignore_index=True)


def days():
    each = [mixed(300, oods, 10 + at) for at, oods in enumerate([0, 0, 60])]
    table = pd.concat([rows.assign(day=9 + at) for at, rows in enumerate(each)], ignore_index=True)
    minutes = pd.to_timedelta(table["day"] * 7 * 1440 + np.arange(900) % 300 * 20, "min")
    return table.assign(seen=(pd.Timestamp("2024-01-01") + minutes).astype(str), site="north")


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    folder, new = tmp_path_factory.mktemp("watch"), days()
    about = {"day": 0, "seen": "2023-01-01", "site": "north"}
    train = blobs(600, 0).assign(**about).astype({"day": "category"})
    return Scorer(built(folder, train, blobs(3000, 1).assign(**about), new))


@pytest.fixture(scope="module")
def infos():
    return {key: open_study("moons").manifest.indicators[key] for key in PAIR}


def simulated(infos, random, usual_rows, *new_rows):
    """The calibration rows and other rows, with related scores that depend on their classes."""

    def drawn(rows):
        classes = pd.Categorical.from_codes(random.integers(3, size=rows), list("abc"))
        scores = random.normal(size=(2, rows)) + random.normal(size=rows) + classes.codes
        return dict(zip(PAIR, scores, strict=True)), lambda _: classes

    table, columns = drawn(usual_rows)
    usual = RankedRows(table, Calibration(table, columns=columns), infos, [], columns=columns)
    return usual, *(usual.of(*drawn(rows)) for rows in new_rows)


@pytest.mark.parametrize(
    ("usual_rows", "rows", "judge"),
    [
        (60, 5000, Judge("knn")),  # where the calibration's own luck is all that counts
        (400, 10, Judge(indicators=PAIR)),
        (300, 1000, Judge(indicators=PAIR, per="class")),
    ],
)
@pytest.mark.slow
def test_false_alarms_keep_to_the_stated_chance(infos, usual_rows, rows, judge):
    random, alarms, trials = np.random.default_rng(0), 0, 150
    for _ in range(trials):
        usual, new = simulated(infos, random, usual_rows, rows)
        watch = Watch(usual, judge, chance=0.1)
        watch.add(new, "clean")
        alarms += watch.table()["alarm"][0]
    assert 0 < alarms <= stats.binom(trials, 0.1).ppf(0.9)


def test_copies_of_one_object_count_once(infos):
    usual, new = simulated(infos, np.random.default_rng(1), 500, 40)
    copies = np.tile(np.arange(40), 100)
    naive, grouped, once = (Watch(usual, Judge(indicators=PAIR)) for _ in range(3))
    naive.add(new.take(copies), "day")
    for part in np.split(copies, 4):
        grouped.add(new.take(part), "day", (part, part))
    once.add(new, "day")
    assert naive.table()["alarm"][0] and not grouped.table()["alarm"][0]
    assert grouped.table()[["rows", "tested", "p"]].iloc[0].tolist() == [
        4000,
        40,
        once.table().p[0],
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("ood_set", "power"), [("svhn", 0.95), ("cifar100", 0.7)])
def test_it_finds_a_twentieth_of_oods_in_500_rows(ood_set, power):
    study, random = open_study("cifar10-resnet50"), np.random.default_rng(0)
    assert batches(study, Judge("ood_free"), ood_set, 0.05, 150, random)["alarm"].mean() >= power


def test_the_share_of_oods_is_estimated(scorer):
    table = monitor(scorer, *(mixed(600, oods, 2) for oods in (3, 60, 300)), blobs(600, 3, shift=3))
    truth = np.array([0.005, 0.1, 0.5, 1])
    assert list(table["alarm"]) == [False, True, True, True]
    np.testing.assert_allclose(table["ood_share"], truth, atol=0.04)
    assert (table["ood_share_low"] <= truth).all() and (truth <= table["ood_share_high"]).all()
    assert (table["ood_share_high"] - table["ood_share_low"] < 0.2).all()


def test_an_ordinary_batch_never_rules_out_all_oods(scorer):
    table = monitor(scorer, blobs(2000, 12).assign(day=np.arange(2000) % 40), by="day")
    assert table["ood_share_high"].min() > 0.05  # as with no OOD among 50 labelled rows


def test_it_says_which_kind_of_drift(scorer):
    far, between = blobs(400, 4), blobs(400, 5)
    far["f5"] *= 2
    between.loc[:99, FEATURES] = blobs(100, 6)[FEATURES] * 0.3 + CENTRES.mean(axis=0) * 0.7
    skewed = blobs(900, 7).query("label != 'cat' or index % 3 == 0")
    judge = Judge(indicators=("mahalanobis", "odin"))
    table = monitor(scorer, far, between, skewed, judge=judge)
    kinds = [set(each) - {"judge", "columns"} for each in table["reasons"]]
    assert kinds == [{"epistemic"}, {"aleatoric"}, {"classes"}]
    assert table["changed_columns"][0] == ["f5"]
    assert table["changed_class"][2] == "cat"
    assert monitor(scorer, far, judge=Judge("mahalanobis"))["p_aleatoric"].isna().all()


def test_batches_are_the_same_in_any_chunks(scorer):
    new = days()
    whole = monitor(scorer, new, by="day")
    assert list(whole["batch"]) == ["9", "10", "11"] and list(whole["alarm"]) == [0, 0, 1]
    shuffled = new.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(monitor(scorer, shuffled[:70], shuffled[70:], by="DAY"), whole)
    assert list(whole["flagged"]) == list(scorer.score(new)["flagged"].groupby(new["day"]).sum())


def test_a_group_column_leaves_one_row_of_each(scorer):
    frames = pd.concat([blobs(50, 11).assign(video=range(50))] * 40)
    assert monitor(scorer, frames, group="video")[["rows", "tested"]].values.tolist() == [
        [2000, 50]
    ]


def test_the_timeline_is_the_commands_table(scorer):
    study, judge = scorer.study, scorer.study.manifest.judge
    assert timeline_columns(study) == ["seen", "day", "site"]
    found = timeline(study, judge, "day")
    pd.testing.assert_frame_equal(found.table, monitor(scorer, days(), by="day"))
    assert set(study.metadata["day"][found.rows["11"]].astype(int)) == {11}
    by_time = timeline(study, judge, "seen")
    assert by_time.unit == "day" and by_time.table["batch"][0] == "2024-03-04"


def test_the_command_has_a_status_for_an_alarm(scorer, tmp_path, capsys):
    mixed(300, 0, 8).to_csv(clean := tmp_path / "clean.csv", index=False)
    days().to_csv(drifting := tmp_path / "days.csv", index=False)
    line = f"monitor {scorer.study.folder} "
    assert run(f"{line} {clean}") is None
    assert "chance of a false alarm is 1% a batch" in capsys.readouterr().out
    assert run(f"{line} {clean} {drifting} --json --detector mahalanobis") == 3
    found = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)["batches"]
    facts = [(each["batch"], each["rows"], each["alarm"]) for each in found]
    assert facts == [(str(clean), 300, False), (str(drifting), 900, True)]
    assert run(f"{line} {drifting} --by day --per class") == 3
    assert capsys.readouterr().out.count("ALARM: more outliers") == 1
    assert "no column day" in run(f"{line} {clean} --by day")
    assert "no column patient" in run(f"{line} {clean} --group patient")
    assert "for 1%, give 0.01" in run(f"{line} {clean} --chance 1")
    assert "nothing at" in run(f"{line} {clean} {tmp_path}/absent.csv")


def test_too_many_batches_are_refused_and_small_ones_warned_of(scorer, caplog):
    with pytest.raises(ExplorerError, match="over 2,000 batches"):
        monitor(scorer, blobs(2001, 9).assign(day=range(2001)), by="day")
    table = monitor(scorer, blobs(4, 9).assign(day=[None, 2, 1, 2]), by="day")
    assert list(table["batch"]) == ["1", "2", "(no value)"]
    assert "3 of 3 batches have under 30" in caplog.text
