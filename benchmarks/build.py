"""A build from Parquet files of 128 features.

`ood-explorer build --no-layouts` from Parquet files of 128 features and no logits, from start to
exit: 1,000,000 rows against 100,000. Of each, 80% are training rows, 10% iD test rows and 10% OOD
rows. Memory is the process's peak. The recall is the one that the large study records. One round.
The maps are timed as in `repaint` and `start`.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.features import FeatureSource
from benchmarks.in_browser import OUR_MAP, cold_start, map_waits
from benchmarks.measuring import RSS_BYTES, Result, Settings, as_long, limit
from ood_core import open_study
from tests.browser.driving import chromium

PROGRAM = [sys.executable, "-c", "from ood_ui.cli import main; main()"]
ROW_GROUP = 50_000


def write_tables(folder: Path, rows: int) -> list[str]:
    """Write the three tables, and return the arguments that name them."""
    source, arguments = FeatureSource(128), []
    for name, count in (("train", rows * 8 // 10), ("test", rows // 10), ("ood", rows // 10)):
        labelled, path = name != "ood", folder / f"{name}.parquet"
        fields = [(f"f{number}", pa.float32()) for number in range(128)]
        schema = pa.schema([*fields, *[("label", pa.int64())] * labelled])
        with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
            for start in range(0, count, ROW_GROUP):
                size = min(ROW_GROUP, count - start)
                made = source.inside(size) if labelled else source.outside(size)
                writer.write_table(pa.table([*made.features.T, *[made.labels] * labelled], schema))
        arguments += [f"--{name}", str(path)]
    return arguments


def _build(folder: Path, rows: int, settings: Settings) -> tuple[float, float]:
    """The seconds and the gigabytes that it takes to make `folder / "study"`."""
    command = [*PROGRAM, "build", *write_tables(folder, rows), "--out", str(folder / "study")]
    start = time.perf_counter()
    process = subprocess.Popen([*command, "--no-layouts"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = usage.ru_utime + usage.ru_stime if settings.cpu else time.perf_counter() - start
    assert status == 0, "The build failed."
    return seconds, usage.ru_maxrss * RSS_BYTES / 1e9


def measure(settings: Settings) -> list[Result]:
    rows = settings.rows(1_000_000)
    with tempfile.TemporaryDirectory() as name:
        folder, study = Path(name), str(Path(name, "study"))
        small, _ = _build(folder, 2000, settings)
        with chromium() as browser:
            small += cold_start(browser, OUR_MAP, OOD_EXPLORER_STUDIES=study)
        baseline, _ = _build(folder, rows // 10, settings)
        seconds, gigabytes = _build(folder, rows, settings)
        recall = open_study(study).manifest.provenance["annoy_recall"].get("ood")
        with chromium() as browser:
            slowest = max(map_waits(browser, OUR_MAP, study, lasso=True))
    return [
        as_long(f"{rows:,} rows, against {rows // 10:,}", seconds, baseline, at_most=11),
        limit("its memory", gigabytes, 4, "GB"),
        Result("recall of the OOD rows' neighbours", "", "", recall or 1, "at least", 0.95),
        limit("the slower of threshold and lasso, on its map", slowest, 1, "s"),
        limit("2,000 rows, from tables to a drawn map", small, 30, "s"),
    ]
