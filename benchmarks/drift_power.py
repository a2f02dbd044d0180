"""How often `monitor` raises an alarm on batches of a shipped study's test rows.

docs/results.md has the figures. Run it as `python benchmarks/drift_power.py [TRIALS]`.
"""

import sys

import numpy as np
import pandas as pd

from ood_core import Judge, open_study
from ood_core.judging.drift import Watch

ROWS = 500
MIXES = [("in", 0.0), ("svhn", 0.05), ("cifar100", 0.05), ("svhn", 0.3), ("cifar100", 0.3)]


def batches(study, judge, ood_set, share, trials, random):
    inside, outside = (np.flatnonzero(study.test_rows(name)) for name in ("in", ood_set))
    oods = round(share * ROWS)
    rows = [
        np.append(*(random.choice(*each, replace=False) for each in pair))
        for pair in [((inside, ROWS - oods), (outside, oods))] * trials
    ]
    watch = Watch(study.rank(study.calibration.table, study.calibration.columns), judge)
    names = pd.Categorical(np.repeat(np.arange(trials), ROWS).astype(str))
    watch.add(study.ranked.take(np.concatenate(rows)), names)
    return watch.table()


if __name__ == "__main__":
    trials, random = int(sys.argv[1]) if sys.argv[1:] else 200, np.random.default_rng(0)
    study = open_study("cifar10-resnet50")
    for ood_set, share in MIXES:
        table = batches(study, Judge("ood_free"), ood_set, share, trials, random)
        covers = (table["ood_share_low"] <= share) & (share <= table["ood_share_high"])
        low, estimate, high = table[["ood_share_low", "ood_share", "ood_share_high"]].mean()
        print(
            f"{share:.0%} {ood_set}: alarms {table['alarm'].mean():.1%}, "
            f"flagged {table['flagged'].mean() / ROWS:.1%}, "
            f"estimate {estimate:.1%} ({low:.1%} to {high:.1%}), covers {covers.mean():.1%}"
        )
