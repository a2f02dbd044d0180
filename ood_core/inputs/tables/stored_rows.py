"""A study's rows as the table that they came from, in its own units."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ood_core.base.arrays import Floats, Integers
from ood_core.base.errors import ExplorerError
from ood_core.base.names import counterparts
from ood_core.detectors.indicators.joint_energy import JointEnergy
from ood_core.inputs.tables.shape import TableShape
from ood_core.judging.strata import as_text
from ood_core.rows.measures import EMPTY_CELLS
from ood_core.rows.outputs import Head
from ood_core.rows.sets import RowSet
from ood_core.study.cache import per_study
from ood_core.study.scoring_part import read_row_features, read_training_rows
from ood_core.study.study import Study

DIGITS = {"float32": 6, "float64": 12}  # that come back from standardised features


def with_gaps_named(rows: RowSet, numbers: Floats, shape: TableShape) -> RowSet:
    if not (has := (gaps := np.isnan(numbers)).any(axis=1)).any():
        return rows
    patterns, places = np.unique(gaps[has], axis=0, return_inverse=True)
    names = np.array(shape.features[: shape.numeric])
    words = np.array([", ".join(names[pattern]) for pattern in patterns], object)
    column = pd.Series(words[places], np.flatnonzero(has), "str").reindex(range(len(rows)))
    return replace(rows, metadata=pd.DataFrame(rows.metadata).assign(**{EMPTY_CELLS: column}))


def own_units(features: Floats, shape: TableShape) -> Floats:
    """The numeric columns, without the rounding errors of their scale: a 1 must stay a 1."""
    numbers = features[:, : shape.numeric].astype(np.float64)
    if not shape.scale:
        return numbers
    centres, offsets = np.array(shape.scale.centres), numbers * np.array(shape.scale.spreads)
    size = np.maximum(np.abs(offsets), shape.scale.spreads)
    steps = 10 ** (DIGITS[shape.precision] - np.ceil(np.log10(size)))
    return np.round((centres + offsets) * steps) / steps


@per_study
def _features(study: Study, train: bool) -> Floats:
    if not (part := study.part("scoring")).exists():
        raise ExplorerError(
            f"{study.name} has no features, since its scoring folder was left out: "
            "put that back, or build the study again."
        )
    return read_training_rows(part).features if train else read_row_features(part)


def _restore_coded(table: pd.DataFrame, features: Floats, shape: TableShape) -> None:
    """Training rows have no metadata, so only their common categories and gaps are known."""
    for name in shape.categories:
        table[name] = pd.Series(index=table.index, dtype="str")
    for at, level in enumerate(shape.coding.levels if shape.coding else (), shape.numeric):
        name = shape.features[level.column]
        cell = np.nan if level.code is None else shape.categories[name][level.code]
        table.loc[features[:, at] == 1, name] = cell


def cells_of(shape: TableShape, features: Floats, metadata: pd.DataFrame) -> pd.DataFrame:
    """The columns that are features, with the gaps and categories that their `metadata` has."""
    names = list(shape.features[: shape.numeric])
    table = pd.DataFrame(own_units(features, shape), columns=names)
    if EMPTY_CELLS in metadata:
        empty = as_text(metadata[EMPTY_CELLS])
        lacks = [[f", {it}, " in f", {gaps}, " for it in names] for gaps in empty.categories]
        table = table.mask(np.array(lacks)[empty.codes])
    for name, own in zip(
        shape.categories, counterparts(shape.categories, [*metadata]), strict=True
    ):
        table[name] = pd.Series(np.asarray(as_text(metadata[own])), dtype="str")
    return table


def stored_cells(
    study: Study, shape: TableShape, rows: Integers, train: bool = False
) -> pd.DataFrame:
    features = _features(study, train)[rows]
    if not shape.features:
        return pd.DataFrame({shape.feature_list or "features": list(own_units(features, shape))})
    if not train:
        return cells_of(shape, features, study.metadata.iloc[rows])
    table = pd.DataFrame(own_units(features, shape), columns=list(shape.features[: shape.numeric]))
    _restore_coded(table, features, shape)
    return table


def with_logits(table: pd.DataFrame, shape: TableShape, logits: Floats) -> pd.DataFrame:
    """If the study's tables bring their own."""
    own = {f"logit_{key}": logits[:, at] for at, key in enumerate(shape.logits)}
    return table.join(pd.DataFrame(own, table.index))


def stored_logits(study: Study, rows: Integers, head: Head | None, train: bool = False) -> Floats:
    """A study keeps none, so those of a table that had its own are made up to fit."""
    if head:
        return head(_features(study, train)[rows])
    count = len(study.manifest.labels or study.classes)
    if train or not (study.has_classes or JointEnergy.key in study.detectors):
        return np.zeros((len(rows), count))
    if not study.has_classes:  # each label gets an even share of the row's joint energy
        share = np.maximum(-study.scores(JointEnergy.key)[rows, None] / count, 1e-30)
        return np.tile(share + np.log(-np.expm1(-share)), count)
    sure = study.rows["confidence"].to_numpy(np.float64)[rows, None].clip(1e-6, 1 - 1e-6)
    winners = np.arange(len(study.classes)) == study.predicted[rows, None]
    return np.log(np.where(winners, sure, (1 - sure) / (len(study.classes) - 1)))
