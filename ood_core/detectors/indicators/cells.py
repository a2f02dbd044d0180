"""A table's most surprising cell, given the rest of its row."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ood_core.base.arrays import Floats, Integers, Mask, Scores, blocks
from ood_core.detectors.indicators.base import Facts, Family, Indicator, Uncertainty
from ood_core.detectors.indicators.mahalanobis import Mahalanobis
from ood_core.rows.outputs import Need, Outputs

MOST_ROWS = 20_000  # on which the predictions are fitted
MOST_TERMS, TERMS = 2000, (4, 9, 30)  # in all; and of a column: fewest, a number's, a category's
FEWEST_ROWS = 3  # with a category, for it to have a term
RIDGE = 0.3
KNOTS, BANDS = 24, 8  # of a table of errors; and of predictions, each with its own usual error
NEVER = 0.01  # the count of what no training row has
# Beside a number that is as rare, a new category or a gap is more surely a fault.
NEW_WEIGHT, UNHEARD_OF = 2, 150.0  # of a new category's surprise; and that where none is expected
FAR, MOSTLY = 0.97, 0.4  # a quantile of distances, and a share of a category's rows beyond it
BEND = 20  # a skewed number is predicted on a scale that is logarithmic past a spread over this


class _Column(NamedTuple):
    values: Floats  # a category's that have terms, or a number's knots
    is_category: bool

    def terms(self, cells: Floats) -> Floats:
        """A mark for each category, or a hat function at each knot; then a mark for a gap."""
        if self.is_category:
            own = cells[:, None] == self.values
        else:
            knots = np.arange(len(self.values))
            own = np.fmax(0, 1 - np.abs(np.interp(cells, self.values, knots)[:, None] - knots))
        return np.column_stack([own, np.isnan(cells)]).astype(np.float64)


def _column(cells: Floats, is_category: bool, most: int) -> _Column:
    values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    if is_category or len(values) <= 2:
        commonest = np.argsort(-counts, kind="stable")[: min(most, TERMS[2])]
        return _Column(np.sort(values[commonest[counts[commonest] >= FEWEST_ROWS]]), True)
    knots = np.nanquantile(cells, np.linspace(0.02, 0.98, min(most, TERMS[1])))
    return _Column(np.unique(knots), False)


def _tail(errors: Floats) -> Floats:
    """Two lines: errors, and the -log of the share that are at least so large."""
    ordered = np.sort(errors) if len(errors) else np.zeros(1)
    at = ordered[-np.geomspace(len(ordered), 1, KNOTS).round().astype(int)]
    larger = len(ordered) - np.searchsorted(ordered, at)
    return np.array([at, np.log((len(ordered) + 1) / (larger + 1))])


def _surprise(errors: Floats, tail: Floats) -> Floats:
    """Past the largest error in the `tail`, it goes on as a cubic law does."""
    beyond: Floats = 3 * np.log(np.fmax(errors / (tail[0, -1] or 1), 1))
    return np.interp(errors, *tail) + beyond


def _bent(values: Floats, bend: float) -> Floats:
    return np.arcsinh(values * bend) if bend else values


def _has_far_category(train: Outputs) -> bool:
    """Whether a distance would flag the rows of some category, or with some gap, for that alone."""
    assert train.cells
    values, is_category = train.cells.values, np.array(train.cells.is_category)
    kinds = np.where(is_category, np.nan_to_num(values, nan=-1), np.isnan(values))
    if not kinds.any():
        return False
    distances = Mahalanobis().fit(train).score(train)
    is_far = distances > np.quantile(distances, FAR)
    for column in kinds.T:
        places = np.unique(column, return_inverse=True)[1]
        far = np.bincount(places, is_far)
        if ((far >= FEWEST_ROWS) & (far > MOSTLY * np.bincount(places))).any():
            return True
    return False


@dataclass
class OddCell(Indicator):
    # Fitting sets these, for `best` to go by.
    category_share: float = 0  # of the columns
    has_far_category: bool = False

    facts = Facts(
        key="cells",
        title="Oddest cell",
        uncertainty=Uncertainty.EPISTEMIC,
        family=Family.NEWER,
        needs={Need.CELLS},
        idea=(
            "Predict each column of a table from the others, and ask how seldom a training row's "
            "cell was predicted as badly. A gap or a new category is as surprising as it was rare."
        ),
        formula=r"\sum_k 2^{1-k}s_{(k)},\quad s_j=-\log P\big(E_j\ge e(x_j,\hat x_j(x_{-j}))\big)",
        reason="It finds values, and pairs of values, for which the training rows give no support.",
        fails="A cell is odd only beside two others together.",
        source="Noto, Brodley and Slonim, FRaC, 2012",
        adaptation=(
            "The predictions are additive ridge regressions, with leave-one-out errors, and the "
            "surprises count from the largest, each half as much. A category is compared with the "
            "rows that have it, so a rare one is not odd for that alone."
        ),
    )

    def fit(self, train: Outputs) -> Self:
        assert train.cells
        every = train.cells.values.astype(np.float64)
        most = max(TERMS[0], MOST_TERMS // every.shape[1] - 1)
        pairs = zip(every.T, train.cells.is_category, strict=True)
        columns = [_column(cells, is_category, most) for cells, is_category in pairs]
        self.values_ = np.concatenate([column.values for column in columns])
        self.sizes_ = np.array([len(column.values) for column in columns])
        self.is_category_ = np.array([column.is_category for column in columns])
        self._fit_strangers(every, np.array(train.cells.is_category))
        chosen = np.random.default_rng(0).permutation(len(every))[:MOST_ROWS]
        self._fit_errors(every[chosen])
        self.category_share = float(np.mean(train.cells.is_category))
        self.has_far_category = _has_far_category(train.take(chosen))
        return self

    def score(self, rows: Outputs) -> Scores:
        assert rows.cells
        cells, parts = rows.cells.values, blocks(len(rows), len(self.weights_))
        return np.concatenate([np.empty(0), *(self._largest(cells[at]) for at in parts)])

    def _largest(self, cells: Floats) -> Scores:
        """One wrong cell often makes others look odd, so each next largest counts half as much."""
        falling = -np.sort(-self.surprises(cells), axis=1)
        largest: Scores = falling @ 0.5 ** np.arange(falling.shape[1])
        return largest

    def surprises(self, cells: Floats) -> Floats:
        """Each cell's -log p, shape (n, columns)."""
        cells = cells.astype(np.float64)
        predicted = self._terms(cells) @ self.weights_ + self.biases_
        found = np.zeros(cells.shape)
        for at, column, targets in self._targets():
            own = cells[:, at]
            if not column.is_category:
                errors = self._errors(at, own, predicted[:, targets.start])
                found[:, at] = _surprise(errors, self.tails_[targets.start])
                continue
            for target, value in zip(targets, column.values, strict=True):
                if (has := own == value).any():
                    found[has, at] = np.interp(-predicted[has, target], *self.tails_[target])
        strange = (cells < self.ends_[0]) | (cells > self.ends_[1])
        for at in np.flatnonzero(self.is_category_).tolist():
            strange[:, at] = ~np.isin(cells[:, at], self.known_[self.known_[:, 0] == at, 1])
        found = np.where(strange, np.fmax(found, self.if_strange_), found)
        return np.where(np.isnan(cells), self.if_gap_, found)

    def expected(self, cells: Floats) -> Floats:
        """Each cell's likeliest value, given the rest of its row."""
        predicted, found = self._terms(cells) @ self.weights_ + self.biases_, cells.copy()
        for at, column, targets in self._targets():
            if column.is_category:
                own = column.values
                found[:, at] = own[predicted[:, targets].argmax(axis=1)] if len(own) else np.nan
                continue
            guesses, bend = predicted[:, targets.start], self.bends_[at]
            plain = self.spreads_[at] * (np.sinh(guesses) / bend if bend else guesses)
            found[:, at] = plain.clip(column.values[0], column.values[-1])
        return found

    def predictor(self, at: int) -> int | None:
        """The column that bears most on column `at`, if the others predict that at all well."""
        _, column, targets = list(self._targets())[at]
        guesses, errors = self.bands_[at]
        if column.is_category:
            is_predicted = np.ptp(self.tails_[targets, 0], axis=1).max(initial=0) > 0.5
        else:
            is_predicted = np.ptp(guesses) > 2 * errors.mean()
        if not is_predicted:
            return None
        weights = np.split(self.weights_[:, targets], np.cumsum(self.sizes_ + 1)[:-1])
        pulls = [own[:-1].std(axis=0).max() if len(own) > 1 else 0 for own in weights]
        return int(np.argmax(pulls))

    def usual_values(self) -> list[Floats]:
        """Each column's quantiles from 2% to 98%, or its common categories."""
        return [column.values for _, column, _ in self._targets()]

    def _fit_strangers(self, cells: Floats, is_named: Mask) -> None:
        """How surprising a gap is, a category never seen, and a number far out of the range."""
        known, once = [np.empty((0, 2))], np.zeros(cells.shape[1])
        for at in np.flatnonzero(self.is_category_):
            values, counts = np.unique(cells[~np.isnan(cells[:, at]), at], return_counts=True)
            known.append(np.column_stack([np.full(len(values), at), values]))
            once[at] = (counts == 1).sum()  # which estimates the unseen ones (Good, 1953)
        self.known_ = np.concatenate(known)
        rarity = np.log(len(cells) / np.maximum(once, NEVER))
        if_new = np.where(once, NEW_WEIGHT * rarity, UNHEARD_OF)
        self.if_strange_ = np.where(is_named, if_new, rarity)
        gaps = np.isnan(cells).sum(axis=0)
        self.if_gap_ = np.where(gaps, np.log(len(cells) / np.maximum(gaps, 1)), UNHEARD_OF)
        low, high = np.fmin.reduce(cells), np.fmax.reduce(cells)
        self.ends_ = np.array([low - (high - low) / 2, high + (high - low) / 2])
        filled = np.ma.masked_invalid(cells)
        self.centres_, spreads = filled.mean(axis=0).filled(0), filled.std(axis=0).filled(0)
        self.spreads_ = np.where(spreads > 0, spreads, 1)

    def _fit_errors(self, cells: Floats) -> None:
        self.bends_, self.bands_ = np.zeros(cells.shape[1]), np.ones((cells.shape[1], 2, BANDS))
        regressions, fitted = _Regressions(self._terms(cells)), []
        ends = np.cumsum(self.sizes_ + 1)
        for at, column, _ in self._targets():
            own, terms = cells[:, at], np.arange(ends[at] - self.sizes_[at] - 1, ends[at])
            if column.is_category:
                has = own[:, None] == column.values
                weights, guesses = regressions.without(terms, has.astype(np.float64))
                tails = [_tail(-guess[rows]) for guess, rows in zip(guesses.T, has.T, strict=True)]
            else:
                weights, guess = self._fit_number(at, own, regressions, terms)
                tails = [_tail(self._errors(at, own, guess)[~np.isnan(own)])]
            fitted.append((weights, np.reshape(tails, (-1, 2, KNOTS))))
        weights = np.hstack([weights for weights, _ in fitted])
        self.weights_, self.biases_ = weights[:-1].astype(np.float32), weights[-1]
        self.tails_ = np.concatenate([tails for _, tails in fitted])

    def _fit_number(
        self, at: int, cells: Floats, regressions: "_Regressions", terms: Integers
    ) -> tuple[Floats, Floats]:
        """On the plain scale or the bent one, whichever makes the errors likelier."""
        plain = np.nan_to_num(cells, nan=self.centres_[at]) / self.spreads_[at]
        both = np.column_stack([plain, _bent(plain, BEND)])
        weights, guesses = regressions.without(terms, both)
        errors = np.abs(both - guesses)
        slope = np.exp(np.log(BEND / np.hypot(1, BEND * plain)).mean())
        best = int(errors[:, 1].mean() / slope < errors[:, 0].mean())
        self.bends_[at], guess, error = BEND * best, guesses[:, best], errors[:, best]
        bands = np.array_split(np.argsort(guess), min(BANDS, max(1, len(guess) // 100)))
        usual = np.array([[guess[rows].mean(), error[rows].mean()] for rows in bands])
        usual[:, 1] += 0.1 * error.mean() + 1e-6
        self.bands_[at] = np.pad(usual.T, ((0, 0), (0, BANDS - len(usual))), "edge")
        return weights[:, [best]], guess

    def _errors(self, at: int, cells: Floats, guesses: Floats) -> Floats:
        error = np.abs(_bent(cells / self.spreads_[at], self.bends_[at]) - guesses)
        relative: Floats = error / np.interp(guesses, *self.bands_[at])
        return relative

    def _targets(self) -> Iterator[tuple[int, _Column, range]]:
        """Each column, with its predictions: one for a number, and one for each category."""
        first = 0
        for at, values in enumerate(np.split(self.values_, np.cumsum(self.sizes_)[:-1])):
            count = len(values) if self.is_category_[at] else 1
            yield at, _Column(values, self.is_category_[at]), range(first, first + count)
            first += count

    def _terms(self, cells: Floats) -> Floats:
        return np.hstack([column.terms(cells[:, at]) for at, column, _ in self._targets()])


class _Regressions:
    """Ridge regressions on all terms but some, from one inverse (the Schur complement's rule)."""

    def __init__(self, terms: Floats) -> None:
        self.means = terms.mean(axis=0)
        self.terms = terms - self.means
        gram = self.terms.T @ self.terms
        # Few rows could otherwise be fitted exactly.
        self.inverse = np.linalg.inv(gram + max(RIDGE, len(gram) / len(terms)) * np.eye(len(gram)))
        self.solved = self.terms @ self.inverse
        self.leverages = np.vecdot(self.solved, self.terms) + 1 / len(terms)

    def without(self, terms: Integers, targets: Floats) -> tuple[Floats, Floats]:
        """The weights, with the biases last; and each row's guess had it been left out."""
        usual, block = targets.mean(axis=0), np.linalg.inv(self.inverse[np.ix_(terms, terms)])
        weights = self.solved.T @ (targets - usual)
        weights -= self.inverse[:, terms] @ block @ weights[terms]
        own = self.solved[:, terms]
        free = np.maximum(1 - self.leverages + np.vecdot(own @ block, own), 1e-6)
        guesses = targets - (targets - usual - self.terms @ weights) / free[:, None]
        return np.vstack([weights, usual - self.means @ weights]), guesses
