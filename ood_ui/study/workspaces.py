"""Takes a browser's uploads in, and finds where they are kept: with the host's, or apart."""

import secrets
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ood_core.base.folders import own_folder
from ood_ui.hosting import BROWSER_COOKIE
from ood_ui.study.sharing import is_host
from ood_ui.uploads import keeping
from ood_ui.uploads.held_files import Upload
from ood_ui.uploads.workspace import Workspace

# One lives for as long as a session or a build holds it.
_open: WeakValueDictionary[Path, Workspace] = WeakValueDictionary()
_recent: deque[Workspace] = deque(maxlen=500)  # so that a failed build can still be told of
_opening = Lock()


def browser_key() -> str | None:
    """None if the browser refuses cookies."""
    return st.context.cookies.get(BROWSER_COOKIE) if st.context.headers else None


def _find() -> Workspace:
    folder = own_folder()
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


def inbox(
    label: str,
    suffixes: Sequence[str],
    slot: str,
    receive: Callable[[list[Upload]], None],
    **options: Any,
) -> None:
    """`options` are those of `st.file_uploader`."""
    counter = f"inbox.{slot}"
    key = f"{counter}.{st.session_state.setdefault(counter, 0)}"

    def hand_on() -> None:
        given = st.session_state[key]
        # Until the browser shows the new uploader, it sends again those that were handed on.
        sent = given if isinstance(given, list) else [given]
        if not (files := [file for file in sent if isinstance(file, UploadedFile)]):
            return
        st.session_state[counter] += 1  # only a new key empties it
        receive([Upload(file.name, file.getvalue()) for file in files])
        context = get_script_run_ctx()
        if context and isinstance(held := context.uploaded_file_mgr, MemoryUploadedFileManager):
            for file in files:  # or they would fill the memory until the tab closes
                held.remove_file(context.session_id, file.file_id)

    st.file_uploader(label, suffixes, key=key, on_change=hand_on, **options)
