"""The studies that a visitor can open: the server's, shared by all, and their own uploads."""

from collections import Counter
from functools import lru_cache
from pathlib import Path
from threading import Lock

import streamlit as st

from ood_core.base.errors import ExplorerError
from ood_core.base.folders import SHIPPED_STUDIES
from ood_core.study import storage
from ood_core.study.scorable import UNCALIBRATED
from ood_core.study.study import Study, named_studies
from ood_ui import url
from ood_ui.hosting import Hosting
from ood_ui.study import sharing
from ood_ui.study.workspaces import own_workspace
from ood_ui.text import plain
from ood_ui.uploads.keeping import KEPT_DAYS
from ood_ui.uploads.workspace import TRUSTED, Making
from ood_ui.widgets.presets import remarks

FIRST_STUDY = "cifar10-resnet50"
FIRST_JUDGE = "best_pair"  # of the first map alone
FEATURED = {  # on the Start page
    FIRST_STUDY: "The paper's Figure 4: EU and AU catch different OODs",
    "cifar10": "A network on which plain Mahalanobis fails",
    "fashion": "Pictures included: see the misses, or try your own",
    "cifar10-dinov2": "A frozen backbone of today, which misses far less",
    "clinc150": "Sentences: requests that no intent covers",
}
GOOD_FOR = FEATURED | {
    "mnist": "An easy case: digits against letters and clothes",
    "moons": "Two dimensions, so the map hides nothing",
    "cifar10-resnet34-tuned": "For the ResNet34 rows of the paper's Table 1",
    "cifar10-densenet-tuned": "For the DenseNet rows of the paper's Table 1",
    "cifar10-wideresnet-tuned": "For the WideResNet rows of the paper's Table 9",
    "svhn-resnet34-tuned": "House numbers as iD, as in the paper's Table 1",
}


def titles(studies: dict[str, Study | None]) -> dict[str, str]:
    """Where two studies have one title, their names tell them apart."""
    given = {name: study.manifest.title if study else name for name, study in studies.items()}
    uses = Counter(given.values())
    return {
        name: title if uses[title] == 1 or name in GOOD_FOR else name
        for name, title in given.items()
    }


def good_for(name: str, study: Study | None) -> str:
    """A line that holds none of a user's words."""
    if study is None:
        return "It cannot be opened"
    if study.is_shipped and name in GOOD_FOR:
        return GOOD_FOR[name]
    sets = len(study.ood_sets)
    classes = f"{len(study.classes):,}" if study.has_classes else "no"
    return f"Your own: {classes} classes, {sets or 'no'} OOD set{'s' * (sets != 1)}"


REFRESH_SECONDS = 2
KEPT_OPEN = 24  # studies; the Results page reads all the shipped ones in turn
_opening = Lock()  # a class that arrives at once should open a study once


def _sees_the_hosts() -> bool:
    return sharing.is_published() or sharing.is_host()


def given_folders() -> tuple[Path, ...]:
    """Those given to `serve`, if this browser may see them."""
    folders = Hosting.current().studies
    return tuple(each for each in folders if _sees_the_hosts() or each.parent == SHIPPED_STUDIES)


def named_folders() -> dict[str, Path]:
    """The shipped studies, and the host's rebuilt ones if this browser may see them."""
    named, sees_all = named_studies(), _sees_the_hosts()
    return {name: at for name, at in named.items() if sees_all or at.parent == SHIPPED_STUDIES}


def served() -> dict[str, Path]:
    """Each study's folder by its name in URLs: those given to `serve`, then the shipped ones."""
    named = named_folders()
    given: dict[str, Path] = {}
    for folder in dict.fromkeys(given_folders()):
        name, copy = folder.name, 1
        while name in given or named.get(name, folder) != folder:
            copy += 1
            name = f"{folder.name}-{copy}"
        given[name] = folder
    return given | named


def default_name(usual: str = FIRST_STUDY) -> str:
    """The usual one is that of a link which names none."""
    if not (names := served()):
        raise ExplorerError("There is no study to show: run `ood-explorer serve FOLDER`.")
    return usual if usual in names and not given_folders() else next(iter(names))


@lru_cache(KEPT_OPEN)
def _open(folder: Path, written: int) -> Study:
    return Study(folder)


def _written(folder: Path) -> int:
    with storage.reading(folder / storage.MANIFEST):
        return (folder / storage.MANIFEST).stat().st_mtime_ns


def shared_study(folder: Path) -> Study:
    """Opened once for all visitors, and again when it has been rebuilt."""
    with _opening:
        return _open(folder, _written(folder))


def uploads() -> dict[str, Path]:
    """The folders of this visitor's own studies, oldest first, by their names in URLs."""
    if Hosting.current().read_only or not (own := own_workspace().studies):
        return {}
    taken = served()  # a later server may be given a study of the same name
    return {f"{name}.upload" if name in taken else name: folder for name, folder in own.items()}


