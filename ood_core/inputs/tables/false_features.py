"""Finds the numbers in a table that are no features: a classifier's outputs, counters and labels.

An output, such as `y_pred_proba`, would leak the label. Its name makes it a suspect, and its values
decide. A serial number or a clock would flag all later rows. That a column rises says little, since
a table may be sorted by a real feature.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from ood_core.base.arrays import Floats, Integers
from ood_core.base.errors import ExplorerError
from ood_core.base.names import class_name, counterparts, listed
from ood_core.inputs.tables import cells
from ood_core.inputs.tables.headers import outside_layers, words
from ood_core.inputs.tables.shape import Predictions

_PREDICTED = {"pred", "preds", "predict", "predicted", "prediction", "predictions", "yhat", "ypred"}
_LIKELY = {"prob", "proba", "probas", "probs", "probability", "probabilities", "softmax", "logit"}
_VAGUE = {"p", "score", "scores", "conf", "confidence", "decision", "output"}  # features' words too
_FILLERS = {"y", "class", "label", "target", "model", "clf", "max", "top", "of", "function", "oof"}
_FILLERS |= {"pos", "positive", "neg", "negative", "cv", "rf", "xgb", "lgbm", "lr", "svm", "nn"}
RELATED = 0.3  # the correlation with the labels from which a probability is about them


def _class_places(table: pa.Table, name: str, shown: str, classes: Sequence[str]) -> Integers:
    """Each row's class, given by name or by number; or -1."""
    texts, places = cells.texts(table[name], shown, name)
    names = [class_name(text) for text in texts]
    found = pd.Index(classes).get_indexer(pd.Index([counterparts([n], classes)[0] for n in names]))
    if (found < 0).all():
        numbers = [{"false": "0", "true": "1"}.get(name.casefold(), name) for name in names]
        found = pd.Index(map(str, range(len(classes)))).get_indexer(pd.Index(numbers))
    own: Integers = found[places]
    return own


def probabilities(table: pa.Table, shown: str, told: Predictions, classes: Sequence[str]) -> Floats:
    """With NaN for a gap. Where only one class's is given, the others share the rest."""
    given = cells.column_matrix(table, told.columns, shown).astype(np.float64)
    if len(told.columns) > 1:
        return given
    given = np.exp(-np.logaddexp(0, -given)) if told.is_logit else given
    own = np.full(len(table), told.of_class)
    if told.predicted:
        own = _class_places(table, told.predicted, shown, classes)
        if len(odd := np.flatnonzero((own < 0) & ~np.isnan(given[:, 0]))):
            raise ExplorerError(
                f"{shown}, row {odd[0] + 1:,}, column {listed([told.predicted])} names no class: "
                f"give one of {listed(classes)}."
            )
    return np.where(own[:, None] == range(len(classes)), given, (1 - given) / (len(classes) - 1))


