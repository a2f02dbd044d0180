"""The picture that is being tried and what has been done to it, with their controls."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import streamlit as st
from PIL import Image, ImageOps

from ood_core.analysis.sweeps import STARTERS, Examiner, Sweep, starting_rows
from ood_core.base.errors import ExplorerError
from ood_core.inputs.pictures import lookup as pictures
from ood_core.inputs.pictures.distortions import DISTORTIONS
from ood_core.inputs.pictures.files import decoded
from ood_core.inputs.pictures.pixels import (
    PixelRange,
    UnreadableError,
    check_plain_range,
    range_warnings,
)
from ood_ui import url
from ood_ui.hosting import Hosting
from ood_ui.refusals import for_page
from ood_ui.study.cards import row_title
from ood_ui.study.colourings import row_styles
from ood_ui.study.judged_sets import JudgedSets, open_row, show_row
from ood_ui.study.marking import StudyMarks
from ood_ui.study.workspaces import inbox, own_workspace
from ood_ui.text import plain
from ood_ui.uploads.held_files import SUFFIXES, Upload, read_upload
from ood_ui.uploads.keeping import KEPT_DAYS, PICTURE_MB
from ood_ui.url import Value
from ood_ui.widgets.gallery import gallery
from ood_ui.widgets.presets import show_error

ALWAYS_SHOWN = ("blur", "darken", "rotate", "noise")


@dataclass(frozen=True)
class TriedPicture:
    identity: Hashable
    title: str
    picture: Image.Image
    row: int | None = None  # if it is one of the study's
    scaled_down: bool = False
    remarks: Sequence[str] = ()  # on how its file was read


@dataclass(frozen=True)
class Treatment:
    amounts: dict[str, int]
    along: str  # the distortion that was moved last
    inverted: bool

    @property
    def step(self) -> int:
        return DISTORTIONS[self.along].amounts.index(self.amounts[self.along])

    @property
    def is_none(self) -> bool:
        return not (self.inverted or any(self.amounts.values()))


def start_from(judged: JudgedSets, row: int) -> None:
    if judged.study.has_sentences or pictures.has_picture(judged.study, row):
        url.hold(picture=None, sentence=None)
        show_row(judged, row)


def starters(judged: JudgedSets, opened: int | None) -> None:
    if len(rows := starting_rows(judged.study)):
        st.caption("Or click one of these, or any point on the map.")
        gallery(
            "starters",
            judged.study,
            rows,
            row_styles(judged, rows),
            [row_title(judged.study, row) for row in rows],
            columns=STARTERS,
            opened=opened,
            on_row=lambda row: start_from(judged, row),
            marking=StudyMarks(judged.study).in_gallery(None),
        )


def latest(name: str, identity: object, make: Callable[[], Value]) -> Value:
    """Kept in the session for as long as the same thing is asked for."""
    if st.session_state.get(name, (None,))[0] != identity:
        st.session_state[name] = identity, make()
    kept: Value = st.session_state[name][1]
    return kept


def _show_own() -> None:
    url.write(picture="mine", row=None)


def _receive(pixel_range: PixelRange | None, uploads: list[Upload]) -> None:
    """A file that is no picture leaves the last one in its place."""
    try:
        read_upload(*uploads[0], pixel_range)
        own_workspace().add("picture", uploads)
        _show_own()
    except ExplorerError as error:
        st.session_state["picture.refusal"] = error.template


def _remove(path: Path) -> None:
    own_workspace().drop(path)
    st.session_state.pop("picture.upload", None)
    url.write(picture=None)


def _own(path: Path, examiner: Examiner, pixel_range: PixelRange | None) -> TriedPicture:
    identity = path, path.stat().st_mtime_ns, examiner.working_side, pixel_range

    def read_it() -> TriedPicture:
        read, extractor = read_upload(path.name, path.read_bytes(), pixel_range), examiner.extractor
        if extractor.reader.opening != "upright":  # as its training pictures were
            read = decoded(path, pixel_range, extractor.reader.opening)
        depths = [read.depth] if read.depth else []
        if extractor.eight_bit and not pixel_range:
            check_plain_range(depths, path.name)
        extractor.prepare(read.picture)  # which may take one size alone
        remarks = list(range_warnings(depths, path.name))
        remarks += ["Its transparent parts are laid on white."] * read.transparent
        shrunk, large = examiner.shrunk(read.picture), examiner.shrinks(read.picture)
        return TriedPicture(identity, path.name, shrunk, None, large, remarks)

    tried = latest("picture.upload", identity, read_it)
    for remark in tried.remarks:
        st.caption(f":material/warning: {plain(remark)}")
    return tried


def _uploaded(examiner: Examiner, pixel_range: PixelRange | None) -> TriedPicture | None:
    """The visitor's own, unless the URL asks for a row instead."""
    if Hosting.current().read_only:
        st.caption(":material/lock: This server is read-only, so it takes no uploads.")
        return None
    workspace = own_workspace()
    where = (
        f"Only this browser can reach it, until {KEPT_DAYS} days after your last visit."
        if workspace.is_shared
        else "It stays on this computer until you remove it."
    )
    inbox(
        "Drop in a picture",
        SUFFIXES,
        "picture",
        partial(_receive, pixel_range),
        help=where,
        max_upload_size=PICTURE_MB,
    )
    if refusal := st.session_state.pop("picture.refusal", None):
        show_error(refusal)
    if not (held := workspace.files["picture"]):
        return None
    is_shown = bool(url.raw("picture")) or url.raw("row") is None
    with st.container(horizontal=True, gap="xsmall"):
        st.button(
            "Show my picture", help=plain(held[0].name), disabled=is_shown, on_click=_show_own
        )
        st.button("Remove it", on_click=_remove, args=(held[0],))
    if not is_shown:
        return None
    url.hold(picture="mine")  # so that a row opened on another page does not take its place
    try:
        return _own(held[0], examiner, pixel_range)
    except ExplorerError as error:  # another study may have taken it
        said = f"{held[0].name} {error.template}." if isinstance(error, UnreadableError) else error
        st.error(plain(for_page(said, instead="save it with 8 bits")), icon=":material/error:")
        return None


