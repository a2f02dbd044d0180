"""Writes the chosen remedy as a new study among the visitor's own."""

from pathlib import Path

import streamlit as st

from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress, stretch
from ood_core.judging.judge import Judge
from ood_core.scoring.remade_part import KnownFeatures, has_features
from ood_core.study.marks import Mark
from ood_core.study.study import Study
from ood_core.workflows.improve.case import MarkedStudy
from ood_core.workflows.improve.entry import Improvement
from ood_core.workflows.improve.opinion import second_opinion
from ood_core.workflows.improve.remedies import Remedies
from ood_ui import navigation, url
from ood_ui.hosting import Hosting
from ood_ui.study import studies
from ood_ui.study.exports import pack_button, study_download
from ood_ui.study.sharing import may_write
from ood_ui.study.workspaces import own_workspace
from ood_ui.text import command_line, plain
from ood_ui.uploads.workspace import TRUSTED, study_name
from ood_ui.views.improve.trial import Trial
from ood_ui.widgets.presets import progress_of, show_error


def write_remedy(
    source: tuple[Path, bool],
    judge: Judge,
    marks: dict[str, Mark],
    model: str,
    remedy: str,
    name: str,
    folder: Path,
    progress: Progress,
) -> None:
    study = Study(*source)
    opinion = second_opinion(study, model) if model else None
    case = MarkedStudy(study, judge, marks, KnownFeatures(study), opinion)
    remedies = Remedies(case, stretch(progress, 0, 0.3))
    Improvement(remedies, remedies[remedy]).write(folder, name, stretch(progress, 0.3, 1))
    if study.trusted:
        (folder / TRUSTED).touch()


def _apply(trial: Trial) -> None:
    judged, workspace = trial.judged, own_workspace()
    name = study_name(f"{judged.name.removesuffix('-improved')}-improved", studies.names())
    source, remedy = (judged.study.folder, judged.study.trusted), trial.improvement.remedy
    order = source, judged.judge, trial.marks.marks, trial.opinion, remedy, name
    try:
        workspace.derive(name, write_remedy, *order)
        st.session_state["improve.making"] = judged.name, workspace.making
    except ExplorerError as error:
        st.toast(plain(error), duration="long")


def _command(trial: Trial) -> str:
    judged, said = trial.judged, set(trial.marks.marks.values())
    is_local = may_write() and not judged.study.is_shipped
    words = ["ood-explorer", "improve", str(judged.study.folder) if is_local else judged.name]
    for mark in (mark for mark in Mark if mark in said):
        words += [f"--{mark}s", f"{judged.name}-marks.csv"]
    words += ["--second-opinion", trial.opinion] if trial.opinion else []
    words += ["--alpha", str(judged.judge.alpha), "--remedy", str(trial.improvement.remedy)]
    return command_line([*words, "--out", "improved"])


def _outcome(trial: Trial) -> bool:
    """Shows the study that was last ordered here. True while it is on its way."""
    source, making = st.session_state.get("improve.making", (None, None))
    if source != trial.judged.name:
        return False
    if not making.settled.is_set():
        progress_of(making.job, own_workspace().cancel, until=making.settled)
        return True
    if making.error and not making.is_cancelled:
        show_error(making.error)
    elif making.name in studies.uploads():
        st.success(f"**{plain(making.name)}** is now among your studies.", icon=":material/check:")
        if may_write() and not own_workspace().is_shared:
            st.caption(plain(f"Its folder, for commands, is {studies.by_name(making.name).folder}"))
        with st.container(horizontal=True, vertical_alignment="center"):
            view = {"step": "compare", "against": making.name, "start": None, "row": None}
            st.button("Compare the two", on_click=url.write, kwargs=view)
            study_download(making.name, made := studies.by_name(making.name))
            navigation.link("feature_map", "See it on the map", study=making.name)
        pack_button(making.name, made, made.manifest.judge)
    return False


def apply_controls(trial: Trial) -> None:
    study, workspace = trial.judged.study, own_workspace()
    if _outcome(trial) or not (trial.improvement.remedy and has_features(study)):
        return
    # A copy of the host's own study would hand its training rows to any visitor.
    is_theirs = (
        study.is_shipped or trial.judged.name in studies.uploads() or not workspace.is_shared
    )
    if is_theirs and not Hosting.current().read_only:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                "Apply it, as a new study", icon=":material/save:", on_click=_apply, args=(trial,)
            )
            st.caption(f"{plain(trial.judged.name)} stays as it is.")
    elif trial.judged.asked.detector == study.manifest.judge.detector:
        st.caption("This server keeps no copy of this study. Export the marks, and run:")
        st.code(_command(trial), None, wrap_lines=True)
