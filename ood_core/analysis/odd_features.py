"""Which of a table's named features set a row apart from the class that it is taken for."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ood_core.base.arrays import Floats
from ood_core.inputs.tables.headers import LAYER, series
from ood_core.inputs.tables.kind import TableExtractor, unscaled
from ood_core.inputs.tables.shape import TableShape
from ood_core.study.cache import per_study
from ood_core.study.scoring_part import read_row_features, read_training_rows
from ood_core.study.study import Study

SHOWN = 4


class OddFeature(NamedTuple):
    name: str
    value: float  # in the table's own units
    usual: float  # the mean of the class's training rows
    deviations: float  # from that mean, in the feature's standard deviation within a class


class _Named(NamedTuple):
    names: list[str]
    rows: Floats
    means: pd.DataFrame  # by class number
    spreads: Floats


@per_study
def _named(study: Study) -> _Named | None:
    """A network's layer is left out: its units' names say nothing, and they are many."""
    part = study.part("scoring")
    if TableExtractor.key not in study.manifest.provenance or not part.exists():
        return None
    shape = TableExtractor.recorded(study, TableShape)
    families = pd.Series([series(name) for name in shape.features[: shape.numeric]], dtype=object)
    if not len(kept := np.flatnonzero(families.map(families.value_counts()) < LAYER)):
        return None

    train = read_training_rows(part)
    table = pd.DataFrame(unscaled(train.features, shape.scale, kept), dtype=np.float64)
    classes = table.groupby(train.labels)
    means = classes.mean()
    within = (table.to_numpy() - means.loc[train.labels].to_numpy()).std(axis=0)
    # A feature that never varies within a class has no spread to count in.
    spreads = np.where(classes.nunique().max() > 1, within, np.nan)
    names = [shape.features[at] for at in kept]
    rows = unscaled(read_row_features(part), shape.scale, kept).astype(np.float64)
    return _Named(names, rows, means, spreads)


def odd_features(study: Study, row: int) -> list[OddFeature]:
    """The oddest first. There are none unless the study is of a table with named features."""
    named = _named(study)
    if named is None or study.predicted[row] not in named.means.index:
        return []
    values, usual = named.rows[row], named.means.loc[study.predicted[row]].to_numpy()
    deviations = (values - usual) / named.spreads
    order = np.argsort(-np.abs(deviations), kind="stable")[:SHOWN]
    return [
        OddFeature(named.names[at], values[at], usual[at], deviations[at])
        for at in order
        if np.isfinite(deviations[at])
    ]
