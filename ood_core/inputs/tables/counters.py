"""Tells a serial number or a clock from a measurement. As a feature, it would flag all later rows.

That a column rises says little, since a table may be sorted by a real feature.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ood_core.base.arrays import Floats
from ood_core.inputs.tables.headers import outside_layers, words

SAMPLE = 100_000  # rows
FEWEST = 10
_UNIX_TIMES = 0.9e9, 2.2e9  # in seconds, from 1998 to 2039
_SHORTEST = 600  # seconds; values in no order that span less are a large measurement
_SPREADSHEET_DAYS = 36_000, 51_000  # as Excel counts them, over the same years
_DATES = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}  # by the number of digits
# The last word of an identifier's name, and the whole name of what counts up as rows are logged.
_IDS = {"id", "idx", "invoice", "receipt", "seq", "serial", "ticket", "timestamp"}
_NUMBERS = {"key", "no", "nr", "number"}  # which may also be a measurement's
_COUNTS = {"batch", "date", "day", "epoch", "frame", "row", "run", "step", "time", "ts", "week"}


def _is_whole(values: Floats) -> bool:
    return bool((values == values.round()).all())


def _is_sorted(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_clock(distinct: Floats, in_order: bool) -> bool:
    """Unix time, from seconds to nanoseconds, or dates such as 20240131."""
    low, high = _UNIX_TIMES
    for seconds in (distinct[[0, -1]] / unit for unit in (1, 1e3, 1e6, 1e9)):
        if low < seconds[0] and seconds[1] < high:
            return bool(in_order or np.ptp(seconds) > _SHORTEST)
    form = _DATES.get(len(f"{distinct[0]:.0f}"))
    if not (form and _is_whole(distinct)):
        return False
    times = pd.to_datetime([f"{each:.0f}" for each in distinct[:500]], format=form, errors="coerce")
    return bool(((times.year >= 1900) & (times.year < 2100)).all())


def _is_too_even(values: Floats) -> bool:
    """Whether the sorted values lie more evenly than draws from any distribution would.

    Each of the two tests takes fewer than one column of draws in 100,000 for a counter.
    """
    gaps = np.diff(np.sort(values))
    apart = gaps[gaps > 0]
    ties = len(gaps) - len(apart)
    # Values that come this close would often coincide, as birthdays do.
    expected = len(gaps) * np.log(2) / 2 * apart.min() / np.median(apart)
    if expected >= 15 and ties <= expected / 10:
        return True
    # Between its neighbours a draw falls anywhere alike, which makes the variance 1/12.
    pairs = gaps[1:] + gaps[:-1]
    places = np.divide(gaps[1:], pairs, out=np.zeros_like(pairs), where=pairs > 0)
    return bool(np.mean((places - 0.5) ** 2) < 1 / 12 - 0.4 / np.sqrt(len(places)))


def is_counter(name: str, column: pa.ChunkedArray) -> bool:
    try:
        values = np.asarray(column[:SAMPLE].cast(pa.float64(), safe=False))
    except pa.ArrowException:  # a cell that is no number, which is named when it is read
        return False
    values = values[np.isfinite(values)]
    if len(values) < FEWEST or len(distinct := np.unique(values)) < 2:
        return False
    whole, in_order, said = _is_whole(values), _is_sorted(values), words(name)
    if _is_clock(distinct, in_order):
        return True
    if "date" in said and _SPREADSHEET_DAYS[0] < distinct[0] < distinct[-1] < _SPREADSHEET_DAYS[1]:
        return True
    last, hardly_repeats = "".join(said[-1:]), 2 * len(distinct) > len(values)
    if whole and hardly_repeats and last in _IDS | _NUMBERS:
        return True
    if in_order and len(distinct) >= FEWEST and (last in _IDS or "".join(said) in _COUNTS):
        return True
    in_step = whole and np.ptp(np.diff(values)) == 0
    return bool(in_step or ((whole or in_order) and _is_too_even(values)))


def _may_count_up(values: Floats) -> bool:
    """Whether a feature rises as a counter would: evenly, or in whole numbers that never repeat."""
    steps = np.diff(values := values[~np.isnan(values)].astype(np.float64))
    if (steps < 0).any() or np.count_nonzero(steps) < FEWEST:
        return False
    off_line = np.abs((values - values[0]) / np.ptp(values) - np.linspace(0, 1, len(values))).max()
    return bool(off_line < 0.05 + 1 / np.sqrt(len(values)) or (_is_whole(values) and steps.all()))


def rising(names: Sequence[str], features: Floats) -> dict[str, float]:
    """The features that may yet be counters, with their last values."""
    places = {name: at for at, name in enumerate(names)}
    columns = {name: features[:, places[name]] for name in outside_layers(names)}
    return {n: float(np.nanmax(own)) for n, own in columns.items() if _may_count_up(own)}


def counts_on(values: Floats, last: float) -> bool:
    """Whether later rows take up the count where the training rows left it."""
    steps = np.diff(values)
    return len(values) >= FEWEST and bool(values[0] >= last and steps.any() and (steps >= 0).all())
