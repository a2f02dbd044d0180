"""What every benchmark is given, and what it gives back."""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from statistics import median
from typing import Literal

RSS_BYTES = 1 if sys.platform == "darwin" else 1024  # the unit of `ru_maxrss`


def _processor_time() -> float:
    """With that of the child processes which have ended."""
    return time.process_time() + sum(os.times()[2:4])


@dataclass(frozen=True)
class Settings:
    scale: float = 1.0
    cpu: bool = False  # count processor time, which other programs disturb less

    def measure(self, line: str) -> list["Result"]:
        results: list[Result] = import_module(f"benchmarks.{line}").measure(self)
        return results

    def rows(self, full: int) -> int:
        return max(1, round(full * self.scale))

    def seconds(self, work: Callable[[], object]) -> float:
        clock = _processor_time if self.cpu else time.perf_counter
        start = clock()
        work()
        return clock() - start

    def race(self, *works: Callable[[], object], rounds: int = 5) -> list[float]:
        """Each work's median time. They take turns, so that a disturbance falls on all alike."""
        times = [[self.seconds(work) for work in works] for _ in range(rounds)]
        return [median(column) for column in zip(*times, strict=True)]


@dataclass(frozen=True)
class Result:
    """One line of the table."""

    what: str
    ours: str
    baseline: str
    figure: float
    bound: Literal["at least", "at most"]
    target: float
    unit: str = ""

    @property
    def met(self) -> bool:
        return (
            self.figure >= self.target if self.bound == "at least" else self.figure <= self.target
        )


def duration(seconds: float) -> str:
    return (
        f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:,.{1 + (seconds < 10)}f} s"
    )


def quicker(what: str, ours: float, baseline: float, at_least: float) -> Result:
    times = duration(ours), duration(baseline)
    return Result(what, *times, baseline / ours, "at least", at_least, "times quicker")


def as_long(what: str, ours: float, baseline: float, at_most: float) -> Result:
    times = duration(ours), duration(baseline)
    return Result(what, *times, ours / baseline, "at most", at_most, "times as long")


def limit(what: str, figure: float, at_most: float, unit: str = "") -> Result:
    return Result(what, "", "", figure, "at most", at_most, unit)
