"""A row's cells. One is made ordinary by giving it the value that the rest of its row expects."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.arrays import Floats, Integers, Mask
from ood_core.base.names import counterparts, listed
from ood_core.detectors.indicators import Uncertainty
from ood_core.inputs.parts import NAMED, Layers, Parts, badge, tinted
from ood_core.inputs.tables.categories import UNSEEN
from ood_core.inputs.tables.shape import TableShape
from ood_core.inputs.tables.stored_rows import own_units
from ood_core.inputs.tables.usual import Expectation, UsualCells, changed
from ood_core.rows.sets import RowSet

MOST_TRIED = 40  # of a row's cells, the oddest
MOST_NAMED, MOST_DRAWN = 2, 5


def number_text(value: float, spread: float = 0) -> str:
    """With a `spread`, only to the digits that matter against it."""
    if spread:
        value = round(value, int(np.ceil(-np.log10(min(spread, abs(value) or spread) / 10))))
    if abs(value) < 1e4:  # such as a year
        return f"{value:z.6g}"
    return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}"


class RowCells(Parts):
    """To show why a row passes, its cells get their column's middle: they are as expected."""

    noun = "column"

    def __init__(
        self,
        usual: UsualCells,
        cells: Floats,
        words: Mapping[Any, Any],
        expectation: Expectation,
        passes: bool,
    ) -> None:
        """`words` are the row's categories, as they were written."""
        self.usual, self.shape = usual, usual.shape
        self.cells, self.words, self.passes = cells, words, passes
        self.expected, ordinary, oddness, self.mended = expectation
        self.tried = np.argsort(-oddness, kind="stable")[:MOST_TRIED]
        singles = np.tile(cells, (len(self.tried), 1))
        ordinary = usual.middle if passes else ordinary
        singles[np.arange(len(singles)), self.tried] = ordinary[self.tried]
        # One odd cell hides another, so each is also put back into the mended row.
        self.odd = np.flatnonzero(changed(cells, self.mended) & (not passes))
        alone = np.tile(self.mended, (len(self.odd), 1))
        alone[np.arange(len(alone)), self.odd] = cells[self.odd]
        self.values = np.vstack([cells, singles, alone, self.mended])
        self.variants = len(self.values)

    def weights(self, evidence: Floats) -> Floats:
        weights, last = np.zeros(len(self.cells)), len(self.tried) + 1
        weights[self.tried] = evidence[0] - evidence[1:last]
        weights[self.odd] = np.maximum(weights[self.odd], evidence[last:-1] - evidence[-1])
        return weights

    def columns(self) -> dict[str, Any]:
        places = range(self.shape.width)
        return {
            "column": self.usual.names,
            "value": [self._value(at) for at in places],
            "expected": [self._expected(at) for at in places],
        }

    def _name(self, at: int) -> str:
        return listed([self.usual.names[at]])

    def _category(self, at: int, code: float) -> str:
        return listed([self.shape.categories[self.shape.features[at]][int(code)]])

    def _value(self, at: int) -> str:
        if np.isnan(self.cells[at]):
            return "empty"
        if at < self.shape.numeric:
            return number_text(self.cells[at])
        return listed([str(self.words[self.shape.features[at]])])

    def _expected(self, at: int) -> str:
        if np.isnan(expected := self.expected[at]):
            return ""
        if at >= self.shape.numeric:
            return self._category(at, expected)
        return number_text(expected, self.usual.spreads[at])

    def _chosen(self, layer: Floats, most: int, least: float) -> list[int]:
        heaviest = np.argsort(-layer, kind="stable")[:most]
        return [int(at) for at in heaviest if layer[at] >= least]

    def named(self, layer: Floats) -> str:
        chosen = self._chosen(layer, MOST_NAMED, NAMED)
        return " and ".join(f"{self._name(at)} = {self._value(at)}" for at in chosen)

    def strange(self, layers: Layers) -> str:
        kind, layer = next(iter(layers.items()))
        said = "; ".join(map(self._oddity, self._chosen(layer, MOST_NAMED, NAMED)))
        return said if kind is Uncertainty.EPISTEMIC else f"Its class is in doubt, as {said}"

    def _oddity(self, at: int) -> str:
        said, is_number = f"{self._name(at)} is {self._value(at)}", at < self.shape.numeric
        if not is_number and self.cells[at] == UNSEEN:
            return f"{said}, which no training row has"
        if not (expected := self._expected(at)):
            return said
        model = self.usual.model
        other = model.predictor(at) if model else None
        if other is None or changed(self.cells, self.mended)[other]:
            given = ""
        else:
            given = f" for {self._name(other)} = {self._value(other)}"
        return f"{said}, where {'about ' * is_number}{expected} is usual{given}"

    def html(self, layers: Layers) -> str:
        kinds, strengths = list(layers), np.array([*layers.values()])
        lines = []
        for at in self._chosen(strengths.max(axis=0), MOST_DRAWN, 1e-9):
            own = strengths[:, at]
            kind = kinds[own.argmax()]
            badges = " ".join(badge(each) for each, it in zip(kinds, own, strict=True) if it)
            value = tinted(
                self._value(at), kind, 0 if self.passes else own.max()
            )  # a tint means odd
            spread = self._numbers(at) if at < self.shape.numeric else self._categories(at)
            lines.append(
                f"<span>{badges}</span><span><b>{escape(self._name(at))}</b> {value}</span>"
                f'<div class="spread {kind}">{spread}</div>'
            )
        return f'<div class="cells">{"".join(lines)}</div>'

    def _numbers(self, at: int) -> str:
        """A bar that is darker where rows are denser, a tick for the expected value, and a dot."""
        quantiles, value, expected = self.usual.quantiles[at], self.cells[at], self.expected[at]
        low, high = (end([*quantiles, value, expected]) for end in (np.nanmin, np.nanmax))

        def along(number: float) -> str:
            return f"{(number - low) / (high - low or 1):.1%}"

        hint = f"Most training rows: {number_text(quantiles[0])} to {number_text(quantiles[-1])}"
        bars = ""
        for inner in range(0, (len(quantiles) + 1) // 2, 2):
            first, last = quantiles[inner], quantiles[-1 - inner]
            bars += f'<i title="{hint}" style="--from:{along(first)};--to:{along(last)}"></i>'
        place = f'style="--at:{along(expected)}"'
        dot = "" if np.isnan(value) else f'<b style="--at:{along(value)}"></b>'
        return f"{bars}<u {place}></u>{dot}<small {place}>{self._expected(at)} expected</small>"

    def _categories(self, at: int) -> str:
        """The common ones, each as wide as its share of the training rows."""
        shares, own, blocks = self.usual.shares[at], self.cells[at], []
        for code, share in reversed(shares.items()):
            roles = "own " * int(code == own) + "expected" * int(code == self.expected[at])
            name = escape(self._category(at, code))
            hint = f"{name}: {share:.0%} of the training rows"
            blocks.append(
                f'<span class="{roles}" title="{hint}" style="flex:{share}">{name}</span>'
            )
        if own not in shares and not np.isnan(own):
            blocks.append(f'<span class="own">{"new" if own == UNSEEN else "rare"}</span>')
        if expected := escape(self._expected(at)):
            blocks.append(f'<small style="--at:0%">{expected} expected</small>')
        return "".join(blocks)


def row_cells(
    rows: RowSet, usual: UsualCells, spelt: Sequence[str], passing: Mask
) -> list[RowCells]:
    shape, given = usual.shape, rows.outputs.cells
    cells = given.values if given else own_units(rows.outputs.features, shape)
    cells, words = cells.astype(np.float64), pd.DataFrame(index=range(len(rows)))
    for at, (name, known) in enumerate(shape.categories.items(), shape.numeric):
        words[name] = np.array([*known, None, "new to it"])[_places(cells[:, at])]
    own = pd.DataFrame(rows.metadata)
    for name, found in zip(spelt, counterparts(spelt, [*own.columns]), strict=True):
        if found:
            words[name] = own[found].astype(object)
    lines = words.to_dict("index").values()
    expectations = map(Expectation._make, zip(*usual.expectation(cells), strict=True))
    pairs = zip(cells, lines, expectations, passing, strict=True)
    return [RowCells(usual, *each) for each in pairs]


def _places(codes: Floats) -> Integers:
    """Among a column's categories, after which come a gap and one that is unseen."""
    return np.nan_to_num(codes, nan=UNSEEN - 1).astype(int)


def as_table(parts: list[RowCells], shape: TableShape) -> pd.DataFrame:
    """All their variants."""
    values, counts = np.vstack([it.values for it in parts]), [it.variants for it in parts]
    if not shape.features:
        return pd.DataFrame({shape.feature_list or "features": list(values)})
    table = pd.DataFrame(values[:, : shape.numeric], columns=list(shape.features[: shape.numeric]))
    words = pd.DataFrame([it.words for it in parts]).iloc[np.repeat(range(len(parts)), counts)]
    table = table.join(words.astype(object).reset_index(drop=True))
    own = np.repeat([it.cells for it in parts], counts, axis=0)
    for at, (name, known) in enumerate(shape.categories.items(), shape.numeric):
        new = np.array([*known, None, None])[_places(values[:, at])]
        table[name] = table[name].mask(changed(values[:, at], own[:, at]), new).astype("str")
    return table
