"""The playground's seven panels, after a change of scene.

From a new scene to the seven panels of the playground's first screen, in the core. Retraining is
the median over five seeds. Memory is the growth of the peak resident size over a thousand changes
of scene, after 200 have filled the caches: every tenth retrains, and the others move a cluster.
"""

import resource
import statistics
from functools import partial

from benchmarks.measuring import RSS_BYTES, Result, Settings, limit
from ood_core.toy import Scene, results_of
from ood_ui.scene import panels
from ood_ui.views.moons.panes import FIGURE_2


def redraw(scene: Scene) -> None:
    results = results_of(scene)
    panels.input_panel(results)
    panels.feature_panel(results)
    for key in FIGURE_2:
        panels.region_tile(results, key)


def _peak_after(changes: range) -> float:
    for change in changes:
        scene = Scene().retrained(seed=change // 10 + 10)
        redraw(panels.moved(scene, "A", change % 10 / 4, 1.5, 0.4))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_BYTES / 1e6


def measure(settings: Settings) -> list[Result]:
    redraw(Scene())
    seeds = (Scene().retrained(seed=seed) for seed in range(1, 6))
    retraining = statistics.median(settings.seconds(partial(redraw, scene)) for scene in seeds)
    changes = settings.rows(1000)
    filled = _peak_after(range(200))
    growth = _peak_after(range(200, 200 + changes)) - filled
    return [
        limit("retraining and redrawing", retraining, 2, "s"),
        limit(f"memory gained over {changes:,} scene changes", growth, 50, "MB"),
    ]
