"""The `view` part of a study: all that the pages need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ood_core.arrays import Array, Floats, Integers, Mask, ScoreTable
from ood_core.combinations import COMBINATIONS, POOLED, Combination
from ood_core.combinations.fisher import FisherSum
from ood_core.combinations.fitting import Fit, FitRows, fit_combinations
from ood_core.decision.calibration import Calibration
from ood_core.decision.strata import Columns
from ood_core.rows.digests import Digests, unit_digests
from ood_core.rows.roles import Role, one_of_each
from ood_core.rows.sets import IN_SET, SetKind
from ood_core.study import storage
from ood_core.study.manifest import Manifest

SCORE = "score_"
GROUP = "group"  # a column only of studies that have groups
TEXT = "text"  # and of those that have sentences
SHOWN_NEIGHBOURS = 10
BATCH_ROWS = 8192
TRAIN_COLUMNS = ["id", "label", "digest", "position", "picture"]
ROW_COLUMNS = [*TRAIN_COLUMNS, "set", "role", "predicted", "confidence"]


@dataclass(frozen=True)
class Neighbourhoods:
    """Each row's nearest training rows."""

    rows: Integers  # (n, 10), nearest first, as row numbers of the training table
    distances: Floats  # (n, 10), as multiples of the iD rows' median distance to their nearest
    classes: Integers  # (n, 50), the classes of the fifty nearest, sorted by class


def write_view(
    folder: Path,
    rows: pd.DataFrame,
    train: pd.DataFrame,
    neighbourhoods: Neighbourhoods,
    fits: Sequence[Fit],
) -> None:
    storage.write_table(folder / "rows.parquet", rows)
    storage.write_table(folder / "train.parquet", train)
    storage.write_arrays(folder / "neighbours.npz", vars(neighbourhoods))
    write_fits(folder, fits)


def write_fits(folder: Path, fits: Sequence[Fit]) -> None:
    states = {str(number): fit.combiner.state() for number, fit in enumerate(fits)}
    storage.write_arrays(folder / "fits.npz", storage.flattened(states))


def read_rows(folder: Path, manifest: Manifest) -> pd.DataFrame:
    path = folder / "rows.parquet"
    rows = storage.read_table(path)
    with storage.reading(path):
        if missing := {*ROW_COLUMNS, *(SCORE + key for key in manifest.indicators)} - set(rows):
            raise KeyError(missing)
        if list(rows["set"].cat.categories) != [info.name for info in manifest.sets]:
            raise ValueError("The sets are not those of the manifest.")
        if not rows["predicted"].between(0, len(manifest.classes) - 1).all():
            raise ValueError("The classes are not those of the manifest.")
    return rows


def score_table(rows: pd.DataFrame) -> ScoreTable:
    columns = (column for column in rows.columns if column.startswith(SCORE))
    return {column.removeprefix(SCORE): rows[column].to_numpy() for column in columns}


def units(rows: pd.DataFrame) -> Digests:
    groups = rows[GROUP].to_numpy() if GROUP in rows else None
    return unit_digests(rows["digest"].to_numpy(), groups)


def speaks_for_group(rows: pd.DataFrame) -> Mask:
    """One row of each group in each set."""
    speaking = np.zeros(len(rows), bool)
    for own in rows.groupby("set", observed=True).indices.values():
        part = rows.iloc[own]
        speaking[own[one_of_each(units(part), part["digest"].to_numpy())]] = True
    return speaking


def calibration(rows: pd.DataFrame, grouped: bool, columns: Columns) -> Calibration:
    """Of the rows with that role. If they are grouped, one row stands for each group.

    `columns` are the whole study's, in which the index of `rows` gives their places.
    """
    if grouped:
        rows = rows.iloc[one_of_each(units(rows), rows["digest"].to_numpy())]
    places = rows.index.to_numpy()
    return Calibration(score_table(rows), grouped, lambda name: columns(name)[places])


def read_calibration(folder: Path, grouped: bool, columns: Columns) -> Calibration:
    """The calibration rows are iD rows, which come first, so the rest is not read."""
    path, kept, masks = folder / "rows.parquet", [], []
    with storage.reading(path), pq.ParquetFile(path, page_checksum_verification=True) as file:
        wanted = [name for name in file.schema_arrow.names if name.startswith(SCORE)]
        wanted += ["digest", GROUP] if grouped else []
        for batch in file.iter_batches(BATCH_ROWS, columns=["set", "role", *wanted]):
            masks.append(batch["role"].to_numpy() == Role.CALIBRATION)
            kept.append(batch.filter(masks[-1]).select(wanted))
            if batch["set"][-1].as_py() != IN_SET:
                break
        rows = pa.Table.from_batches(kept).to_pandas()
        return calibration(rows.set_axis(np.flatnonzero(np.concatenate(masks))), grouped, columns)


def read_train(folder: Path) -> pd.DataFrame:
    path = folder / "train.parquet"
    with storage.reading(path):
        table = storage.read_table(path)
        return table[[*TRAIN_COLUMNS, *sorted({GROUP, TEXT} & set(table))]]


def read_neighbourhoods(folder: Path) -> Neighbourhoods:
    path = folder / "neighbours.npz"
    with storage.reading(path):
        return Neighbourhoods(**storage.read_arrays(path))


def restored_fits(manifest: Manifest, arrays: Mapping[str, Array]) -> list[Fit]:
    """Those of the combinations that this version knows."""
    states, fits = storage.grouped(arrays), []
    for number, info in enumerate(manifest.fits):
        if unknown := set(info.members) - set(manifest.indicators):
            raise KeyError(unknown)
        if info.detector in COMBINATIONS:
            state, combiner = states[str(number)], COMBINATIONS[info.detector].combiner()
            if info.detector in POOLED.values() and "reference_" in state:
                combiner = FisherSum()  # as those were stored before they had guards
            combiner.load_state(state)
            fits.append(Fit(info, combiner))
    return fits


def fitted_afresh(
    manifest: Manifest, rows: pd.DataFrame, combinations: Sequence[Combination]
) -> list[Fit]:
    """From a finished study's own rows, which hold no FGSM proxies."""
    rows = rows[rows["role"] <= Role.CHOICES]

    def fit_rows(name: str) -> FitRows:
        own = rows[rows["set"] == name]
        return FitRows.of(score_table(own), own["role"].to_numpy())

    oods = {info: fit_rows(info.name) for info in manifest.sets if info.kind is SetKind.OOD}
    return fit_combinations(manifest.indicators, fit_rows(IN_SET), oods, combinations=combinations)


def read_fits(folder: Path, manifest: Manifest) -> list[Fit]:
    with storage.reading(path := folder / "fits.npz"):
        return restored_fits(manifest, storage.read_arrays(path))
