"""Runs functions in other processes, where they can neither hold up nor bring down the server.

multiprocessing would import `__main__` again, which under Streamlit is whichever page ran last.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from threading import Event, Lock, Semaphore, Thread
from typing import Any, NamedTuple

from ood_core.base.errors import ExplorerError


class Status(NamedTuple):
    """Its texts may hold users' words: show them as text."""

    task: str = "Waiting for a free worker"
    done: float = 0
    result: Any = None  # what the work has returned, or last yielded
    error: str = ""
    is_final: bool = False


Work = Callable[..., Any] | str
"""A module-level function, or its "module:name". It is given a `progress` if it takes one.
A generator's results are passed on as they come."""

STOPPED = "The work stopped unexpectedly: the server's log may say why."
_WORKER = (sys.executable, "-P", "-m", "ood_core.base.worker")


class Pool:
    """At most `size` of its jobs run at once. Its processes end when this one does."""

    def __init__(
        self,
        size: int,
        stopped: str = STOPPED,
        warm: bool = False,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        """`stopped` is the error of a job that crashes. A `warm` pool reuses its processes."""
        self.free, self.stopped = Semaphore(size), stopped
        self._warm, self._environment = warm, dict(environment or {})
        self._idle: deque[Popen[bytes]] = deque()

    def start(self, work: Work, *arguments: object) -> "Job":
        return Job(self, pickle.dumps((work, arguments)))

    def take_process(self) -> "Popen[bytes]":
        with suppress(IndexError):
            while (process := self._idle.pop()).poll() is not None:
                self.release_process(process, is_sound=False)
            return process
        return Popen(_WORKER, stdin=PIPE, stdout=PIPE, env=os.environ | self._environment)

    def release_process(self, process: "Popen[bytes]", is_sound: bool) -> None:
        if self._warm and is_sound:
            self._idle.append(process)
            return
        with suppress(OSError), process:  # closing its input ends a sound one
            if not is_sound:
                process.kill()


class Job:
    """Starts as soon as its pool has room. To run one again, start another."""

    def __init__(self, pool: Pool, order: bytes) -> None:
        self.status = Status()
        self.ended = Event()
        self._process: Popen[bytes] | None = None
        self._is_cancelled = False
        self._lock = Lock()
        Thread(target=self._run, args=(pool, order), daemon=True).start()

    def result(self) -> Any:
        """Wait for it, and raise its error if it has one."""
        while not self.ended.wait(0.5):  # on Windows, Ctrl-C cannot break an endless wait
            pass
        if self.status.error:
            raise ExplorerError(self.status.error)
        return self.status.result

    def cancel(self) -> None:
        """Once this returns, the job writes nothing more."""
        with self._lock:
            self._is_cancelled = True
            if self._process:
                self._process.kill()
            else:
                self._end("Cancelled.")
        self.ended.wait()

    def _end(self, error: str) -> None:
        if not self.status.is_final:
            self.status = self.status._replace(error=error, is_final=True)
        self.ended.set()

    def _run(self, pool: Pool, order: bytes) -> None:
        with pool.free:
            try:
                with suppress(OSError, EOFError, pickle.UnpicklingError):  # the process has died
                    self._follow(pool, order)
            finally:
                with self._lock:
                    if process := self._process:
                        self._process = None
                        is_sound = self.status.is_final and not self._is_cancelled
                        pool.release_process(process, is_sound)
                    self._end("Cancelled." if self._is_cancelled else pool.stopped)

    def _follow(self, pool: Pool, order: bytes) -> None:
        with self._lock:
            if self._is_cancelled:
                return
            self.status = Status("Starting")
            self._process = process = pool.take_process()
        assert process.stdin and process.stdout
        process.stdin.write(order)
        process.stdin.flush()
        while not self.status.is_final:
            self.status = pickle.load(process.stdout)


def detach(work: Work, *arguments: object) -> None:
    """Start work that outlives this process and its terminal. It can report only through files."""
    flags = 0
    if sys.platform == "win32":  # which ignores `start_new_session`
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    process = Popen(
        _WORKER,
        stdin=PIPE,
        stdout=DEVNULL,
        stderr=DEVNULL,
        start_new_session=True,
        creationflags=flags,
    )
    assert process.stdin
    with process.stdin:
        pickle.dump((work, arguments), process.stdin)
    Thread(target=process.wait, daemon=True).start()  # leaves no zombie
