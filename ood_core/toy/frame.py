"""The part of the plane that is drawn, and the grid on which its maps are computed."""

from typing import NamedTuple

import numpy as np

from ood_core.base.arrays import Array, Floats


class Frame(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float
    columns: int = 140
    rows: int = 100

    def points(self) -> Floats:
        """The centre of each cell, shape (rows * columns, 2), row by row from the bottom left."""
        x = self.left + (np.arange(self.columns) + 0.5) * (self.right - self.left) / self.columns
        y = self.bottom + (np.arange(self.rows) + 0.5) * (self.top - self.bottom) / self.rows
        return np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)

    def image(self, values: Array) -> Array:
        """Values at `points()` as (rows, columns, ...), with row 0 at the bottom."""
        return values.reshape(self.rows, self.columns, *values.shape[1:])


FRAME = Frame(-2.3, 3.3, -1.75, 2.25)
CENTRE = np.array([0.5, 0.25])  # of the frame, and of every shape
