"""The registry of combinations."""

from collections.abc import Callable
from dataclasses import dataclass

from ood_core.detectors.combinations.base import Combiner
from ood_core.detectors.combinations.experts import DETECTOR_1, DETECTOR_2, MixtureOfExperts
from ood_core.detectors.combinations.guarded import Guarded, Tuned, guarded_members, tuned_members
from ood_core.detectors.combinations.simple import AnyOf, FisherSum, LargestExcess, Logistic
from ood_core.detectors.indicators import ADDED, PAPER_FOUR, Family, Uncertainty
from ood_core.detectors.indicators.info import Available

GUARDED, TUNED = "guarded", "tuned"  # `best` is one of them
POOLED = {GUARDED: "pooled", TUNED: "pooled_wide"}  # or, in an improved study, one of these


@dataclass(frozen=True)
class Combination:
    key: str
    title: str
    idea: str
    combiner: Callable[[], Combiner]
    members: Callable[[Available], tuple[str, ...]]  # empty if the study cannot have it


def exactly(*keys: str) -> Callable[[Available], tuple[str, ...]]:
    return lambda available: keys if set(keys) <= set(available) else ()


def _all_quick(available: Available) -> tuple[str, ...]:
    return tuple(key for key, info in available.items() if info.family is not Family.SURVEYED)


# With no OODs to learn a sign from, a member must point the right way on any network. Plain
# Mahalanobis, PCA and conformance do not: where OODs have short features, they are below chance.
_RELIABLE = {"knn", "mahalanobis_unit", "relative_mahalanobis", "vim", "odin", "gen", "ash"}
_RELIABLE_ON_STAGES = {"knn", "mahalanobis_unit"}


def _reliable(available: Available) -> tuple[str, ...]:
    """The reliable indicators of each kind, or all of a kind if the study has no reliable one."""
    members = []
    for kind in Uncertainty:
        of_kind = {key: info for key, info in available.items() if info.uncertainty is kind}
        members += [
            key
            for key, info in of_kind.items()
            if info.base in (_RELIABLE_ON_STAGES if info.stage else _RELIABLE)
        ] or list(of_kind)
    return tuple(members)


def _with_added(
    members: Callable[[Available], tuple[str, ...]],
) -> Callable[[Available], tuple[str, ...]]:
    def both(available: Available) -> tuple[str, ...]:
        own, added = members(available), [key for key in available if key in ADDED]
        return (*own, *added) if own and added else ()

    return both


# Under a tied covariance, the Mahalanobis score is -2 log of the largest class density.
_ENTROPY_AND_DENSITY = exactly("entropy", "mahalanobis")

COMBINATIONS = {
    each.key: each
    for each in (
        Combination(
            "ensemble",
            "Ensemble",
            "The paper's detector: logistic regression on its four indicators.",
            Logistic,
            exactly(*PAPER_FOUR),
        ),
        Combination(
            "detector1",
            "Detector 1",
            "Logistic regression on Mahalanobis and ODIN.",
            Logistic,
            exactly(*DETECTOR_1),
        ),
        Combination(
            "detector2",
            "Detector 2",
            "Logistic regression on class PCA and conformance.",
            Logistic,
            exactly(*DETECTOR_2),
        ),
        Combination(
            "rule_or",
            "OR rule",
            "Equation 1: high entropy or low density, whichever has the smaller p-value.",
            AnyOf,
            _ENTROPY_AND_DENSITY,
        ),
        Combination(
            "rule_max",
            "Max rule",
            "Equation 2: the larger excess of entropy or minus log density over its threshold.",
            LargestExcess,
            _ENTROPY_AND_DENSITY,
        ),
        Combination(
            "rule_linear",
            "Linear rule",
            "Equation 3: logistic regression on entropy and minus log density.",
            Logistic,
            _ENTROPY_AND_DENSITY,
        ),
        Combination(
            "extended",
            "Extended ensemble",
            "The paper's recipe over the paper's indicators, the newer ones and earlier stages.",
            Logistic,
            _all_quick,
        ),
        Combination(
            "moe",
            "Mixture of experts",
            "The extended ensemble with a gate, which weights five groups of indicators per input.",
            MixtureOfExperts,
            _all_quick,
        ),
        Combination(
            "ood_free",
            "OOD-free",
            "Fisher's sum of log p-values over the most reliable indicators. It needs no OOD rows.",
            FisherSum,
            _reliable,
        ),
        Combination(
            GUARDED,
            "Guarded sum",
            "Fisher's sum, with a guard against the plainly odd. It needs no OOD rows.",
            Guarded,
            guarded_members,
        ),
        Combination(
            TUNED,
            "Tuned sum",
            "A regression on the study's OOD rows, guarded against the unforeseen.",
            Tuned,
            tuned_members,
        ),
        Combination(
            POOLED[GUARDED],
            "Guarded sum, improved",
            "The guarded sum, pooled with the indicators that `improve` added.",
            Guarded,
            _with_added(guarded_members),
        ),
        Combination(
            POOLED[TUNED],
            "Tuned sum, improved",
            "The tuned sum, pooled with the indicators that `improve` added.",
            Tuned,
            _with_added(tuned_members),
        ),
    )
}
