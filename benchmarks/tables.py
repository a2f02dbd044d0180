"""A build with categories as features, against the same as metadata.

`ood_core.build` on a made-up table of 100,000 rows, with 40 named columns of numbers and 10 of
categories. Of its rows, 80% train, 10% are iD test rows and 10% OODs. The baseline is the same
table with the categories as metadata, and without `cells` and `centres`. With categories,
conformance takes a smaller sample, which pays for them. One round, in processor time.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import ood_core
from benchmarks.measuring import Result, Settings, as_long
from ood_core.detectors.indicators.bank import default_indicators
from ood_core.rows.outputs import Need

NUMBERS, CATEGORIES, HIDDEN = 40, 10, 8


def table(rows: int, seed: int, spread: float = 1) -> pd.DataFrame:
    """Every column follows from a few hidden ones."""
    mixing = np.random.default_rng(0).normal(size=(HIDDEN, NUMBERS + CATEGORIES))
    random = np.random.default_rng(seed)
    hidden = random.normal(0, spread, (rows, HIDDEN))
    values = hidden @ mixing + random.normal(size=(rows, NUMBERS + CATEGORIES))
    names = [first + second for first in "abcdz" for second in "klmnopqrst"]
    made = pd.DataFrame(values.round(3), columns=names)
    for name in names[NUMBERS:]:
        made[name] = np.array([*"ABCDEF"])[np.digitize(made[name], [-4, -2, 0, 2, 4])]
    return made.assign(label=hidden[:, :3].argmax(axis=1))


def measure(settings: Settings) -> list[Result]:
    rows = settings.rows(100_000)
    tables = {"train": table(rows * 8 // 10, 1), "test": table(rows // 10, 2)}
    tables["ood"] = table(rows // 10, 3, spread=2)
    usual = {Need.FEATURES, Need.CLASSES, Need.LOGITS, Need.HEAD}
    older = [each.key for each in default_indicators() if each.facts.needs <= usual]
    with tempfile.TemporaryDirectory() as folder:

        def build(name: str, **more: object) -> None:
            quiet = {"layouts": False, "on_summary": lambda *_: None}
            ood_core.build(**tables, out=Path(folder, name), **quiet, **more)

        baseline, ours = Settings(cpu=True).race(
            lambda: build("plain", meta="z?", indicators=older), lambda: build("all"), rounds=1
        )
    return [as_long(f"{rows:,} rows of 50 columns, with categories", ours, baseline, at_most=2)]
