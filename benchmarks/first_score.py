"""A shipped study's first verdict, against loading its network.

A shipped study's first verdict on a new picture, with its neighbours and place on the map, in
a new process whose cache and data folders are empty. The baseline is a process that opens the study
and loads its network. The target is 10 s more. One round, after one that warms the disk's cache.
`clinc150` and `cifar10-dinov2` miss it by minutes, since they still run their training rows.
"""

import tempfile
from functools import partial

from benchmarks.first_row import ROOT, run
from benchmarks.measuring import Result, Settings, as_long

STUDIES = ("fashion", "cifar10", "mnist")
ALLOWED = 10  # seconds
LOAD = """
from ood_core import open_study
from ood_core.inputs.registry import restore_extractor
restore_extractor(open_study({name!r}), {{}})
"""
JUDGE = """
from PIL import Image
from ood_core import Judge, Scorer
from ood_core.analysis.sweeps import Examiner
examined = Examiner(Scorer({name!r})).examine([Image.linear_gradient("L")])
examined.explanation(Judge("best"), 0), examined.places("tsne")
"""


def measure(settings: Settings) -> list[Result]:
    results = []
    for name in STUDIES:
        with tempfile.TemporaryDirectory() as folder:
            empty = {"OOD_EXPLORER_CACHE": folder, "OOD_EXPLORER_DATA": folder}
            scripts = JUDGE.format(name=name), LOAD.format(name=name)
            judge, load = (partial(run, ROOT, script, **empty) for script in scripts)
            load()
            ours, bare = settings.race(judge, load, rounds=1)
        results.append(as_long(f"`{name}`", ours, bare, at_most=1 + ALLOWED / bare))
    return results
