"""A sentence that is longer than the model reads is judged by its strangest window.

A mean of the windows would hide a foreign part among the rest. Calibration rows are read in the
same way as new ones, so the false-alarm rate holds.
"""

import re
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from ood_core.base.arrays import Floats, Integers
from ood_core.base.records import Record
from ood_core.rows.outputs import Outputs

FILL = 0.85  # of the model's length: some words take more tokens than others
USUAL = 0.95  # the share of training rows that do not count as strange
DIGITS = 4  # of the centres, which a pack keeps as text
_WORD = re.compile(r"\s*\S{1,20}")  # some scripts have no spaces


def windows_of(text: str, lengths: Callable[[Sequence[str]], Integers], longest: int) -> list[str]:
    """Parts that overlap by half and fit the model. `lengths` counts tokens."""
    fitting: list[str] = []
    waiting = [text]
    while waiting:
        parts, waiting = waiting, []
        for part, length in zip(parts, lengths(parts), strict=True):
            words = _WORD.findall(part)
            if length <= longest or len(words) < 2:
                fitting.append(part)
                continue
            size = max(1, int(FILL * len(words) * longest / length))
            starts = [*range(0, len(words) - size, (size + 1) // 2), len(words) - size]
            waiting += ["".join(words[at : at + size]).strip() for at in starts]
        waiting = [*dict.fromkeys(waiting)]
    return fitting


def _nearness(features: Floats, centres: Floats) -> Floats:
    """The cosine to the nearest centre."""
    return (Outputs(features, features[:, :0]).unit.features @ centres.T).max(axis=1)


class Familiar(Record):
    """What the training sentences are like."""

    centres: tuple[tuple[float, ...], ...]  # of the classes, at length one
    nearness: float  # below which a window is strange

    @classmethod
    def of(cls, train: Outputs) -> Self:
        sums = [train.features[train.labels == at].sum(0, float) for at in np.unique(train.labels)]
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        centres = (sums / np.where(lengths, lengths, 1)).round(DIGITS)
        nearness = np.quantile(_nearness(train.features, centres.astype(np.float32)), 1 - USUAL)
        return cls(centres=centres.tolist(), nearness=float(nearness))

    def judged(self, as_read: Floats, windows: Sequence[Floats]) -> Floats:
        """For each sentence, the features of its strangest window.

        If none is strange, it stays as the model reads it, and so keeps the model's own class.
        """
        centres, chosen = np.array(self.centres), []
        for own, parts in zip(as_read, windows, strict=True):
            candidates = np.vstack([own, parts])
            nearness = _nearness(candidates, centres)
            chosen.append(candidates[nearness.argmin()] if nearness.min() < self.nearness else own)
        return np.array(chosen)
