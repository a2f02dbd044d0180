"""The AU-against-EU plane, on which a judge's two thresholds cut out its four verdicts."""

from dataclasses import replace

import numpy as np

from ood_core.base.arrays import Floats, Integers
from ood_core.detectors.indicators import Uncertainty
from ood_core.judging.judge import Judge
from ood_core.rows.roles import Role
from ood_core.study.cache import per_study
from ood_core.study.study import Study

SMOOTHED = 0.2  # the share of the rows over which the steps between ranks are evened out


def axes_judge(study: Study, judge: Judge) -> Judge:
    """A lone indicator has one threshold, so it borrows the plane of `together`."""
    judge = study.ranked.resolved(judge)
    return (
        replace(judge, detector="together") if judge.detector in study.ranked.indicators else judge
    )


def _strangeness(study: Study, judge: Judge, kind: Uncertainty) -> Floats:
    """The highest of a kind's standardised scores, which goes on where ranks tie or end."""
    ranked, highest = study.ranked, np.full(len(study), -np.inf)
    for key in ranked.consulted(judge):
        if ranked.indicators[key].uncertainty is kind:
            scores = ranked.scores(key)
            usual, rare = np.quantile(scores[study.roles == Role.CALIBRATION], [0.5, 0.95])
            highest = np.maximum(highest, (scores - usual) / (rare - usual or 1))
    return highest


def _running_mean(rising: Floats) -> Floats:
    reach = int(SMOOTHED * len(rising) / 2)
    sums = np.cumsum(np.append(0, np.pad(rising, reach, "reflect", reflect_type="odd")))
    means: Floats = (sums[2 * reach + 1 :] - sums[: len(rising)]) / (2 * reach + 1)
    return means


def _axis(ranks: Integers, steps: int, finest: float, strangeness: Floats) -> Floats:
    """About -log10 p, in the order of the ranks but without their bands."""
    order = np.lexsort((np.random.default_rng(0).random(len(ranks)), strangeness, -ranks))
    values, sizes = np.unique(ranks, return_counts=True)
    edges = -np.log10(np.append(finest, (values + 0.5) / steps))[::-1]
    spread = np.interp(np.arange(len(ranks)) + 0.5, np.append(0, np.cumsum(sizes[::-1])), edges)
    places = np.empty(len(ranks))
    places[order] = _running_mean(_running_mean(spread))
    return places


@per_study
def _plane(study: Study, judge: Judge) -> Floats:
    verdicts = study.verdicts(judge)
    kinds = zip((verdicts.eu_ranks, verdicts.au_ranks), Uncertainty, strict=True)
    steps, finest = verdicts.scale.steps, 0.5 / study.calibration.scale.steps
    axes = [_axis(ranks, steps, finest, _strangeness(study, judge, kind)) for ranks, kind in kinds]
    return np.column_stack(axes).astype(np.float32)


def plane(study: Study, judge: Judge) -> Floats:
    """How strange each row is to the EU indicators (x) and to the AU ones (y)."""
    return _plane(study, axes_judge(study, judge).ranking)


@per_study
def _ticks(study: Study, judge: Judge, shares: tuple[float, ...]) -> list[dict[float, float]]:
    verdicts, found = study.verdicts(judge), []
    for ranks, places in zip(
        (verdicts.eu_ranks, verdicts.au_ranks), _plane(study, judge).T, strict=True
    ):
        flagged = {share: ranks <= verdicts.scale.limit(share) for share in shares}
        found.append({p: float(places[rows].min()) for p, rows in flagged.items() if rows.any()})
    return found


def ticks(study: Study, judge: Judge, shares: tuple[float, ...]) -> list[dict[float, float]]:
    """For each axis, where the threshold lies at those false-alarm rates that flag anything."""
    return _ticks(study, axes_judge(study, judge).ranking, shares)
