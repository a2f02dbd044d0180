"""The map's waits in Chromium, beside the same plot through `st.plotly_chart`."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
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
REPEATS = 5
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
def study_of(points: int) -> Iterator[str]:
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
        [INDICATORS[key]() for key in PAPER_FOUR],
    )
    with tempfile.TemporaryDirectory() as folder:
        yield str(build_study(plan, Path(folder, "points")).folder)


def _median_lap(visitor: Visitor, trigger: str, watched: str, act: Callable[[int], None]) -> float:
    """The first lap warms up."""
    laps = []
    for lap in range(REPEATS + 1):
        visitor.page.evaluate(STOPWATCH.read_text(), {"trigger": trigger, "watched": watched})
        act(lap)
        laps.append(visitor.page.evaluate("window.lap"))
        visitor.settle()
    return float(statistics.median(laps[1:]))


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


def map_waits(browser: Browser, side: Side, study: str, lasso: bool) -> list[float]:
    """Seconds from a key on the slider to the repainted map, and from a lasso to its rows."""
    with running(side.script, OOD_EXPLORER_STUDIES=study) as server:
        visitor = Visitor(browser, server.address).open(side.path)
        page = visitor.page
        page.locator(side.plot).wait_for()
        page.get_by_role("slider").focus()
        waits = [
            _median_lap(
                visitor, "keydown", f"{side.name}Map", lambda _: page.keyboard.press("ArrowRight")
            )
        ]
        if lasso:
            draw = partial(_lasso, page, side.plot)
            waits.append(_median_lap(visitor, "pointerup", f"{side.name}Gallery", draw))
        visitor.context.close()
    return waits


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
