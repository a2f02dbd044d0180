"""A build from DataLoaders, against three detectors of pytorch-ood.

`ood_core.build` from a live network and three DataLoaders, to a written study with the paper's
four indicators, their earlier stages, FGSM proxies and thumbnails. The baseline is pytorch-ood
0.4.0, fitting and running its Mahalanobis, KNN and ODIN on the same loaders, of 128 rows a batch.
The pictures are Fashion-MNIST's at 32 x 32: half for training, a quarter iD, and a quarter upside
down as OODs. The weights are random, which changes no pass's cost. One round, after a warm-up.
"""

import tempfile
from collections.abc import Callable

import numpy as np
import torch
from pytorch_ood import detector
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

import ood_core
from benchmarks.measuring import Result, Settings, as_long
from ood_core.base.folders import SHIPPED_PICTURES
from ood_core.base.progress import silent
from ood_core.shipped import networks

Loader = DataLoader[tuple[Tensor, ...]]
WARM_UP = 120  # pictures: half must be more than the 50 neighbours that are asked for
NETWORKS = {  # with their pictures, and the target
    "a small CNN": (networks.small_cnn, 10_000, 0.8),
    "DenseNet-BC-100": (networks.densenet, 2_000, 1),
}


def _loaders(rows: int) -> list[Loader]:
    with np.load(SHIPPED_PICTURES / "fashion_test.npz") as stored:
        images, labels = (
            torch.tensor(stored["images"][:rows]),
            torch.tensor(stored["labels"][:rows]),
        )
    pixels = nn.functional.pad(images.permute(0, 3, 1, 2) / 255, (2, 2, 2, 2))
    ends = [rows // 2, 3 * rows // 4]
    pixels[ends[1] :] = pixels[ends[1] :].flip(2)
    parts = zip(pixels.tensor_split(ends), labels.long().tensor_split(ends), strict=True)
    return [DataLoader(TensorDataset(*part), 128) for part in parts]


def _ours(network: nn.Module, train: Loader, test: Loader, ood: Loader) -> None:
    with tempfile.TemporaryDirectory() as folder:
        ood_core.build(
            model=network,
            train=train,
            test=test,
            ood={"upside_down": ood},
            out=folder,
            indicators="paper",
            layouts=False,
            progress=silent,
            on_summary=lambda summary, warnings: None,
        )


def _theirs(network: networks.StagedNetwork, train: Loader, *scored: Loader) -> None:
    def encode(pixels: Tensor) -> Tensor:
        maps: Tensor = nn.Sequential(*network.stages)(pixels)
        return maps.mean((2, 3)) if maps.ndim == 4 else maps

    odin = detector.ODIN(network, eps=0.005, temperature=10)
    fitted = [detector.Mahalanobis(encode).fit(train), detector.KNN(encode).fit(train)]
    for pixels, _ in (batch for loader in scored for batch in loader):
        odin.predict(pixels)
        with torch.no_grad():
            for each in fitted:
                each.predict(pixels)


def _race(
    make: Callable[[int, int], networks.StagedNetwork], rows: int, settings: Settings
) -> list[float]:
    torch.manual_seed(0)
    network = make(1, 10).eval().requires_grad_(False)
    for work in (_ours, _theirs):
        work(network, *_loaders(WARM_UP))
    loaders = _loaders(rows)
    return settings.race(
        lambda: _ours(network, *loaders), lambda: _theirs(network, *loaders), rounds=1
    )


def measure(settings: Settings) -> list[Result]:
    results = []
    for name, (make, full, target) in NETWORKS.items():
        rows = settings.rows(full)
        ours, theirs = _race(make, rows, settings)
        results.append(as_long(f"{name}, {rows:,} pictures", ours, theirs, at_most=target))
    return results
