"""A whole run, against the time that it spends in the network.

`stress` from a loaded network to the stored rows, against the time that the same run spends in
the network: a pass a damaged row, with ODIN's gradient and second look. `cifar10` is left out
without its pictures. The ResNet-18 has random weights, and reads 224 x 224 pixels of JPEG
files of 640 x 480, with 120 for training; it damages 10 rows. The rest of the time goes to the
damage and to the indicators, which outweigh a network as small as `fashion`'s.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import torchvision
from PIL import Image

import ood_core
from benchmarks.measuring import Result, Settings, as_long
from ood_core.base.progress import silent
from ood_core.inputs.pictures.lookup import absent_sets
from ood_core.inputs.pictures.networks.torch_model import Batches
from ood_core.scoring.remade_part import remade_indicators
from ood_core.study.study import Study
from ood_core.workflows import stress

TARGET = 1.3


def _race(what: str, scorer: ood_core.Scorer, rows: int, settings: Settings) -> Result:
    passes, run, study = list[float](), Batches.run, scorer.study
    assert isinstance(study, Study)

    def timed(*arguments: Any) -> Any:
        made = []
        passes.append(settings.seconds(lambda: made.append(run(*arguments))))
        return made[0]

    with (
        TemporaryDirectory() as cache,
        patch.object(stress, "cached_part", Path(cache).joinpath),
        patch.object(Batches, "run", timed),
        patch.object(Study, "damaged", None),
        patch.object(stress, "SAMPLE", rows),
    ):
        whole = settings.seconds(lambda: stress.make_damaged(study, scorer, {}, silent))
    return as_long(what, whole, sum(passes), TARGET)


def _shipped(name: str, settings: Settings) -> Result:
    scorer = ood_core.Scorer(study := ood_core.open_study(name))
    scorer.require(remade_indicators(study))
    return _race(f"`{name}`", scorer, settings.rows(stress.SAMPLE), settings)


def _photographs(folder: Path, settings: Settings) -> Result:
    random = np.random.default_rng(0)
    for part, count in (("train", 120), ("test", 30)):
        for at in range(count):
            (own := folder / part / "ab"[at % 2]).mkdir(parents=True, exist_ok=True)
            blotches = Image.fromarray(random.integers(256, size=(24, 32, 3), dtype=np.uint8))
            blotches.resize((640, 480)).save(own / f"{at}.jpg")
    network = torchvision.models.resnet18(num_classes=2)
    sources: dict[str, Any] = {
        "train": folder / "train",
        "test": folder / "test",
        "out": folder / "study",
    }
    told: dict[str, Any] = {"size": 224, "mean": 0.5, "std": 0.25, "fgsm": False, "layouts": False}
    study = ood_core.build(model=network, progress=silent, **sources, **told)
    scorer = ood_core.Scorer(study, model=network)
    return _race("a ResNet-18 on photographs", scorer, settings.rows(10), settings)


def measure(settings: Settings) -> list[Result]:
    with TemporaryDirectory() as folder:
        results = [_photographs(Path(folder), settings), _shipped("fashion", settings)]
    if "cifar10_train" not in absent_sets(ood_core.open_study("cifar10")):
        results.append(_shipped("cifar10", settings))
    return results
