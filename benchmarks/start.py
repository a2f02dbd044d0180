"""A cold start, against a Streamlit app of one small chart.

From starting the server to the drawn CIFAR-10 map, in a browser with an empty cache. The
baseline is a Streamlit app of one Plotly chart of three points. They take turns; medians of three,
after one round that warms the disk's cache.
"""

from statistics import median

from benchmarks.in_browser import ONE_CHART, OUR_MAP, cold_start
from benchmarks.measuring import Result, Settings, as_long
from tests.browser.driving import chromium


def measure(settings: Settings) -> list[Result]:
    with chromium() as browser:
        rounds = [[cold_start(browser, side) for side in (OUR_MAP, ONE_CHART)] for _ in range(4)]
    ours, baseline = map(median, zip(*rounds[1:], strict=True))
    return [as_long("cold start to a drawn CIFAR-10 map", ours, baseline, at_most=1.5)]
