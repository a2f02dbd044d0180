"""Rows that lack a number: `build` sets them aside by name, and `score` refuses them."""

from collections.abc import Sequence

import numpy as np

from ood_core.arrays import Array, Floats, Mask, blocks
from ood_core.errors import ExplorerError
from ood_core.names import listed
from ood_core.readers.columns import Use
from ood_core.readers.sheet import Sheet

MOST_SET_ASIDE = 0.25  # of a table's rows; beyond that, the rest would not stand for it


def rows_with_gaps(*matrices: Floats) -> Mask:
    gaps = np.zeros(len(matrices[0]), bool)
    for matrix in (each for each in matrices if each.size):
        for part in blocks(*matrix.shape):
            gaps[part] |= np.isnan(matrix[part]).any(axis=1)
    return gaps


def _gappy_columns(sheet: Sheet, features: Floats, names: Sequence[str], rows: Mask) -> list[str]:
    """Those with the most gaps in `rows` come first."""
    columns, counts = sheet.columns, np.isnan(features[rows]).sum(axis=0)
    if not counts.any():
        return [" or ".join(columns.used_as(Use.LOGIT, Use.PROBABILITY)[:3])]
    if columns.feature_list:
        return [columns.feature_list]
    return [names[at] for at in np.argsort(-counts, kind="stable") if counts[at]]


def refuse_gaps(sheet: Sheet, features: Floats, names: Sequence[str], gaps: Mask) -> None:
    first = int(gaps.argmax())
    name = _gappy_columns(sheet, features, names, np.arange(len(gaps)) == first)[:1]
    where = f"{sheet.shown}, row {first + 1:,}"
    if sheet.blank_rows()[first]:
        raise ExplorerError(f"{where} is empty, and every row gets a verdict: fill or remove it.")
    raise ExplorerError(
        f"{where}, column {listed(name)} is empty or NaN: "
        "give it a finite number, or remove the row."
    )


def set_aside(
    sheet: Sheet, features: Floats, names: Sequence[str], gaps: Mask, ids: Array | None
) -> list[str]:
    """What to say of those rows. A wholly blank one is not worth a word."""
    blank = sheet.blank_rows()
    if blank.all():
        raise ExplorerError(f"{sheet.shown} is empty: give a table with some rows.")
    if not len(rows := np.flatnonzero(gaps & ~blank)):
        return []
    lacking = listed(_gappy_columns(sheet, features, names, gaps & ~blank))
    if len(rows) > MOST_SET_ASIDE * (~blank).sum():
        raise ExplorerError(
            f"{len(rows):,} of the {(~blank).sum():,} rows of {sheet.shown} are empty or NaN in "
            f"{lacking}, from row {rows[0] + 1:,}: fill them, or name such columns with --meta."
        )
    named = [f"{at + 1}" + (f" ({ids[at]})" if ids is not None and ids[at] else "") for at in rows]
    count = "1 row of {} is" if len(rows) == 1 else f"{len(rows):,} rows of {{}} are"
    return [
        f"{count.format(sheet.shown)} set aside for a gap in {lacking}: "
        f"row{'s' * (len(rows) > 1)} {listed(named, 20)}."
    ]
