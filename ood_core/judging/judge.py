"""The rule by which rows are flagged."""

from dataclasses import dataclass, replace

from ood_core.base.errors import ExplorerError
from ood_core.detectors.indicators import PAPER_FOUR

MODES = {"together": "Indicators together", "each": "Indicators, each alone"}
SELF_CHOOSING = {"best_pair": "Best pair", "best": "Best judge"}
CLASS = "class"  # as `per`, the predicted one
NO_COLUMN = "none"  # as `per` in a flag or a link, which sets aside that of a saved judge


class _Unnamed(tuple[str, ...]):
    """Indicators that the caller left to the default, which is not the same as naming them."""


@dataclass(frozen=True)
class Judge:
    """A detector at a false-alarm rate.

    Args:
        detector: A detector's key; `together` or `each`, which consult `indicators`; or `best` or
            `best_pair`, which each study resolves to one of those. Left out, it is the study's
            own, or `together` if `indicators` are named.
        alpha: The false-alarm rate.
        indicators: The keys that `together` and `each` consult; by default, the paper's four.
        fitted_on: Which weights a detector of several indicators uses: `all`, `fgsm`, `own` or
            `others`.
        ood_set: The set that is `own`, or that `others` leaves out.
        per: `class` or a metadata column, each of whose values then has its own threshold.

    Example:
        >>> strict = ood_core.Judge("mahalanobis", alpha=0.02)
        >>> set(ood_core.Scorer(study).score(strange, strict).verdict)
        {'epistemic'}
    """

    detector: str = ""
    alpha: float = 0.05
    indicators: tuple[str, ...] = _Unnamed(PAPER_FOUR)
    fitted_on: str = "all"
    ood_set: str | None = None
    per: str | None = None

    def __post_init__(self) -> None:
        if self.detector or not isinstance(self.indicators, _Unnamed):
            keys = [self.indicators] if isinstance(self.indicators, str) else self.indicators
            object.__setattr__(self, "indicators", tuple(dict.fromkeys(keys)))
            object.__setattr__(self, "detector", self.detector or "together")
        if not 0 < self.alpha < 1:
            raise ExplorerError(
                f"Alpha is a share between 0 and 1, not {self.alpha:g}: for 5%, give 0.05."
            )
        if not self.indicators:
            raise ExplorerError("A judge needs indicators: choose at least one.")
        if not (self.per is None or (isinstance(self.per, str) and self.per)):
            raise ExplorerError(f"A judge cannot be per {self.per!r}: give class, or one column.")

    def filled_from(self, own: "Judge") -> "Judge":
        """With the detector of a study's `own` judge, and all that goes with it, if it has none."""
        if self.detector:
            return self
        weights = own if self.fitted_on == Judge.fitted_on else self
        own = replace(own, fitted_on=weights.fitted_on, ood_set=weights.ood_set)
        per = None if self.per == NO_COLUMN else self.per or own.per
        return replace(own, alpha=self.alpha, per=per)

    @property
    def ranking(self) -> "Judge":
        """One for all judges that rank rows alike. Alpha matters only to what `per` pools."""
        return self if self.per else replace(self, alpha=0.5)

    @property
    def per_words(self) -> str:
        """What follows its name."""
        return f" per {self.per}" if self.per else ""


def in_python(judge: Judge) -> str:
    """The call that a user would type for it, with the usual weights."""
    consulted = f", indicators={judge.indicators!r}" if judge.detector in MODES else ""
    per = f", per={judge.per!r}" if judge.per else ""
    return f"Judge({judge.detector!r}, alpha={judge.alpha!r}{consulted}{per})"