@dataclass(frozen=True, eq=False)
class Suspects:
    table: pa.Table
    shown: str
    free: Sequence[str]
    label: str
    classes: Sequence[str]

    @cached_property
    def _true(self) -> Integers:
        return _class_places(self.table, self.label, self.shown, self.classes)

    @cached_property
    def _said(self) -> dict[str, set[str]]:
        """The suspects, with the words of their names."""
        plain = (name for name in self.free if cells.is_plain(self.table[name]))
        said = {name: set(" ".join(words(name)).replace("y hat", "yhat").split()) for name in plain}
        return {name: own for name, own in said.items() if own & (_PREDICTED | _LIKELY | _VAGUE)}

    @cached_property
    def _values(self) -> dict[str, Floats]:
        found = {}
        for name in self._said:
            with suppress(ExplorerError):
                found[name] = cells.column_matrix(self.table, [name], self.shown)[:, 0]
        return {name: own for name, own in found.items() if not np.isnan(own).all()}

    @cached_property
    def _shares(self) -> list[str]:
        """Those that could be probabilities."""
        inside = {name: own[~np.isnan(own)] for name, own in self._values.items()}
        return [
            n for n, own in inside.items() if own.min() >= 0 and own.max() <= 1 and (own % 1).any()
        ]

    def _says_no_more(self, name: str, vocabulary: set[str]) -> bool:
        """True of `y_pred_proba`, and not of `predicted_rain`, unless rain is the label."""
        own = {word for text in (self.label, *self.classes) for word in words(text)}
        return all(w.isdigit() for w in self._said[name] - vocabulary - _FILLERS - own)

    def _is_named_so(self, name: str) -> bool:
        known = self._says_no_more(name, _PREDICTED | _LIKELY | _VAGUE)
        return known and bool(self._said[name] & (_PREDICTED | _LIKELY))

    def _relation(self, values: Floats, number: int) -> float:
        """Its correlation with being of that class."""
        pair = pd.DataFrame({"value": values, "true": self._true == number})[self._true >= 0]
        return float(pair.corr().fillna(0).to_numpy()[0, 1])

    @cached_property
    def _predicted(self) -> dict[str, Integers]:
        """The columns of predicted classes."""
        found = {}
        for name in (name for name, own in self._said.items() if own & _PREDICTED):
            if name in self._shares or len(self.table[name].unique()) > len(self.classes) + 2:
                continue
            own = _class_places(self.table, name, self.shown, self.classes)
            related = max(self._relation((own == at) * 1.0, at) for at in np.unique(own)[-9:])
            if (own >= 0).mean() > 0.5 and (self._is_named_so(name) or related > RELATED):
                found[name] = own
        return found

    def _families(self) -> list[Predictions]:
        """A column for each class, named alike, which add up to 1."""
        numbers = [str(at) for at in range(len(self.classes))]
        found = []
        for keys in dict.fromkeys([tuple(self.classes), tuple(numbers)]):
            first = keys[0].casefold()
            for name in (name for name in self._values if first in name.casefold()):
                before, _, after = name.casefold().rpartition(first)
                family = counterparts([before + key + after for key in keys], [*self._values])
                columns = tuple(filter(None, family))
                sums = np.sum([self._values[each] for each in columns], axis=0)
                if len(columns) == len(keys) and not (abs(sums - 1) > 0.05).any():
                    found.append(Predictions(columns=columns))
        return found

    def _explaining(self, name: str) -> Predictions | None:
        """How that column leads to a column of predicted classes, if it does."""
        values, is_share = self._values[name], name in self._shares
        for predicted, own in self._predicted.items():
            if len(self.classes) == 2 and 0 < np.mean(own == 1) < 1 and (values % 1 > 0).any():
                for number in (1, 0):
                    chosen, rest = values[own == number], values[own == 1 - number]
                    low, high = np.nanmin(chosen, initial=np.inf), np.nanmax(rest, initial=-np.inf)
                    if low >= high and (is_share or low >= 0 >= high):
                        return Predictions(columns=(name,), of_class=number, is_logit=not is_share)
            least = np.nanmin(values) >= 1 / len(self.classes) - 0.005
            if is_share and least and self._says_no_more(name, _PREDICTED | _LIKELY | _VAGUE):
                return Predictions(columns=(name,), predicted=predicted)
        return None

    def _alone(self, name: str) -> Predictions | None:
        """With two classes, one's probability or log-odds. The labels say whose."""
        said = self._said[name]
        is_logit = said == {"decision", "function"} or ("logit" in said and self._is_named_so(name))
        named = said & (_PREDICTED | _LIKELY) or said == {"y", "score"}
        if len(self.classes) != 2 or not (is_logit or (named and name in self._shares)):
            return None
        relation = self._relation(self._values[name], 1)
        if abs(relation) <= (3 / np.sqrt(len(self.table)) if self._is_named_so(name) else RELATED):
            return None
        return Predictions(columns=(name,), of_class=int(relation > 0), is_logit=is_logit)

    @cached_property
    def _readings(self) -> list[list[Predictions]]:
        """The fullest kind first."""
        others = [name for name in self._values if name not in self._predicted]
        singles = ([*filter(None, map(way, others))] for way in (self._explaining, self._alone))
        return [self._families(), *singles]

    def classifier(self) -> Predictions | None:
        """If the columns give one classifier's probabilities, and not several classifiers'."""
        for found in filter(None, self._readings):
            # A class's own probability says more than the winner's.
            found = [each for each in found if not each.predicted] or found
            found = [each for each in found if not each.is_logit] or found
            return found[0] if len(found) == 1 else None
        return None

    def outputs(self) -> list[str]:
        """All that come from a classifier, with any that says whether it was right."""
        used = {name for found in self._readings for each in found for name in each.columns}
        names = [n for n in self._said if n in used or n in self._predicted or self._is_named_so(n)]
        for right in (own == self._true for own in self._predicted.values()):
            for name in self.free if 0 < right.mean() < 1 else ():
                column = self.table[name]
                if column.type in (pa.bool_(), pa.int64()) and not column.null_count:
                    same = np.asarray(column) == right
                    names += [name] * bool(same.all() or (np.asarray(column) == ~right).all())
        return names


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


FEW_VALUES = 20  # a `y` with more is a coordinate


def check_no_label(table: pa.Table, shown: str, features: Sequence[str]) -> None:
    """With no labels, a column of classes would become a feature, which new rows lack."""
    for name in features:
        said = words(name)
        is_y = said in (["y"], ["y", "true"]) and len(table[name].unique()) <= FEW_VALUES
        if is_y or {"label", "labels"} & {*said} or said in (["target"], ["class"], ["classes"]):
            raise ExplorerError(
                f"{shown} has no column called label, but has {listed([name])}: if that "
                "holds the classes, name it with ⟦label⟧; for a study without classes, name it "
                "with ⟦meta⟧ or among ⟦features⟧."
            )
