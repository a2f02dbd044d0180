"""Why some outliers are still missed: they lie among the known classes, or nothing shows them."""

from collections.abc import Iterator

import numpy as np

from ood_core.analysis.comparison import Comparison
from ood_core.analysis.groups import commonest_class
from ood_core.analysis.pairing import Part
from ood_core.base.arrays import Floats, Integers
from ood_core.base.stats.gaussians import distances
from ood_core.rows.sets import SetKind
from ood_core.study import view_part
from ood_core.study.cuts import LABEL
from ood_core.study.study import Study

MOST_TOLD = 3
FEWEST_MISSES = 20
MOST_ROWS = 1500  # of each side
VOTERS = 10
APART = 2 / 3  # the separable share from which misses are said to lie apart


def separable_share(
    study: Study, places: Floats, rows: Integers, inside: Integers, alpha: float
) -> float:
    """The share of `rows` that could be told from iD rows, if all the others were examples.

    Each row is scored by its distance to the nearest iD rows over that to the nearest of `rows`.
    """
    random = np.random.default_rng(0)
    rows, inside = (random.permutation(own)[:MOST_ROWS] for own in (rows, inside))
    both = np.concatenate([rows, inside])
    points, units = places[both].astype(np.float64), view_part.units(study.rows.iloc[both])
    gaps = distances(points, points)
    gaps[units[:, None] == units] = gaps.max()  # no row vouches for its copy, or for its group
    to_rows, to_inside = (
        np.sort(side, axis=1)[:, :VOTERS].mean(axis=1) for side in np.hsplit(gaps, [len(rows)])
    )
    scores = to_inside / np.maximum(to_rows + to_inside, 1e-30)
    return float(np.mean(scores[: len(rows)] > np.quantile(scores[len(rows) :], 1 - alpha)))


def _mostly_missed(comparison: Comparison) -> list[Part]:
    """Classes where they are known, or else sets, with the most misses first."""

    def misses(part: Part) -> int:
        return part.change.rows - part.change.after.count

    large = [p for p in comparison.by_slice if p.column == LABEL and p.change.rows >= 100]
    sets = [part for part in comparison.by_set if part.set not in {each.set for each in large}]
    oods = [part for part in (*large, *sets) if part.kind is SetKind.OOD]
    remaining = (p for p in oods if misses(p) >= max(FEWEST_MISSES, p.change.rows / 2))
    return sorted(remaining, key=misses, reverse=True)


def remaining_misses(comparison: Comparison, places: Floats) -> Iterator[str]:
    """On each class or set of which most is still missed. `places` are the rows' features."""
    study, inside = comparison.before, comparison.rows[comparison.of_kind(SetKind.IN)]
    for part in _mostly_missed(comparison)[: MOST_TOLD if len(inside) else 0]:
        rows = comparison.rows[part.pairs[~comparison.now[part.pairs]]]
        share = separable_share(study, places, rows, inside, comparison.judges[0].alpha)
        name, agreeing = commonest_class(study, rows)
        start = f"{comparison.part_name(part)}: {len(rows):,} of {part.change.rows:,} still pass"
        start += f", {agreeing.share:.0%} of them for {name}. " if name else ". "
        known = "the known classes" if name else "the iD rows"
        if share < APART:
            yield start + (
                f"They lie among {known}: with all the others as examples, only "
                f"{share:.0%} of them could be told from iD rows. That is aleatoric uncertainty "
                "(AU). It takes other features, such as a second opinion's, or a class for them."
            )
        else:
            yield start + (
                f"They lie apart from {known}: with all the others as examples, "
                f"{share:.0%} of them could be told from iD rows. That is epistemic uncertainty "
                "(EU), which more examples can cure: mark some of them."
            )
