"""Which values of a column have thresholds of their own (Vovk's Mondrian calibration, 2012)."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ood_core.base.arrays import Integers, Mask
from ood_core.base.errors import ExplorerError
from ood_core.base.names import class_name, listed, natural, plain_number
from ood_core.base.stats.rates import percent
from ood_core.judging.judge import CLASS

Values: TypeAlias = "pd.Categorical[Any]"
Columns = Callable[[str], Values]
"""Some rows' values as text, by a column's name. `CLASS` gives their predicted classes."""

FEWEST_APART = 50  # calibration rows; with fewer, a threshold is mostly luck


def as_text(column: "pd.Series[Any]", gap: str = "") -> Values:
    """One spelling for each value, whatever type its file gave it."""
    places, values = pd.factorize(column)
    texts = [class_name(str(value)).removesuffix(" 00:00:00") for value in values]
    spelt = pd.Categorical([text or gap for text in (*texts, "")])
    return spelt[places]


def no_columns(name: str) -> Values:
    raise ExplorerError(f"These rows have no column {listed([name])}: judge them without ⟦per⟧.")


class Strata:
    """Values with too few calibration rows share a pool, with gaps and values never seen.

    A stratum's number is its place in `apart`, and the pool comes last.
    """

    def __init__(self, per: str, values: Values, alpha: float, unbeatable: Mask) -> None:
        """`values` are the calibration rows'. No new row can outrank the `unbeatable` ones."""

        def suffice(rows: Mask) -> bool:
            lowest_p = (1 + unbeatable[rows].sum()) / (rows.sum() + 1)
            return bool(rows.sum() >= FEWEST_APART and lowest_p <= alpha + 1e-12)

        sizes = values.value_counts()
        self.per, self.alpha = per, alpha
        self.known: list[str] = sorted(sizes.index[sizes > 0], key=natural)
        self._numeric = all(plain_number(value) == value for value in self.known if value)
        cases = Counter(value.casefold() for value in self.known)
        self._spellings = {it.casefold(): it for it in self.known if cases[it.casefold()] == 1}
        self._spellings |= {value: value for value in self.known}
        large = (value for value in self.known if value and sizes[value] >= FEWEST_APART)
        self.apart = [value for value in large if suffice(values == value)]
        numbers = self.numbers(values)
        *own, pool = (numbers == at for at in range(len(self.apart) + 1))
        self._pool_suffices = suffice(pool)
        # Which calibration rows set each one's thresholds.
        self.rows: list[Mask] = [*own, pool if self._pool_suffices else np.ones_like(pool)]
        self.steps = np.array([rows.sum() + 1 for rows in self.rows])

    def _as_known(self, values: Iterable[str]) -> list[str | None]:
        """In any letter case; and where the calibration rows have numbers, `1.50` is `1.5`."""
        texts = ((self._numeric and plain_number(value)) or value for value in values)
        return [self._spellings.get(text, self._spellings.get(text.casefold())) for text in texts]

    def numbers(self, values: Values) -> Integers:
        known = pd.Index(self._as_known(values.categories), dtype=object)
        places = pd.Index(self.apart, dtype=object).get_indexer(known)
        return np.where(places < 0, len(self.apart), places)[values.codes]

    def remarks(self, unit: str) -> list[str]:
        """Says which values are pooled, if any is."""
        if not (pooled := [value for value in self.known if value not in self.apart]):
            return []
        what = "predicted class" if self.per == CLASS else f"value of {listed([self.per])}"
        if not self.apart:
            return [
                f"Every {what} has too few calibration {unit} for a threshold of its own at "
                f"{percent(self.alpha)} false alarms, so all are pooled under the overall one: "
                f"add iD {unit}."
            ]
        return [
            f"A {what} with too few calibration {unit} for {percent(self.alpha)} false alarms is "
            f"pooled, {self._pool}: {_named(pooled)}."
        ]

    def strangers(self, values: Values) -> list[str]:
        """Says so if new rows have values that no calibration row has."""
        present = values.remove_unused_categories().categories
        known = self._as_known(present)
        if not (new := [value for value, it in zip(present, known, strict=True) if it is None]):
            return []
        return [
            f"No calibration row has the {listed([self.per])} of {values.isin(new).sum():,} of "
            f"these rows, so they are pooled, {self._pool}: {_named(new)}."
        ]

    @property
    def _pool(self) -> str:
        if self._pool_suffices:
            return "under one threshold for all rare values"
        return "under the overall threshold"


def _named(values: list[str]) -> str:
    return listed([value or "(no value)" for value in values])
