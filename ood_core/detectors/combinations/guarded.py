"""What `best` stands for: one score, in which several views of a row share the false alarms.

Each view is a -log p among the iD tuning rows. The score is the largest of them, each less the
-log of its share, so a view with a twentieth of the false alarms speaks only when it is twenty
times surer.
"""

from typing import NamedTuple, Self

import numpy as np

from ood_core.base.arrays import Floats, Scores
from ood_core.detectors.combinations.base import Combiner, spread
from ood_core.detectors.indicators import ADDED, INDICATORS, Family, Uncertainty
from ood_core.detectors.indicators.base import NeighbourIndicator
from ood_core.detectors.indicators.examples import Examples
from ood_core.detectors.indicators.info import Available, IndicatorInfo

# These point the right way on any network. Only tables have the last two.
SUMMED = {"mahalanobis_unit", "relative_mahalanobis", "vim", "pca", "energy", "gen"}
SUMMED |= {"joint_energy", "centres_unit", "centres", "cells"}
VOTES = {"centres_unit": 5}  # with no classes, the others each see one cloud
SUMMED_ON_STAGES = "mahalanobis_unit"
STAGES_WEIGHT = 0.7  # of all the stages, against all the other members
# Between them, they are blind to little that is plainly odd, such as a long row or a blank picture.
GUARDS = {"mahalanobis", "centres", "gen", "joint_energy", "cells"}
# The guards' share of the false alarms. Among many features a plainly odd row is far out, and the
# least will do. Among a table's few it is not, and the sum, which ignores length, sees less.
LEAST_GUARDED, MOST_GUARDED, FEW_FEATURES = 0.04, 0.7, 12
# `cells` is a guard that needs some share, and the most once categories are half of the columns.
# The other guards then yield to it.
CELLS_GUARDED, YIELDED = 0.1, 0.3
SUM_SHARE = 0.1  # of the rest, while a regression leads
UNTUNED = 0.3  # of the weights below, where a regression has weighed those indicators already
KNOTS = 33
EXAMPLES_WEIGHT, SECOND_WEIGHT = 0.8, 1.3  # of what `improve` adds, against the leading view
C, ID_WEIGHT = 0.1, 2.0  # the regression's; iD rows weigh more, since few may be flagged


def _is_light(info: IndicatorInfo) -> bool:
    """It needs neither gradients nor the training rows, so its pack is small and shows no row."""
    kind = INDICATORS.get(info.base)
    if kind is None or issubclass(kind, NeighbourIndicator) or info.base == "odin":
        return False
    return info.family in (Family.PAPER, Family.NEWER)


def _trusted(available: Available) -> Available:
    """No distance, if it would flag the rows of a rare category."""
    if "cells" not in available or not available["cells"].settings["has_far_category"]:
        return available
    aleatoric = [key for key, it in available.items() if it.uncertainty is Uncertainty.ALEATORIC]
    return {key: available[key] for key in ("cells", *aleatoric)}


def _summed(available: Available) -> list[str]:
    """With all of a kind that can be packed, if `--indicators` left none of the usual ones."""
    members = []
    for kind in Uncertainty:
        own = {key: info for key, info in _trusted(available).items() if info.uncertainty is kind}
        members += [
            key
            for key, info in own.items()
            if (info.base == SUMMED_ON_STAGES if info.stage else info.base in SUMMED)
        ] or [key for key, info in own.items() if info.base in INDICATORS and not info.obstacle]
    return members


def guarded_members(available: Available) -> tuple[str, ...]:
    summed = _summed(available)
    guards = (key for key, info in _trusted(available).items() if info.base in GUARDS)
    return tuple(dict.fromkeys([*summed, *guards])) if summed else ()


def tuned_members(available: Available) -> tuple[str, ...]:
    own = guarded_members(available)
    light = (key for key, info in _trusted(available).items() if _is_light(info))
    return own and tuple(dict.fromkeys([*own, *light]))


class _Parts(NamedTuple):
    """What each member adds to each row, shape (n, members)."""

    lead: Floats
    summed: Floats
    guards: Floats
    added: Floats


