"""Kernel ridge regression from the training rows, at 0, to the marked outliers, at 1."""

from collections.abc import Set
from dataclasses import dataclass
from typing import Self

import numpy as np

from ood_core.base.arrays import Array, Floats, Integers, Scores, blocks
from ood_core.base.stats.gaussians import distances, fit_whitening, rows_by_class, whitened
from ood_core.detectors.indicators.base import Facts, Family, Indicator, Uncertainty
from ood_core.detectors.indicators.centres import centres_of
from ood_core.rows.outputs import Need, Outputs
from ood_core.rows.roles import digest_rows

LANDMARKS = 1000  # training rows that stand for all
MOST_EXAMPLES = 2000
WHITENING_ROWS = 4000
RIDGE = 0.01  # for each training row that it is held down at
BLUR = 0.5  # of a table's marked rows, in standard deviations within a class
FURTHEST = 1e6  # in widths of the kernel; the square of more could overflow


def _some(count: int, most: int) -> Integers:
    return np.random.default_rng(0).permutation(count)[:most]


@dataclass
class Examples(Indicator):
    facts = Facts(
        key="examples",
        title="Marked examples",
        uncertainty=Uncertainty.EPISTEMIC,
        family=Family.OTHER,
        needs={Need.FEATURES},
        idea=(
            "A smooth function that is 1 at the marked outliers and 0 at the training rows. It "
            "rises where a row resembles an example in ways that no training row does."
        ),
        formula=r"\sum_j w_j\,e^{-\lVert W(f(x)-z_j)\rVert},\quad w=(K+\lambda I)^{-1}y",
        reason="It can rise only where there are no training rows to hold it down.",
        fails="An outlier is unlike every example, or lies among the training rows.",
        source="Kernel ridge regression: Saunders, Gammerman and Vovk, 1998",
    )

    def learn(self, train: Outputs, examples: Floats, added: int = 0) -> Self:
        """The last `added` training rows were marked as belonging, so they are landmarks too."""
        sample = _some(len(train), WHITENING_ROWS)
        usual = train.features[sample]
        self.examples_ = examples[_some(len(examples), MOST_EXAMPLES)]
        self.centre_ = usual.mean(axis=0, dtype=np.float64).astype(usual.dtype)
        self.axes_, self.factors_ = fit_whitening(usual, train.labels[sample])
        self.width_ = np.float32(usual.std() or 1)
        few, landmarks = self._placed(usual[:300]), usual[:LANDMARKS]
        self.width_ *= np.median(distances(few, few)) or 1
        belonging = train.features[len(train) - added :]
        marked = [belonging[_some(len(belonging), LANDMARKS)], self.examples_]
        self.anchors_ = self._placed(np.concatenate([landmarks, *marked]))
        counts: Floats = np.ones(len(self.anchors_))
        if train.is_table:
            counts = self._hide_rows(len(landmarks), train.labels[sample[:LANDMARKS]])
        exact = self.anchors_.astype(np.float64)
        kernel = np.exp(-distances(exact, exact)) + np.diag(RIDGE * len(landmarks) / counts)
        is_example = np.arange(len(exact)) >= len(exact) - len(self.examples_)
        self.weights_ = np.linalg.solve(kernel, is_example.astype(float)).astype(np.float32)
        return self

    def _hide_rows(self, landmarks: int, labels: Integers) -> Floats:
        """Centres stand for a table's rows, and marked ones are blurred. Returns their counts."""
        usual, marked = np.split(self.anchors_, [landmarks])
        centres, counts = centres_of(usual)
        within = np.concatenate([usual[own] - usual[own].mean(0) for own in rows_by_class(labels)])
        random = np.random.default_rng(digest_rows(marked))  # which only the rows themselves give
        blurred = random.normal(marked, BLUR * within.std())
        self.anchors_, self.hidden_ = (
            np.vstack([centres, blurred], dtype=np.float32),
            np.array(True),
        )
        return np.append(counts, np.ones(len(marked)))

    @property
    def holds_rows(self) -> bool:
        return not hasattr(self, "hidden_")

    def state_for(self, ks: Set[int]) -> dict[str, Array]:
        return {name: learnt for name, learnt in self.state().items() if name != "examples_"}

    def score(self, rows: Outputs) -> Scores:
        scores = np.empty(len(rows))
        for part in blocks(len(rows), len(self.anchors_), 2**19):
            kernel = distances(self._placed(rows.features[part]), self.anchors_)
            scores[part] = np.exp(np.negative(kernel, out=kernel), out=kernel) @ self.weights_
        return scores

    def _placed(self, features: Floats) -> Floats:
        centred = np.clip((features - self.centre_) / self.width_, -FURTHEST, FURTHEST)
        return whitened(centred.astype(np.float32, copy=False), self.axes_, self.factors_)
