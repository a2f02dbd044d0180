"""The columns of a table that are worth naming: those that are no network's features."""

import numpy as np
import pandas as pd

from ood_core.base.arrays import Integers
from ood_core.inputs.tables.categories import spelt_category
from ood_core.inputs.tables.headers import are_prefixed, outside_layers
from ood_core.inputs.tables.kind import TableExtractor
from ood_core.inputs.tables.reader import MOST_NAMED
from ood_core.inputs.tables.shape import TableShape
from ood_core.inputs.tables.stored_rows import cells_of, stored_cells
from ood_core.rows.sets import RowSet
from ood_core.study.scorable import Scorable
from ood_core.study.study import Study


def _numbers(shape: TableShape) -> list[str]:
    numbers = shape.features[: shape.numeric]
    names = [] if are_prefixed(numbers) else outside_layers(numbers)
    return names if len(names) <= MOST_NAMED else []


def named_shape(study: Scorable) -> TableShape | None:
    """None unless it is of a table that has such columns."""
    if not TableExtractor.made(study):
        return None
    shape = TableExtractor.recorded(study, TableShape)
    return shape if _numbers(shape) or shape.categories else None


def _tidied(shape: TableShape, cells: pd.DataFrame) -> pd.DataFrame:
    """Categories are spelt as the study knows them, and a gap is NaN."""
    table = cells[_numbers(shape)] + 0.0  # which makes -0 a plain 0
    for name in shape.categories:
        places, words = pd.factorize(cells[name])
        spelt = np.array([spelt_category(word) or None for word in words], object)
        table[name] = pd.Categorical(spelt)[places]
    return table


def new_predictors(shape: TableShape, rows: RowSet) -> pd.DataFrame:
    """Of rows that were read with their categories among the metadata."""
    return _tidied(shape, cells_of(shape, rows.outputs.features, pd.DataFrame(rows.metadata)))


def study_predictors(study: Study, rows: Integers) -> pd.DataFrame:
    """Those of some of its rows. There are no columns unless it has `named_shape`, and features."""
    if (shape := named_shape(study)) is None or not study.part("scoring").exists():
        return pd.DataFrame(index=pd.RangeIndex(len(rows)))
    return _tidied(shape, stored_cells(study, shape, rows))
