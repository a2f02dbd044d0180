"""Thirty visitors, against one visitor of an app with one slider.

Thirty visitors on loopback, half on the CIFAR-10 map and half in the lessons, each acting every
2 to 5 seconds, twenty times. They speak Streamlit's protocol without a browser, on the server's own
cores, and a wait lasts until the rerun has ended and its arrays and pictures are there. A teacher
has first opened each lesson and the map. The baseline is one visitor's median wait for an app of
one slider, with Streamlit's defaults. Memory is the server's peak resident size, on Linux.
"""

import asyncio
import itertools
import re
import sys
from pathlib import Path

import numpy as np

from benchmarks.measuring import Result, Settings, as_long, limit
from benchmarks.servers import APPS, OURS, Server, running
from benchmarks.visitors import Classroom
from ood_ui.views.learning.course import LESSONS

VISITORS = 30
ACTIONS = 20


def _room(server: Server) -> Classroom:
    return Classroom(int(server.address.rpartition(":")[2]))


def measure(settings: Settings) -> list[Result]:
    with running(APPS / "trivial.py") as server:
        alone = _room(server)
        asyncio.run(alone.attend(itertools.repeat(("", {})), 15, None))
    with running(OURS) as server:
        teacher, room = _room(server), _room(server)
        tour = [
            ("lessons", {"lesson": at + 1, "present": 1, "answer": 1}) for at in range(len(LESSONS))
        ]
        tour.append(("map", {"study": "cifar10"}))
        asyncio.run(teacher.attend(iter(tour), len(tour), None))
        asyncio.run(room.hold_class(VISITORS, settings.rows(ACTIONS)))
        status = Path(f"/proc/{server.pid}/status").read_text()
    for error in teacher.errors + room.errors:
        print(error, file=sys.stderr)
    peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e9
    ours, baseline = float(np.percentile(room.waits, 95)), float(np.median(alone.waits))
    return [
        as_long(f"95th-percentile wait of {VISITORS} visitors", ours, baseline, at_most=10),
        limit(f"errors in {len(room.waits):,} actions", len(teacher.errors + room.errors), 0),
        limit("the server's peak memory", peak, 2, "GB"),
    ]
