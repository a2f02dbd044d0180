"""A pack of `best`, against one of the paper's four.

The network of `one_row`, with 50,000 training rows of 64 features. Its pack for `best` stands
against that for the paper's four, with the softmax for ODIN, which holds every training row's
features. Catches are of the OOD test rows, at 5% false alarms. The verdicts of the pack for `best`
are compared with the study's on 2,000 new pictures.
"""

import tempfile
from pathlib import Path

from benchmarks.features import FeatureSource
from benchmarks.measuring import Result, Settings, limit
from benchmarks.one_row import WIDTH, as_pixels, picture_study
from ood_core import Judge, Scorer, pack
from ood_core.analysis.recommendation import mean_catch

JUDGES = Judge("best"), Judge(indicators=("mahalanobis", "pca", "sbp", "conformance"))


def measure(settings: Settings) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        study, net = picture_study(Path(folder), settings.rows(50_000))
        paths = [Path(folder, f"{judge.detector}.ood") for judge in JUDGES]
        for path, judge in zip(paths, JUDGES, strict=True):
            pack(study, path, judge, model=net)
        small, large = (path.stat().st_size / 1e6 for path in paths)
        ours, theirs = (mean_catch(study, judge) for judge in JUDGES)
        new = as_pixels(FeatureSource(WIDTH).scored(2000).features)[:, 0]
        packed, whole = Scorer(paths[0]).score(new), Scorer(study, model=net).score(new)
    sizes, catches = (f"{small:.3g} MB", f"{large:.3g} MB"), (f"{ours:.1f}%", f"{theirs:.1f}%")
    return [
        Result("50,000 training rows", *sizes, small / large, "at most", 0.25, "times the size"),
        Result("the catch", *catches, ours - theirs, "at least", -0.5, "points more"),
        limit("verdicts unlike the study's", (packed.verdict != whole.verdict).sum(), 0),
    ]
