"""Every visitor's readings: shipped, taken at once, or queued for the one background worker."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from threading import Lock, Thread

from cachetools import FIFOCache

from ood_core.base.errors import ExplorerError
from ood_core.base.jobs import Pool
from ood_core.teaching.taxonomy.readings import DETECTORS, SLOW, Reading, take_reading
from ood_core.teaching.taxonomy.shipped import shipped_readings
from ood_core.teaching.taxonomy.truths import Extent, Following
from ood_core.toy import Scene

KEPT_SCENES = 128
WATCHED_SECONDS = 10.0  # a scene that nobody has asked for in this long is left unfinished
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass
class Survey:
    """A scene's readings so far."""

    readings: dict[str, Reading] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def pending(self) -> list[str]:
        return [key for key in SLOW if key not in self.readings and key not in self.failures]

    def followings(self, extent: Extent) -> dict[str, Following]:
        return {k: self.readings[k].following(extent) for k in DETECTORS if k in self.readings}


@dataclass
class _Order:
    survey: Survey = field(default_factory=Survey)
    asked: float = 0.0
    turn: int = 0  # when it was last worked on


class TrainingQueue:
    """Trains one detector at a time, taking the scenes that are being watched in turn."""

    def __init__(self, take: Callable[[Scene, str], Reading]) -> None:
        self._take = take
        # Not an LRUCache, in which looking through the orders would count as using them.
        self._orders: FIFOCache[Scene, _Order] = FIFOCache(KEPT_SCENES)
        self._lock = Lock()
        self._working = False
        self._turns = 0

    def collect(self, scene: Scene) -> Survey:
        """The slow readings that are ready. It never waits: ask again for the rest."""
        with self._lock:
            order = self._orders[scene] = self._orders.pop(scene, _Order())
            order.asked = time.monotonic()
            if order.survey.pending and not self._working:
                self._working = True
                Thread(target=self._work, daemon=True).start()
            return Survey(dict(order.survey.readings), dict(order.survey.failures))

    def retry(self, scene: Scene) -> None:
        with self._lock:
            self._orders.get(scene, _Order()).survey.failures.clear()

    def _next(self) -> tuple[Scene, Survey] | None:
        with self._lock:
            since = time.monotonic() - WATCHED_SECONDS
            orders = self._orders.items()
            wanted = [pair for pair in orders if pair[1].asked > since and pair[1].survey.pending]
            self._working = bool(wanted)
            if not wanted:
                return None
            # Of two new scenes the later goes first: the earlier may be a slider on its way.
            scene, order = min(reversed(wanted), key=lambda pair: pair[1].turn)
            order.turn = self._turns = self._turns + 1
            return scene, order.survey

    def _work(self) -> None:
        while job := self._next():
            scene, survey = job
            key = survey.pending[0]
            try:
                survey.readings[key] = self._take(scene, key)
            except (ExplorerError, OSError) as error:
                survey.failures[key] = str(error)


# Warm, since torch takes seconds to import.
_POOL = Pool(1, warm=True, environment=ONE_THREAD)
_QUEUE = TrainingQueue(lambda scene, key: _POOL.start(take_reading, scene, key).result())
_quick_reading = lru_cache(8 * KEPT_SCENES)(take_reading)


def _bare(scene: Scene) -> Scene:
    """A scene cannot change the slow detectors' settings, and its ensemble plays no part."""
    return Scene(scene.training, scene.clusters)


def survey_of(scene: Scene) -> Survey:
    if _bare(scene) == Scene():
        ready = shipped_readings().items()
        survey = Survey({key: reading for key, reading in ready if not scene.settings_of(key)})
    else:
        survey = _QUEUE.collect(_bare(scene))
    for key in DETECTORS:
        if key not in SLOW and key not in survey.readings:
            survey.readings[key] = _quick_reading(scene, key)
    return survey


def retry(scene: Scene) -> None:
    """Queue the scene's failed detectors again."""
    _QUEUE.retry(_bare(scene))
