"""Finds places in a scene where a student can work out what will catch an outlier."""

import numpy as np
from scipy.ndimage import minimum_filter

from ood_core.base.arrays import Floats, Mask
from ood_core.base.neighbours import NeighbourIndex
from ood_core.judging.verdicts import Verdict
from ood_core.teaching.lessons.confidence import sureness
from ood_core.toy import SceneResults
from ood_core.toy.frame import FRAME

FAR = 0.8  # from the nearest training point
NEAR = 0.4
AMONG = 0.08
TORN = 1.0  # log-odds under which the map is visibly pale
_ROOM = 5  # cells: a cluster's width
_BORDER = 8  # cells left free for a cluster's letter


def telling_places(results: SceneResults, alpha: float) -> dict[Verdict, Floats]:
    """Points (n, 2) at which Mahalanobis and the softmax do what the picture suggests.

    Far from the data only Mahalanobis fires, unless on the boundary, where both do. Between the
    classes only the softmax does, and among a class neither. A verdict that has no such place is
    left out.
    """
    grid, toy_model = FRAME.points(), results.toy_model
    distance = FRAME.image(NeighbourIndex(toy_model.points).nearest(grid, 1).distances[:, 0])
    torn = FRAME.image(sureness(toy_model, grid)) < TORN
    eu, au = (results.region(key) for key in ("mahalanobis", "sbp"))
    wanted = {
        Verdict.EPISTEMIC: _roomy((eu <= alpha) & (au > 0.5)) & (distance > FAR),
        Verdict.BOTH: _roomy((eu <= alpha) & (au <= alpha)) & (distance > FAR) & torn,
        Verdict.ALEATORIC: _roomy((eu > alpha) & (au <= alpha)) & (distance < NEAR) & torn,
        Verdict.NONE: _roomy((eu > 0.25) & (au > 0.25)) & (distance < AMONG),
    }
    found = {verdict: roomy_places(cells, 1) for verdict, cells in wanted.items()}
    return {verdict: points for verdict, points in found.items() if len(points)}


def roomy_places(cells: Mask, room: int = _ROOM) -> Floats:
    """The points (n, 2) that lie well inside those cells of the frame, and clear of its edge."""
    in_view = np.zeros_like(cells)
    in_view[_BORDER:-_BORDER, _BORDER:-_BORDER] = True
    return FRAME.points()[(_roomy(cells, room) & in_view).ravel()].round(2)


def _roomy(cells: Mask, room: int = _ROOM) -> Mask:
    inner: Mask = minimum_filter(cells, room)
    return inner
