"""Whether a retrained model is clearly worse."""

import json
from dataclasses import replace

import numpy as np
import pytest

import ood_core
from ood_core import compare, export
from ood_core.base.stats.rates import Change
from tests.own_examples import blobs, run
from tests.retrained import Retraining


def table(rows, seed, shift=0.0):
    return blobs(rows, seed, shift, logits=True).assign(id=[f"{seed}-{at}" for at in range(rows)])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """`worse` answers a third of its rows wrongly, and `fewer` has never heard of cats."""
    folder, train, test = tmp_path_factory.mktemp("gate"), table(300, 0), table(900, 1)
    usual = {"indicators": "mahalanobis,energy", "layouts": False}
    swapped = test.copy()
    swapped.loc[:299, ["logit_ant", "logit_bee", "logit_cat"]] = np.roll(
        test.filter(like="logit").to_numpy()[:300], 1, axis=1
    )
    for name, rows in {"old": test, "worse": swapped}.items():
        ood_core.build(train=train, test=rows, ood=table(100, 2, 1), out=folder / name, **usual)
    train, test = (it.query("label != 'cat'").drop(columns="logit_cat") for it in (train, test))
    ood_core.build(train=train, test=test, out=folder / "fewer", **usual)
    return folder


def test_a_fall_in_accuracy_fails_the_check_and_is_told_first(folder, capsys, monkeypatch):
    monkeypatch.chdir(folder)
    assert run("compare old worse --check --json") == 3
    accuracy, silent, *_ = json.loads(capsys.readouterr().out)["checks"]
    rows = export("worse").query("set == 'in' and role == 'test'")
    wrong = rows.label != rows.predicted
    assert (accuracy["measure"], accuracy["worse"]) == ("accuracy", True)
    assert accuracy["after"] == pytest.approx(100 * (~wrong).mean())
    assert silent["after"] == pytest.approx(100 * (wrong & (rows.verdict == "none")).mean())
    assert not run("compare old worse")
    assert "clearly worse: accuracy from" in capsys.readouterr().out
    assert not run("compare worse old --check") and not run("compare old old --check")


def test_damaged_rows_are_paired_and_a_brittle_model_fails_on_them_alone(tmp_path):
    train, test = (blobs(rows, seed).assign(id=range(rows)) for seed, rows in enumerate((300, 900)))
    usual = {"indicators": "mahalanobis,energy", "layouts": False}
    old = ood_core.build(train=train, test=test, out=tmp_path / "old", **usual)
    assert "Damaged rows are not compared" in compare(old, old).untested[0]
    table = ood_core.stress(old).table.query("strength > 0")
    new = ood_core.add(old, unlabelled=test.head(5), out=tmp_path / "new", layouts=False)
    whole = compare(old, new).checks.query("damaged and column == ''").set_index("measure")
    assert whole.after.tolist() == pytest.approx(100 * table[["accuracy", "silent"]].mean())
    damaged = new.damaged
    damaged.wrong = damaged.wrong | (damaged.table.strength == 3).to_numpy()
    found = compare(old, new)
    assert "worse: accuracy on damaged rows from" in found.conclusion
    assert found.checks.query("worse").damaged.all()


def test_a_lost_class_fails_it_though_no_shared_row_shows_that(folder):
    found = compare(folder / "old", folder / "fewer")
    assert not found.passes and "lacks the class cat" in found.conclusion
    assert any("catch is not compared" in gap for gap in found.untested)


def test_a_fall_that_only_its_own_interval_shows_passes_but_is_named(folder):
    found = compare(folder / "old", folder / "old")
    was = np.ones(40, bool)
    fall = Change.of(was, np.arange(40) >= 12)
    found.gate.wholes[-1] = replace(found.gate.wholes[-1], change=fall, p=0.1)
    assert found.passes and "may be worse: catch from 100.0% to 70.0%" in found.conclusion


def test_a_loss_at_one_site_is_named():
    found = compare(*Retraining(site_accuracy=0.55).pair(0)).checks.query("worse and column != ''")
    assert ["accuracy", "site", "0"] in found[["measure", "column", "value"]].to_numpy().tolist()


def test_the_catch_of_an_equal_model_strays_as_far_as_its_interval_says():
    """Thresholds' luck is most of it, so the test rows' draw alone would say too little."""
    case = Retraining(inside=300, outside=200, views=5)
    changes = [compare(*case.pair(seed)).gate.wholes[-1].change for seed in range(25)]

    def strays(changes):
        return np.std([it.difference / (np.ptp(it.interval) / 3.92) for it in changes])

    assert 0.6 < strays(changes) < 1.25 < strays(replace(it, luck=0) for it in changes)
