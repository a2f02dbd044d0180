"""A shipped study's first verdict, against loading its network.

A shipped study's first verdict on a new picture or sentence, with its neighbours and place on
the map, in a new process whose cache and data folders are empty. The baseline is a process that
opens the study and loads its network. The target is 10 s more. One round, after one that warms the
disk's cache, and fetches a backbone if need be.
"""

import tempfile
from functools import partial

from benchmarks.first_row import ROOT, run
from benchmarks.measuring import Result, Settings, as_long

PICTURE = 'Image.linear_gradient("L")'
INPUTS = dict.fromkeys(("fashion", "cifar10", "mnist", "cifar10-dinov2"), PICTURE)
INPUTS["clinc150"] = repr("How far away is the moon tonight?")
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
examined = Examiner(Scorer({name!r})).examine([{new}])
examined.explanation(Judge("best"), 0), examined.places("tsne")
"""


def measure(settings: Settings) -> list[Result]:
    results = []
    for name, new in INPUTS.items():
        with tempfile.TemporaryDirectory() as folder:
            empty = {"OOD_EXPLORER_CACHE": folder, "OOD_EXPLORER_DATA": folder}
            scripts = JUDGE.format(name=name, new=new), LOAD.format(name=name)
            judge, load = (partial(run, ROOT, script, **empty) for script in scripts)
            load()
            ours, bare = settings.race(judge, load, rounds=1)
        results.append(as_long(f"`{name}`", ours, bare, at_most=1 + ALLOWED / bare))
    return results
