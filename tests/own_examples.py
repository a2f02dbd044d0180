"""Small tables and folders of pictures, and the command line run in this process."""

import shlex
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from PIL import Image

from ood_core.inputs.options import BuildOptions
from ood_core.inputs.sources import Sources
from ood_core.workflows.build.drafting import draft
from ood_ui.cli import main

CLASSES = np.array(["ant", "bee", "cat"])
CENTRES = 3 * np.eye(3, 6)


def run(command):
    """Run `ood-explorer COMMAND`. Returns its complaint, or None if it succeeds."""
    with mock.patch.object(sys, "argv", ["ood-explorer", *shlex.split(command)]):
        try:
            main()
        except SystemExit as ended:
            return ended.code or None
    return None


def blobs(rows, seed, shift=0.0, logits=False):
    """Three Gaussian classes, with the features f0 to f5."""
    random = np.random.default_rng(seed)
    labels = random.permutation(np.arange(rows) % 3)
    features = (CENTRES[labels] + random.normal(size=(rows, 6)) + shift).round(4)
    table = pd.DataFrame(features, columns=[f"f{at}" for at in range(6)])
    table["label"] = CLASSES[labels]
    if logits:
        table[[f"logit_{name}" for name in CLASSES]] = (features @ CENTRES.T).round(4)
    return table


def drafted(folder, train, test=None, unlabelled=None, **oods):
    def saved(name, table):
        if table is None:
            return None
        table.to_parquet(path := folder / f"{name}.parquet")
        return path

    sets = [(name, saved(name, table)) for name, table in oods.items()]
    sources = Sources(saved("train", train), saved("test", test), sets, saved("new", unlabelled))
    return draft(sources, BuildOptions(name="mine"))


def built(folder, *tables, **oods):
    return drafted(folder, *tables, **oods).build(folder / "study", layouts=False)


def colour_folder(folder, each, seed, classes=CLASSES):
    """Noisy pictures of mixed sizes: red for the first class, then green, then blue."""
    random = np.random.default_rng(seed)
    for channel, name in enumerate(classes):
        Path(folder, name).mkdir(parents=True)
        for number in range(each):
            pixels = random.integers(100, size=(*random.integers(12, 30, 2), 3), dtype=np.uint8)
            pixels[..., channel] += 150
            Image.fromarray(pixels).save(Path(folder, name, f"{number}.png"))
