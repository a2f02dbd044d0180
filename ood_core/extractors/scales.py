"""Puts columns in unlike units on one scale, so that the largest does not drown the others."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ood_core.arrays import Floats, Integers, blocks
from ood_core.readers.columns import PREFIX
from ood_core.readers.headers import LAYER, series
from ood_core.readers.limits import LARGEST_VALUE
from ood_core.readers.shape import Scale

UNLIKE = 10  # the ratio of spreads from which named columns cannot be in one unit
DROWNING = 100  # the ratio to the median spread that no network's feature has, among so few
FEW = 3


def _moments(features: Floats) -> tuple[Floats, Floats]:
    centres = features.mean(axis=0, dtype=np.float64)
    squares = sum(((features[at] - centres) ** 2).sum(axis=0) for at in blocks(*features.shape))
    varies = features.max(axis=0) > features.min(axis=0)
    return centres, np.where(varies, np.sqrt(squares / len(features)), 0)


def _drowns(spreads: Floats) -> bool:
    return bool(spreads.any() and spreads.max() > DROWNING * np.median(spreads[spreads > 0]))


def _is_drowned(spreads: Floats) -> bool:
    """Whether a few features would decide every distance alone, whatever their names."""
    if not _drowns(spreads):
        return False
    loud = np.sort(spreads[spreads > DROWNING * np.median(spreads[spreads > 0])])[-FEW:]
    return bool(
        (loud**2).sum() > 0.9 * (spreads**2).sum() or loud[-1] ** 2 > (spreads**2).sum() / 2
    )


def fit_scale(features: Floats, names: Sequence[str], wanted: bool | None) -> Scale | None:
    """Unless it is `wanted` or not, the names and the spreads decide."""
    if wanted is False:
        return None
    centres, spreads = _moments(features)
    if not (wanted or _is_drowned(spreads)):
        if not names:
            return None
        families = pd.Series(spreads**2).groupby([series(name) for name in names])
        shared = np.sqrt(families.transform("mean").to_numpy())
        layer = families.transform("size").to_numpy() >= LAYER
        unlike = shared.any() and shared.max() > UNLIKE * shared[shared > 0].min()
        ours = families.ngroups == 1 and names[0].casefold().startswith(PREFIX)
        if not (unlike or (not ours and _drowns(spreads[~layer]))):
            return None
        spreads = np.where(layer, shared, spreads)  # a layer keeps its own proportions
    return Scale(centres=centres.tolist(), spreads=np.where(spreads > 0, spreads, 1).tolist())


def scaled(features: Floats, scale: Scale) -> Floats:
    result = np.empty_like(features)
    centres, spreads = np.array(scale.centres), np.array(scale.spreads)
    for part in blocks(*features.shape):
        result[part] = ((features[part] - centres) / spreads).clip(-LARGEST_VALUE, LARGEST_VALUE)
    return result


def unscaled(features: Floats, scale: Scale | None, columns: Integers | slice) -> Floats:
    """Those columns, in the table's own units."""
    own = features[:, columns]
    if scale is None:
        return own
    return own * np.array(scale.spreads)[columns] + np.array(scale.centres)[columns]
