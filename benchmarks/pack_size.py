"""Packs of a network with 50,000 training rows, against those that hold every row exactly.

The network of `one_row`, which has 64 features. Each judge that searches the training rows is
packed twice: as usual, and with those rows as they are, as version 0.1.0 did. The paper's four have
the softmax for ODIN. Both packs judge the same 5,000 new iD pictures and 5,000 OODs, at 5% false
alarms. A pack of `best` holds no row, and must give the study's verdicts.
"""

import math
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.features import FeatureSource
from benchmarks.measuring import Result, Settings, limit
from benchmarks.one_row import WIDTH, as_pixels, picture_study
from ood_core import Judge, Scorer, pack
from ood_core.workflows.pack import rounding

JUDGES = {
    "the paper's four": Judge(indicators=("mahalanobis", "pca", "sbp", "conformance")),
    "`knn`": Judge("knn"),
}
NEW_ROWS = 10_000


def _size(what: str, ours: float, exact: float) -> Result:
    sizes = f"{ours:.3g} MB", f"{exact:.3g} MB"
    return Result(what, *sizes, ours / exact, "at most", 0.25, "times the size")


def measure(settings: Settings) -> list[Result]:
    source, results = FeatureSource(WIDTH), []
    with tempfile.TemporaryDirectory() as folder:
        study, net = picture_study(Path(folder), settings.rows(50_000), source)
        new, path = as_pixels(source.scored(NEW_ROWS).features)[:, 0], Path(folder, "d.ood")

        def packed(judge: Judge) -> tuple[float, np.ndarray]:
            """Its megabytes, and its flags: a line for the iD pictures, and one for the OODs."""
            pack(study, path, judge, model=net)
            flagged = Scorer(path).score(new)["flagged"].to_numpy()
            return path.stat().st_size / 1e6, flagged.reshape(2, -1)

        for name, judge in JUDGES.items():
            size, ours = packed(judge)
            with patch.object(rounding, "FEWEST_ROWS", math.inf):
                exact, theirs = packed(judge)
            alarms, catches = 100 * np.mean([ours, theirs], axis=2).T
            results.append(_size(name, size, exact))
            for what, (own, other), bound, target in (
                ("the catch", catches, "at least", -0.5),
                ("false alarms", alarms, "at most", 0.5),
            ):
                figures = f"{own:.1f}%", f"{other:.1f}%", own - other
                results.append(Result(f"{name}: {what}", *figures, bound, target, "points more"))
        size, ours = packed(Judge("best"))
        unlike = (ours.ravel() != Scorer(study, model=net).score(new)["flagged"]).sum()
    best = _size("`best`, against that of `knn`", size, exact)
    return [*results, best, limit("`best`: verdicts unlike the study's", unlike, 0)]
