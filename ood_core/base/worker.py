"""The program behind a job: pickled orders come in, and pickled statuses go out.

It learns that the server has gone when a status cannot be sent. A thread that waited on standard
input instead would stall the import of SciPy on Windows (numpy#24290).
"""

import inspect
import os
import pickle
import pkgutil
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Lock, Thread
from typing import Any, BinaryIO

from ood_core.base.errors import ExplorerError, naming_what_is_missing
from ood_core.base.jobs import Status

HEARTBEAT_SECONDS = 0.5


def _carry_out(work: Callable[..., Any] | str, arguments: tuple[Any, ...], pipe: BinaryIO) -> None:
    status, sending, ended = Status("Starting"), Lock(), Event()

    def tell(**news: Any) -> None:
        nonlocal status
        with sending:
            if status.is_final:
                return
            status = status._replace(**news)
            try:
                pipe.write(pickle.dumps(status))
                pipe.flush()
            except OSError:  # Windows raises no BrokenPipeError, but EINVAL
                os._exit(1)

    def beat() -> None:
        while not ended.wait(HEARTBEAT_SECONDS):
            tell()

    tell()
    Thread(target=beat, daemon=True).start()
    function = pkgutil.resolve_name(work) if isinstance(work, str) else work
    options = {}
    if "progress" in inspect.signature(function).parameters:
        options["progress"] = lambda task, done: tell(task=task, done=float(done))
    try:
        with naming_what_is_missing():
            returned = function(*arguments, **options)
            for result in returned if inspect.isgenerator(returned) else [returned]:
                tell(result=result)
        tell(done=1.0, is_final=True)
    except ExplorerError as error:  # any other ends the process, with its traceback in the log
        tell(error=error.template, is_final=True)
    finally:
        ended.set()


def main() -> None:
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints, even from C, is no status
    with suppress(KeyboardInterrupt):
        while True:
            try:  # waits only between jobs, when nothing is being imported
                work, arguments = pickle.load(sys.stdin.buffer)
            except EOFError:
                return
            _carry_out(work, arguments, pipe)


if __name__ == "__main__":
    main()
