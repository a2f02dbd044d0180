"""The `view` part of a study: all that the pages need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pandas.api.types import is_bool_dtype, is_integer_dtype, is_numeric_dtype, is_string_dtype

from ood_core.base.arrays import Array, Floats, Integers, Mask, ScoreTable
from ood_core.base.atomic import replacing
from ood_core.base.names import caseless
from ood_core.detectors.combinations import COMBINATIONS, POOLED
from ood_core.detectors.combinations.fitting import Fit
from ood_core.detectors.combinations.simple import FisherSum
from ood_core.judging.calibration import Calibration
from ood_core.judging.strata import Columns
from ood_core.rows.roles import Digests, Role, digest_names, numbered, one_of_each, unit_digests
from ood_core.rows.sets import IN_SET, RowSet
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

    def take(self, rows: slice) -> "Neighbourhoods":
        return Neighbourhoods(self.rows[rows], self.distances[rows], self.classes[rows])


def in_half(distances: Floats) -> Floats:
    """As they are stored."""
    return np.minimum(distances, np.finfo(np.float16).max).astype(np.float16)


def write_view(folder: Path, rows: pd.DataFrame, train: pd.DataFrame, near: Neighbourhoods) -> None:
    storage.write_table(folder / "rows.parquet", rows)
    storage.write_table(folder / "train.parquet", train)
    storage.write_arrays(folder / "neighbours.npz", vars(near))


def write_fits(folder: Path, fits: Sequence[Fit]) -> None:
    states = {str(number): fit.combiner.state() for number, fit in enumerate(fits)}
    storage.write_arrays(folder / "fits.npz", storage.flattened(states))


def _identified(path: Path) -> pd.DataFrame:
    """A shipped study leaves out ids that are the rows' digests."""
    table = storage.read_table(path)
    if "id" not in table:
        with storage.reading(path):
            table.insert(0, "id", numbered(digest_names(table["digest"].to_numpy())))
    return table


def read_rows(folder: Path, manifest: Manifest) -> pd.DataFrame:
    path = folder / "rows.parquet"
    rows = _identified(path)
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


def calibrating(rows: pd.DataFrame, grouped: bool) -> pd.DataFrame:
    """Of the rows with that role. If they are grouped, one row stands for each group."""
    return rows.iloc[one_of_each(units(rows), rows["digest"].to_numpy())] if grouped else rows


def calibration(rows: pd.DataFrame, grouped: bool, columns: Columns) -> Calibration:
    """`columns` are the whole study's, in which the index of `rows` gives their places."""
    rows = calibrating(rows, grouped)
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
        table = _identified(path)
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


def read_fits(folder: Path, manifest: Manifest) -> list[Fit]:
    with storage.reading(path := folder / "fits.npz"):
        return restored_fits(manifest, storage.read_arrays(path))


METADATA_FILE = "metadata.parquet"


def _stacked(parts: "list[pd.Series[Any]]", rows: int) -> "pd.Series[Any]":
    """One column from the sets that have it. It is text if they disagree on its type."""
    parts = [part for part in parts if part.notna().any()] or parts[:1]
    kinds = {part.cat.categories.dtype if part.dtype == "category" else None for part in parts}
    if len(kinds) == 1 and parts[0].dtype == "category":  # each set has its own categories
        return pd.concat(parts).astype("category").reindex(range(rows))
    if any(part.dtype != parts[0].dtype for part in parts):
        parts = [part for part in parts if not part.isin(["NA"]).all()] or parts  # R's gaps
        numbers = all(is_numeric_dtype(part) and not is_bool_dtype(part) for part in parts)
        if not (numbers or all(part.dtype.kind == "M" for part in parts)):
            parts = [part.astype("str") for part in parts]
    column = pd.concat(parts)
    if len(column) < rows and (is_integer_dtype(column) or is_bool_dtype(column)):
        column = column.convert_dtypes()  # or gaps would turn them into floats
    return (column.astype("str") if column.dtype == object else column).reindex(range(rows))


def _in_one_case(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """`HULL` becomes the commoner `Hull`. Values that hardly repeat may be ids, and are kept."""
    kind = column.cat.categories if column.dtype == "category" else column
    if not is_string_dtype(kind) or 2 * len(counts := column.value_counts()) > column.count():
        return column
    usual: dict[str, str] = {}
    spelling = {value: usual.setdefault(caseless(value), value) for value in counts.index}
    if len(usual) == len(spelling):
        return column
    respelt = column.map(spelling)
    return respelt.astype("category") if column.dtype == "category" else respelt


def write_metadata(folder: Path, sets: Sequence[RowSet]) -> None:
    parts: dict[str, list[pd.Series[Any]]] = {}
    first = 0
    for rows in sets:
        for name, column in () if rows.metadata is None else rows.metadata.items():
            parts.setdefault(str(name), []).append(column.set_axis(range(first, first + len(rows))))
        first += len(rows)
    if parts:
        columns = {name: _in_one_case(_stacked(each, first)) for name, each in parts.items()}
        storage.write_table(folder / METADATA_FILE, pd.DataFrame(columns))


def read_metadata(folder: Path, rows: int) -> pd.DataFrame:
    path = folder / METADATA_FILE
    if not path.exists():
        return pd.DataFrame(index=pd.RangeIndex(rows))
    table = storage.read_table(path)
    with storage.reading(path):
        return table.set_axis(pd.RangeIndex(rows))


THUMBNAILS_FILE = "thumbnails.parquet"
GROUP_ROWS = 256  # read to find one


def write_thumbnails(folder: Path, sets: Sequence[RowSet], others: Mapping[int, bytes]) -> None:
    """`others` are those that the sets do not bring, such as the training rows'."""
    pictures = dict(others)
    for rows in sets:
        pictures.update(rows.thumbnails)
    if not pictures:
        return
    digests = sorted(pictures)
    files = pa.array([pictures[digest] for digest in digests], pa.large_binary())
    table = pa.table({"digest": pa.array(digests, pa.uint64()), "file": files})
    with replacing(folder / THUMBNAILS_FILE) as partial:
        settings = {"compression": "zstd", "use_dictionary": False, "write_statistics": ["digest"]}
        pq.write_table(table, partial, row_group_size=GROUP_ROWS, **settings)


def read_thumbnails(folder: Path, only: int | None = None) -> dict[int, bytes]:
    """All of them, or that of one digest."""
    path = folder / THUMBNAILS_FILE
    if not path.exists():
        return {}
    wanted = None if only is None else [("digest", "=", pa.scalar(only, pa.uint64()))]
    with storage.reading(path):
        table = pq.read_table(path, filters=wanted)
        return dict(zip(table["digest"].to_pylist(), table["file"].to_pylist(), strict=True))
