"""Fifteen marked misses on `fashion`, against `best` with no marks.

On `fashion`, 15 of the misses of `best` are drawn from the test rows and marked, ten times
over. The figures are means, on the test rows that are left, for the examples alone and for the
remedy that `improve` chooses, against `best` with no marks. The times are medians of five rounds,
on 50,000 rows of 256 features with 20,000 training rows. The test figures of a remedy with inliers
take longer, since every row's neighbours are searched again.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.features import FeatureSource
from benchmarks.measuring import Result, Settings, limit
from ood_core import Study, improve, open_study
from ood_core.base.arrays import Mask
from ood_core.base.progress import silent
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import digest_rows
from ood_core.rows.sets import RowSet, SetInfo, SetKind
from ood_core.workflows.build.building import Plan, build_study

MARKS, DRAWS = 15, 10


def _some(study: Study, rows: Mask, draw: int) -> list[str]:
    return list(np.random.default_rng(draw).choice(study.rows["id"][rows], MARKS, replace=False))


def _some_misses(study: Study, draw: int) -> list[str]:
    return _some(study, study.test_rows(*study.ood_sets) & ~study.verdicts().flagged, draw)


def _on_fashion(what: str, remedy: str | None) -> list[Result]:
    study = open_study("fashion")
    draws = [
        improve(study, _some_misses(study, draw), remedy=remedy, progress=silent).gain
        for draw in range(DRAWS)
    ]
    before, after = np.mean([(d.caught.before.share, d.caught.after.share) for d in draws], axis=0)
    slices = pd.concat(draw.slices for draw in draws).query("set != 'in'")
    worst = slices.groupby("value")["difference"].mean().min()
    alarms = 100 * np.mean([draw.false_alarms.after.share for draw in draws])
    shares = f"{after:.1%}", f"{before:.1%}"
    return [
        Result(
            f"{what}: the catch", *shares, 100 * (after - before), "at least", 10, "points more"
        ),
        Result(f"{what}: the class that fares worst", "", "", worst, "at least", -5, "points"),
        limit(f"{what}: false alarms at 5% asked", alarms, 6, "%"),
    ]


def _large_study(folder: Path, rows: int) -> Study:
    source = FeatureSource(256)

    def as_set(name: str, kind: SetKind, outputs: Outputs) -> RowSet:
        info = SetInfo(name=name, title=name, kind=kind)
        return RowSet(info, outputs, digest_rows(outputs.features))

    train = as_set("train", SetKind.IN, source.inside(rows * 2 // 5))
    sets = [
        as_set("in", SetKind.IN, source.inside(rows // 2)),
        as_set("odd", SetKind.OOD, source.scored(rows // 2)),
    ]
    classes = [str(number) for number in range(train.outputs.logits.shape[1])]
    return build_study(Plan("large", "large", classes, train, sets), folder)


def measure(settings: Settings) -> list[Result]:
    results = [*_on_fashion("15 examples", "examples"), *_on_fashion("the chosen remedy", None)]
    with TemporaryDirectory() as folder:
        study = _large_study(Path(folder), settings.rows(50_000))
        misses = _some_misses(study, 0)
        alarms = _some(study, study.test_rows("in") & study.verdicts().flagged, 0)
        examples, inliers = settings.race(
            lambda: improve(study, misses, remedy="all", progress=silent).comparison.caught,
            lambda: improve(study, None, alarms, progress=silent).remedies,
        )
    return [
        *results,
        limit("15 outliers, to the ranking and the test figures", examples, 2, "s"),
        limit("15 inliers, to the ranking", inliers, 2, "s"),
    ]
