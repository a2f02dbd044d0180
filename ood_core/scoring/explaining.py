"""Traces a verdict to a row's parts: each is made ordinary, and the row is scored again."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape

import numpy as np
import pandas as pd

from ood_core.base.arrays import Floats, Integers, ScoreTable
from ood_core.detectors.indicators import Uncertainty
from ood_core.detectors.indicators.info import Available
from ood_core.inputs.parts import STYLE, Layers, Parts
from ood_core.judging.verdicts import Verdict

TASK = "Trying each part"
ROWS_AT_ONCE = 64
KNOTS, TAIL_ROWS = 24, 5  # of an indicator's scores; the last few rows are too sparse to follow
NOTICEABLE = 0.25  # standard deviations of the iD rows' evidence
TELLING = 1  # the EU weight, in those too, from which a part explains any doubt of the class
FAINT = 0.25  # of the heaviest part's weight; a lighter one is not drawn


def _surprise(usual: Floats) -> Callable[[Floats], Floats]:
    """A score's -log p among those, which goes on rising past the last of them."""
    ordered, spread = np.sort(usual.astype(np.float64)), usual.std(dtype=np.float64) or 1
    above = np.geomspace(len(ordered), min(TAIL_ROWS, len(ordered)), KNOTS).round().astype(int)
    knots, first = np.unique(ordered[-above], return_index=True)
    levels = np.log(len(ordered) / above[first])
    return lambda scores: (
        np.interp(scores, knots, levels) + np.log1p(np.maximum(scores - knots[-1], 0) / spread)
    )


class Evidence:
    """For EU and for AU, its indicators' sum of -log p, as the iD rows' standard deviations."""

    def __init__(self, calibration: ScoreTable, indicators: Available) -> None:
        self._kinds = {key: info.uncertainty for key, info in indicators.items()}
        self._surprises = {key: _surprise(calibration[key]) for key in indicators}
        sums = self._sums({key: own(calibration[key]) for key, own in self._surprises.items()})
        self._usual = {kind: (np.median(own), own.std() or 1) for kind, own in sums.items()}

    def _sums(self, each: Mapping[str, Floats]) -> dict[Uncertainty, Floats]:
        kinds = (kind for kind in Uncertainty if kind in self._kinds.values())
        return {k: np.sum([each[key] for key in each if self._kinds[key] is k], 0) for k in kinds}

    def reasons(
        self, cuts: Sequence[Parts], table: ScoreTable, verdicts: Integers, predicted: Sequence[str]
    ) -> Iterator["Reason"]:
        """`table` scores all their variants, one row's after another's."""
        surprises, end = {key: own(table[key]) for key, own in self._surprises.items()}, 0
        for cut, verdict, name in zip(cuts, verdicts.tolist(), predicted, strict=True):
            start, end = end, end + cut.variants
            each = {key: own[start:end] for key, own in surprises.items()}
            if verdict:  # an indicator that minds the change must not hide one that it has calmed
                each = {key: np.minimum(own, own[0]) for key, own in each.items()}
            sums = self._sums(each)
            evidence = {
                kind: (sums[kind] - mid) / unit for kind, (mid, unit) in self._usual.items()
            }
            yield Reason(cut, evidence, Verdict(verdict), name)


@dataclass(frozen=True, eq=False)
class Reason:
    """The parts that a row's verdict rests on. `Scorer.explain` gives one, and Jupyter draws it.

    Attributes:
        flagged: The verdict. If so, the parts are what is strange; if not, what makes it pass.
        sentence: Which parts those are, or that none matters more than another.
        parts: A DataFrame of patches, words or columns, with how far each raises the `epistemic`
            and `aleatoric` evidence, in standard deviations of the iD rows'.

    Example:
        >>> odd = ood_core.Scorer(study).explain(pd.DataFrame({"x": [6], "y": [20], "z": [0]}))
        >>> odd.parts.set_index("column").epistemic.idxmax()
        'y'
    """

    cut: Parts
    evidence: Mapping[Uncertainty, Floats]  # of each variant
    verdict: Verdict
    predicted: str

    @property
    def flagged(self) -> bool:
        return self.verdict is not Verdict.NONE

    @cached_property
    def weights(self) -> dict[Uncertainty, Floats]:
        return {kind: self.cut.weights(own) for kind, own in self.evidence.items()}

    @property
    def parts(self) -> pd.DataFrame:
        weights = {str(kind): own for kind, own in self.weights.items()}
        return pd.DataFrame(self.cut.columns() | weights)

    @cached_property
    def _leading(self) -> Uncertainty:
        if np.max(self.weights.get(Uncertainty.EPISTEMIC, 0)) >= TELLING:
            return Uncertainty.EPISTEMIC
        return max(self.evidence, key=lambda kind: self.evidence[kind][0])

    @cached_property
    def layers(self) -> Layers:
        """If no part of a flagged row stands out for its leading kind, none does for the other."""
        whole = self.evidence[self._leading][0] if self.flagged else 0
        least = max(NOTICEABLE, self.cut.least_share * whole)
        signed = {kind: own if self.flagged else -own for kind, own in self.weights.items()}
        layers = {kind: _standing_out(own, least) for kind, own in signed.items()}
        is_drawn = layers[self._leading].any() or not self.flagged
        return {kind: layer * is_drawn for kind, layer in layers.items()}

    @property
    def is_whole(self) -> bool:
        return not any(layer.any() for layer in self.layers.values())

    @property
    def sentence(self) -> str:
        cut, drawn = self.cut, {kind: own for kind, own in self.layers.items() if own.any()}
        passes = f"It passes for “{self.predicted}”" if self.predicted else "It passes"
        if not drawn:
            whole = "It is strange" if self.flagged else passes
            return f"{whole} as a whole: no {cut.noun} matters more than another."
        if not self.flagged:
            named = {kind: cut.named(layer) for kind, layer in drawn.items()}
            if settling := named.pop(Uncertainty.ALEATORIC, ""):
                passes += f" thanks to {settling}"
            for familiar in {*named.values()} - {settling}:  # which says nothing of its class
                passes += f", and looks familiar in {familiar}"
            return f"{passes}."
        told = (it for it in drawn if it is self._leading or self.verdict & Verdict[it.name])
        return f"{cut.strange({kind: drawn[kind] for kind in told})}."

    @property
    def html(self) -> str:
        """For a page that has `STYLE`."""
        drawing = "" if self.is_whole else self.cut.html(self.layers)
        return f'<div class="parts-of">{drawing}<p class="said">{escape(self.sentence)}</p></div>'

    def _repr_html_(self) -> str:
        return f"<style>{STYLE}</style>{self.html}"

    def __repr__(self) -> str:
        return f"<Reason: {self.sentence}>"


def _standing_out(weights: Floats, least: float) -> Floats:
    """As shares of the heaviest. None does if that is under `least`, or most are about as heavy."""
    if (top := weights.max(initial=0)) < least:
        return np.zeros(len(weights))
    shares = weights / top
    is_even = (shares >= 0.5).sum() > max(1, len(shares) / 2)
    return np.where((shares >= FAINT) & ~is_even, shares, 0)
