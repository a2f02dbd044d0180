"""The map in Chromium with no GPU, against `st.plotly_chart`.

In headless Chromium at 1366 x 768 with no GPU, on a study of made-up features. The baseline is
the same plot and counts through `st.plotly_chart` (WebGL traces), with the same core behind it. The
page's own clock runs from an arrow key on the slider, or the release of a lasso, to the frame after
the map or the gallery has changed. Our map and its legend's counts repaint in the browser, and the
rest of the page follows by a rerun. The baseline's gallery is only text. Medians of five.
"""

from benchmarks.in_browser import OUR_MAP, PLOTLY_MAP, map_waits, study_of
from benchmarks.measuring import Result, Settings, quicker
from tests.browser.driving import chromium


def measure(settings: Settings) -> list[Result]:
    results = []
    with chromium() as browser:
        for points, target, lasso in ((20_000, 4, False), (100_000, 6, True)):
            with study_of(settings.rows(points)) as study:
                ours, theirs = (map_waits(browser, s, study, lasso) for s in (OUR_MAP, PLOTLY_MAP))
            size = f"{settings.rows(points):,} points"
            results.append(
                quicker(f"threshold to map and counts, {size}", ours[0], theirs[0], target)
            )
    return [*results, quicker(f"lasso to gallery, {size}", ours[1], theirs[1], at_least=3)]
