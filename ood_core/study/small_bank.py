"""A shipped study's small bank: its fitted indicators and its training rows' features, rounded.

They spare a user the run over the training rows. Of those rows it has only the last layer, so it
lacks the indicators that search an earlier stage.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Array, Floats, Integers
from ood_core.base.stats.gaussians import rows_by_class
from ood_core.detectors.indicators import INDICATORS
from ood_core.detectors.indicators.bank import IndicatorBank
from ood_core.detectors.indicators.base import Indicator, NeighbourIndicator
from ood_core.detectors.indicators.pca import ClassPCA
from ood_core.detectors.indicators.relative_mahalanobis import RelativeMahalanobis
from ood_core.rows.outputs import Outputs
from ood_core.study import storage
from ood_core.study.rounded_arrays import coded, decoded
from ood_core.study.scoring_part import training_arrays, training_rows
from ood_core.study.study import Study

BANK_FILE = "bank.npz"
SCALE_ROWS = 50  # the first mapped rows, by which distances are measured again
FEWEST_ROUNDED = 1000  # values in an array
MANY = 70_000  # values, among which the errors of a coarser step cancel
FINE_STEP, COARSE_STEP, AXIS_STEP = 2**-14, 2**-8, 2**-3  # of the typical value in a column
WHITENED_STEP = 2**-11  # of a deviation, for each feature that a large whitener has
ROW_STEP = 1 / 44  # of the usual way from a training row to its nearest neighbour
COLUMN_STEP = 1 / 4  # of a feature's deviation, at most, so that a rarely active one keeps its own
WIDE = 256  # features, from which both are twice as large
MAPPED_STEP = 4  # of a training row's steps: a place on the map is rough in any case
Arrays = dict[str, Array]


class Mapped(NamedTuple):
    """Some of a study's rows, among which a new row is placed on the map."""

    rows: Integers
    features: Floats


def bank_path(study: Study) -> Path:
    return study.part("view") / BANK_FILE


def has_small_bank(study: Study) -> bool:
    return bank_path(study).exists() and not study.part("scoring").exists()


def left_out(study: Study) -> set[str]:
    """The indicators that only the whole bank has. Empty if the study has no small one."""
    infos = study.manifest.indicators if has_small_bank(study) else {}
    kinds = {key: INDICATORS.get(it.base, Indicator) for key, it in infos.items() if it.stage}
    return {key for key, kind in kinds.items() if issubclass(kind, NeighbourIndicator)}