def _own_study(folder: Path) -> Study:
    """Open for as long as the session lasts, and again when any tab has changed it."""
    written = _written(folder)
    opened: dict[Path, tuple[int, Study]] = st.session_state.setdefault("studies.opened", {})
    if folder not in opened or opened[folder][0] != written:
        opened[folder] = written, Study(folder, trusted=(folder / TRUSTED).exists())
    for removed in [each for each in opened if not each.exists()]:
        del opened[removed]
    return opened[folder][1]


def names() -> list[str]:
    return [*uploads(), *served()]


def may_change(study: Study) -> bool:
    """The host may change their studies, and a visitor their own uploads."""
    return not study.is_shipped and (sharing.may_write() or study.folder in uploads().values())


def by_name(name: str) -> Study:
    return _own_study(own[name]) if name in (own := uploads()) else shared_study(served()[name])


def prefer(name: str) -> None:
    """Make the menu lead to that study, in this session only: links keep their default."""
    st.session_state["studies.preferred"] = name
    url.forget("study", "results")


def linked_name() -> str | None:
    """The study that the URL names. If it is not here, say why that may be."""
    name = url.raw("study")
    if name is None or name in names():
        return name
    url.correct(**_moved_to(None))
    why = (
        f"it was removed, or went {KEPT_DAYS} days unvisited, or was uploaded from another "
        "browser, which alone can open it"
        if own_workspace().is_shared
        else "it was removed, or is on another computer, or was not given to this server"
    )
    hint = "" if sharing.is_host() else f" {sharing.WHERE_THE_LINK_IS}"
    st.warning(
        f"The study **{plain(name[:80])}** is not here: {why}. Another stands in for it. "
        f"If you have its zip file, open that on *Your data*.{hint}",
        icon=":material/link_off:",
    )
    return None


def _preferred() -> str | None:
    preferred: str | None = st.session_state.get("studies.preferred")
    return preferred if preferred in uploads() else None


def own_name() -> str | None:
    """The study that this visitor came for: one that they have just made, or gave to `serve`."""
    return _preferred() or (default_name() if given_folders() else None)


def chosen_name(usual: str = FIRST_STUDY) -> str:
    if name := linked_name():
        return name
    if preferred := _preferred():
        url.correct(study=preferred)  # or a reload would show another
    return preferred or default_name(usual)


@lru_cache(64)
def _unread(folder: Path, written: int) -> Study:
    return Study(folder, trusted=False, lazy=True)


def catalogue() -> dict[str, Study | None]:
    """Every study without its rows, the shipped ones last. None is one that cannot be opened."""
    folders, found = uploads() | served(), dict[str, Study | None]()
    for name in sorted(folders, key=[*(n for n in folders if n not in GOOD_FOR), *GOOD_FOR].index):
        try:
            found[name] = _unread(folders[name], _written(folders[name]))
        except (ExplorerError, OSError):  # its page will say what is wrong
            found[name] = None
    return found


def first_map() -> dict[str, str]:
    """On the first study the way in takes the best pair, which shows the paper's idea."""
    name = own_name() or default_name()
    return {"study": name} | ({"judge": FIRST_JUDGE} if name == FIRST_STUDY else {})


def _moved_to(name: str | None) -> dict[str, str | None]:
    """Sets, rows and places mean nothing in another study."""
    kept = {"tab", "step", "present"}
    return {key: None for key in url.current() if key not in kept} | {"study": name}


def switch(name: str) -> None:
    url.write(**_moved_to(name))


@st.fragment(run_every=REFRESH_SECONDS)
def _await(making: Making) -> None:
    if making.settled.is_set():
        st.session_state["studies.arrived"] = making
        url.rerun()


def _option_lines(lines: list[str]) -> str:
    """A select box has no captions, so a style sheet puts one under each option."""
    rules = (
        f'[aria-label="Study"] [data-key="{at}"] {{ --good-for: "{line}"; }}'
        for at, line in enumerate(lines)
    )
    sheet = Path(__file__).with_name("study_picker.css").read_text(encoding="utf-8")
    return f"<style>{sheet}{''.join(rules)}</style>"


def picker(name: str) -> None:
    making = own_workspace().making
    is_awaited = making is not None and not making.settled.is_set()
    known = catalogue()
    listed = titles(known)
    st.html(_option_lines([good_for(each, known[each]) for each in listed]))
    chosen = url.control("study", name, switch)
    st.selectbox("Study", listed, format_func=listed.__getitem__, width=205, **chosen)
    if given_folders() != Hosting.current().studies and "studies.told" not in st.session_state:
        st.session_state["studies.told"] = True
        st.toast(f"You are a visitor here. {sharing.WHERE_THE_LINK_IS}", duration="long")
    if making and is_awaited:
        with st.bottom:  # where it takes no room
            _await(making)
    if arrived := st.session_state.pop("studies.arrived", None):
        news = "was not made: see *Your data*" if arrived.error else "is ready, in the Study list"
        st.toast(f"{plain(arrived.name)} {news}.", duration="long")


def caveats(study: Study) -> None:
    """Belongs wherever the study's rates appear."""
    for caveat in study.caveats:
        if caveat == UNCALIBRATED and not study.trusted:
            caveat = f"{caveat.partition('. ')[0]}. Build it again with unseen iD rows."
        remarks(caveat)
