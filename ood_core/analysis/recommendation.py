"""Which judge to use, why and what it gains. Tuning rows choose it; test rows only measure it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ood_core.base.stats.rates import percent
from ood_core.base.table_files import records
from ood_core.detectors.combinations import COMBINATIONS
from ood_core.judging.choosing import Contender
from ood_core.judging.judge import SELF_CHOOSING, Judge
from ood_core.rows.sets import IN_SET
from ood_core.study.study import Study
from ood_core.study.tuning import fitted, merged

OWN = "saved"


@dataclass(frozen=True, eq=False)
class Recommendation:
    """What `choose` found. Print it for its advice.

    Attributes:
        judge: What `best` stands for.
        reason: On what evidence it was chosen.
        table: A line for `best`, `best_pair` and the study's own judge, with rates on test rows.

    Example:
        >>> advice = ood_core.choose(study)
        >>> list(advice.table.judge), advice.judge.alpha, advice.reason in str(advice)
        (['best', 'best_pair', 'saved'], 0.05, True)
    """

    judge: Judge  # what `best` stands for
    reason: str
    table: pd.DataFrame

    @property
    def is_in_use(self) -> bool:
        best, own = (
            self.table[["name", "detector", "members"]].iloc[at].tolist() for at in (0, -1)
        )
        return best == own

    def records(self) -> list[dict[str, Any]]:
        """The table's lines, as JSON has them."""
        return records(self.table)

    def __str__(self) -> str:
        best, own = self.table.iloc[0], self.table.iloc[-1]
        advice = f"Recommended judge: best, which here is {best['name']}. {self.reason}"
        if self.is_in_use:
            return f"{advice} It is the study's judge."
        if np.isnan(best["known"]):
            return advice
        return (
            f"{advice} On test rows, at {percent(self.judge.alpha)}, it catches "
            f"{best['known']:.1f}% with {best['false_alarms']:.1f}% false alarms, against "
            f"{own['known']:.1f}% with {own['false_alarms']:.1f}% for {own['name']}, the study's "
            f"judge: {round(best['known'], 1) - round(own['known'], 1):+.1f} points."
        )


def _flagged(study: Study, judge: Judge, name: str) -> float:
    rows = study.test_rows(name)
    return 100 * float(study.verdicts(judge).flagged[rows].mean()) if rows.any() else np.nan


def mean_catch(study: Study, judge: Judge) -> float:
    """In percent of the test rows. Every OOD set counts alike, so a large one drowns no other."""
    return pd.Series([_flagged(study, judge, name) for name in study.ood_sets], dtype=float).mean()


def _line(study: Study, contender: Contender, own: Judge) -> dict[str, object]:
    judge = replace(contender.judge, alpha=own.alpha, per=own.per)
    unforeseen = []
    for name in study.ood_sets:
        if blind := study.chooser.unforeseen(contender, study.set_info(name)):
            unforeseen.append(_flagged(study, replace(blind, alpha=own.alpha, per=own.per), name))
    members = study.ranked.members(judge)
    is_stale = any(fit.info.lacks and fit.info.detector in members for fit in study.fits)
    return {
        "name": study.ranked.judge_name(judge) + ", as first tuned" * is_stale,
        "detector": judge.detector,
        "members": list(members),
        "false_alarms": _flagged(study, judge, IN_SET),
        "known": mean_catch(study, judge),
        "unforeseen": np.mean(unforeseen) if len(unforeseen) == len(study.ood_sets) > 0 else np.nan,
    }


def retuned(study: Study) -> Study:
    """As it would be, in memory, if its judge had learnt from the sets that were added later."""
    if not (stale := {fit.info.detector for fit in study.fits if fit.info.lacks}):
        return study
    fresh = fitted(study.manifest, study.rows, [COMBINATIONS[key] for key in stale])
    twin = Study(study.folder, study.trusted, lazy=True)
    twin.rows, twin.fits = study.rows, merged(study.fits, fresh)
    return twin


def recommend(study: Study, alpha: float | None = None) -> Recommendation:
    own, fresh = study.manifest.judge, retuned(study)
    own = study.ranked.resolved(replace(own, alpha=own.alpha if alpha is None else alpha))
    keys = [key for key in reversed(SELF_CHOOSING) if key in study.self_choosing]
    choices = {key: fresh.choice(key) for key in keys}
    lines = [
        {"judge": key, **_line(fresh, choice.contender, own), "reason": choice.reason}
        for key, choice in choices.items()
    ]
    contenders = (choice.contender for choice in choices.values())
    same = next((each for each in contenders if _alike(study, each.judge, own)), Contender(own))
    lines.append({"judge": OWN, **_line(study, same, own), "reason": ""})
    best = choices["best"]
    judge = replace(best.contender.judge, alpha=own.alpha, per=own.per)
    return Recommendation(judge, best.reason, pd.DataFrame(lines))


def _alike(study: Study, first: Judge, second: Judge) -> bool:
    return first.detector == second.detector and (
        study.ranked.members(first) == study.ranked.members(second)
    )
