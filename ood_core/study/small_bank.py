"""A shipped study's fitted indicators, rounded to a size that can be shipped.

They spare a user the run over the training rows. Of those rows it has only the last layer, so it
lacks the indicators that search an earlier stage.
"""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Array, Floats, Integers
from ood_core.detectors.indicators import INDICATORS
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.detectors.indicators.base import Indicator, NeighbourIndicator
from ood_core.detectors.indicators.pca import ClassPCA
from ood_core.study import storage
from ood_core.study.scoring_part import training_arrays, training_rows
from ood_core.study.study import Study

BANK_FILE = "bank.npz"
FEWEST_ROUNDED = 1000  # values in an array
LEARNT_STEP = 2**-14  # of the typical value in a line of a learnt matrix
ROW_ERROR = 0.05  # how far rounding moves a row, as a share of the way to its nearest neighbour
COLUMN_STEP = 1 / 6  # of a feature's deviation, at most, so that a rarely active one keeps its own


class Mapped(NamedTuple):
    """Some of a study's rows, among which a new row is placed on the map."""

    rows: Integers
    features: Floats


def bank_path(study: Study) -> Path:
    return study.part("view") / BANK_FILE


def has_small_bank(study: Study) -> bool:
    return bank_path(study).exists() and not study.part("scoring").exists()


def _power_of_two(steps: Floats) -> Floats:
    """Multiples of it end in zero bits, so they stay small in a pack too."""
    return np.exp2(np.floor(np.log2(np.where(steps > 0, steps, 1))))


def _learnt_steps(learnt: Floats) -> Floats:
    """Each line has its own, since a whitener's lines are as unlike as the features' units."""
    sizes = np.abs(learnt)
    largest = sizes.max(axis=-1, keepdims=True)
    typical = np.ma.median(np.ma.masked_equal(sizes, 0), axis=-1, keepdims=True).filled(0)
    return _power_of_two(LEARNT_STEP * np.maximum(typical, largest / 2**12))


def _row_steps(bank: IndicatorBank) -> Floats:
    features = bank.train.features
    some = np.arange(len(features))[:: -(-len(features) // 1000)]
    nearest = np.median(bank.train.index.nearest_others(some, 1).distances)
    step = ROW_ERROR * nearest * np.sqrt(12 / features.shape[1])
    return np.minimum(step, COLUMN_STEP * features.std(axis=0) + step / 2**12)


def _coded(array: Floats, steps: Floats) -> dict[str, Array]:
    """Whole steps, with the sign in the lowest bit, and a plane for each byte."""
    counts = np.rint(array / steps).astype(np.int32)
    unsigned = (counts << 1) ^ (counts >> 31)
    planes = [unsigned >> at for at in range(0, int(unsigned.max()).bit_length() or 1, 8)]
    return {"planes": np.array(planes).astype(np.uint8), "steps": steps.astype(array.dtype)}


def _decoded(planes: Array, steps: Floats) -> Floats:
    unsigned = sum(plane.astype(np.int32) << 8 * at for at, plane in enumerate(planes))
    return np.multiply((unsigned >> 1) ^ -(unsigned & 1), steps, dtype=steps.dtype)


def _digest(array: Array) -> str:
    return hashlib.sha256(repr(array.shape).encode() + array.tobytes()).hexdigest()[:16]


def write_small_bank(study: Study, bank: IndicatorBank, mapped: Mapped) -> None:
    train, steps = training_arrays(bank.train), _row_steps(bank)
    arrays = {f"train/{name}": it[:0] if "stage" in name else it for name, it in train.items()}
    arrays |= storage.flattened({"mapped": mapped._asdict()})
    rounding = {"train/features": steps, "mapped/features": steps}
    states = {each.key: each.state() for each in bank.indicators}
    if states[ClassPCA.key]["components_"].size > bank.train.features.size / 2:
        del states[ClassPCA.key]  # small classes' subspaces are their rows over again
    for path, learnt in storage.flattened(states).items():
        arrays[path] = learnt
        if learnt.dtype.kind == "f" and learnt.size >= FEWEST_ROUNDED:
            rounding[path] = _learnt_steps(learnt)
    # Several indicators learn the same matrix, which is stored once.
    digests = {path: _digest(array) for path, array in arrays.items()}
    stored = {"index": {"paths": np.array([*digests]), "digests": np.array([*digests.values()])}}
    for path, array in arrays.items():
        coded = _coded(array, rounding[path]) if path in rounding else {"exact": array}
        stored.setdefault(digests[path], coded)
    storage.write_arrays(bank_path(study), storage.flattened(stored))


def _read(study: Study, only: str = "") -> dict[str, dict[str, Array]]:
    stored = storage.grouped(storage.read_arrays(bank_path(study)))
    index = zip(stored["index"]["paths"].tolist(), stored["index"]["digests"].tolist(), strict=True)
    coded = {path: stored[digest] for path, digest in index if path.startswith(only)}
    arrays = {path: it["exact"] if "exact" in it else _decoded(**it) for path, it in coded.items()}
    return storage.grouped(arrays)


def left_out(study: Study) -> set[str]:
    """The indicators that only the whole bank has. Empty if the study has no small one."""
    infos = study.manifest.indicators if has_small_bank(study) else {}
    kinds = {key: INDICATORS.get(it.base, Indicator) for key, it in infos.items() if it.stage}
    return {key for key, kind in kinds.items() if issubclass(kind, NeighbourIndicator)}


def read_small_bank(study: Study) -> IndicatorBank:
    lacking = left_out(study)
    with storage.reading(bank_path(study)):
        states = _read(study)
        train = training_rows(states["train"])
        if ClassPCA.key not in states:
            states[ClassPCA.key] = ClassPCA().fit(train).state()
        infos = {key: it for key, it in study.manifest.indicators.items() if key not in lacking}
        return IndicatorBank.restore(train, infos, states)


def read_mapped(study: Study) -> Mapped:
    with storage.reading(bank_path(study)):
        return Mapped(**_read(study, "mapped/")["mapped"])
