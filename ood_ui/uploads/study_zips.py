"""A study as one zip file, and back again from a zip file that nobody vouches for."""

import io
import re
import shutil
import zipfile
from pathlib import Path, PureWindowsPath

import pyarrow.compute as pc
import pyarrow.parquet as pq

from ood_core.analysis.blind_spots import BlindSpots
from ood_core.analysis.reasons import explain_row
from ood_core.base.errors import ExplorerError
from ood_core.rows.sets import IN_SET
from ood_core.study import storage
from ood_core.study.manifest import FORMAT_VERSION
from ood_core.study.study import Study
from ood_core.workflows.export import export
from ood_ui.uploads.keeping import MANIFEST_BYTES, MOST_ZIP_ENTRIES, UNPACKED_BYTES

_OF_A_STUDY = re.compile(
    r"study\.json|marks\.csv|(view|layouts|scoring)-[0-9a-f]{8}/[a-z]{1,30}\.(npz|parquet)"
)
_USUAL_PACKING = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # others unpack without a bound
_INSTEAD = "zip a study of fewer rows"


class _RefusalError(Exception):
    """Finishes a sentence that starts with the file's name."""


def pack(study: Study, name: str) -> bytes:
    """Unzipped, it is a folder called `name` that every command takes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(study.folder.rglob("*")):
            if _OF_A_STUDY.fullmatch(within := path.relative_to(study.folder).as_posix()):
                archive.write(path, f"{name}/{within}")
    return buffer.getvalue()


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise _RefusalError(f"unpacks to more than the limit of {limit / 1e6:,.0f} MB: {_INSTEAD}")


def _entries(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    entries = archive.infolist()
    if len(entries) > MOST_ZIP_ENTRIES:
        raise _RefusalError(f"holds over {MOST_ZIP_ENTRIES:,} files: zip the study's folder alone")
    if any(each.compress_type not in _USUAL_PACKING or each.flag_bits & 1 for each in entries):
        raise _RefusalError("is encrypted or unusually compressed: make an ordinary zip file")
    return entries


def _wanted(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """The study's own files, by their paths in its folder. No other file is ever unpacked."""
    paths = {PureWindowsPath(each.filename): each for each in _entries(archive)}  # either slash
    if any(path.anchor or ".." in path.parts for path in paths):
        raise _RefusalError("holds a path that leads out of its folder: zip the study again")
    roots = [path.parent for path in paths if path.name == storage.MANIFEST]
    if len(roots) != 1:
        raise _RefusalError(
            "holds several studies: zip one at a time"
            if roots
            else f"holds no {storage.MANIFEST}: give a study's zip file, or unzip it if it holds "
            "tables"
        )
    inside = {
        path.relative_to(roots[0]).as_posix(): entry
        for path, entry in paths.items()
        if path.is_relative_to(roots[0])
    }
    return {path: entry for path, entry in inside.items() if _OF_A_STUDY.fullmatch(path)}


def _table_bytes(path: Path, limit: int) -> int:
    footer = pq.read_metadata(path)
    groups = [footer.row_group(at) for at in range(footer.num_row_groups)]
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
    size = sum(max(8 * chunk.num_values, chunk.total_uncompressed_size) for chunk in chunks)
    _check_size(size, limit)
    # A long text is stored once, however many rows repeat it.
    texts = [column.path for column in footer.schema if column.physical_type == "BYTE_ARRAY"]
    with pq.ParquetFile(path, read_dictionary=texts) as file:
        for batch in file.iter_batches(columns=texts):
            for column in batch.columns:
                size += pc.binary_length(column.dictionary).take(column.indices).sum().as_py() or 0
    return int(size)


def _bytes_in_memory(path: Path, limit: int) -> int:
    """Both of a study's formats are compressed in their turn."""
    if path.suffix == ".parquet":
        return _table_bytes(path, limit)
    with zipfile.ZipFile(path) as arrays:
        return sum(entry.file_size for entry in _entries(arrays))


def _extract(source: Path, folder: Path, limit: int) -> None:
    with zipfile.ZipFile(source) as archive:
        wanted = _wanted(archive)
        # zipfile stops at the size that an entry declares, so these sums can be relied on.
        _check_size(sum(entry.file_size for entry in wanted.values()), limit)
        _check_size(wanted[storage.MANIFEST].file_size, MANIFEST_BYTES)
        for path, entry in wanted.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(entry) as packed, (folder / path).open("wb") as file:
                shutil.copyfileobj(packed, file)
    total = 0
    for file_path in folder.glob("*/*"):
        total += _bytes_in_memory(file_path, limit)
        _check_size(total, limit)


def _opened(folder: Path) -> Study:
    """Read all that the pages will, so that damage shows here and not on one of them."""
    try:
        storage.read_manifest(folder)
    except storage.DamagedStudyError:
        raise
    except ExplorerError as error:
        raise _RefusalError(
            f"is newer than format {FORMAT_VERSION}: upgrade OOD Explorer"
        ) from error
    study = Study(folder, trusted=False)
    near, classes = study.neighbourhoods, len(study.classes)
    ranges = [
        (study.predicted, classes),
        (near.classes, classes),
        (near.rows, len(study.train_rows)),
    ]
    if not (
        all(len(part) == len(study) and 0 <= part.min() <= part.max() < end for part, end in ranges)
        and study.manifest.sets[0].name == IN_SET
        and [study.layout(name) for name in study.projections]
    ):
        raise ValueError("Its parts do not agree.")
    export(study)
    explain_row(study, study.manifest.judge, len(study) - 1)
    BlindSpots(study).record()
    return study


def unpack(source: Path, folder: Path, limit: int = UNPACKED_BYTES) -> Study:
    """Open a zipped study in the new `folder`, untrusted. A refusal leaves no folder."""
    folder.mkdir()
    try:
        _extract(source, folder, limit)
        return _opened(folder)
    except Exception as error:  # a made-up file can make a library raise anything
        shutil.rmtree(folder)
        damaged = "is damaged, or is not a zipped study: download or zip the study again"
        reason = error if isinstance(error, _RefusalError) else damaged
        raise ExplorerError(f"{source.name} {reason}.") from error
