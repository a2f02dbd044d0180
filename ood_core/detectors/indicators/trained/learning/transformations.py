"""Transformed copies of points or pictures, for a network to tell apart.

Each function returns (transformations, n, ...), with the untransformed rows first.
"""

import torch
from torch import Tensor
from torch.nn import functional

from ood_core.base.errors import ExplorerError

# The moons map onto themselves under a half turn about their centre, and circles under any turn.
# About this point, in standardised units, no two copies coincide.
PIVOT = (0.6, 0.3)
SHIFTS = ((0, 0), (1.5, 0), (-1.5, 0), (0, 1.5), (0, -1.5))


def rotations(rows: Tensor) -> Tensor:
    """The four quarter turns."""
    return _turned(_about_pivot(rows))


def geometric(rows: Tensor) -> Tensor:
    """Golan and El-Yaniv's 72 (a flip, nine shifts, four turns). Points get 20, unflipped."""
    rows = _about_pivot(rows)
    if rows.ndim == 2:
        copies = rows + rows.new_tensor(SHIFTS)[:, None]
    else:
        side = rows.shape[-1]
        step = side // 4
        padded = functional.pad(torch.cat([rows, rows.flip(-1)]), [step] * 4, "reflect")
        starts = (step, 0, 2 * step)
        copies = torch.cat(
            [padded[..., y : y + side, x : x + side] for y in starts for x in starts]
        )
    return _turned(copies.reshape(-1, *rows.shape[1:])).view(-1, *rows.shape)


def affine(points: Tensor, maps: Tensor) -> Tensor:
    """Wx + b for each of `maps` (transformations, d + 1, d), whose last row is b."""
    return points @ maps[:, :-1] + maps[:, -1:]


def which(copies: Tensor) -> Tensor:
    """The transformation that made each row of `copies.flatten(0, 1)`."""
    return torch.arange(len(copies)).repeat_interleave(copies.shape[1])


def _about_pivot(rows: Tensor) -> Tensor:
    if rows.ndim == 2 and rows.shape[1] == 2:
        return rows - rows.new_tensor(PIVOT)
    if rows.ndim == 4 and rows.shape[2] == rows.shape[3]:
        return rows
    raise ExplorerError("Only 2-D points and square pictures can be rotated: resize the pictures.")


def _turned(rows: Tensor) -> Tensor:
    if rows.ndim == 4:
        return torch.stack([rows.rot90(turns, (2, 3)) for turns in range(4)])
    quarter = rows.flip(1) * rows.new_tensor([-1, 1])
    return torch.stack([rows, quarter, -rows, -quarter])