class Guarded(Combiner):
    """Its views are the leading one, Fisher's sum and the guards. Here the sum itself leads."""

    learns_from_oods = False

    def meet(self, members: Available) -> Self:
        keys, staged = list(members), np.array([info.stage > 0 for info in members.values()])
        summed, examples = np.isin(keys, _summed(members)), np.isin(keys, Examples.facts.key)
        second = np.isin(keys, list(ADDED)) & ~examples
        votes = summed * np.array([VOTES.get(key, 1) for key in keys])
        last, earlier = (max(votes[own].sum(), 1) for own in (~staged, staged))
        self.votes_ = votes * np.where(staged, STAGES_WEIGHT * last / earlier, 1.0)
        trusted = _trusted(members)
        self.guards_ = np.array([key in trusted and members[key].base in GUARDS for key in keys])
        self._least = LEAST_GUARDED
        if "cells" in members:
            share = members["cells"].settings["category_share"]
            leading = min(1, 2 * share) if "mahalanobis" in trusted else 1
            self._least = max(CELLS_GUARDED, MOST_GUARDED * leading)
            self.guards_ = self.guards_ * np.where(np.isin(keys, "cells"), 1, 1 - YIELDED * leading)
        is_plain = "mahalanobis" in trusted and not staged.any()
        self._distance = keys.index("mahalanobis") if is_plain else None
        self.added_ = EXAMPLES_WEIGHT * examples + SECOND_WEIGHT * second / max(second.sum(), 1)
        return self

    def fit(self, inside: Floats, outside: Floats) -> Self:
        # From the p-value of the most ordinary row to that of the strangest, closest at the ends.
        self.levels_ = np.log1p(np.geomspace(1 / len(inside), len(inside), KNOTS))
        self.members_ = self._usual(inside)
        guarded = self._least
        if self._distance is not None:  # a squared Mahalanobis distance counts the live features
            width = max(float(np.median(inside[:, self._distance])), FEW_FEATURES)
            guarded = max(guarded, MOST_GUARDED * (FEW_FEATURES / width) ** 2)
        self.shares_ = np.append((1 - guarded) * np.array([1 - SUM_SHARE, SUM_SHARE]), guarded)
        self._fit_lead(inside, outside)
        parts = self._parts(inside)
        self.views_ = self._usual(_sums(parts))
        self.pooled_ = self._usual(self._pooled(self._surprise(self.views_, _sums(parts)), parts))
        return self

    def score(self, scores: Floats) -> Scores:
        return self._views(self._parts(scores)).max(axis=1)

    def shares(self, scores: Floats) -> Floats:
        """Those of the view that decides each row."""
        parts = self._parts(scores)
        deciding = self._views(parts).argmax(axis=1)[:, None]
        return np.choose(deciding, [parts.lead + parts.added, parts.summed, parts.guards])

    def _usual(self, scores: Floats) -> Floats:
        """A line for each column: its scale, then its quantiles at the `levels_`."""
        knots = np.quantile(scores, -np.expm1(-self.levels_), axis=0, method="weibull")
        return np.column_stack([spread(scores), knots.T])

    def _surprise(self, usual: Floats, scores: Floats) -> Floats:
        """Each column's -log p, which goes on rising past the last iD row."""
        # Mirrored, so that a score which many rows tie at gets the lowest of their levels.
        pairs, levels = zip(-scores.T, -usual[:, :0:-1], strict=True), self.levels_[::-1].copy()
        within = np.transpose([np.interp(own, knots, levels) for own, knots in pairs])
        excess = np.maximum(scores - usual[:, -1], 0) / usual[:, 0]
        # A -log p has an exponential tail. An indicator's may be much heavier.
        return within + (np.log1p(excess) if usual is self.members_ else excess)

    def _fit_lead(self, inside: Floats, outside: Floats) -> None:
        """The sum has nothing to learn."""

    def _lead(self, scores: Floats, surprise: Floats) -> Floats:
        return surprise * self.votes_

    def _parts(self, scores: Floats) -> _Parts:
        surprise = self._surprise(self.members_, scores)
        weighted = (surprise * each for each in (self.votes_, self.guards_, self.added_))
        return _Parts(self._lead(scores, surprise), *weighted)

    def _pooled(self, views: Floats, parts: _Parts) -> Floats:
        """What `improve` has added pools its evidence with the first two views'."""
        added = parts.added.sum(axis=1, keepdims=True)
        return views[:, :2] + added * [UNTUNED if self.learns_from_oods else 1, 1]

    def _views(self, parts: _Parts) -> Floats:
        views = self._surprise(self.views_, _sums(parts))
        if self.added_.any():
            views[:, :2] = self._surprise(self.pooled_, self._pooled(views, parts))
        return views + np.log(self.shares_)


def _sums(parts: _Parts) -> Floats:
    return np.transpose(
        [parts.lead.sum(axis=1), parts.summed.sum(axis=1), parts.guards.max(axis=1)]
    )


class Tuned(Guarded):
    """A logistic regression leads, on each member's log-odds among the iD rows and on its size."""

    learns_from_oods = evens_sets = True

    def _fit_lead(self, inside: Floats, outside: Floats) -> None:
        from sklearn.linear_model import LogisticRegression

        both = np.concatenate([inside, outside])
        is_ood = np.arange(len(both)) >= len(inside)
        described = np.hstack(self._described(both, self._surprise(self.members_, both)))
        weights = np.where(is_ood, 1 / len(outside), ID_WEIGHT / len(inside)) * len(both) / 2
        model = LogisticRegression(C=C, max_iter=2000).fit(described, is_ood, weights)
        self.weights_ = model.coef_.reshape(2, -1)

    def _lead(self, scores: Floats, surprise: Floats) -> Floats:
        odds, size = self._described(scores, surprise)
        return odds * self.weights_[0] + size * self.weights_[1]

    def _described(self, scores: Floats, surprise: Floats) -> tuple[Floats, Floats]:
        odds = np.log(np.expm1(np.minimum(surprise, self.levels_[-1])))
        scale, median = self.members_[:, 0], self.members_[:, 1 + KNOTS // 2]
        return odds, 2 * np.arcsinh((scores - median) / scale / 2)
