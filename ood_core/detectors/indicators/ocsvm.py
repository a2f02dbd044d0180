"""A one-class support vector machine on the raw inputs (Schölkopf et al., 1999)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ood_core.base.arrays import Scores, blocks
from ood_core.base.stats.softmax import log_sum_exp
from ood_core.detectors.indicators.base import Facts, Family, Uncertainty
from ood_core.detectors.indicators.trained.learner import InputIndicator
from ood_core.rows.outputs import Need, Outputs


@dataclass
class OneClassSVM(InputIndicator):
    nu: float = 0.1  # at most this share of the training rows is left outside
    width: float = 0.25  # the kernel's c, as a share of the inputs' total variance

    facts = Facts(
        key="ocsvm",
        title="OC-SVM",
        uncertainty=Uncertainty.EPISTEMIC,
        family=Family.SURVEYED,
        needs={Need.INPUTS},
        idea=(
            "Put Gaussian bumps on a few training rows, weighted so that one level of their sum "
            "encloses most of the data. The lower the sum, the further outside a row lies."
        ),
        formula=r"-\log\sum_i\alpha_i\,e^{-\lVert x-x_i\rVert^2/c}",
        reason="It estimates the support of the training density.",
        fails="In gaps narrower than the kernel, and on pictures that are alike pixel by pixel.",
        source=(
            "Schölkopf, Williamson, Smola, Shawe-Taylor and Platt, Support Vector Method for "
            "Novelty Detection, 1999"
        ),
        adaptation=(
            "None: it reads coordinates or pixels. The logarithm ranks rows as the paper's "
            "decision function does, and keeps far ones from tying at zero."
        ),
    )

    def fit(self, train: Outputs) -> Self:
        from sklearn import svm

        inputs = self.fit_scale(train).reshape(len(train), -1)
        self.gamma_ = np.array(1 / (self.width * inputs.shape[1]))
        machine = svm.OneClassSVM(nu=self.nu, gamma=float(self.gamma_))
        machine.random_state = 0  # no argument sets it, and None draws from the global generator
        machine.fit(inputs)
        self.vectors_ = inputs[machine.support_]
        self.alphas_ = machine.dual_coef_[0]
        return self

    def score(self, rows: Outputs) -> Scores:
        inputs, vectors = self.inputs_of(rows), self.vectors_.astype(np.float64)
        offsets = np.log(self.alphas_) - self.gamma_ * np.vecdot(vectors, vectors)
        scores = np.empty(len(rows))
        for part in blocks(len(rows), max(vectors.shape)):
            values = self.standardised(inputs[part]).reshape(-1, vectors.shape[1]).astype(float)
            closeness = log_sum_exp(offsets + 2 * self.gamma_ * (values @ vectors.T))
            scores[part] = self.gamma_ * np.vecdot(values, values) - closeness
        return scores
