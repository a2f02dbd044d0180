"""One row from a loaded pack, against its network alone.

`Scorer.score` on one row at a time, from a pack with 50,000 training rows of 64 features, in a
process of its own with one thread. A picture goes from PIL's object to the table of verdicts, and
the baseline is the pack's network alone on its pixels. A table's row has no network. Medians of 300
rows.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.features import FeatureSource
from benchmarks.measuring import RSS_BYTES, Result, Settings, duration, limit
from ood_core import Judge, Scorer, Study
from ood_core.detectors.indicators import PAPER_FOUR

WIDTH, SIDE, TRIED, STEPS = 64, 8, 300, 400
JUDGES = {
    "best with no OOD rows": Judge("guarded"),
    "best with OOD rows": Judge("tuned"),
    "neighbour distance and GEN": Judge(indicators=("knn", "gen")),
}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
QUICKLY = {"layouts": False, "fgsm": False, "on_summary": lambda *_: None}


def as_pixels(features: np.ndarray) -> np.ndarray:
    return (60 * features).clip(0, 255).astype(np.uint8).reshape(-1, 1, SIDE, SIDE)


def table_pack(folder: Path, rows: int, keys: tuple[str, ...]) -> Path:
    from ood_core import build, pack

    source = FeatureSource(WIDTH)
    train, test = (
        {"features": it.features, "labels": it.labels} for it in map(source.inside, (rows, 5000))
    )
    study = build(train=train, test=test, out=folder / "table", indicators=keys, **QUICKLY)
    pack(study, path := folder / "table.ood", Judge(indicators=keys))
    return path


def picture_study(folder: Path, rows: int, source: FeatureSource) -> tuple[Study, Any]:
    """With its network, which is trained here. Its OODs lie between the classes."""
    import torch
    from torch import nn

    from ood_core import build

    torch.manual_seed(0)
    layers = nn.Linear(SIDE**2, 128), nn.ReLU(), nn.Linear(128, WIDTH), nn.ReLU()
    net = nn.Sequential(nn.Flatten(), *layers, nn.Linear(WIDTH, 10))
    train, test = (
        (torch.tensor(as_pixels(it.features)) / 255, torch.tensor(it.labels))
        for it in map(source.inside, (rows, 5000))
    )
    descent = torch.optim.SGD(net.parameters(), 0.1, 0.9)
    for batch in torch.randint(rows, (STEPS, 128)):
        descent.zero_grad()
        nn.functional.cross_entropy(net(train[0][batch]), train[1][batch]).backward()
        descent.step()
    odd = torch.tensor(as_pixels(source.outside(1000).features)) / 255
    given = {"model": net, "size": SIDE, "mean": 0, "std": 1, "ood": odd, **QUICKLY}
    return build(train=train, test=test, out=folder / "pictures", **given), net


def _packs(folder: Path, rows: int) -> dict[str, Path]:
    from ood_core import pack

    (study, net), packs = picture_study(folder, rows, FeatureSource(WIDTH)), {}
    for number, (name, judge) in enumerate(JUDGES.items()):
        packs[f"a picture, {name}"] = path = folder / f"{number}.ood"
        pack(study, path, judge, model=net)
    return packs | {"a table's row, the paper's four": table_pack(folder, rows, PAPER_FOUR)}


def _timed(path: str, settings: Settings) -> dict[str, float]:
    scorer, rows = Scorer(path), FeatureSource(WIDTH).scored(TRIED).features
    given, bare = list(rows), 0.0
    if model := getattr(scorer.extractor, "model", None):
        given = [Image.fromarray(each[0]) for each in as_pixels(rows)]
        inputs = {"inputs": np.zeros((1, SIDE, SIDE, 1), np.float32)}
        bare = median(settings.seconds(partial(model.session.run, None, inputs)) for _ in rows)
    ours = median(settings.seconds(partial(scorer.score, each)) for each in given)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_BYTES
    return {"ours": ours, "bare": bare, "megabytes": peak / 1e6}


def measure(settings: Settings) -> list[Result]:
    results, peak = [], 0.0
    with tempfile.TemporaryDirectory() as folder:
        for name, path in _packs(Path(folder), settings.rows(50_000)).items():
            # Through a small process, since a child starts with its parent's peak memory.
            relay = sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"
            command = [*relay, sys.executable, "-m", __name__, path, str(settings.cpu)]
            found = json.loads(subprocess.check_output(command, env=os.environ | ONE_THREAD))
            ours, bare, peak = found["ours"], found["bare"], max(peak, found["megabytes"])
            times = duration(ours), duration(bare) if bare else ""
            results.append(Result(name, *times, 1000 * (ours - bare), "at most", 2, "ms more"))
    return [*results, limit("the process's peak memory", peak, 250, "MB")]


if __name__ == "__main__":
    print(json.dumps(_timed(sys.argv[1], Settings(cpu=sys.argv[2] == "True"))))
