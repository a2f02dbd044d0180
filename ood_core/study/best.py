"""Gives a study its judge: `best`, fitted and chosen in one way however the study was built."""

from collections.abc import Sequence

import pandas as pd

from ood_core.detectors.combinations import COMBINATIONS, GUARDED, TUNED
from ood_core.detectors.combinations.fitting import Fit
from ood_core.judging.choosing import Chooser
from ood_core.judging.judge import Judge
from ood_core.judging.ranked_rows import RankedRows
from ood_core.judging.strata import no_columns
from ood_core.rows.roles import Role
from ood_core.study import view_part
from ood_core.study.manifest import Manifest


def missing_sums(manifest: Manifest, rows: pd.DataFrame) -> list[Fit]:
    """Those that `best` stands for, for a study that was stored without them."""
    return view_part.fitted_afresh(manifest, rows, [COMBINATIONS[GUARDED], COMBINATIONS[TUNED]])


def chooser_of(manifest: Manifest, rows: pd.DataFrame, scored: RankedRows) -> Chooser:
    roles = rows["role"].to_numpy().copy()
    if view_part.GROUP in rows:  # an object's rows fare alike, so one speaks for them all
        roles[~view_part.speaks_for_group(rows)] = Role.TEST
    return Chooser(scored, roles, rows["set"].cat.codes.to_numpy(), manifest.sets)


def with_best(manifest: Manifest, rows: pd.DataFrame, fits: Sequence[Fit]) -> Manifest:
    """At the usual rate or, with too few calibration rows for it, at the lowest that they meet."""
    calibrating = rows[rows["role"] == Role.CALIBRATION]
    calibration = view_part.calibration(calibrating, manifest.grouped, no_columns)
    scored = RankedRows(view_part.score_table(rows), calibration, manifest.indicators, fits)
    best = chooser_of(manifest, rows, scored).best.contender.judge
    judge = Judge("best", max(Judge.alpha, calibration.scale.at_least(1)))
    return manifest.model_copy(update={"judge": judge, "resolved_judge": best})
