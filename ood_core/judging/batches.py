"""Cuts rows into batches by a column's values or by periods of time, and puts those in order."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.dates import Readings, readings
from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed, natural, plain_number
from ood_core.judging.strata import Values, as_text

PERIODS = ("hour", "day", "week", "month", "year")
NO_TIME = {"", "na", "n/a", "#n/a", "nan", "nat", "null", "none"}
LOOKED_AT = 200  # values, to tell whether a column holds times
_DOTTED = re.compile(r"\d+\. ?\d+\. ?\d")  # nobody writes the month first in this way
_WRITE_ISO = "write them year first, as in 2024-02-01"


def period_of(time: datetime, every: str) -> str:
    """Named by its start. A week begins on Monday."""
    day = time.date()
    starts = {
        "hour": time.replace(minute=0, second=0, microsecond=0),
        "day": day,
        "week": day - timedelta(day.weekday()),
        "month": day.replace(day=1),
        "year": day.replace(month=1, day=1),
    }
    return str(starts[every]).removesuffix(" 00:00:00")


def holds_times(column: "pd.Series[Any]") -> bool:
    texts = as_text(column.dropna().iloc[:: 1 + column.count() // LOOKED_AT]).categories
    values = [text for text in texts if text.casefold() not in NO_TIME]
    return bool(values) and all(readings(text).either for text in values)


class Batching:
    """Rows may come in chunks, and only a later one may show whether 01/02/2024 is in February.

    So `names` gives provisional names, and `settled` says at the end what each has become.
    """

    def __init__(self, column: str, every: str | None = None, usually: bool | None = None) -> None:
        """`usually` is whether the day comes first in the iD rows, if they show it."""
        if every not in (None, *PERIODS):
            raise ExplorerError(f"⟦every={every}⟧ is no period: choose from {listed(PERIODS)}.")
        self.column, self.every, self._usually = listed([column]), every, usually
        self._proofs: dict[bool, str] = {}  # a date whose day can only be first, or only second
        self._unsure = ""
        self.doubt: str | None = None  # what to warn of, once they are settled

    @property
    def day_first(self) -> bool | None:
        if self._proofs:
            return next(iter(self._proofs)) if len(self._proofs) == 1 else None
        return True if self._usually is None and _DOTTED.match(self._unsure) else self._usually

    def names(self, column: "pd.Series[Any]") -> Values:
        if not self.every:
            return as_text(column)
        if column.dtype.kind == "M":  # which leaves far fewer to spell
            column = column.dt.tz_localize(None).dt.floor("h")
        texts = as_text(column)
        return pd.Categorical([*map(self._provisional, texts.categories)])[texts.codes]

    def settled(self, names: Iterable[str]) -> dict[str, str]:
        """In order: numbers, dates, other text as people sort it, and the rows with no value."""
        read = {name: self._read(name) for name in names}
        unsure = (name for name, own in read.items() if all(own) and len(set(own)) > 1)
        self._unsure = self._unsure or next(unsure, "")
        if (doubt := self._doubt()) and self.every and (self._proofs or self.every in PERIODS[2:]):
            raise ExplorerError(f"{doubt}: {_WRITE_ISO}.")
        self.doubt = doubt and f"{doubt}, so they stay in the order that they came: {_WRITE_ISO}."
        times = {name: own[self.day_first is False] or own.either for name, own in read.items()}
        arrivals = {name: at for at, name in enumerate(read)}

        def place(name: str) -> tuple[int, Any]:
            if plain_number(name):
                return 0, float(name)
            if times[name]:
                return 1, arrivals[name] if doubt else times[name]
            return 2 + (not name), natural(name)

        spellings: dict[object, str] = {}
        final = {}
        for name in sorted(read, key=place):
            if (time := times[name]) is None or doubt:
                final[name] = name
            else:
                own = period_of(time, self.every) if self.every else name
                final[name] = spellings.setdefault(time, own)
        return final

    def _read(self, text: str, counted: bool = False) -> Readings:
        """A plain number is a time only if it must be."""
        found = readings(text) if counted or not plain_number(text) else Readings(None, None)
        if found.either and not all(found):
            self._proofs.setdefault(bool(found.day_first), text)
        return found

    def _provisional(self, text: str) -> str:
        assert self.every
        if text.casefold() in NO_TIME:
            return ""
        if not (found := self._read(text, counted=True)).either:
            raise ExplorerError(
                f"The column {self.column} holds {listed([text])}, which is no date: "
                f"{_WRITE_ISO}, or drop ⟦every⟧."
            )
        if len(periods := {period_of(time, self.every) for time in found if time}) == 1:
            return periods.pop()
        assert found.day_first
        self._unsure = self._unsure or text
        return f"{found.day_first:%d/%m/%Y}" + f" {found.day_first:%H}:00" * (self.every == "hour")

    def _doubt(self) -> str | None:
        if len(self._proofs) > 1:
            day, month = (listed([self._proofs[first]]) for first in (True, False))
            return f"The dates in {self.column} have the day first in {day}, and second in {month}"
        if self._unsure and self.day_first is None:
            return (
                f"The day and the month of the dates in {self.column} are ambiguous, as in "
                f"{listed([self._unsure])}"
            )
        return None


def batches_of(column: "pd.Series[Any]", batching: Batching) -> Values:
    """For rows that are all at hand. Its categories are the batches, in order."""
    names = batching.names(column)
    final = batching.settled(names.unique())
    texts = np.array([final.get(name, name) for name in names.categories], object)
    return pd.Categorical(texts[names.codes], list(dict.fromkeys(final.values())))
