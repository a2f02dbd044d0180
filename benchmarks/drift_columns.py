"""How often `monitor` raises an alarm on a made-up table's days, and whether it names the column.

docs/results.md has the figures. Run it as `python benchmarks/drift_columns.py [STUDIES] [SEED]`.

The table has eight columns, and is watched from its pack. Where days differ, each moves every
column by 0.3 of its spread, at random. Eight studies give 800 clean days, and 40 of each planted
kind. The peer has Bonferroni's correction.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from ood_core import Scorer, build, monitor, pack

NUMBERS = ["age", "fee", "visits", "weight", "score", "rate"]
PLANS, BRANCHES = ["basic", "family", "student", "lifetime"], ["north", "south", "east"]
USUAL_DAYS, USUAL_ROWS, ROWS = 40, 60, 300  # of the iD rows; and the rows of a new day
CLEAN_DAYS, PLANTED_DAYS = 100, 5  # in each study
# The spread of a column's daily mean, in that of its rows; and whether the iD rows have days.
SETTINGS = {"no dates": (0, False), "days alike": (0, True), "days differ": (0.3, True)}


def members(random, days, rows, effect, start="2024-01-01"):
    """With an `effect`, each day moves every number, the share of gaps and the mix of plans."""
    count, day = days * rows, np.repeat(np.arange(days), rows)
    latent = random.normal(size=(count, 9)) + effect * random.normal(size=(days, 9))[day]
    stays = latent[:, 0] + latent[:, 1] + random.normal(size=count) > 0
    table = pd.DataFrame(latent[:, :6], columns=NUMBERS).assign(
        age=lambda it: (45 + 12 * it.age).round(),
        fee=lambda it: (40 * np.exp(0.4 * it.fee)).round(2),
        visits=lambda it: (3 + 2 * it.visits).round().clip(0).mask(latent[:, 6] > 1.3),
        plan=np.array(PLANS)[np.searchsorted([0, 0.8, 2.4], latent[:, 7])],
        branch=np.array(BRANCHES)[np.searchsorted([-0.4, 0.4], latent[:, 8])],
        label=np.where(stays, "stays", "leaves"),
    )
    return table.assign(day=(pd.Timestamp(start) + pd.to_timedelta(day, "D")).strftime("%d/%m/%Y"))


def _some(table, share):
    return np.arange(len(table)) % round(1 / share) == 0


PLANTED = {  # each changes one column
    "age up by a third of its spread": ("age", lambda it: it.age + 4),
    "age up by 0.75 of its spread": ("age", lambda it: it.age + 9),
    "age up by twice its spread": ("age", lambda it: it.age + 24),
    "weight spread 1.5 times as wide": ("weight", lambda it: it.weight * 1.5),
    "5% of fees ten times too large": ("fee", lambda it: it.fee.mask(_some(it, 0.05), it.fee * 10)),
    "5% of fees empty": ("fee", lambda it: it.fee.mask(_some(it, 0.05))),
    "5% from a new branch": ("branch", lambda it: it.branch.mask(_some(it, 0.05), "pier")),
    "a third moved to a rare plan": ("plan", lambda it: it.plan.mask(_some(it, 1 / 3), "lifetime")),
}


def planted_days(random, effect, days):
    table = members(random, len(PLANTED) * days, ROWS, effect, "2030-01-01")
    parts = np.array_split(np.arange(len(table)), len(PLANTED))
    return pd.concat(
        table.iloc[rows].assign(**{column: change})
        for rows, (column, change) in zip(parts, PLANTED.values(), strict=True)
    )


def peer_alarms(usual, new):
    """Kolmogorov and Smirnov's test or a chi-square of each column, with Bonferroni's at 1%."""

    def p(name, day):
        if name in NUMBERS:
            return stats.ks_2samp(usual[name].dropna(), day[name].dropna(), method="asymp").pvalue
        counts = pd.concat([it[name].value_counts() for it in (usual, day)], axis=1).fillna(0)
        return stats.chi2_contingency(counts).pvalue

    names = [*NUMBERS, "plan", "branch"]
    days = (day for _, day in new.groupby("day", sort=False))
    return [min(p(name, day) for name in names) * len(names) <= 0.01 for day in days]


def trial(random, effect, dated, folder):
    """From a pack, as a service would."""
    train, usual = (members(random, USUAL_DAYS, USUAL_ROWS, effect) for _ in range(2))
    train, usual = (it if dated else it.drop(columns="day") for it in (train, usual))
    study = build(train=train, test=usual, out=folder / "study", layouts=False)
    pack(study, folder / "d.ood")
    clean = members(random, CLEAN_DAYS, ROWS, effect, "2025-01-01")
    new = pd.concat([clean, planted_days(random, effect, PLANTED_DAYS)], ignore_index=True)
    table = monitor(Scorer(folder / "d.ood"), new, by="day")
    drifts = ["nothing"] * CLEAN_DAYS + [*np.repeat([*PLANTED], PLANTED_DAYS)]
    truths = [[PLANTED[it][0]] if it in PLANTED else None for it in drifts]
    named = [found == true for found, true in zip(table["changed_columns"], truths, strict=True)]
    compared = usual.sample(study.calibration.scale.rows, random_state=random)
    return table.assign(drift=drifts, named=named, peer=peer_alarms(compared, new))


if __name__ == "__main__":
    studies, seed = map(int, [*sys.argv[1:], *["10", "0"][len(sys.argv) - 1 :]])
    random, tables = np.random.default_rng(seed), []
    for name in np.repeat([*SETTINGS], studies):
        with tempfile.TemporaryDirectory() as folder:
            tables.append(trial(random, *SETTINGS[name], Path(folder)).assign(days=name))
    shares = pd.concat(tables).groupby(["days", "drift"], sort=False)[["alarm", "named", "peer"]]
    print((100 * shares.mean()).round(1).to_string())
