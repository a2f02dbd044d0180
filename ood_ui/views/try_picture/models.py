"""The studies whose models are at hand, each loaded once for all visitors."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from threading import Lock

import streamlit as st

from ood_core.analysis.parts import lacks_model, shared_scorer
from ood_core.analysis.sweeps import Examiner
from ood_core.base.errors import ExplorerError
from ood_core.inputs.pictures.lookup import absent_sets
from ood_core.inputs.registry import names_strange_code, takes_pictures, takes_sentences
from ood_core.judging.judge import CLASS, Judge
from ood_core.scoring.scorer import is_ready
from ood_core.shipped.kinds import ships_without_weights
from ood_core.study.small_bank import has_small_bank, left_out
from ood_core.study.study import Study
from ood_ui import url
from ood_ui.hosting import Hosting
from ood_ui.study import studies
from ood_ui.study.judged_sets import JudgedSets, read_judged_sets
from ood_ui.text import plain
from ood_ui.widgets.presets import remarks, waiting

OFFLINE = "fashion"
FOLLOWED = ("study", "sets", "judge", "alpha", "indicators", "fitted_on", "per", "row")


def _lacks_training_rows(study: Study) -> bool:
    return study.manifest.train.public_set in absent_sets(study)


def _obstacle(name: str) -> str | None:
    study = studies.by_name(name)
    if not study.trusted:
        return "is an upload, and a model is only taken from the command line"
    if lacks_model(study):
        return "was built from Python, and gets its model from study.show(model=...)"
    if not (takes_pictures(study) or takes_sentences(study)):
        return "has no model that takes pictures"
    if names_strange_code(study):
        return (
            "names code that was not named on this computer (if you trust it, give it once "
            "to ood-explorer score, as --model)"
        )
    if ships_without_weights(study):
        return "is shipped without its network"
    if _lacks_training_rows(study) and not (has_small_bank(study) and takes_pictures(study)):
        return "needs its training rows, which the Feature map page can download"
    return None


def _default_name() -> str:
    served = studies.served()
    given = [name for name, folder in served.items() if folder in Hosting.current().studies]
    for name in [*given, OFFLINE, *served]:
        if name in served and not _obstacle(name):
            return name
    raise ExplorerError("No study here has a model that takes pictures: try another page.")


def _switch(name: str) -> None:
    url.correct(**dict.fromkeys(url.current()) | {"study": name})


def _follow() -> None:
    """Take up what has changed on the other pages of a study. They never follow this one."""
    theirs = {key: url.left_on("study").get(key) for key in FOLLOWED}
    name = theirs["study"]
    if name not in studies.names() or theirs == st.session_state.get("picture.followed"):
        return
    st.session_state["picture.followed"] = theirs
    if name == url.raw("study"):
        url.correct(**theirs)
    elif not (url.current() and _obstacle(name)):
        url.correct(**dict.fromkeys(url.current()) | theirs)


def picture_study() -> JudgedSets:
    """Of the study in the URL, or else of one that can judge a picture."""
    if url.is_restored():
        _follow()
    if not (name := studies.linked_name()):
        url.hold(study=_default_name())
    elif obstacle := _obstacle(name):
        _switch(default := _default_name())
        remarks(f"The study “{name}” {obstacle}, so this page alone turns to “{default}”.")
    return read_judged_sets()


def _preparable(study: Study) -> set[str]:
    """The indicators that its small bank lacks, and that its training rows would give."""
    return set() if _lacks_training_rows(study) else left_out(study)


def running(judged: JudgedSets, examiner: Examiner) -> tuple[JudgedSets, Callable[[str], bool]]:
    """With a judge that can score a new picture, and a test of which detectors can."""
    ranked, at_hand = judged.study.ranked, set(examiner.scorer.bank.infos())
    preparable = _preparable(judged.study)

    def runs(judge: Judge) -> bool:
        return at_hand.issuperset(ranked.consulted(judge))

    def usable(key: str) -> bool:
        return runs(Judge(key))

    def offered(key: str) -> bool:
        return (at_hand | preparable).issuperset(ranked.consulted(Judge(key)))

    if judged.judge.per not in (None, CLASS):
        remarks(
            f"A picture tried here has no {judged.judge.per}, so it meets the overall threshold."
        )
        judged = replace(judged, asked=replace(judged.asked, per=None))
    if runs(judged.judge) and all(map(usable, judged.judge.indicators)):
        return judged, offered
    kept = (
        tuple(filter(usable, judged.judge.indicators))
        or ranked.resolved(Judge("together")).indicators
    )
    judge = replace(judged.judge, indicators=kept)
    if not runs(judge):
        judge = Judge("together", judge.alpha, kept, per=judge.per)
    if not runs(judged.judge):
        yet = " yet" * (at_hand | preparable).issuperset(ranked.consulted(judged.judge))
        remarks(
            f"This server cannot run {judged.judge_name} on a new input{yet}, so the judge is "
            f"{ranked.judge_name(judge)}."
        )
    return replace(judged, asked=judge), offered


@dataclass
class _Slot:
    examiner: Examiner | None = None
    loading: Lock = field(default_factory=Lock)


@lru_cache(3)
def _slot(folder: Path, build: str) -> _Slot:
    return _Slot()


def _agrees_to_wait(study: Study, what: str) -> bool:
    offer = st.empty()
    with offer.container():
        st.info(
            f"To prepare {plain(what)}, the network has to run once over all "
            f"{len(study.train_rows):,} training rows, which can take many minutes."
        )
        if not st.button(f"Prepare {plain(what)}", type="primary"):
            return False
    offer.empty()
    return True


def examiner_of(judged: JudgedSets) -> Examiner:
    """It can run the judge, unless that takes a wait to which the visitor has not agreed."""
    study = judged.study
    slot = _slot(study.folder, study.manifest.build)
    wanted = _preparable(study).intersection(study.ranked.consulted(judged.judge))

    def is_enough() -> bool:
        return slot.examiner is not None and wanted <= slot.examiner.scorer.bank.infos().keys()

    is_quick = is_enough() or is_ready(study, wanted) or study.name == OFFLINE
    if not (is_quick or _agrees_to_wait(study, judged.judge_name if wanted else "this study")):
        if not wanted:
            st.stop()
        wanted.clear()
    if not is_enough():
        with st.spinner("Loading the model"), waiting() as progress, slot.loading:
            if not is_enough():  # another visitor may have loaded it meanwhile
                slot.examiner = Examiner(shared_scorer(study, progress, wanted))
    assert slot.examiner
    return slot.examiner
