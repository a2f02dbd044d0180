"""What a new study would cost the one that is already in its folder."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ood_core.errors import ExplorerError
from ood_core.names import listed
from ood_core.rows.digests import Digests
from ood_core.study import storage, view_part, writing
from ood_core.study.manifest import Manifest
from ood_core.study.marks import MARKS_FILE, read_marks

TRAINING_FILE = "training_file"  # in a study's provenance: a digest of its path
OVERWRITE = "add --overwrite (in Python, overwrite=True)"


@dataclass(frozen=True, eq=False)
class Successor:
    """What is known of a study before it is written."""

    provenance: Mapping[str, Any]
    train: Digests
    rows: Digests
    sources: Collection[str]  # the files that it reads afresh
    indicators: Collection[str]
    keeps_judge: Callable[[Manifest], bool]


def training_file(source: object) -> dict[str, str]:
    if not isinstance(source, Path):
        return {}
    return {TRAINING_FILE: hashlib.sha256(bytes(source.resolve())).hexdigest()[:16]}


def copy_of(folder: Path, manifest: Manifest, keeps_judge: Callable[[Manifest], bool]) -> Successor:
    """A study with that manifest, and the rows of the one in `folder`."""
    view = storage.part_folder(folder, manifest, "view")
    train, rows = (storage.read_table(view / f"{name}.parquet") for name in ("train", "rows"))
    digests = train["digest"].to_numpy(), rows["digest"].to_numpy()
    return Successor(manifest.provenance, *digests, (), manifest.indicators, keeps_judge)


def _origin(provenance: Mapping[str, Any]) -> tuple[object, ...]:
    records = (each for each in provenance.values() if isinstance(each, dict) and "spec" in each)
    model = next((Path(str(record["spec"].get("model"))).name for record in records), None)
    return model, provenance.get("recipe"), provenance.get("improved", {}).get("from")


def _mostly_among(table: pd.DataFrame, digests: Digests) -> bool:
    return bool(table["digest"].isin(digests).mean() >= 0.5)


def _losses(folder: Path, old: Manifest, rows: pd.DataFrame, new: Successor) -> Iterator[str]:
    every = np.concatenate([new.train, new.rows])
    for info in old.sets:
        own = rows[rows["set"] == info.name]
        if info.source not in new.sources and not _mostly_among(own, every):
            yield f"its rows from {info.source or info.name}"
    given = [key for key, info in old.indicators.items() if info.is_given]
    if scores := [key for key in given if key not in new.indicators]:
        yield f"your score {listed(scores)}"
    marked = rows[rows["id"].isin(list(read_marks(folder / MARKS_FILE)))]
    if gone := int((~marked["digest"].isin(new.rows)).sum()):
        yield f"{gone:,} of its marks"
    if not new.keeps_judge(old):
        yield f"its saved judge, {old.judge.detector}{old.judge.per_words}"


def check_replaceable(folder: Path, new: Successor, overwrite: bool) -> Manifest | None:
    """Refuse to lose anything without `overwrite`. Returns the old study's manifest, if `new` is
    that study again: the same model, on the same training file or mostly the same training rows.
    """
    writing.check_writable(folder)
    try:
        old = storage.read_manifest(folder)
        view = storage.part_folder(folder, old, "view")
        train, rows = view_part.read_train(view), view_part.read_rows(view, old)
    except storage.DamagedStudyError:  # there is none, or building again is its repair
        return None
    same_file = old.provenance.get(TRAINING_FILE, "") == new.provenance.get(TRAINING_FILE)
    is_again = _origin(old.provenance) == _origin(new.provenance) and (
        same_file or _mostly_among(train, np.concatenate([new.train, new.rows]))
    )
    if overwrite:
        return old if is_again else None
    fix = f"name another folder, or {OVERWRITE}"
    if not is_again:
        raise ExplorerError(f"{folder} holds another study, which would be lost: {fix}.")
    if lost := list(_losses(folder, old, rows, new)):
        raise ExplorerError(f"The study in {folder} would lose {'; and '.join(lost)}: {fix}.")
    return old
