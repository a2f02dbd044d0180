"""`monitor` names the columns that have moved, and allows for how the iD rows' own days differ."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.drift_columns import BRANCHES, NUMBERS, PLANS, members
from ood_core import ExplorerError, Scorer, build, monitor, pack
from ood_core.analysis.timeline import column_shift, timeline
from ood_core.inputs.tables import pieces
from ood_core.judging.column_bins import ColumnBins
from tests.own_examples import run


def some_days(seed, days, rows=300, effect=0.3):
    return members(np.random.default_rng(seed), days, rows, effect, "2025-01-20")


def drifting():
    table = some_days(3, 3)
    last = table["day"] == "22/01/2025"
    return table.assign(
        fee=table.fee.mask(last & (table.index % 4 == 0)), age=table.age + 30 * last
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    train, test = some_days(0, 20, 50), some_days(1, 40, 60)
    out = tmp_path_factory.mktemp("members") / "study"
    return build(train=train, test=test, unlabelled=drifting(), out=out, layouts=False)


@pytest.fixture(scope="module")
def packed(study):
    pack(study, path := study.folder.with_name("members.ood"))
    return Scorer(path)


def test_it_says_which_column_moved_and_how(packed):
    new = some_days(2, 600, 1)
    tenth = new.index % 10 == 0
    batches = {
        "age": new.assign(age=new.age + 8),
        "weight": new.assign(weight=new.weight * 2),
        "fee": new.assign(fee=new.fee.mask(tenth)),
        "branch": new.assign(branch=new.branch.mask(tenth, "Pier")),
        "plan": new.assign(plan=new.plan.mask(new.index % 2 == 0, "student")),
    }
    table = monitor(packed, new, *batches.values())
    assert list(table["changed_columns"]) == [[], *([name] for name in batches)]
    age, weight, fee, branch, plan = (changes[0] for changes in table["changes"][1:])
    assert fee == "10% gaps, usually 0%" and branch == "10% new categories (pier), usually 0%"
    assert plan.startswith(f"{(batches['plan'].plan == 'student').mean():.0%} student, usually 2")
    assert weight.startswith("more spread out")
    edge = float(age.partition(", usually")[0].split()[-1])
    assert age.startswith(f"higher, with {(batches['age'].age > edge).mean():.0%} over")


def test_clean_days_raise_no_more_alarms_than_promised(packed):
    new = some_days(4, 60, 150)
    table = monitor(packed, new, by="day")
    assert list(table["batch"]) == list(new["day"].unique())
    assert table["alarm"].sum() <= 2 and (table["usual_batches"] == 40).all()
    unknown = monitor(packed, new.rename(columns={"day": "shift"}), by="shift")
    assert unknown["alarm"].sum() > 30


def test_a_study_its_pack_and_its_timeline_agree(study, packed):
    for every in (None, "day", "week"):
        table = monitor(study, drifting(), by="day", every=every)
        pd.testing.assert_frame_equal(monitor(packed, drifting(), by="day", every=every), table)
        found = timeline(study, study.manifest.judge, "day", every)
        pd.testing.assert_frame_equal(found.table, table)
    found = timeline(study, study.manifest.judge, "day")
    assert [*map(set, found.table["changed_columns"])] == [set(), set(), {"age", "fee"}]
    fee, plan = (column_shift(study, it, found.rows["22/01/2025"]) for it in ("fee", "plan"))
    assert fee.gaps.tolist() == [0, 0.25] and fee.shares.sum().tolist() == pytest.approx([1, 0.75])
    assert plan.shares["batch"]["family"] == (drifting().plan[600:] == "family").mean()


def test_the_command_cuts_by_week_in_any_chunks(packed, tmp_path, capsys, monkeypatch):
    new = some_days(5, 21, 40).assign(branch=lambda it: it.branch.mask(it.index > 700, "pier"))
    new.sample(frac=1, random_state=0).to_csv(path := tmp_path / "new.csv", index=False)
    monkeypatch.setattr(pieces, "CHUNK_BYTES", 9000)
    line = f"monitor {packed.study.folder} {path}"
    assert run(f"{line} --by day --every week --json") == 3
    found = pd.DataFrame(json.loads(capsys.readouterr().out)["batches"])
    assert list(found["batch"]) == ["2025-01-20", "2025-01-27", "2025-02-03"]
    whole = monitor(packed, new, by="day", every="week")
    assert list(found["changes"]) == list(whole["changes"]) and (found["rows"] == 280).all()
    assert run(f"{line} --by day --every week") == 3
    assert "\n    branch: 50% new categories (pier), usually 0%\n" in capsys.readouterr().out
    assert "name that with --by" in run(f"{line} --every week")
    assert "--every fortnight is no period" in run(f"{line} --by day --every fortnight")


def test_batches_by_a_predictor_do_not_blame_it(packed):
    table = monitor(packed, some_days(6, 900, 1), by="Branch")
    assert list(table["batch"]) == sorted(BRANCHES) and not table["alarm"].any()


def test_the_pack_holds_only_counts_and_round_edges(packed):
    with zipfile.ZipFile(packed.study.folder) as archive:
        text = archive.read("drift.json").decode()
    columns = {each["name"]: each for each in json.loads(text)["columns"]}
    assert set(columns) == {*NUMBERS, "plan", "branch"} and "2025" not in text
    assert set(columns["plan"]["common"]) <= set(PLANS) and len(text) < 30_000
    assert not np.isin(columns["weight"]["edges"], some_days(1, 40, 60)["weight"]).any()
    assert all(round(edge, 3) == edge for edge in columns["weight"]["edges"])


def test_a_pack_with_a_damaged_baseline_is_refused(packed, tmp_path):
    with (
        zipfile.ZipFile(packed.study.folder) as old,
        zipfile.ZipFile(tmp_path / "d.ood", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"counts":[', b'"counts":[1,'))
    with pytest.raises(ExplorerError, match="is damaged"):
        monitor(tmp_path / "d.ood", some_days(7, 1))


@pytest.mark.parametrize(("usual_rows", "rows"), [(40, 2000), (1000, 8), (500, 500)])
def test_a_column_of_any_shape_keeps_to_its_chance(usual_rows, rows):
    random, alarms = np.random.default_rng(0), []
    draws = [
        lambda n: random.normal(size=n),
        lambda n: random.exponential(size=n) * (random.random(n) < 0.1),
        lambda n: np.where(random.random(n) < 0.05, np.nan, random.poisson(2, n)),
        lambda n: 1.0 * (random.random(n) < 0.995),
    ]
    for draw in draws * 12:
        bins = ColumnBins.of(pd.Series(draw(usual_rows), name="x"))
        for _ in range(8):
            new = np.bincount(bins.places(pd.Series(draw(rows))), minlength=bins.size)
            alarms.append(bins.contrasts.test(np.array(bins.counts), new, None).p <= 0.1)
    assert sum(alarms) <= stats.binom(len(alarms), 0.1).ppf(0.9)


def test_a_constant_column_tells_either_way():
    bins = ColumnBins.of(pd.Series(np.ones(200), name="x"))
    for value, told in ((0, "lower, with 20% under 1"), (2, "higher, with 20% over 1")):
        new = np.bincount(bins.places(pd.Series([value, 1, 1, 1, 1] * 10)), minlength=bins.size)
        found = bins.contrasts.test(np.array(bins.counts), new, None)
        assert found.p < 1e-5 and bins.change(new, found, [[], []]) == f"{told}, usually 0%"
