"""Turns a share into one of a few answers that a student can choose from."""

from bisect import bisect_right
from itertools import pairwise
from typing import NamedTuple


class Bands(NamedTuple):
    edges: tuple[float, ...]  # rising shares; one that lies on an edge belongs above it

    @property
    def options(self) -> tuple[str, ...]:
        edges = [f"{round(100 * edge, 1):g}%" for edge in self.edges]
        between = (f"{low} to {high}" for low, high in pairwise(edges))
        return (f"Under {edges[0]}", *between, f"{edges[-1]} or more")

    def of(self, share: float) -> str:
        return self.options[bisect_right(self.edges, share)]


def around_alpha(alpha: float, indicators: int) -> Bands:
    """For an OR's false alarms: fewer than one indicator's, as many, more, and past their sum."""
    return Bands(tuple(round(alpha * times, 3) for times in (0.6, 1.4, indicators + 0.4)))
