"""Rows that show one object share a role, and the promise on false alarms holds on new objects."""

import json

import numpy as np
import pandas as pd
import pytest

from ood_core import ExplorerError, Scorer, calibrate, export, monitor, open_study
from ood_core.analysis.thresholds import choosing_rows
from ood_core.judging.judge import Judge
from ood_core.reproduction.measuring import Entry, Evaluation
from ood_core.rows.near_copies import copy_distance
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import digest_rows
from ood_core.rows.sets import RowSet, SetInfo, SetKind, joined
from ood_core.study.amending import save_judge
from ood_core.workflows.build.calibrating import replace_inside
from tests.own_examples import blobs, built, drafted, run

FEATURES = [f"f{at}" for at in range(6)]
INFO = SetInfo(name="in", title="in", kind=SetKind.IN)


def frames(objects, seed, each=6, **more):
    table = blobs(objects, seed, **more).assign(thing=[f"{seed}.{n}" for n in range(objects)])
    table = table.loc[table.index.repeat(each)].sample(frac=1, random_state=0, ignore_index=True)
    table[FEATURES] += np.random.default_rng(seed).normal(0, 0.01, (len(table), 6))
    return table.assign(id=table["thing"] + "/" + table.index.astype(str))


def build(folder, **tables):
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet")
    sources = " ".join(f"--{name} {folder / name}.parquet" for name in tables)
    assert not run(f"build {sources} --group thing --out {folder / 'study'} --no-layouts")
    return open_study(folder / "study")


def things(table):
    return table["id"].str.partition("/")[0]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    rows = frames(900, 0)
    folder = tmp_path_factory.mktemp("frames")
    return build(folder, train=rows[:3000], test=rows[3000:], ood=frames(60, 1, shift=1))


def test_shared_groups_are_dealt_afresh_and_each_has_one_role(study):
    rows = export(study)
    assert rows.groupby(things(rows))["role"].nunique().max() == 1
    assert not set(things(rows)) & set(things(study.train_rows))
    ids = [*study.train_rows["id"], *rows["id"][rows["set"] == "in"]]
    assert sorted(ids) == sorted(frames(900, 0)["id"])
    assert study.manifest.calibrated
    assert study.calibration.scale.rows == things(rows[rows["role"] == "calibration"]).nunique()


def test_the_rate_holds_on_fresh_objects(study):
    flagged = Scorer(study.folder).score(frames(1500, 2, each=1), Judge("knn", 0.2))["flagged"]
    assert 0.1 < flagged.mean() < 0.3
    own = Scorer(study.folder).score(frames(60, 1, shift=1))["p_knn"]
    np.testing.assert_allclose(own, export(study).query("set != 'in'")["p_knn"])


