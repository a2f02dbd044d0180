"""How slow work reports on itself, and the bar that shows it on standard error.

`rich.progress` is not used: it draws nothing in a log, or in a notebook without ipywidgets.
"""

import sys
import time
from collections.abc import Callable
from typing import Self

Progress = Callable[[str, float], object]
"""Called with what is being done, and the share of it that is finished, from 0 to 1."""


def silent(task: str, done: float) -> None:
    """Report to nobody."""


def stretch(progress: Progress, start: float, end: float) -> Progress:
    """For one step of a longer task: the step's 0 to 1 fills the bar from `start` to `end`."""
    return lambda task, done: progress(task, start + (end - start) * done)


FIRST_ESTIMATE = 2.0  # seconds of work, before which any guess would be wild
REDRAW = 0.2  # seconds
LOG_EVERY = 60.0  # seconds
BAR = 20  # characters


class TimeLeft:
    """Of the step in hand, at its pace so far. A new task or a falling share begins a step."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._began, self._first, self._last = clock(), 0.0, float("inf")
        self._task = ""

    def words(self, task: str, done: float) -> str:
        now = self._clock()
        kind = task.partition(" on ")[0]  # one task runs on several sources, at one pace
        if done < self._last or not done or kind != self._task:
            self._began, self._first, self._task = now, done, kind
        self._last, spent = done, now - self._began
        if spent < FIRST_ESTIMATE or done <= self._first:
            return ""
        left = spent * (1 - done) / (done - self._first)
        if left < 90:
            return f"{left:.0f} s left"
        return f"{left / 60:.0f} min left" if left < 5400 else f"{left / 3600:.1f} h left"


class ProgressBar:
    """A `Progress`: one line that is redrawn, or in a log a line a task and one a minute."""

    def __init__(self) -> None:
        self._redraws = sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
        self._time_left = TimeLeft()
        self._said: set[str] = set()
        self._task, self._shown_at, self._width = "", time.monotonic(), 0

    def __call__(self, task: str, done: float) -> None:
        left, waited = self._time_left.words(task, done), time.monotonic() - self._shown_at
        if self._redraws and (task != self._task or waited > REDRAW):
            self._draw(f"{'━' * round(BAR * done):─<{BAR}} {done:4.0%} {left:>11}  {task}")
        elif not self._redraws and (task not in self._said or waited > LOG_EVERY):
            print(f"{task}: {done:.0%}, {left}" if left else task, file=sys.stderr, flush=True)
        else:
            return
        self._said.add(task)
        self._task, self._shown_at = task, time.monotonic()

    def _draw(self, line: str) -> None:
        from rich.cells import cell_len, set_cell_size
        from rich.console import Console

        # A line that wrapped could not be drawn over.
        self._width = min(max(self._width, cell_len(line)), Console(stderr=True).width - 1)
        print(set_cell_size(line, self._width), end="\r", file=sys.stderr, flush=True)

    def clear(self) -> None:
        """Make way for other output. The next report draws it again."""
        if self._width:
            self._draw("")
        self._task, self._width = "", 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.clear()
