"""Serves a study from a program: inline in Jupyter, or else in the browser."""

import atexit
import secrets
import socket
import sys
import webbrowser
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from ood_core.base.errors import ExplorerError
from ood_core.base.folders import host_token
from ood_core.base.jobs import Job, Pool

HOST = "127.0.0.1"
SERVE = "ood_ui.cli.serving:serve_quietly"  # by name, since the core imports no page


@dataclass(frozen=True)
class App:
    """A running app. It ends with this program, or with `stop`."""

    url: str
    port: int = field(repr=False)
    job: Job = field(repr=False)
    opening_url: str = field(repr=False)  # good once: other users can read a browser's command line

    def stop(self) -> None:
        self.job.cancel()


_apps: dict[Path, App] = {}


def _started(folder: Path, port: int | None) -> App:
    try:
        with socket.create_server((HOST, port or 0)) as probe:
            port = probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise ExplorerError(f"Cannot listen on port {port}: choose another.") from error
    # Jupyter is usually at localhost, and some browsers deny cookies to a frame from another site.
    page, token = f"http://localhost:{port}/map?token=", host_token()
    job = Pool(1).start(SERVE, str(folder), port, token, ticket := secrets.token_hex(24))
    while not job.ended.wait(0.05):
        with suppress(OSError), socket.create_connection((HOST, port)):
            return App(page + quote(token), port, job, page + ticket)
    raise ExplorerError(job.status.error or "The app has stopped: run ⟦run=serve⟧ on it.")


def _linger() -> None:
    """A script's end would close the app under its reader."""
    with suppress(KeyboardInterrupt):
        for app in (app for app in _apps.values() if not app.job.ended.is_set()):
            print(f"Still serving {app.url}. Ctrl-C ends it.", file=sys.stderr)
            while not app.job.ended.wait(0.5):
                pass


def show(folder: Path, port: int | None, height: int) -> App:
    app = _apps.get(folder)
    if app and port not in (None, app.port):
        app.stop()
    if app is None or app.job.ended.is_set():
        app = _apps[folder] = _started(folder, port)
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
