"""Says which of a study's public sets are missing, and fetches them in one job for everyone."""

from collections.abc import Sequence
from functools import cache
from threading import Lock
from typing import NamedTuple

import numpy as np
import streamlit as st
from PIL import Image

from ood_core.base.errors import ExplorerError
from ood_core.base.jobs import Job, Pool
from ood_core.inputs.pictures.lookup import absent_sets, inline_picture
from ood_core.rows.public_sets import load_image_set
from ood_core.shipped import downloading, transfer
from ood_core.shipped.archives import Archive
from ood_core.study.study import Study
from ood_ui import navigation, url
from ood_ui.refusals import for_terminal
from ood_ui.study.sharing import may_write, offer_sign_in
from ood_ui.text import plain, with_and

REFRESH_SECONDS = 1


class _Download(NamedTuple):
    job: Job
    archives: Sequence[Archive]

    @property
    def is_running(self) -> bool:
        return not self.job.ended.is_set()


_pool = Pool(1, stopped="The download stopped unexpectedly: try again, which carries on from here.")
_starting = Lock()
_latest: _Download | None = None  # the data folder is everyone's, and so is its download


def _watch(download: _Download) -> None:
    st.session_state["download.watched"] = download, None


def _start(archives: Sequence[Archive]) -> None:
    global _latest
    with _starting:
        if not (_latest and _latest.is_running):
            _latest = _Download(_pool.start(downloading.download, archives), archives)
        _watch(_latest)


def _fetch(archives: Sequence[Archive]) -> None:
    st.session_state.pop("download.refusals", None)
    _start(archives)


def _cancel(download: _Download) -> None:
    global _latest
    with _starting:
        download.job.cancel()
        if _latest is download:
            _latest = None


def _take_uploads(key: str, archives: Sequence[Archive]) -> None:
    refusals = []
    for upload in st.session_state[key]:
        try:
            if (given := downloading.take(upload.name, upload)) not in archives:
                refusals.append(f"{upload.name} holds {given.title}, which is not missing here.")
        except ExplorerError as error:
            refusals.append(for_terminal(error.template))
    st.session_state["download.refusals"] = refusals
    st.session_state["download.uploads"] += 1  # a new, empty box
    if whole := [each for each in archives if not downloading.files_to_get(each)]:
        _start(whole)


def _own_archives(archives: Sequence[Archive]) -> None:
    refusals = st.session_state.get("download.refusals", ())
    with st.expander("Use an archive that you have", expanded=bool(refusals)):
        lines = [
            f"{plain(each.title)}: [{plain(file.name)}]({file.urls[0]})"
            for each in archives
            for file in downloading.files_to_get(each)
        ]
        st.caption("  \n".join(lines))
        key = f"download.files.{st.session_state.setdefault('download.uploads', 0)}"
        st.file_uploader(
            "Archives, as they were published",
            accept_multiple_files=True,
            max_upload_size=transfer.LARGEST_MB,
            key=key,
            on_change=_take_uploads,
            args=(key, archives),
        )
        for refusal in refusals:
            st.error(plain(refusal), icon=":material/error:")


@st.fragment(run_every=REFRESH_SECONDS)
def _progress(download: _Download, study: Study, absent: list[str]) -> None:
    if not download.is_running or absent_sets(study) != absent:
        url.rerun()
    task, done = download.job.status[:2]
    st.progress(done, plain(f"{task}: {done:.0%}" if 0 < done < 1 else task))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Cancel", icon=":material/close:", on_click=_cancel, args=(download,))
        st.caption("It goes on if you leave this page.")


def _offer(archives: Sequence[Archive], error: str, noun: str) -> None:
    if error:
        st.error(plain(error), icon=":material/error:")
    label = "Try again" if error else f"Download the {noun}"
    st.button(label, type="primary", icon=":material/download:", on_click=_fetch, args=(archives,))
    st.caption(plain(downloading.size_sentence(archives)))


def _fashion() -> None:
    label = "Or explore Fashion-MNIST, whose pictures are here"
    navigation.link("feature_map", f"**{label}**", study="fashion")
    st.html(_fashion_strip())


@cache
def _fashion_strip() -> str:
    strip = Image.fromarray(np.hstack(list(load_image_set("fashion_test").images[:10, ..., 0])))
    source = inline_picture(strip)
    return f'<img alt="" src="{source}" style="display:block;width:100%;border-radius:5px">'


def _arrivals(names: list[str], missing: Sequence[Archive]) -> str:
    """For a visitor who watched it end, until they change the view: a rerun must not wipe it."""
    watched, view = st.session_state.get("download.watched", (None, None))
    if not watched or view not in (None, url.current()):
        return ""
    if watched.is_running and any(each in missing for each in watched.archives):
        return ""
    st.session_state["download.watched"] = watched, url.current()
    arrived = [name for name in names if any(name in each.sets for each in watched.archives)]
    return " ".join(downloading.match_lines(arrived))


def _titles(study: Study, names: Sequence[str]) -> str:
    infos = [info for info in study.manifest.sets if info.public_set in names]
    first_titles = {info.public_set: info.title for info in reversed(infos)}
    titles = list(dict.fromkeys(first_titles[info.public_set] for info in infos))
    if study.manifest.train.public_set in names and study.manifest.sets[0] not in infos:
        titles.append("the training set")
    return plain(with_and(titles))


def picture_help(study: Study, sets: tuple[str, ...]) -> None:
    if not study.trusted:
        return
    infos = (study.manifest.train, *study.manifest.sets)
    names = list(dict.fromkeys(info.public_set for info in infos if info.public_set))
    download = _latest
    is_running = bool(download and download.is_running)  # asked first, so that no ending is missed
    absent, archives = absent_sets(study), downloading.needed(names)
    if arrivals := _arrivals(names, archives):
        st.success(plain(arrivals), icon=":material/check:")
    offered = [name for name in absent if any(name in each.sets for each in archives)]
    shown = {study.set_info(name).public_set for name in sets}
    unoffered = [name for name in absent if name in shown and name not in offered]
    is_ours = bool(download and any(each in archives for each in download.archives))
    error = for_terminal(download.job.status.error) if download and is_ours else ""
    if not (offered or unoffered or error or (is_ours and is_running)):
        return
    noun = "sentences" if study.manifest.train.sentence_set else "pictures"
    with st.container(border=True, gap="xsmall"):
        if unoffered:
            st.caption(f"The pictures of {_titles(study, unoffered)} have no download.")
        if offered:
            st.caption(f"The {noun} of {_titles(study, offered)} are not on this computer.")
        if not (offered or is_ours):
            return
        if not may_write():
            st.caption(f"The server's owner can run `ood-explorer download {' '.join(offered)}`.")
            offer_sign_in()
        elif download and is_running:
            _watch(download)
            _progress(download, study, absent)
        else:
            _offer(archives, error, noun)
        _fashion()
        if may_write() and not is_running:
            _own_archives(archives)
