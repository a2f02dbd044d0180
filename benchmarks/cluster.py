"""Scoring 1,000,000 rows on Ray, against plain commands side by side.

`ood-explorer score` on 1,000,000 rows in 64 Parquet parts, with a pack of 50,000 training rows
and the paper's four. Ours runs on a waiting Ray cluster of two nodes with one CPU each. The
baseline is two commands side by side, each with one thread and half of the parts. Both are timed
from the command's start to its end.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.features import FeatureSource
from benchmarks.measuring import Result, Settings
from benchmarks.one_row import ONE_THREAD, WIDTH, table_pack
from ood_core.detectors.indicators import PAPER_FOUR
from tests.cluster import two_nodes

PARTS = 64


def _run_side_by_side(*commands: list[object]) -> None:
    start = sys.executable, "-c", "from ood_ui.cli import main; main()", "score"
    quiet = {"stdout": subprocess.DEVNULL, "env": os.environ | ONE_THREAD}
    running = [subprocess.Popen([*start, *map(str, each)], **quiet) for each in commands]
    if any([process.wait() for process in running]):  # noqa: C419 (each must be waited for)
        raise RuntimeError("score failed.")


def measure(settings: Settings) -> list[Result]:
    each, source, wall = settings.rows(1_000_000 // PARTS), FeatureSource(WIDTH), Settings()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pack, halves = table_pack(folder, 50_000, PAPER_FOUR), ("new/a", "new/b")
        for number in range(PARTS):
            (half := folder / halves[number % 2]).mkdir(parents=True, exist_ok=True)
            part = pd.DataFrame(source.scored(each).features).add_prefix("feature_")
            part.to_parquet(half / f"{number}.parquet")
        plain = [[pack, folder / it, "--out", folder / f"{it[-1]}.parquet"] for it in halves]
        baseline = wall.seconds(lambda: _run_side_by_side(*plain))
        with two_nodes() as address:
            spread = [pack, folder / "new", "--out", folder / "out", "--ray", address]
            ours = wall.seconds(lambda: _run_side_by_side(spread))
    speeds = (f"{each * PARTS / seconds:,.0f} rows/s" for seconds in (ours, baseline))
    what = "Ray on two workers, against two plain processes"
    return [Result(what, *speeds, baseline / ours, "at least", 0.8, "times the rows a second")]
