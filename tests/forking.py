"""A Python that starts at once, as a fork of one that has imported the large libraries.

It has none of our code, and no UMAP, which would compile itself for a minute in every process.
Whatever it starts by `sys.executable`, such as a server's jobs, is forked too.
"""

import atexit
import gc
import inspect
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
import traceback
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path

VARIABLE = "OOD_EXPLORER_TEST_PYTHON"
LIBRARIES = [
    *("pandas", "pyarrow.parquet", "scipy.stats", "sklearn.linear_model", "sklearn.ensemble"),
    *("torchvision", "transformers.modeling_utils", "onnxscript", "openTSNE", "pydantic.main"),
    *("plotly.graph_objects", "streamlit.web.cli", "typer", "uvicorn"),
]


def quick_python():
    """It takes `-c`, `-m` or a script. Outside the tests, or off Linux, it is the ordinary one."""
    return os.environ.get(VARIABLE, sys.executable)


@contextmanager
def forking(folder):
    """Makes `quick_python` quick, for this process and its children."""
    program, address = Path(folder, "python"), Path(folder, "socket")
    program.write_text(
        f'#!/bin/sh\nexec "{sys.executable}" -IS "{__file__}" "{address}" "$@"\n', encoding="utf-8"
    )
    program.chmod(0o700)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as door:
        door.bind(str(address))
        door.listen()
        os.environ[VARIABLE] = str(program)
        command = [sys.executable, "-P", __file__, str(door.fileno())]
        with subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[door.fileno()]):
            yield


def _ask(address, *arguments):
    """Stands for the fork: it ends as that does, and killing it ends that too."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as line:
        line.connect(address)
        order = json.dumps([arguments, dict(os.environ), str(Path.cwd())])
        socket.send_fds(line, [order.encode()], [0, 1, 2])
        return int(line.recv(16) or 1)


@cache
def _warm_up():
    for name in LIBRARIES:
        import_module(name)
    # Each server would search every installed package for components, and every module for a frame.
    scanner = import_module("streamlit.components.v2.manifest_scanner")
    scanner.scan_component_manifests = cache(scanner.scan_component_manifests)
    scanner.scan_component_manifests()
    inspect.getmodule(inspect.currentframe())
    gc.freeze()


def _next_fork(door):
    """Returns in each fork, with its line to the asker; and here, once the tests have ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while 0 not in select.select([0, door], [], [])[0]:
        _warm_up()  # not before one is wanted
        line = door.accept()[0]
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            door.close()
            return line
        line.close()
    os._exit(0)


def _run(how, *arguments):
    if how == "-c":
        sys.argv = [how, *arguments[1:]]
        exec(arguments[0], {"__name__": "__main__"})
    elif how == "-m":
        sys.argv = list(arguments)
        runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)
    else:
        sys.argv = [how, *arguments]
        runpy.run_path(how, run_name="__main__")


def _obey(line):
    order, streams, *_ = socket.recv_fds(line, 2**18, 3)
    arguments, environment, folder = json.loads(order)
    for own, given in enumerate(streams):
        os.dup2(given, own)
        os.close(given)
    sys.stdin, sys.stdout = os.fdopen(0, closefd=False), os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", 1, closefd=False)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.executable, sys.modules["umap"] = quick_python(), None
    sys.modules["tempfile"].tempdir = None
    threading.Thread(target=lambda: (line.recv(1), os._exit(1)), daemon=True).start()
    status = 0

    @atexit.register
    def end():
        sys.stdout.flush()
        line.send(b"%d" % status)
        os._exit(status)

    try:
        _run(*arguments[arguments[0] == "-P" :])
    except SystemExit as ended:
        status = ended.code or 0
        if not isinstance(status, int):
            print(status, file=sys.stderr)
            status = 1
    except BaseException:
        traceback.print_exc()
        status = 1


if __name__ == "__main__":
    if sys.argv[2:]:
        sys.exit(_ask(*sys.argv[1:]))
    _obey(_next_fork(socket.socket(fileno=int(sys.argv[1]))))
