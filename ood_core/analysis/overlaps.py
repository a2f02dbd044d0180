"""Who catches what: the exact indicators that fire, and one detector against another."""

from collections.abc import Mapping

import numpy as np

from ood_core.analysis.ordering import by_suspicion
from ood_core.analysis.outcomes import Outcomes
from ood_core.analysis.study_cache import per_study
from ood_core.arrays import Integers
from ood_core.decision.judge import Judge
from ood_core.decision.verdicts import Verdict, Verdicts
from ood_core.study.study import Study

USUAL_ALPHA = Judge.alpha
CALLED_OUT = 2  # through each kind of uncertainty, as in the paper's Figure 4
_ONE_KIND = (Verdict.EPISTEMIC, Verdict.ALEATORIC)


def fired_patterns(verdicts: Verdicts, rows: Integers) -> Integers:
    """For each row, a number whose bit i says that the i-th consulted indicator flags it."""
    patterns = np.zeros(len(rows), np.int64)
    for bit, ranks in enumerate(verdicts.indicator_ranks.values()):
        patterns |= (ranks[rows] <= verdicts.limit).astype(np.int64) << bit
    return patterns


def split(first: Outcomes, second: Outcomes) -> Mapping[str, Integers]:
    """The OODs that `both` catch, only the `first`, only the `second`, or `neither`."""
    oods = first.oods
    codes = first.flagged[oods] + 2 * second.flagged[oods]
    return {
        name: oods[codes == at] for at, name in enumerate(("neither", "first", "second", "both"))
    }


def _varied(study: Study, rows: Integers) -> Integers:
    """The first row of each label, then the rest."""
    firsts = np.sort(
        np.unique(study.rows["label"].cat.codes.to_numpy()[rows], return_index=True)[1]
    )
    return np.concatenate([rows[firsts], np.delete(rows, firsts)])


def called_out(first: Outcomes, second: Outcomes) -> dict[Verdict, Integers]:
    """The clearest of the OODs that only `first` catches, through EU alone and AU alone.

    Those that both kinds catch take the places that are left.
    """
    study = first.study
    gained = by_suspicion(study, first.judge, split(first, second)["first"])
    codes = study.verdicts(first.judge).codes[gained]
    chosen = {kind: _varied(study, gained[codes == kind])[:CALLED_OUT] for kind in _ONE_KIND}
    left = sum(CALLED_OUT - len(rows) for rows in chosen.values())
    return chosen | {Verdict.BOTH: _varied(study, gained[codes == Verdict.BOTH])[:left]}


@per_study
def figure_4_alpha(study: Study) -> float:
    """The usual false-alarm rate, or the next above it at which Figure 4 has its four pictures."""
    for alpha in (whole / 100 for whole in range(round(100 * USUAL_ALPHA), 31)):
        judges = (Judge(key, alpha) for key in ("ensemble", "mahalanobis"))
        chosen = called_out(*(Outcomes(study, judge, ("scifar100",)) for judge in judges))
        if all(len(chosen[kind]) == CALLED_OUT for kind in _ONE_KIND):
            return alpha
    return USUAL_ALPHA
