"""The map's waits in Chromium, beside the same plot through `st.plotly_chart`."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from playwright.sync_api import Browser, Page

from benchmarks.features import CLASSES, FeatureSource
from benchmarks.servers import APPS, OURS, running
from ood_core.detectors.indicators import INDICATORS, PAPER_FOUR
from ood_core.rows.outputs import Outputs
from ood_core.rows.roles import digest_rows
from ood_core.rows.sets import RowSet, SetInfo, SetKind
from ood_core.workflows.build.building import Plan, build_study
from tests.browser.driving import Visitor

STOPWATCH = Path(__file__).with_name("stopwatch.js")
LAPS = range(6)
ZOOM_STEPS = 6
ZOOM_SETTLES = 400  # milliseconds, after which the canvas has told Python
HELD_OUT = 3000, 1000  # iD and OOD rows that are not test rows, and so not on the map


class Side(NamedTuple):
    script: Path
    path: str
    name: str  # in stopwatch.js
    plot: str  # a selector that matches once it is drawn


OUR_MAP = Side(OURS, "/map", "our", ".surface[data-transform]")
PLOTLY_MAP = Side(APPS / "plotly_map.py", "/", "plotly", ".js-plotly-plot .nsewdrag")
ONE_CHART = Side(APPS / "one_chart.py", "/", "plotly", ".scatterlayer .point")


@contextmanager
def study_of(points: int, keys: Sequence[str] = PAPER_FOUR) -> Iterator[str]:
    source = FeatureSource(32)

    def rows(name: str, kind: SetKind, outputs: Outputs) -> RowSet:
        info = SetInfo(name=name, title=name, kind=kind)
        return RowSet(info, outputs, digest_rows(outputs.features))

    plan = Plan(
        "points",
        "Made-up points",
        [f"class {number}" for number in range(CLASSES)],
        rows("train", SetKind.IN, source.inside(2000)),
        [
            rows("in", SetKind.IN, source.inside(points // 2 + HELD_OUT[0])),
            rows("ood", SetKind.OOD, source.outside(points // 2 + HELD_OUT[1])),
        ],
        [INDICATORS[key]() for key in keys],
    )
    with tempfile.TemporaryDirectory() as folder:
        yield str(build_study(plan, Path(folder, "points")).folder)


class TimedMap(NamedTuple):
    """Each gesture gives the seconds until its result is on the screen."""

    visitor: Visitor
    side: Side

    def _lap(self, trigger: str, watched: str, act: Callable[[], None]) -> float:
        page, asked = self.visitor.page, {"trigger": trigger, "watched": self.side.name + watched}
        page.evaluate(STOPWATCH.read_text(), asked)
        act()
        seconds = float(page.evaluate("window.lap"))
        page.wait_for_timeout(ZOOM_SETTLES * (watched == "View"))
        self.visitor.settle()
        return seconds

    def _key(self, key: str, watched: str) -> float:
        return self._lap("keydown", watched, partial(self.visitor.page.keyboard.press, key))

    def threshold(self) -> float:
        self.visitor.page.get_by_role("slider").focus()
        return _median([self._key("ArrowRight", "Map") for _ in LAPS])

    def pan(self) -> float:
        self.visitor.page.locator(self.side.plot).focus()
        return _median([self._key(("ArrowRight", "ArrowLeft")[lap % 2], "View") for lap in LAPS])

    def zoom(self) -> float:
        """That of the slowest step, as a median of three descents."""
        self.visitor.page.locator(self.side.plot).focus()
        descents = [[self._key(key, "View") for key in "+" * ZOOM_STEPS + "0"] for _ in range(3)]
        return float(np.median(descents, axis=0).max())

    def lasso(self) -> float:
        draw = partial(_lasso, self.visitor.page, self.side.plot)
        return _median([self._lap("pointerup", "Gallery", partial(draw, lap)) for lap in LAPS])


def _median(laps: list[float]) -> float:
    """The first lap warms up."""
    return statistics.median(laps[1:])


def _lasso(page: Page, plot: str, lap: int) -> None:
    box = page.locator(plot).bounding_box()
    assert box is not None
    turn = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    reach = 0.2 + 0.01 * lap  # each one is larger, so none starts inside the last
    x = box["x"] + box["width"] * (0.5 + reach * np.cos(turn))
    y = box["y"] + box["height"] * (0.5 + reach * np.sin(turn))
    page.mouse.move(x[0], y[0])
    page.mouse.down()
    for corner in zip(x[1:], y[1:], strict=True):
        page.mouse.move(*corner)
    page.mouse.up()


@contextmanager
def opened_map(browser: Browser, side: Side, study: str) -> Iterator[TimedMap]:
    with running(side.script, OOD_EXPLORER_STUDIES=study) as server:
        visitor = Visitor(browser, server.address).open(side.path)
        visitor.page.locator(side.plot).wait_for()
        yield TimedMap(visitor, side)
        visitor.context.close()


def map_waits(browser: Browser, side: Side, study: str, lasso: bool) -> list[float]:
    """Seconds from a key on the slider to the repainted map, and from a lasso to its rows."""
    with opened_map(browser, side, study) as timed:
        return [timed.threshold(), timed.lasso()] if lasso else [timed.threshold()]


def cold_start(browser: Browser, side: Side, **environment: str) -> float:
    """Seconds from starting the server to the drawn plot, in a browser with an empty cache."""
    visitor = Visitor(browser, "")
    start = time.perf_counter()
    with running(side.script, **environment) as server:
        visitor.page.goto(server.address + side.path, wait_until="commit")
        while not visitor.page.locator(side.plot).count():  # `wait_for` looks too seldom
            visitor.page.wait_for_timeout(30)
        seconds = time.perf_counter() - start
    visitor.context.close()
    return seconds