def _of_study(judged: JudgedSets, examiner: Examiner) -> TriedPicture | None:
    study = judged.study
    for row in [open_row(judged), *starting_rows(study)]:
        if row is not None and (picture := pictures.picture(study, row)):
            shrunk, large = examiner.shrunk(picture), examiner.shrinks(picture)
            return TriedPicture(int(row), row_title(study, row), shrunk, int(row), large)
    return None


def choose_picture(judged: JudgedSets, examiner: Examiner) -> TriedPicture | None:
    own = _uploaded(examiner, pictures.recorded_range(judged.study))
    tried = own or _of_study(judged, examiner)
    starters(judged, tried.row if tried else None)
    return tried


def _add_damage(key: str | None) -> None:
    if key:
        url.write(along=key, **{key: DISTORTIONS[key].strengths[1]})


def choose_treatment() -> Treatment:
    amounts = {key: url.choice(key, each.amounts, 0) for key, each in DISTORTIONS.items()}
    moved = [key for key, amount in amounts.items() if amount]
    along = url.choice("along", DISTORTIONS, moved[0] if moved else "blur")
    treatment = Treatment(amounts, along, url.is_on("invert"))
    others = [key for key in DISTORTIONS if key not in ALWAYS_SHOWN]
    added = [key for key in others if amounts[key] or key == along]
    for key in (*ALWAYS_SHOWN, *added):
        each = DISTORTIONS[key]
        st.slider(
            each.title,
            0,
            each.amounts[-1],
            step=each.step,
            format="%d" + each.unit.replace("%", "%%"),
            help=each.meaning,
            **url.bound(key, amounts[key], along=key),
        )
    st.selectbox(
        "More damage",
        others,
        format_func=lambda key: DISTORTIONS[key].title,
        placeholder="More damage",
        label_visibility="collapsed",
        index=None,
        **url.control("picture.more", None, _add_damage),
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.toggle(
            "Invert",
            help="For a model that learnt from light shapes on black, as Fashion-MNIST's are.",
            width="stretch",
            **url.control(
                "invert", treatment.inverted, lambda on: url.write(invert=on * 1 or None)
            ),
        )
        st.button(
            "Reset",
            disabled=treatment.is_none,
            on_click=lambda: url.write(**dict.fromkeys([*DISTORTIONS, "invert", "along"])),
        )
    return treatment


def swept(examiner: Examiner, tried: TriedPicture, treatment: Treatment) -> Sweep:
    """Kept in the session, so that moving the same slider again runs no network."""
    others = {**treatment.amounts, treatment.along: 0}
    wanted = examiner, tried.identity, treatment.along, others, treatment.inverted

    def sweep() -> Sweep:
        picture = ImageOps.invert(tried.picture) if treatment.inverted else tried.picture
        with st.spinner("Running the network"):
            return examiner.sweep(picture, others, treatment.along)

    return latest("picture.sweep", wanted, sweep)
