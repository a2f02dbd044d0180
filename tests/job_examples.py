"""Work for the tests of jobs, where a worker can import it."""

import os
import time

from ood_core.base.errors import ExplorerError


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def own_id():
    os.write(1, b"A library's chatter\n")
    return os.getpid()


def refuse():
    raise ExplorerError("Give more rows.")


def wait_for(path, progress):
    progress("Halfway", 0.5)
    yield "early"
    until(path.exists)
    yield "late"
    path.unlink()


def hold(path):
    from filelock import FileLock

    with FileLock(path):
        print("holding", flush=True)
        time.sleep(300)
