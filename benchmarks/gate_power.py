"""How often `compare --check` fails a simulated model that is equal, and one that is worse.

docs/results.md has the figures. Run it as `python -m benchmarks.gate_power [TRIALS]`.
"""

import sys
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

from ood_core import Judge, build, compare, stress
from ood_core.base.progress import silent
from ood_core.base.stats.rates import Rate
from ood_ui.uploads.example import mistyped, parcels
from tests.retrained import KEYS, Retraining

CASES = {
    "equal": Retraining(),
    "equal, 60 iD rows": Retraining(inside=60),
    "equal, 150 iD rows": Retraining(inside=150),
    "equal, with other calibration rows": Retraining(same_roles=False),
    "equal, and nearly the same model": Retraining(alike=0.98),
    "equal, 300 groups of 4": Retraining(inside=300, outside=200, views=4),
    "equal, a threshold per site": Retraining(judge=Judge(KEYS[0], per="site")),
    "equal, two indicators together": Retraining(judge=Judge(indicators=KEYS)),
    "accuracy from 85% to 80%": Retraining(accuracy=0.8),
    "accuracy from 85% to 70% at one site": Retraining(site_accuracy=0.7),
    "false alarms from 5% to 13% at one site": Retraining(site_shift=0.75),
    "catch from 62% to 53%": Retraining(lost_shift=0.35),
}


def retrained(folder, models=8):
    """Real studies of the example table, each from training rows of its own. Every ordered pair."""
    usual = {"test": parcels(2000, 5), "ood": mistyped(400, 6), "layouts": False}
    usual |= {"progress": silent, "on_summary": lambda *_: None}
    seeds = range(200, 200 + models)
    studies = [build(train=parcels(1500, s), out=Path(folder, str(s)), **usual) for s in seeds]
    for study in studies:
        stress(study, progress=silent)
    failed = [not compare(*pair).passes for pair in permutations(studies, 2)]
    return Rate(sum(failed), len(failed))


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 500
    with TemporaryDirectory() as scratch:
        print(f"| the example table's, from other rows | {retrained(scratch).fraction} pairs |")
    for name, case in CASES.items():
        failed = sum(not compare(*case.pair(seed)).passes for seed in range(trials))
        print(f"| {name} | {Rate(failed, trials).percent} |", flush=True)