def test_intervals_are_those_of_one_row_a_group(study):
    from scipy.stats import binomtest, bootstrap, mannwhitneyu

    rows = export(study).query("role == 'test'")
    objects = rows.groupby(["is_ood", things(rows)])["score_knn"].mean()
    inside, outside = objects[False].to_numpy(), objects[True].to_numpy()
    hits = things(study.rows).str.endswith(("1", "2")).to_numpy()
    rate = study.rate(hits, study.test_rows("in"))
    wilson = binomtest(rate.count // 6, len(inside)).proportion_ci(method="wilson")
    assert rate.interval == pytest.approx(tuple(wilson), abs=1e-6)

    def auroc(inside, outside, axis):
        wins = mannwhitneyu(outside, inside, axis=axis, method="asymptotic").statistic
        return 100 * wins / inside.shape[axis] / outside.shape[axis]

    peer = bootstrap((inside, outside), auroc, n_resamples=500, method="percentile", rng=0)
    ours = Evaluation(study).estimate(Entry("knn"), "auroc", study.ood_sets[0])
    assert ours.resampled.std() == pytest.approx(peer.standard_error, rel=0.2)


def test_groups_that_the_classifier_has_seen_leave_it_uncalibrated_until_new_ones(tmp_path, capsys):
    rows = frames(60, 0, logits=True)
    study = build(tmp_path, train=rows[:200], test=rows[200:])
    said = " ".join(capsys.readouterr().err.split())
    assert "split afresh" in said and "12 calibration groups are too few" in said
    assert not study.manifest.calibrated
    known = frames(60, 0, logits=True).assign(f0=lambda table: table["f0"] + 0.001)
    pd.concat([known, frames(50, 3, logits=True)]).to_parquet(tmp_path / "new.parquet")
    assert not run(f"calibrate {study.folder} {tmp_path}/new.parquet --group thing --no-layouts")
    study = open_study(study.folder)
    assert study.manifest.calibrated and (len(study), study.calibration.scale.rows) == (300, 20)


def test_held_out_rows_are_whole_groups(tmp_path):
    study = build(tmp_path, train=frames(40, 0), ood=frames(4, 1, each=60, shift=2))
    assert things(study.rows[study.rows["set"] == "in"]).value_counts().tolist() == [6] * 20


def test_joined_rows_keep_their_own_inputs():
    def rows(values):
        points = np.array(values, float)[:, None]
        return RowSet(INFO, Outputs(points, points, inputs=points), digest_rows(points))

    both = joined(rows([1, 2]), rows([3, 4, 5])).take(np.array([4, 0, 2, 1]))
    assert both.outputs.inputs[:3].ravel().tolist() == [5, 1, 3]


def unnamed(table):
    return table.drop(columns="thing")


@pytest.mark.parametrize("split", ["by row", "held out", "by object"])
def test_near_copies_are_grouped_without_a_column_and_the_rate_holds(tmp_path, split):
    rows = unnamed(frames(500, 0, each=12))
    train, test = {
        "by row": (rows[:4000], rows[4000:]),
        "held out": (rows, None),
        "by object": (blobs(300, 1), rows),
    }[split]
    draft = drafted(tmp_path, train, test, far=unnamed(frames(60, 1, shift=1)))
    assert "near-copies" in draft.facts["Groups"]
    study = draft.build(tmp_path / "study", layouts=False)
    assert study.rows.groupby(things(study.rows))["role"].nunique().max() == 1
    assert not set(things(study.rows)) & set(things(study.train_rows))
    assert study.calibration.scale.rows >= 90
    assert Scorer(study).score(unnamed(frames(2000, 2, each=1)))["flagged"].mean() < 0.11
    assert things(study.rows.iloc[choosing_rows(study)]).is_unique
    assert 36 <= monitor(study, unnamed(frames(40, 3, each=12)))["tested"].item() <= 40


def test_calibrate_groups_near_copies_and_leaves_out_those_of_training_rows(tmp_path):
    rows = unnamed(frames(100, 0, each=12, logits=True))
    study = built(tmp_path, rows[:700], rows[700:1000])
    assert not study.manifest.calibrated
    new = pd.concat([rows[1000:], unnamed(frames(100, 3, each=12, logits=True))])
    done = calibrate(study, new, layouts=False)
    assert things(done.rows).str.startswith("3.").all() and done.calibration.scale.rows == 40


ORDINARY = {
    "one feature": lambda random, labels: random.normal(size=(900, 1)),
    "two features": lambda random, labels: random.normal(size=(900, 2)),
    "unscaled": lambda random, labels: random.normal(size=(900, 4)) * [1e4, 30, 1, 0.01],
    "heavy tails": lambda random, labels: random.lognormal(0, 2, (900, 5)),
    "counts": lambda random, labels: random.poisson(1, (900, 4)).astype(float),
    "tight classes": lambda random, labels: random.normal(np.eye(90)[labels], 0.01),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_rows_are_not_grouped(kind):
    random, labels = np.random.default_rng(0), np.arange(900) % (90 if "classes" in kind else 2)
    train, test = (
        Outputs(ORDINARY[kind](random, labels), np.eye(90)[labels], labels) for _ in "ab"
    )
    assert copy_distance(train, RowSet(INFO, test, digest_rows(test.features))) is None


def test_calibrating_keeps_unknown_keys_and_a_new_judge_but_yields_to_a_new_build(tmp_path):
    study = built(tmp_path, blobs(90, 0), far=blobs(30, 1, shift=4))
    blobs(300, 2).to_parquet(source := tmp_path / "new.parquet")
    path, stale = study.folder / "study.json", Scorer(study)

    def holders(stored):
        return stored, stored["judge"], stored["indicators"]["knn"], *stored["sets"]

    stored = json.loads(path.read_text())
    for holder in holders(stored):
        holder["later"] = [1]
    path.write_text(json.dumps(stored))
    save_judge(study, Judge("knn", 0.1))
    assert replace_inside(stale, source)[0].manifest.judge == Judge("knn", 0.1)
    assert all(holder["later"] == [1] for holder in holders(json.loads(path.read_text())))

    study = open_study(study.folder)

    def rebuild(task, _):
        if task == "Writing the study":
            built(tmp_path, blobs(60, 5))

    with pytest.raises(ExplorerError, match="built again meanwhile"):
        replace_inside(Scorer(study), source, rebuild)
    assert not open_study(study.folder).ood_sets and len(list(study.folder.iterdir())) == 4
