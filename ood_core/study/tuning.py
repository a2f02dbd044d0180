"""What a study takes from its tuning rows: its combinations' weights, and its choice of `best`."""

from collections.abc import Iterable, Sequence

import pandas as pd

from ood_core.detectors.combinations import COMBINATIONS, Combination
from ood_core.detectors.combinations.fitting import Fit, TuningRows, fit_combinations
from ood_core.judging.choosing import Chooser
from ood_core.judging.judge import Judge
from ood_core.judging.ranked_rows import RankedRows
from ood_core.judging.strata import no_columns
from ood_core.rows.roles import Role
from ood_core.rows.sets import IN_SET, SetKind
from ood_core.study import view_part
from ood_core.study.manifest import Manifest


def fitted(
    manifest: Manifest,
    rows: pd.DataFrame,
    combinations: Iterable[Combination],
    proxies: TuningRows | None = None,
) -> list[Fit]:
    """The FGSM `proxies` are not stored, so only a build can give them."""
    rows = rows[rows["role"] <= Role.CHOICES]

    def tuning_rows(name: str) -> TuningRows:
        own = rows[rows["set"] == name]
        return TuningRows.of(view_part.score_table(own), own["role"].to_numpy())

    oods = {info: tuning_rows(info.name) for info in manifest.sets if info.kind is SetKind.OOD}
    return fit_combinations(manifest.indicators, tuning_rows(IN_SET), oods, proxies, combinations)


def merged(*fits: Iterable[Fit]) -> list[Fit]:
    """A later one replaces an earlier one of the same name."""
    named = {(f.info.detector, f.info.fitted_on, f.info.ood_set): f for each in fits for f in each}
    return sorted(named.values(), key=lambda fit: [*COMBINATIONS].index(fit.info.detector))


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
