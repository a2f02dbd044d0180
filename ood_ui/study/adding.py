"""Adds an uploaded set to a study, in another process."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import numpy as np
import streamlit as st

from ood_core.base.errors import ExplorerError
from ood_core.base.jobs import Job
from ood_core.base.progress import Progress, stretch
from ood_core.inputs.pictures.extractor import PictureExtractor
from ood_core.inputs.pictures.files import opened
from ood_core.inputs.pictures.pixels import thumbnail
from ood_core.inputs.registry import kind_of, live_objects
from ood_core.inputs.tables.formats import TABLE_SUFFIXES, source_stem
from ood_core.inputs.tables.kind import TableExtractor
from ood_core.rows.roles import numbered
from ood_core.rows.sets import SetKind
from ood_core.study.layout_jobs import queue_layouts
from ood_core.study.study import Study
from ood_ui import url
from ood_ui.refusals import for_page
from ood_ui.study import sharing, studies
from ood_ui.study.workspaces import own_workspace
from ood_ui.text import plain
from ood_ui.uploads import keeping, work
from ood_ui.uploads.held_files import SUFFIXES, Upload
from ood_ui.widgets.presets import progress_of

KINDS = {SetKind.OOD: "Known outliers", SetKind.UNLABELLED: "Unlabelled rows"}


def add_files(
    source: tuple[Path, bool], files: Path, name: str, kind: SetKind, progress: Progress
) -> list[str]:
    """`files` is a folder, which will go. Returns what came of it, in words."""
    from ood_core.scoring.scorer import Scorer
    from ood_core.workflows.build.adding import add_sets, arrivals, named_sets
    from ood_core.workflows.build.reading import read_later

    study, held = Study(*source), sorted(files.iterdir())
    is_table = held[0].suffix.lower() in TABLE_SUFFIXES
    if is_table and len(held) > 1:
        raise ExplorerError("A set is one table: add them one after the other.")
    scorer = Scorer(study, progress=progress)
    if isinstance(extractor := scorer.extractor, TableExtractor):
        scorer.extractor = replace(extractor, uploaded=True, limits=keeping.TABLE_LIMITS)
    given = held[0] if is_table else files
    name = name or (source_stem(given) if is_table else "uploaded")
    oods, unlabelled = ([(name, given)], None) if kind is SetKind.OOD else ([], given)
    sources = named_sets(study, oods, unlabelled)
    [rows], warnings = read_later(scorer, sources, stretch(progress, 0, 0.6))
    if isinstance(extractor, PictureExtractor) and not is_table:
        read = (opened(Path(at), extractor.pixel_range) for at in np.asarray(rows.pictures))
        small = dict(zip(rows.digests.tolist(), map(thumbnail, map(np.asarray, read)), strict=True))
        rows = replace(rows, pictures=None, thumbnails=small)
    done, overlaps = add_sets(scorer, [rows], study.folder, stretch(progress, 0.6, 1))
    return [*arrivals(done, 1), *warnings, *overlaps]


def _start(study: Study, key: str, is_trusted: bool) -> None:
    state, workspace = st.session_state, own_workspace()
    uploads = [Upload(each.name, each.getvalue()) for each in state[f"{key}.files"]]
    try:
        if len(study.manifest.sets) > 2 * keeping.MOST_OOD_SETS:
            raise ExplorerError("This study has all the sets that the page allows: use ⟦run=add⟧.")
        with keeping.writing():
            if workspace.is_shared:
                keeping.check_room(workspace.folder, sum(len(each.content) for each in uploads))
            (place := workspace.folder / "studies").mkdir(parents=True, exist_ok=True)
            scratch = TemporaryDirectory(prefix=keeping.UNFINISHED, dir=place)
            (files := Path(scratch.name, "an upload")).mkdir()
            names = numbered(each.file_name for each in uploads)
            for name, upload in zip(names, uploads, strict=True):
                (files / name).write_bytes(upload.content)
    except ExplorerError as error:
        st.toast(plain(for_page(error)), duration="long")
        return
    order = (study.folder, is_trusted), files, state[f"{key}.name"].strip(), state[f"{key}.kind"]
    job, settled = work.BUILDS.start(add_files, *order), Event()
    state["adding"] = study.folder, job, settled
    Thread(target=_settle, args=(study.folder, job, scratch, settled), daemon=True).start()


def _settle(folder: Path, job: Job, scratch: "TemporaryDirectory[str]", settled: Event) -> None:
    """In a thread of its own, so that the maps follow with no page open."""
    try:
        with scratch, suppress(ExplorerError):
            job.result()
            done = Study(folder, trusted=False, lazy=True)
            queue_layouts(done)
    finally:
        settled.set()


def _outcome(study: Study) -> Job | None:
    """Tells of a set that has arrived. Returns the job of one that has not."""
    folder, job, settled = st.session_state.get("adding", (None, None, None))
    if folder != study.folder:
        return None
    if not job.ended.is_set() or job.status.error:
        return job
    settled.wait()
    del st.session_state["adding"]
    st.session_state["adding.round"] += 1  # only new keys empty the form
    st.session_state["adding.news"] = job.status.result
    url.correct(sets=None)
    url.rerun()
    return None


def add_control(study: Study, label: str = "Add") -> None:
    """Belongs in a horizontal container. Only the host may have a model run."""
    kind, is_trusted = kind_of(study), study.trusted and sharing.may_write()
    can_read = kind and (kind.safe_for_uploads or (is_trusted and not live_objects(study)))
    if not (kind and can_read and studies.may_change(study) and study.part("scoring").exists()):
        return
    key = f"adding.{st.session_state.setdefault('adding.round', 0)}.{study.folder}"
    job, pictured = _outcome(study), issubclass(kind, PictureExtractor)
    is_busy = bool(job and not job.ended.is_set())
    for sentence in st.session_state.pop("adding.news", ()):
        st.toast(plain(for_page(sentence)), duration="long")
    with st.popover(label, icon=":material/add:", key=key):
        st.caption("Add a set to this study. Its judge and your marks stay as they are.")
        files = st.file_uploader(
            "Its pictures" if pictured else "Its table, with the study's columns",
            (*SUFFIXES, *TABLE_SUFFIXES) if pictured else TABLE_SUFFIXES,
            accept_multiple_files=True,
            max_upload_size=keeping.FILE_MB,
            key=f"{key}.files",
            width=380,
        )
        chosen = st.radio(
            "They are", KINDS, format_func=KINDS.__getitem__, horizontal=True, key=f"{key}.kind"
        )
        st.text_input(
            "Name",
            max_chars=50,
            placeholder="uploaded" if pictured else "That of the file",
            disabled=chosen is not SetKind.OOD,
            key=f"{key}.name",
        )
        if job and job.status.error:
            st.error(plain(for_page(job.status.error)), icon=":material/error:", width=380)
        st.button(
            "Add the set",
            type="primary",
            disabled=is_busy or not files,
            on_click=_start,
            args=(study, key, is_trusted),
            key=f"{key}.start",
        )
    if job and is_busy:
        with st.bottom:  # where it shows with the form closed
            progress_of(job, job.cancel, "Adding the set")
