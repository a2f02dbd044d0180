"""Turns named arrays, or a program's DataFrame, Series or array, into an Arrow table."""

import math
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ood_core.base.arrays import Array
from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.inputs.options import Limits
from ood_core.inputs.tables import cells
from ood_core.inputs.tables.headers import STANDARD
from ood_core.rows.labels import are_marks, marked_labels

_WIDE = ("features", "logits", "probabilities")
ARRAY_COLUMNS = {**{key: key for key in _WIDE}, "labels": "label", "ids": "id"}


def read_arrays(path: Path, shown: str, limits: Limits) -> dict[str, Array]:
    """Any other array is read too if it has one plain value a row."""
    arrays: dict[str, Array] = {}
    with zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy").casefold(): name for name in archive.namelist()}
        if "features" not in members:
            raise ExplorerError(
                f"{shown} holds {listed(list(members)) or 'nothing'} and no features: "
                "save it with numpy.savez(file, features=..., labels=...)."
            )
        others = [key for key, name in members.items() if name.endswith(".npy")]
        for key in dict.fromkeys([*(key for key in ARRAY_COLUMNS if key in members), *others]):
            with archive.open(members[key]) as file:
                old = np.lib.format.read_magic(file) == (1, 0)
                header = np.lib.format.read_array_header_1_0
                shape, _, dtype = (header if old else np.lib.format.read_array_header_2_0)(file)
                if key not in ARRAY_COLUMNS and (
                    dtype.kind not in "fiubUSM" or shape != arrays["features"].shape[:1]
                ):
                    continue
                if dtype.hasobject:
                    kind = "str" if key in ("labels", "ids") else "float"
                    raise ExplorerError(
                        f"The {key} in {shown} are pickled objects, which are never loaded: "
                        f"save them as {key}.astype({kind})."
                    )
                count, held = math.prod(shape), sum(each.nbytes for each in arrays.values())
                limits.check(shown, rows=max(shape[:1], default=1), values=count)
                limits.check(shown, bytes=count * dtype.itemsize + held)
                file.seek(0)
                arrays[key] = np.lib.format.read_array(file, allow_pickle=False)
    return arrays


def arrays_table(arrays: dict[str, Array], shown: str) -> pa.Table:
    """The arrays of an `.npz` file as columns, without copying the large ones."""
    count = len(np.atleast_1d(arrays["features"]))
    if not arrays["features"].size:
        raise ExplorerError(f"{shown} is empty: give a table with some rows.")
    columns = {}
    for key, array in arrays.items():
        taken = f"{key}s" in arrays if key in ("label", "id") else key.casefold() in STANDARD
        if key not in ARRAY_COLUMNS and taken:
            continue
        wide = key in _WIDE
        if key == "labels" and array.dtype.kind in "fiub" and are_marks(array):
            array = marked_labels(array)
        long_axes = sum(size != 1 for size in array.shape[1:])
        if array.shape[:1] != (count,) or long_axes > wide or not array.size:
            wanted = f"({count}, {'features' if key == 'features' else 'classes'})"
            raise ExplorerError(
                f"The {key} in {shown} have shape {array.shape}: "
                f"give them shape {wanted if wide else (count,)}."
            )
        if wide and array.dtype.kind not in "fiub":
            raise ExplorerError(f"The {key} in {shown} are {array.dtype}: save them as floats.")
        flat = array.astype(array.dtype.newbyteorder("="), copy=False).ravel()
        columns[ARRAY_COLUMNS.get(key, key)] = (
            pa.FixedSizeListArray.from_arrays(flat, flat.size // count) if wide else pa.array(flat)
        )
    return pa.table(columns)


_MIXED = ("mixed-integer", "mixed")


def _frame_table(frame: pd.DataFrame) -> pa.Table:
    """An index comes along if it has a name of its own."""
    frame = frame.rename(columns=str)
    taken = {name.casefold() for name in frame.columns}
    named = all(name and str(name).casefold() not in taken for name in frame.index.names)
    for name in frame.columns[frame.dtypes == "object"]:
        column = frame[name]
        if pd.api.types.infer_dtype(column) in _MIXED and column.map(pd.api.types.is_scalar).all():
            frame[name] = column.astype("str")
    return pa.Table.from_pandas(frame, preserve_index=named)


def _row_table(row: "pd.Series[Any]", id_name: str, shown: str) -> pa.Table:
    table = _frame_table(row.to_frame().T.infer_objects())
    for name in table.column_names:
        if name.casefold() == id_name.casefold() and cells.is_rounded(table[name]):
            raise ExplorerError(
                f"{shown} is a Series of floats, which has rounded its id: "
                "give a DataFrame of one row, such as table.iloc[[0]]."
            )
    return table


def _dict_table(given: Mapping[str, Any], shown: str) -> pa.Table:
    from ood_core.inputs.batches.parts import plain

    arrays = {
        str(key): np.asarray(plain(value)) for key, value in given.items() if value is not None
    }
    if "features" not in arrays:  # columns by name
        return pa.table({k: list(v) if v.ndim > 1 else v for k, v in arrays.items()})
    features = arrays["features"]
    if features.dtype == object and features.ndim == 1:  # a DataFrame's column of lists
        arrays["features"] = np.array(features.tolist())
    if arrays["features"].ndim == 1:  # one row
        arrays = {key: array[None] for key, array in arrays.items()}
    count = len(np.atleast_1d(arrays["features"]))
    kept = {k: v for k, v in arrays.items() if k in ARRAY_COLUMNS or v.shape == (count,)}
    return arrays_table(kept, shown)


def memory_table(rows: Any, shown: str, id_name: str) -> pa.Table:
    from ood_core.inputs.batches.parts import plain  # a file is read without Pillow
    from ood_core.inputs.batches.streams import as_arrays, is_of_torch

    if isinstance(rows, pa.Table):
        return rows
    try:
        is_pair = isinstance(rows, tuple) and len(rows) == 2 and np.ndim(plain(rows[0])) == 2
        if is_pair and isinstance(rows[0], pd.DataFrame):  # scikit-learn's X and y
            return _frame_table(rows[0].assign(label=np.asarray(rows[1]).ravel()))
        if is_pair or is_of_torch(rows):
            rows = as_arrays(rows, shown)
        if isinstance(rows, pd.Series):
            return _row_table(rows, id_name, shown)
        if isinstance(rows, pd.DataFrame):
            return _frame_table(rows)
        return _dict_table(rows if isinstance(rows, Mapping) else {"features": rows}, shown)
    except (pa.ArrowException, KeyError, ValueError, TypeError, OverflowError) as error:
        raise ExplorerError(
            f"{shown} cannot be read: give a path, a DataFrame with one type a column, "
            "an array of features, or a dict of features, labels and logits."
        ) from error
