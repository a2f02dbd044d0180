"""A visitor's studies: the one that is being made, and the finished ones with their ways on."""

from functools import partial
from pathlib import Path

import streamlit as st

from ood_core.base.errors import ExplorerError
from ood_core.study.study import Study
from ood_ui import navigation
from ood_ui.study import studies
from ood_ui.study.adding import add_control
from ood_ui.study.exports import study_download, summary_button
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.study.notices import layout_status
from ood_ui.text import plain
from ood_ui.uploads.workspace import Workspace
from ood_ui.views.your_data.refusal import attempt, refuse
from ood_ui.widgets.presets import progress_of


def making_status(workspace: Workspace) -> None:
    if (making := workspace.making) is None:
        return
    if not making.settled.is_set():
        st.session_state["data.awaited"] = making
        progress_of(making.job, workspace.cancel, making.name, making.settled)
        st.caption("It carries on if you leave this page.")
    elif not making.error:
        if st.session_state.pop("data.awaited", None) is making:
            studies.prefer(making.name)
    elif making.is_cancelled:
        st.info("Cancelled. Your files are still here.", icon=":material/info:")
    else:
        refuse(making.error, id(making))


VIEWS = ("missed", "results", "threshold")


def _remove_button(workspace: Workspace, name: str, folder: Path) -> None:
    with st.popover("Remove", key=f"remove.{name}"):
        st.markdown(f"Delete **{plain(name)}** for good? Any tables on this page stay.")
        remove = partial(attempt, workspace.remove, folder.name)
        st.button("Yes, delete it", key=f"delete.{name}", on_click=remove)


def _details(name: str, study: Study) -> None:
    st.markdown(plain(JudgedSets(name, study, tuple(study.ood_sets), study.manifest.judge).summary))
    with st.container(horizontal=True, vertical_alignment="center"):
        for view in VIEWS:
            navigation.link(view, navigation.PAGES[view].title, study=name)
        add_control(study, "Add a set")
        summary_button(name, study, study.manifest.judge, f"summary.{name}")
    studies.caveats(study)
    layout_status(study)


def _card(workspace: Workspace, name: str, folder: Path) -> None:
    top = st.container(horizontal=True, vertical_alignment="center", gap="xsmall")
    top.header(plain(name), width="stretch")
    try:
        study = studies.by_name(name)
    except ExplorerError:
        st.warning("It is damaged, or of a later version: remove it, and build it again.")
    else:
        with top:
            if st.button("Open the map", type="primary", key=f"open.{name}"):
                navigation.go("feature_map", study=name)
            study_download(name, study)
        _details(name, study)
    with top:
        _remove_button(workspace, name, folder)


def shelf(workspace: Workspace) -> None:
    for name, folder in reversed(studies.uploads().items()):
        with st.container(border=True, gap="xsmall", key=f"study.{name}"):
            _card(workspace, name, folder)
