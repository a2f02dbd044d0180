"""The same map with 2,000,000 points, against 100,000.

The map of 2,000,000 points against that of 100,000, in the app, timed as in `repaint`. Both
studies are made from one of 20,000 rows with every usual indicator, by drawing its test rows again
with a little noise on their scores and places. A pan moves the whole map by an arrow key. A zoom is
the slowest of six steps by `+` and the one back to the whole, as a median of three rounds.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.in_browser import OUR_MAP, opened_map, study_of
from benchmarks.measuring import Result, Settings, as_long, limit
from ood_core import Study, open_study
from ood_core.detectors.indicators.bank import default_indicators
from ood_core.rows.roles import Role, digest_names
from ood_core.study import storage, view_part
from ood_core.study.layouts import unrated, write_layout
from tests.browser.driving import chromium

NOISE = 0.05  # of a column's standard deviation


def enlarged(study: Study, points: int, folder: Path) -> str:
    """A study with that many test rows, which opens like any other but cannot score new rows."""
    random, is_test = np.random.default_rng(0), study.roles == Role.TEST
    drawn = random.choice(np.flatnonzero(is_test), points)
    chosen = np.concatenate([np.flatnonzero(~is_test), drawn])
    chosen = chosen[np.argsort(study.set_numbers[chosen], kind="stable")]

    def noisy(values: np.ndarray) -> np.ndarray:
        noise = random.standard_normal((len(chosen), *values.shape[1:]), np.float32)
        return values[chosen] + noise * NOISE * values[study.set_numbers == 0].std(axis=0)

    digests = random.integers(2**64, size=len(chosen), dtype=np.uint64)
    scores = {key: noisy(study.rows[key].to_numpy()) for key in study.rows.filter(like="score_")}
    rows = study.rows.iloc[chosen].reset_index(drop=True)
    rows = rows.assign(**scores, digest=digests, id=pd.array(digest_names(digests)))
    view, layouts = (storage.part_folder(folder, study.manifest, it) for it in ("view", "layouts"))
    near = {name: part[chosen] for name, part in vars(study.neighbourhoods).items()}
    storage.write_arrays(view / "neighbours.npz", near, compress=False)
    storage.write_table(view / "rows.parquet", rows)
    storage.write_table(view / "train.parquet", study.train_rows)
    view_part.write_fits(view, study.fits)
    write_layout(layouts, unrated("pca", noisy(study.layout("pca").xy)))
    storage.write_record(folder, study.manifest.model_dump(mode="json"))
    return str(folder)


def measure(settings: Settings) -> list[Result]:
    sizes, waits = (settings.rows(2_000_000), settings.rows(100_000)), []
    usual = [each.key for each in default_indicators()]
    with study_of(20_000, usual) as seed, chromium() as browser:
        for points in sizes:
            with tempfile.TemporaryDirectory() as folder:
                study = enlarged(open_study(seed), points, Path(folder))
                with opened_map(browser, OUR_MAP, study) as timed:
                    waits.append([timed.threshold(), timed.pan(), timed.zoom(), timed.lasso()])
    (*large, lasso), (*small, _) = waits
    gestures = zip(("threshold", "pan", "zoom"), large, small, strict=True)
    return [
        *(
            as_long(f"{name}, {sizes[0]:,} points against {sizes[1]:,}", ours, baseline, at_most=4)
            for name, ours, baseline in gestures
        ),
        limit(f"lasso to gallery, {sizes[0]:,} points", lasso, 1, "s"),
    ]
