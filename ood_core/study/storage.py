"""A study's files: reading and writing each one. `writing` changes the folder as a whole."""

import json
import re
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ood_core.base.arrays import Array
from ood_core.base.atomic import replacing
from ood_core.base.errors import ExplorerError
from ood_core.study.manifest import FORMAT_VERSION, Manifest
from ood_core.study.squeezed_arrays import unsqueezed

MANIFEST = "study.json"
PART = re.compile(r"(?:view|layouts|scoring)-([0-9a-f]{8})")
_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6)  # seconds
T = TypeVar("T")
_READ_ERRORS = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    EOFError,
    NotImplementedError,
    zipfile.BadZipFile,
    zlib.error,
    pa.ArrowException,
    ExplorerError,
)


class DamagedStudyError(ExplorerError):
    pass


def part_folder(folder: Path, manifest: Manifest, part: str) -> Path:
    return folder / f"{part}-{manifest.build}"


def rebuilt_error(folder: Path) -> DamagedStudyError:
    return DamagedStudyError(
        f"The study in {folder} has been built again meanwhile: open it, and try once more."
    )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a damaged file makes a library raise into one sentence."""
    try:
        yield
    except DamagedStudyError:
        raise
    except _READ_ERRORS as error:
        folder, part = path.parent.parent, PART.fullmatch(path.parent.name)
        if part and current_build(folder) not in (None, part[1]):
            raise rebuilt_error(folder) from error
        raise DamagedStudyError(
            f"The study's file {path} is missing or damaged: "
            "restore it from a copy, or build the study again."
        ) from error


def _patiently(act: Callable[[], T]) -> T:
    """Windows refuses to rename onto a file that is being read, and to read it just then."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return act()
        time.sleep(pause)
    return act()


def manifest_bytes(folder: Path) -> bytes:
    return _patiently((folder / MANIFEST).read_bytes)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    with reading(path):
        stored = json.loads(manifest_bytes(folder))
        newer = stored["format_version"] > FORMAT_VERSION
    if newer:
        raise ExplorerError(
            f"The study in {folder} has format {stored['format_version']}, and this version reads "
            f"up to format {FORMAT_VERSION}: upgrade OOD Explorer to open it."
        )
    with reading(path):
        return Manifest.model_validate(stored)


def current_build(folder: Path) -> str | None:
    """The build that `study.json` names, even if the rest of it is damaged."""
    with suppress(*_READ_ERRORS):
        build = json.loads(manifest_bytes(folder))["build"]
        return str(build) if re.fullmatch("[0-9a-f]{8}", build) else None
    return None


def check_build(folder: Path, build: str) -> None:
    if current_build(folder) != build:
        raise rebuilt_error(folder)


def write_record(folder: Path, record: Mapping[str, Any]) -> None:
    def write() -> None:
        with replacing(folder / MANIFEST) as partial:
            partial.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")

    _patiently(write)


def read_arrays(path: Path) -> dict[str, Array]:
    with reading(path), path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        return unsqueezed(stored)


def write_arrays(path: Path, arrays: Mapping[str, Array], compress: bool = True) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        (np.savez_compressed if compress else np.savez)(file, allow_pickle=False, **arrays)


def flattened(groups: Mapping[str, Mapping[str, Array]]) -> dict[str, Array]:
    """Several things' arrays, named `<thing>/<array>` to share one file."""
    return {f"{key}/{name}": groups[key][name] for key in groups for name in groups[key]}


def grouped(arrays: Mapping[str, Array]) -> dict[str, dict[str, Array]]:
    groups: dict[str, dict[str, Array]] = {}
    for path, array in arrays.items():
        key, _, name = path.partition("/")
        groups.setdefault(key, {})[name] = array
    return groups


def read_table(path: Path) -> pd.DataFrame:
    with reading(path), pq.ParquetFile(path, page_checksum_verification=True) as file:
        table: pd.DataFrame = file.read().to_pandas()
        return table


def write_table(path: Path, table: pd.DataFrame, effort: int | None = None) -> None:
    floats = [str(name) for name, dtype in table.dtypes.items() if dtype.kind == "f"]
    rising = [name for name in ("position",) if table.dtypes.get(name) == np.int32]
    with replacing(path) as partial:
        pq.write_table(
            pa.Table.from_pandas(table, preserve_index=False),
            partial,
            compression="zstd",
            compression_level=effort,
            write_page_checksum=True,
            use_dictionary=list(table.select_dtypes("category")),
            use_byte_stream_split=floats or False,
            column_encoding=dict.fromkeys(rising, "DELTA_BINARY_PACKED") or None,
        )