def _row_basis(train: Outputs) -> tuple[Floats, Floats]:
    """Each feature's step, and the axes along which rows vary within a class, in those steps.

    Along most of the axes a row is only a step or two from its class, which takes few bits.
    """
    some = np.arange(len(train))[:: -(-len(train) // 1000)]
    step = ROW_STEP * np.median(train.index.nearest_others(some, 1).distances)
    steps = np.minimum(step, COLUMN_STEP * train.features.std(axis=0) + step / 2**12)
    steps *= 2 if len(steps) >= WIDE else 1
    deviations = train.features / steps
    for rows in rows_by_class(train.labels):
        deviations[rows] -= deviations[rows].mean(axis=0)
    return steps.astype(np.float32), np.linalg.eigh(deviations.T @ deviations)[1].T


def _coded_rows(train: Outputs, mapped: Floats, predicted: Integers) -> dict[str, Arrays]:
    """As whole steps along those axes, from the centre of each row's class."""
    steps, axes = _row_basis(train)
    stored = {
        "axes": coded(axes.astype(np.float32), len(axes) ** 0.5 / 2**11),
        "scale": {"steps": steps},
    }
    to_steps = np.linalg.inv(decoded(stored["axes"]) * steps).astype(np.float32)
    counts = train.features @ to_steps
    classes = range(max(train.labels.max(), predicted.max()) + 1)
    centres = np.rint([counts[train.labels == at].mean(axis=0) for at in classes])
    mapped_steps = np.where(np.arange(len(mapped)) < SCALE_ROWS, 1, MAPPED_STEP)
    return stored | {
        "centres": coded(centres),
        "train_offsets": coded((counts - centres[train.labels]).T),
        "mapped_offsets": coded((mapped @ to_steps - centres[predicted]).T, mapped_steps),
    }


def _features(stored: Mapping[str, Arrays], which: str, classes: Integers) -> Floats:
    counts = decoded(stored[f"{which}_offsets"]).T + decoded(stored["centres"])[classes]
    features: Floats = counts @ (decoded(stored["axes"]) * stored["scale"]["steps"])
    return features


def _learnt_steps(path: str, learnt: Floats) -> Floats:
    """Powers of two: their multiples end in zero bits, so they stay small in a pack too."""
    is_large = learnt.size >= MANY
    if path.endswith(("whitener_", "whiteners_")):  # its inverse is as large as the deviations
        deviation = np.linalg.norm(np.linalg.inv(learnt), axis=(-2, -1), keepdims=True)
        steps = learnt.shape[-1] / deviation * (WHITENED_STEP if is_large else FINE_STEP)
    else:
        coarse = AXIS_STEP if path.endswith(("axes_", "basis_")) else COARSE_STEP
        steps = np.abs(learnt).mean(axis=-2, keepdims=True) * (coarse if is_large else FINE_STEP)
    powers: Floats = np.exp2(np.floor(np.log2(np.where(steps > 0, steps, 1))))
    return powers


def _coded_learnt(arrays: Arrays) -> dict[str, Arrays]:
    """Several indicators learn the same matrix, which is stored once, under a number."""
    stored: dict[str, Arrays] = {}
    kept: list[Array] = []
    numbers = []
    for path, array in arrays.items():
        is_rounded = array.dtype.kind == "f" and array.ndim > 1 and array.size >= FEWEST_ROUNDED
        is_rounded &= not path.endswith("spanned")  # a low-rank length is a small difference
        steps = _learnt_steps(path, array) if is_rounded else np.zeros(())
        alike = (
            (it.shape, it.dtype) == (array.shape, array.dtype)
            and np.isclose(it, array, 0, steps / 2).all()
            for it in kept
        )
        numbers.append(next((at for at, is_alike in enumerate(alike) if is_alike), len(kept)))
        if numbers[-1] == len(kept):
            stored[str(len(kept))] = coded(array, steps) if is_rounded else {"exact": array}
            kept.append(array)
    return stored | {"index": {"paths": np.array([*arrays]), "numbers": np.array(numbers)}}


def _learnt(stored: Mapping[str, Arrays]) -> Arrays:
    paths, numbers = stored["index"]["paths"].tolist(), stored["index"]["numbers"].tolist()
    kept = {at: stored[str(at)] for at in numbers}
    arrays = {at: it["exact"] if "exact" in it else decoded(it) for at, it in kept.items()}
    return {path: arrays[at] for path, at in zip(paths, numbers, strict=True)}


def _global_whitener(state: Arrays, labels: Integers) -> Floats:
    """Made of the classes' rounded one, so that its errors cancel in the relative distance."""
    sizes = np.unique(labels, return_counts=True)[1]
    between = (state["means_"] - state["mean_"]) * np.sqrt(sizes / len(labels))[:, None]
    factor = np.vstack([np.linalg.inv(state["whitener_"]), between])
    return np.linalg.inv(np.linalg.cholesky(factor.T @ factor)).T


def _class_pca(study: Study, rounded: Outputs, error: float) -> Arrays:
    """Fitted on rounded rows, each of which is off by that squared length.

    The errors tilt a component, the more the less the rows vary along it. It then holds less of a
    new row, which would raise false alarms, so it is made longer by as much as it loses.
    """
    pca = ClassPCA(**study.manifest.indicators[ClassPCA.key].settings).fit(rounded)
    subspaces = np.split(pca.components_, pca.ends_[:-1])
    for rows, axes in zip(rows_by_class(rounded.labels), subspaces, strict=True):
        outside = error * (1 - len(axes) / axes.shape[1])
        squares = len(rows) * (rounded.features[rows] @ axes.T).var(axis=0)
        axes *= np.sqrt(1 + outside / squares)[:, None]
    return pca.state()


def write_small_bank(study: Study, bank: IndicatorBank, mapped: Mapped) -> None:
    """It leaves out the large matrices that `read_small_bank` can work out from the rest."""
    stored = _coded_rows(bank.train, mapped.features, study.predicted[mapped.rows])
    stored["mapped"] = {"rows": mapped.rows.astype(np.int32)}
    ks = {fit.info.k or 0 for fit in study.fits}
    states = {each.key: each.state_for(ks) for each in bank.indicators}
    for state in states.values():
        state.pop("global_whitener_", None)
    if states[ClassPCA.key]["components_"].size > bank.train.features.size / 10:
        errors = _features(stored, "train", bank.train.labels) - bank.train.features
        states[ClassPCA.key] = {"error": np.array(np.vecdot(errors, errors).mean())}
    train = training_arrays(bank.train)
    states["train"] = {name: it[:0] if "stage" in name else it for name, it in train.items()}
    states["train"]["labels"] = bank.train.labels.astype(np.int16)
    del states["train"]["features"]
    stored |= _coded_learnt(storage.flattened(states))
    storage.write_arrays(bank_path(study), storage.flattened(stored))


def read_small_bank(study: Study) -> IndicatorBank:
    lacking = left_out(study)
    infos = {key: it for key, it in study.manifest.indicators.items() if key not in lacking}
    with storage.reading(path := bank_path(study)):
        stored = storage.grouped(storage.read_arrays(path))
        states = storage.grouped(_learnt(stored))
        labels = states["train"]["labels"].astype(int)
        features = _features(stored, "train", labels)
        train = training_rows(states["train"] | {"features": features, "labels": labels})
        if "error" in states[ClassPCA.key]:
            states[ClassPCA.key] = _class_pca(study, train, float(states[ClassPCA.key]["error"]))
        for key, info in infos.items():
            if info.base == RelativeMahalanobis.key and "whitener_" in states[key]:
                states[key]["global_whitener_"] = _global_whitener(states[key], labels)
        return IndicatorBank.restore(train, infos, states)


def read_mapped(study: Study) -> Mapped:
    with storage.reading(path := bank_path(study)):
        stored = storage.grouped(storage.read_arrays(path))
        rows = stored["mapped"]["rows"].astype(int)
        return Mapped(rows, _features(stored, "mapped", study.predicted[rows]))
