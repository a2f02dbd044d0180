"""What every indicator is: its facts, a `fit` and a `score`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from ood_core.base.arrays import Array, Floats, Scores, blocks
from ood_core.base.stats.gaussians import LowRank, NearestMean, Whitener, has_few_rows
from ood_core.base.stats.softmax import log_sum_exp
from ood_core.rows.outputs import Head, Need, Outputs


class Stateful:
    """As in scikit-learn, the attributes that `fit` learns end in an underscore."""

    def state(self) -> dict[str, Array]:
        return {name: np.asarray(value) for name, value in vars(self).items() if name.endswith("_")}

    def load_state(self, state: Mapping[str, Array]) -> None:
        self.forget()
        vars(self).update({name: value for name, value in state.items() if name.endswith("_")})

    def forget(self) -> None:
        """Drop what was worked out from an earlier fit."""
        for name in [*vars(self)]:
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)


class Uncertainty(StrEnum):
    EPISTEMIC = "epistemic"
    ALEATORIC = "aleatoric"

    @property
    def short(self) -> str:
        return "EU" if self is Uncertainty.EPISTEMIC else "AU"


class Family(StrEnum):
    PAPER = "paper"  # used in the paper's figures and experiments
    NEWER = "newer"  # published since, and computed from the classifier as it is
    BAYESIAN = "bayesian"  # one part of a split entropy
    SURVEYED = "surveyed"  # slow, so built only on request: most of Table 2, and MC dropout
    OTHER = "other"  # a user's, or of a family that this version does not know

    @classmethod
    def _missing_(cls, value: object) -> "Family":
        return cls.OTHER


@dataclass(frozen=True, kw_only=True)
class Facts:
    """Pages, help texts and the docs' tables are generated from these."""

    key: str
    title: str
    uncertainty: Uncertainty
    family: Family
    needs: Set[Need]
    idea: str  # two sentences
    formula: str  # LaTeX
    reason: str  # why it is filed under that uncertainty
    fails: str
    source: str
    adaptation: str = ""  # how it departs from its source
    on_stages: bool = False  # also run on each earlier stage, as `<key>_stage<N>`


THE_PAPER = (
    "Kaur, Jha, Roy, Park, Sokolsky and Lee, Detecting OODs as datapoints with High Uncertainty, "
    "2021"
)
DEFINED: dict[str, type["Indicator"]] = {}  # every class of ours with facts, by its key


class Indicator(Stateful, ABC):
    """One score of kind EU or AU. Subclass it for a score of your own, as ours do.

    Define `score(rows)`, which gives an array that is high for OOD, and `fit(train)` if it learns
    anything. Both are given the arrays `features` and `logits`, and `train` has `labels` too.

    Attributes:
        key: Its name in tables, flags and links.
        kind: `epistemic`, the default, or `aleatoric`.
        title: Its name on the pages; by default, the key.

    Example:
        >>> class Centre(ood_core.Indicator):
        ...     key = "centre"
        ...
        ...     def fit(self, train):
        ...         self.centre = train.features.mean(axis=0)
        ...
        ...     def score(self, rows):
        ...         return np.linalg.norm(rows.features - self.centre, axis=1)
        >>> ood_core.build(train=train, plugin=Centre, out="centred", layouts=False)
        Training rows: ...
        Own indicators: centre (EU, from ...
    """

    key: str
    kind: str = Uncertainty.EPISTEMIC
    title: str = ""
    # Ours are dataclasses of settings, whose facts stand in for those three. They import torch or
    # scikit-learn only inside methods.
    facts: ClassVar[Facts]
    stage = 0  # the penultimate layer, or from 1 an earlier stage

    def __init_subclass__(cls) -> None:
        if "facts" in vars(cls):
            cls.key, cls.kind, cls.title = cls.facts.key, cls.facts.uncertainty, cls.facts.title
            if cls.__module__.startswith(str(__package__)):
                DEFINED.setdefault(cls.key, cls)

    def fit(self, train: Outputs) -> Self:
        """Learn from the training rows' `features`, `logits` and `labels`, into attributes."""
        return self

    @abstractmethod
    def score(self, rows: Outputs) -> Scores:
        """Shape (n,), high for OOD. A row's score must not depend on the other rows."""

    def on_stage(self, stage: int) -> Self:
        """Make it read that earlier stage in place of the features, under a key of its own."""
        if stage:
            self.stage, self.key = stage, f"{self.key}_stage{stage}"
        return self

    def sees(self, rows: Outputs) -> Outputs:
        return rows.at_stages[self.stage - 1] if self.stage else rows

    def restore(self, state: Mapping[str, Array], train: Outputs) -> Self:
        """Become what `fit` left, from `state()`. Of `train`, only features and labels remain."""
        self.load_state(state)
        return self

    def state_for(self, ks: Set[int]) -> dict[str, Array]:
        """What a pack holds of `state()`: it need give only those of its `variants`."""
        return self.state()

    @property
    def holds_rows(self) -> bool:
        """Whether a row's features could be read back from its pack."""
        return False

    def variants(self, rows: Outputs) -> dict[int, Scores]:
        """The score at each k that a combination may choose from, if it has such a choice."""
        return {}

    @property
    def base(self) -> str:
        """What a study knows its class by."""
        return self.facts.key


class GaussianIndicator(Indicator, ABC):
    """With fewer rows than features, it stores nothing, and is fitted again when restored.

    Each low-rank factor is as large as the training rows, which a study holds anyway.
    """

    low_rank = False
    means_: Floats
    whitener_: Whitener

    @cached_property
    def nearest(self) -> NearestMean:
        return NearestMean(self.means_, self.whitener_)

    def fit(self, train: Outputs) -> Self:
        self.forget()
        self.low_rank = has_few_rows(train.features)
        return super().fit(train)

    def state(self) -> dict[str, Array]:
        return {} if self.low_rank else super().state()

    def state_for(self, ks: Set[int]) -> dict[str, Array]:
        """A pack has no rows to fit it again on, so it holds the factors."""
        state: dict[str, Array] = {}
        for name, learnt in vars(self).items():
            if isinstance(learnt, LowRank):
                state |= {f"{name}scales": learnt.scales, f"{name}spanned": learnt.turned()}
            elif name.endswith("_"):
                state[name] = np.asarray(learnt)
        return state

    def restore(self, state: Mapping[str, Array], train: Outputs) -> Self:
        for name in (name.removesuffix("scales") for name in state if name.endswith("_scales")):
            setattr(self, name, LowRank(state[f"{name}scales"], state[f"{name}spanned"]))
        return super().restore(state, train) if state else self.fit(train)


class NeighbourIndicator(Indicator, ABC):
    """Keeps the training rows, which a study stores once for all such indicators."""

    train: Outputs

    @property
    def holds_rows(self) -> bool:
        return True

    def fit(self, train: Outputs) -> Self:
        self.train = train
        return self

    def restore(self, state: Mapping[str, Array], train: Outputs) -> Self:
        self.train = train
        return super().restore(state, train)


class ReshapedEnergy(Indicator, ABC):
    def keep_head(self, train: Outputs) -> None:
        assert train.head is not None
        self.weight_, self.bias_ = train.head.weight, train.head.bias

    def energy(self, rows: Outputs, reshape: Callable[[Floats], Floats]) -> Scores:
        head = Head(self.weight_, self.bias_)
        parts = blocks(len(rows), rows.features.shape[1], 2**17)
        return -np.concatenate([log_sum_exp(head(reshape(rows.features[p]))) for p in parts])
