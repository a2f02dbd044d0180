"""Serves a study from a program: inline in Jupyter, or else in the browser."""

import atexit
import logging
import os
import pickle
import secrets
import socket
import sys
import webbrowser
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ood_core.base.errors import ExplorerError
from ood_core.base.folders import host_token
from ood_core.base.jobs import Job, Pool

log = logging.getLogger(__name__)
HOST = "127.0.0.1"
SERVE = "ood_ui.cli.serving:serve_quietly"  # by name, since the core imports no page


@dataclass(frozen=True)
class App:
    """A running app. It ends with this program, or with `stop`."""

    url: str
    port: int = field(repr=False)
    job: Job = field(repr=False)
    opening_url: str = field(repr=False)  # good once: other users can read a browser's command line
    live_ids: list[int] = field(repr=False)  # of the objects that it was handed

    def stop(self) -> None:
        self.job.cancel()


_apps: dict[Path, App] = {}


_handed: dict[Path, bytes] = {}  # in the app's process, by the study's folder


def _pickled(live: Mapping[str, Any]) -> bytes:
    """Unlike pickle, cloudpickle can send a class that a notebook defines."""
    if not live:
        return b""
    import cloudpickle

    try:
        return cloudpickle.dumps(dict(live))
    except Exception as error:  # an object's own pickling may raise anything
        log.warning("The app goes without your model, which cannot be copied to it: %s", error)
        return b""


def receive(folder: Path, live: bytes, search_path: Sequence[str]) -> None:
    """They come from the program that has started this one, and are opened when first needed."""
    sys.path += [each for each in search_path if each not in sys.path]
    _handed[folder] = live


def was_handed(folder: Path) -> bool:
    return bool(_handed.get(folder))


def handed(folder: Path) -> dict[str, Any]:
    """What `Study.show` has sent for that study, as keywords of `Scorer`."""
    return pickle.loads(_handed[folder]) if was_handed(folder) else {}


def _started(folder: Path, port: int | None, objects: Mapping[str, Any]) -> App:
    live = _pickled(objects)
    try:
        with socket.create_server((HOST, port or 0)) as probe:
            port = probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise ExplorerError(f"Cannot listen on port {port}: choose another.") from error
    # Jupyter is usually at localhost, and some browsers deny cookies to a frame from another site.
    page, token = f"http://localhost:{port}/map?token=", host_token()
    ticket, search_path = secrets.token_hex(24), [*map(os.path.abspath, sys.path if live else ())]
    job = Pool(1).start(SERVE, str(folder), port, token, ticket, live, search_path)
    while not job.ended.wait(0.05):
        with suppress(OSError), socket.create_connection((HOST, port)):
            return App(page + quote(token), port, job, page + ticket, [*map(id, objects.values())])
    raise ExplorerError(job.status.error or "The app has stopped: run ⟦run=serve⟧ on it.")


def _linger() -> None:
    """A script's end would close the app under its reader."""
    with suppress(KeyboardInterrupt):
        for app in (app for app in _apps.values() if not app.job.ended.is_set()):
            print(f"Still serving {app.url}. Ctrl-C ends it.", file=sys.stderr)
            while not app.job.ended.wait(0.5):
                pass


def show(folder: Path, port: int | None, height: int, live: Mapping[str, Any]) -> App:
    app = _apps.get(folder)
    if app and (
        port not in (None, app.port) or (live and [*map(id, live.values())] != app.live_ids)
    ):
        app.stop()
    if app is None or app.job.ended.is_set():
        app = _apps[folder] = _started(folder, port, live)
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        frame = (
            f'<a href="{app.url}" target="_blank">Open in a tab of its own</a><iframe '
            f'src="{app.url}" title="OOD Explorer" width="100%" height="{height:d}" '
            'style="border: 0" allow="clipboard-write; fullscreen"></iframe>'
        )
        ipython.display.display({"text/html": frame, "text/plain": app.url}, raw=True)
        return app
    print(f"OOD Explorer: {app.url}", file=sys.stderr)
    is_watched = webbrowser.open(app.opening_url) or sys.stderr.isatty()
    if is_watched and not hasattr(sys, "ps1"):
        atexit.unregister(_linger)
        atexit.register(_linger)
    return app
