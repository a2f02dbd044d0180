"""How the cases of a claim add up to holding, not holding or undecided."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction

from ood_core.base.stats.bootstrap import FINEST, Estimate
from ood_core.reproduction.measuring import Evaluation


class ClaimOutcome(StrEnum):
    FAILS = "not holding"
    UNDECIDED = "undecided"
    HOLDS = "holding"

    @classmethod
    def above(cls, interval: tuple[float, float], bar: float = 0) -> "ClaimOutcome":
        """Whether a figure is above the bar. An interval that touches the bar decides nothing."""
        low, high = (round(end, FINEST) for end in interval)
        return cls.HOLDS if low > bar else cls.FAILS if high < bar else cls.UNDECIDED

    @property
    def rank(self) -> int:
        return list(ClaimOutcome).index(self)


@dataclass(frozen=True)
class Case:
    study: str
    where: str
    evidence: str
    outcome: ClaimOutcome

    @classmethod
    def of_lead(cls, study: str, where: str, over: str, lead: Estimate, bar: float = 0) -> "Case":
        evidence = f"{lead.text(signed=True, bar=bar)} against {over}"
        return cls(study, where, evidence, ClaimOutcome.above(lead.interval, bar))


@dataclass(frozen=True)
class Quorum:
    """Our reading of the paper's "all", "almost all" or "most"."""

    words: str
    needed: Callable[[int], Fraction]  # of so many cases


ALL = Quorum("every case", Fraction)
ALMOST_ALL = Quorum("four cases in five", lambda cases: Fraction(4 * cases, 5))
MOST = Quorum("more than half of the cases", lambda cases: Fraction(cases + 1, 2))
ANY = Quorum("at least one case", lambda cases: Fraction(1))


@dataclass(frozen=True)
class Claim:
    key: str
    statement: str
    source: str
    test: str  # what makes a case, and what makes it hold
    quorum: Quorum
    cases: Callable[[Sequence[Evaluation]], Iterable[Case]]
    needs: str = "OOD sets with tuning rows"  # said when there are no cases


@dataclass(frozen=True)
class ClaimFinding:
    claim: Claim
    cases: tuple[Case, ...]

    @property
    def counts(self) -> Counter[ClaimOutcome]:
        return Counter(case.outcome for case in self.cases)

    @property
    def outcome(self) -> ClaimOutcome:
        """Not holding only if it would fall short even with every undecided case on its side."""
        if not self.cases:
            return ClaimOutcome.UNDECIDED
        needed, counts = self.claim.quorum.needed(len(self.cases)), self.counts
        if counts[ClaimOutcome.HOLDS] >= needed:
            return ClaimOutcome.HOLDS
        at_best = len(self.cases) - counts[ClaimOutcome.FAILS]
        return ClaimOutcome.UNDECIDED if at_best >= needed else ClaimOutcome.FAILS

    @property
    def tally(self) -> str:
        if not self.cases:
            return f"Not tested: it needs {self.claim.needs}."
        holding, failing, open_ = (
            self.counts[each]
            for each in (ClaimOutcome.HOLDS, ClaimOutcome.FAILS, ClaimOutcome.UNDECIDED)
        )
        return (
            f"It needs {self.claim.quorum.words}: {holding} of {len(self.cases)} are for it, "
            f"{failing} against, {open_} undecided."
        )
