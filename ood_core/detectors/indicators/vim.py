"""A virtual logit for what the main subspace leaves out, less the energy (Wang et al., 2022)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from ood_core.base.arrays import Floats, Scores, blocks
from ood_core.base.stats.gaussians import has_few_rows, principal_axes
from ood_core.base.stats.softmax import log_sum_exp
from ood_core.detectors.indicators.base import Facts, Family, Indicator, Uncertainty
from ood_core.rows.outputs import Need, Outputs


@dataclass
class VirtualLogit(Indicator):
    share: float = 0.5  # of the dimensions, in the main subspace

    facts = Facts(
        key="vim",
        title="ViM",
        uncertainty=Uncertainty.EPISTEMIC,
        family=Family.NEWER,
        needs={Need.FEATURES, Need.LOGITS, Need.HEAD},
        idea=(
            "Turn the part of a row's features that lies outside the training rows' main subspace "
            "into one more logit. Compare it with the real ones."
        ),
        formula=r"\alpha\,\lVert P^\perp(f(x)-o)\rVert-\log\sum_c e^{z_c}",
        reason=(
            "What it adds to the energy is a residual: lack of support from the training features."
        ),
        fails="An OOD stays inside the main subspace and gets large logits.",
        source=(
            "Wang, Li, Feng and Zhang, ViM: Out-Of-Distribution with Virtual-logit Matching, 2022"
        ),
        adaptation=(
            "The main subspace is half of the dimensions, or all that fewer training rows span, "
            "where the source fixes its size for each network. The scale α is kept positive."
        ),
    )

    def fit(self, train: Outputs) -> Self:
        assert train.head is not None
        # A logistic regression's weights add up to zero, and the rounding there is no direction.
        self.origin_ = -np.linalg.pinv(train.head.weight, rtol=1e-5) @ train.head.bias
        features = train.features
        main = int(self.share * features.shape[1])
        if has_few_rows(features):
            offsets = features - self.origin_.astype(np.float64)
            self.main_axes_ = principal_axes(offsets)[:main]
            spread = np.vecdot(offsets, offsets).mean()
        else:
            moment = self._moment(features)
            self.residual_basis_ = np.linalg.eigh(moment)[1][:, : len(moment) - main]
            spread = np.trace(moment)
        typical = self._residuals(features, features.dtype).mean()
        # Dead or duplicate features can leave the training rows no residual but rounding error.
        floor = 1e-6 * np.sqrt(spread) or 1.0
        self.scale_ = np.abs(train.logits.max(axis=1).mean()) / max(typical, floor)
        return self

    def score(self, rows: Outputs) -> Scores:
        virtual: Scores = self.scale_ * self._residuals(rows.features, np.float64)
        return virtual - log_sum_exp(rows.logits)

    def _moment(self, features: Floats) -> Floats:
        # Nothing is inverted here, so the features' own precision will do for the products.
        mean = features.mean(axis=0, dtype=np.float64)
        moment: Floats = np.outer(mean - self.origin_, mean - self.origin_)
        for part in blocks(*features.shape):
            centred = features[part] - mean.astype(features.dtype)
            moment += centred.T @ centred / len(features)
        return moment

    def _off_main_axes(self, features: Floats) -> Scores:
        lengths = np.empty(len(features))
        for part in blocks(*features.shape):
            outside = features[part] - self.origin_.astype(np.float64)
            outside -= outside @ self.main_axes_.T @ self.main_axes_
            lengths[part] = np.linalg.norm(outside, axis=1)
        return lengths

    def _residuals(self, features: Floats, dtype: DTypeLike) -> Scores:
        if hasattr(self, "main_axes_"):
            return self._off_main_axes(features)
        basis, squared = self.residual_basis_.astype(dtype), np.empty(len(features))
        offset = (self.origin_ @ self.residual_basis_).astype(dtype)
        for part in blocks(*features.shape):
            outside = features[part] @ basis
            outside -= offset
            squared[part] = np.vecdot(outside, outside)
        return np.sqrt(squared)
