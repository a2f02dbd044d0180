"""Finds where uploads are kept: the host's own, or else their browser's."""

import secrets
from collections import deque
from pathlib import Path
from threading import Lock
from weakref import WeakValueDictionary

import streamlit as st

from ood_ui.hosting import BROWSER_COOKIE
from ood_ui.study.sharing import is_host
from ood_ui.uploads import keeping
from ood_ui.uploads.workspace import Workspace

# One lives for as long as a session or a build holds it.
_open: WeakValueDictionary[Path, Workspace] = WeakValueDictionary()
_recent: deque[Workspace] = deque(maxlen=500)  # so that a failed build can still be told of
_opening = Lock()


def browser_key() -> str | None:
    """None if the browser refuses cookies."""
    return st.context.cookies.get(BROWSER_COOKIE) if st.context.headers else None


def _find() -> Workspace:
    folder = keeping.own_folder()
    if is_shared := not is_host():
        of_tab = st.session_state.setdefault("workspace.key", secrets.token_hex(32))
        folder = keeping.browser_folder(browser_key() or of_tab)
    with _opening:
        _recent.append(found := _open.setdefault(folder, Workspace(folder, is_shared)))
    return found


def own_workspace() -> Workspace:
    workspace: Workspace | None = st.session_state.get("workspace")
    if workspace is None:
        workspace = _find()
        if st.context.headers:  # a session has none while its connection is down
            st.session_state["workspace"] = workspace
    if workspace.is_shared:
        keeping.note_visit(workspace.folder)
    return workspace


def close_workspaces() -> None:
    """For the server's shutdown: one that is told to terminate runs no exit handlers."""
    for workspace in list(_open.values()):
        workspace.close()
