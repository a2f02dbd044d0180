"""A backbone's features of a study's own rows. They take minutes, so the cache keeps them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from ood_core.base.arrays import Floats, Integers
from ood_core.base.errors import ExplorerError
from ood_core.base.folders import cache_folder
from ood_core.base.progress import Progress, silent
from ood_core.inputs.pictures.lookup import absent_sets, picture, pictured_sets, recorded_range
from ood_core.inputs.pictures.records import ModelSpec
from ood_core.scoring.backbone import Backbone, BackboneRecord
from ood_core.study import storage
from ood_core.study.stored import sentences_of
from ood_core.study.study import Study

FOR_PICTURES = ("timm/resnet18.a1_in1k", "facebook/dinov2-small")  # the default, then a slower one
FOR_SENTENCES = (
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/all-MiniLM-L6-v2",
)
TRAINING_ROWS = 5000
SMALL, ENLARGED = 64, 96  # pixels: a small picture gains nothing from a backbone's usual size


@dataclass(frozen=True, eq=False)
class Opinion:
    record: BackboneRecord
    train_rows: Integers  # the sample that it has read
    train: Floats
    rows: Floats


def backbones(study: Study) -> tuple[str, ...]:
    """Those to suggest. There are none unless every row's picture or sentence is at hand."""
    if study.has_sentences:
        return FOR_SENTENCES
    is_pictured = len(pictured_sets(study)) == len(study.manifest.sets) and not absent_sets(study)
    return FOR_PICTURES if is_pictured and picture(study, 0, train=True) else ()


def _cached(study: Study, model: str) -> Path:
    name = hashlib.sha256(model.encode()).hexdigest()[:16]
    return cache_folder() / "opinions" / f"{study.manifest.build}-{name}.npz"


def has_opinion(study: Study, model: str) -> bool:
    return _cached(study, model).exists()


def _inputs(study: Study, table: pd.DataFrame, rows: Integers, train: bool) -> list[Any]:
    if study.has_sentences:
        return sentences_of(table.iloc[rows], study.manifest)
    found = [
        Path(path) if path and Path(path).is_file() else picture(study, row, train)
        for row, path in zip(rows.tolist(), table["picture"].iloc[rows], strict=True)
    ]
    if lacking := [row for row, each in zip(rows, found, strict=True) if each is None]:
        raise ExplorerError(
            f"A second opinion takes every picture, and {len(lacking):,} cannot be found, such as "
            f"that of {table['id'].iat[lacking[0]]}: put them back."
        )
    return found


def _record(study: Study, model: str) -> BackboneRecord:
    first: Image.Image | None = None if study.has_sentences else picture(study, 0)
    # Only a convolutional network is sure to take another size.
    is_small = first is not None and max(first.size) <= SMALL and "resnet" in model
    spec = ModelSpec(model=model, size=(ENLARGED, ENLARGED) if is_small else None).anchored()
    return BackboneRecord(spec=spec, of_text=study.has_sentences, pixel_range=recorded_range(study))


def _ask(study: Study, model: str, progress: Progress) -> None:
    added = study.manifest.added_to_training
    sample = np.random.default_rng(0).permutation(len(study.train_rows) - added)[:TRAINING_ROWS]
    inputs: Sequence[Any] = [
        *_inputs(study, study.train_rows, sample, train=True),
        *_inputs(study, study.rows, np.arange(len(study)), train=False),
    ]
    backbone = Backbone(_record(study, model), progress)
    arrays = {
        "record": np.array(backbone.record.model_dump_json()),
        "train_rows": sample,
        "features": backbone.features(inputs, progress),
    }
    storage.write_arrays(_cached(study, model), arrays, compress=False)


def second_opinion(study: Study, model: str, progress: Progress = silent) -> Opinion:
    if not backbones(study):
        raise ExplorerError(
            f"A second opinion takes the pictures or sentences of {study.name}, which are not at "
            "hand: do without it."
        )
    if not has_opinion(study, model):
        _ask(study, model, progress)
    arrays = storage.read_arrays(_cached(study, model))
    train, rows = np.split(arrays["features"], [len(arrays["train_rows"])])
    record = BackboneRecord.model_validate_json(str(arrays["record"]))
    return Opinion(record, arrays["train_rows"], train, rows)
