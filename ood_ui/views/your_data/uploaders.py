"""The controls through which a visitor's tables and zipped studies come in."""

from functools import partial
from pathlib import PurePath

import streamlit as st

from ood_core.inputs.tables.formats import TABLE_SUFFIXES
from ood_ui.study import studies
from ood_ui.study.workspaces import browser_key, inbox
from ood_ui.text import passage, plain, with_and
from ood_ui.uploads import keeping
from ood_ui.uploads.example import NAME, example_tables, example_zip
from ood_ui.uploads.held_files import Upload
from ood_ui.uploads.workspace import Workspace, study_name
from ood_ui.views.your_data.refusal import attempt
from ood_ui.widgets.presets import download_button

SLOTS = {
    "train": ("Training rows", "Those that your model learnt from, with any labels."),
    "test": (
        "Unseen iD rows (advised)",
        "In-distribution (iD) rows of the same kind, which the classifier never saw. They set "
        "the thresholds. Without them, some training rows are held out.",
    ),
    "oods": (
        "OOD sets (optional)",
        "Known out-of-distribution (OOD) rows, a file a set. Without them there are thresholds "
        "and verdicts, but no catch rates.",
    ),
    "unlabelled": ("Unlabelled rows (optional)", "Rows to judge, the most suspicious first."),
}


def _open(workspace: Workspace, uploads: list[Upload]) -> None:
    workspace.open(uploads[0], study_name(PurePath(uploads[0].name).stem, studies.names()))


def example_download() -> None:
    download_button("Download the example", example_zip, "example-tables.zip")


def example_button(workspace: Workspace) -> None:
    if st.button(
        "Use the example",
        type="secondary" if workspace.files.tables or workspace.studies else "primary",
        icon=":material/play_arrow:",
        disabled=workspace.is_busy,
    ):
        with st.spinner("Making its tables"):
            attempt(workspace.build_from, example_tables(), study_name(NAME, studies.names()))
        st.rerun()


def _held(workspace: Workspace, slot: str) -> None:
    paths, replaced = workspace.files[slot], workspace.files.replaced(slot)
    if not (paths or replaced):
        return
    with st.container(horizontal=True, gap="xsmall", key=f"held-{slot}"):
        for path in paths:
            with st.popover(plain(path.name), icon=":material/table:", key=f"held.{path}"):
                st.button(
                    f"Remove {plain(path.name)}",
                    key=f"drop.{slot}.{path.name}",
                    icon=":material/delete:",
                    on_click=partial(attempt, workspace.drop, path),
                    disabled=workspace.tables_are_in_use,
                )
        for aside, files in replaced.items():
            name = plain(with_and([path.name for path in files]))
            with st.popover(f"Replaced: {name}", icon=":material/history:", key=f"aside.{aside}"):
                st.caption("It is kept until the tables that are in use have been accepted.")
                st.button(
                    f"Go back to {name}",
                    key=f"back.{aside}",
                    on_click=partial(attempt, workspace.bring_back, slot, aside),
                    disabled=workspace.tables_are_in_use,
                )
                drop = partial(attempt, workspace.drop, *files)
                st.button("Remove it", key=f"drop.{aside}", on_click=drop)


def table_uploaders(workspace: Workspace) -> None:
    workspace.reading()  # one that has ended well deletes the replaced tables, so it comes first
    for slot, (label, explanation) in SLOTS.items():
        with st.container(gap="xxsmall"):
            inbox(
                label,
                (*TABLE_SUFFIXES, ".xls"),  # whose refusal says how to save it
                slot,
                partial(attempt, workspace.add, slot),
                accept_multiple_files=True,
                help=explanation,
                max_upload_size=keeping.FILE_MB,
                disabled=workspace.tables_are_in_use,
            )
            _held(workspace, slot)


def archive_uploader(workspace: Workspace) -> None:
    inbox(
        "Or open a study that you downloaded",
        ["zip"],
        "archive",
        partial(attempt, _open, workspace),
        help=f"Or any study's folder, zipped. "
        f"It may unpack to {keeping.UNPACKED_BYTES / 1e9:g} GB. "
        "Its model is not run, and its pictures are not looked up.",
        max_upload_size=keeping.FILE_MB,
        disabled=workspace.is_busy,
    )


def small_print(workspace: Workspace) -> None:
    if not workspace.is_shared:
        st.caption(passage("your_data", "kept_here", folder=plain(workspace.folder)))
    elif browser_key():
        room = keeping.BROWSER_BYTES / 1e9
        st.caption(passage("your_data", "kept_shared", days=keeping.KEPT_DAYS, gigabytes=room))
    else:
        st.warning(passage("your_data", "no_cookie"), icon=":material/warning:")
    st.caption(
        passage("your_data", "limits", megabytes=keeping.FILE_MB, limits=keeping.TABLE_LIMITS)
    )
