"""Packs a judge in another process, then shows its card and offers the file."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from ood_core.base.jobs import Job, Pool
from ood_core.base.progress import Progress
from ood_core.inputs.registry import live_objects
from ood_core.judging.judge import NO_COLUMN, Judge
from ood_core.shipped.kinds import ships_without_weights
from ood_core.study.study import Study
from ood_ui.hosting import Hosting
from ood_ui.refusals import for_page
from ood_ui.study import studies
from ood_ui.study.sharing import is_host
from ood_ui.text import plain
from ood_ui.widgets.download_button import download_button
from ood_ui.widgets.progress_bar import progress_of

_POOL = Pool(1)


def packed(
    folder: Path, trusted: bool, judge: Judge, progress: Progress
) -> tuple[bytes, list[str]]:
    """The file, and the lines of its card."""
    from ood_core.workflows.pack.contents import card_lines
    from ood_core.workflows.pack.entry import pack

    with TemporaryDirectory() as scratch:
        path = Path(scratch, "detector.ood")
        card = pack(Study(folder, trusted), path, judge, progress=progress)
        return path.read_bytes(), list(card_lines(card))


def _may_pack(name: str, study: Study) -> bool:
    """A pack holds the study's network, and takes a while to make."""
    is_theirs = name in studies.uploads() or (is_host() and not Hosting.current().read_only)
    return is_theirs and not (live_objects(study) or ships_without_weights(study))


def pack_button(name: str, study: Study, judge: Judge) -> None:
    if not _may_pack(name, study):
        return
    own, order = study.manifest.judge, (study.folder, study.manifest.build, judge)
    if replace(judge, alpha=own.alpha, per=own.per) == own:  # nobody asked for it by name
        judge = Judge(alpha=judge.alpha, per=judge.per or NO_COLUMN)

    def start() -> None:
        st.session_state["pack"] = order, _POOL.start(packed, study.folder, study.trusted, judge)

    made_for, job = st.session_state.get("pack", (None, None))
    if made_for != order or job.status.error:
        st.button(
            "Make a pack",
            icon=":material/deployed_code:",
            help="One file that gives these verdicts on new rows, without PyTorch or the study.",
            on_click=start,
        )
    if made_for == order:
        _show(name, job)


def _show(name: str, job: Job) -> None:
    if not job.ended.is_set():
        progress_of(job, job.ended.is_set, job.cancel)
    elif job.status.error:
        st.error(plain(for_page(job.status.error)), icon=":material/error:")
    else:
        content, card = job.status.result
        download_button("Download the pack", content, f"{name}.ood")
        st.caption("  \n".join(map(plain, card)))
