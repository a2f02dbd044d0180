"""The `scoring` part of a study: what it takes to judge a new row, and to lay out the map."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ood_core.base.arrays import Array, Floats
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.rows.outputs import Head, Outputs
from ood_core.study import storage
from ood_core.study.manifest import Manifest


def write_scoring(
    folder: Path, bank: IndicatorBank, features: Floats, earlier: Path | None = None
) -> None:
    """`features` are those of the study's own rows, in their order.

    What an indicator outside the bank has learnt, such as a plugin, is copied from `earlier`.
    """
    states = read_states(earlier) if earlier else {}
    states |= {each.key: each.state() for each in bank.indicators}
    storage.write_arrays(folder / "train.npz", training_arrays(bank.train), compress=False)
    storage.write_arrays(folder / "rows.npz", {"features": features}, compress=False)
    storage.write_arrays(folder / "indicators.npz", storage.flattened(states), compress=False)


def read_states(folder: Path) -> dict[str, dict[str, Array]]:
    """What each indicator learnt, by its key."""
    return storage.grouped(storage.read_arrays(folder / "indicators.npz"))


def training_arrays(train: Outputs) -> dict[str, Array]:
    arrays = {"features": train.features, "labels": train.labels}
    arrays |= {f"stage{number}": stage for number, stage in enumerate(train.stages, start=1)}
    if train.head:
        arrays |= {"head_weight": train.head.weight, "head_bias": train.head.bias}
    return arrays


def training_rows(arrays: Mapping[str, Array]) -> Outputs:
    stages = sum(name.startswith("stage") for name in arrays)
    return Outputs(
        features=arrays["features"],
        logits=np.empty((len(arrays["features"]), 0)),
        labels=arrays["labels"],
        stages=tuple(arrays[f"stage{number + 1}"] for number in range(stages)),
        head=Head(arrays["head_weight"], arrays["head_bias"]) if "head_bias" in arrays else None,
    )


def read_bank(folder: Path, manifest: Manifest) -> IndicatorBank:
    train, states = read_training_rows(folder), read_states(folder)
    with storage.reading(folder):
        return IndicatorBank.restore(train, manifest.indicators, states)


def read_training_rows(folder: Path) -> Outputs:
    with storage.reading(folder):
        return training_rows(storage.read_arrays(folder / "train.npz"))


def read_row_features(folder: Path) -> Floats:
    with storage.reading(folder / "rows.npz"):
        return storage.read_arrays(folder / "rows.npz")["features"]
