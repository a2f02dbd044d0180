"""The parts behind an open row's verdict, which follow once the rest of the page is drawn."""

from collections.abc import Callable, Hashable
from functools import partial
from html import escape
from typing import NamedTuple

import numpy as np
import streamlit as st

from ood_core.analysis.parts import check_network, loads_quickly, row_reasons, shared_scorer
from ood_core.analysis.reasons import Explanation
from ood_core.analysis.sweeps import Examined
from ood_core.base.errors import ExplorerError, naming_what_is_missing
from ood_core.base.progress import Progress
from ood_core.inputs.pictures.damage import damaged_picture
from ood_core.inputs.pictures.extractor import PictureExtractor
from ood_core.inputs.pictures.lookup import awaits_download
from ood_core.inputs.registry import has_parts, takes_pictures, takes_sentences
from ood_core.judging.verdicts import Verdict
from ood_core.scoring.scored_rows import ScoredRows
from ood_core.scoring.scorer import Scorer
from ood_core.study.study import Study
from ood_ui import crowd, navigation
from ood_ui.refusals import for_terminal
from ood_ui.study.sharing import is_host
from ood_ui.text import shortened
from ood_ui.widgets.presets import waiting

WAITING = '<div class="parts-of waiting" aria-busy="true"><i></i><i></i></div>'


class Tracing(NamedTuple):
    """Slow work, which gives HTML."""

    identity: Hashable  # of the input
    trace: Callable[[Progress], str]


def of_row(study: Study, explanation: Explanation, row: int) -> Tracing | None:
    """A row that passes is followed by its nearest training row."""

    def trace(progress: Progress) -> str:
        judge = explanation.judge
        scorer = shared_scorer(study, progress, study.ranked.consulted(judge))
        [own] = row_reasons(scorer, judge, np.array([row]), progress, verdict=explanation.verdict)
        if own.flagged:
            return own.html
        nearest, label, _ = explanation.neighbours[0]
        try:
            [other] = row_reasons(scorer, judge, np.array([nearest]), progress, train=True)
        except ExplorerError:  # its picture is not here
            return own.html
        sentence = shortened(study.sentence(nearest, train=True), 200) * other.is_whole
        heading = ": ".join(filter(None, ["Its nearest training row", label, sentence]))
        return f'{own.html}<div class="nearest"><h3>{escape(heading)}</h3>{other.html}</div>'

    return Tracing(row, trace) if has_parts(study) and not awaits_download(study) else None


def of_input(examined: Examined, explanation: Explanation, step: int) -> Tracing:
    trace = partial(_html, examined.scorer, examined.new, step, explanation)
    return Tracing(("new", int(examined.new.rows.digests[step])), trace)


def of_damaged(study: Study, explanation: Explanation, row: int) -> Tracing | None:
    """A table's damaged row says already which of its cells have changed."""
    damaged = study.damaged
    assert damaged

    def trace(progress: Progress) -> str:
        scorer = shared_scorer(study, progress, study.ranked.consulted(explanation.judge))
        if not isinstance(extractor := scorer.extractor, PictureExtractor):
            source = [damaged.table["text"].iat[row]]
        elif picture := damaged_picture(study, row):
            source = extractor.as_source(study, [picture])
        else:
            return ""
        return _html(scorer, scorer.read(source), 0, explanation, progress)

    is_traced = takes_pictures(study) or takes_sentences(study)
    return Tracing((id(damaged), row), trace) if is_traced and not awaits_download(study) else None


def _html(
    scorer: Scorer, new: ScoredRows, at: int, explanation: Explanation, progress: Progress
) -> str:
    judge, verdicts = scorer.runnable(explanation.judge), np.array([explanation.verdict])
    return next(scorer.reasons(new, judge, np.array([at]), verdicts, progress)).html


def _note(error: ExplorerError) -> str:
    """Its commands are for whoever runs the app."""
    said = f"The parts behind this verdict cannot be shown. {for_terminal(error.template)}"
    return f'<p class="fine no-parts">{escape(said.replace("`", ""))}</p>'


def _is_wanted(study: Study, explanation: Explanation) -> bool:
    if not loads_quickly(study, study.ranked.consulted(explanation.judge)):
        why = (
            "The first time, its network has to be fetched or run over the training rows, which "
            "can take many minutes."
        )
    elif crowd.is_crowded() and not is_host():
        why = "They take the server some seconds, and many people are using it."
    else:
        return True
    return st.button("Show the parts behind this verdict", icon=":material/blur_on:", help=why)


def show(
    study: Study, explanation: Explanation, tracing: Tracing | None, page: Callable[[str], str]
) -> None:
    """`page` gives the HTML around the parts'. It is drawn at once, and again when they come."""
    slot = st.empty()
    if tracing is None:
        slot.html(page(""))
        return
    judge, verdict = explanation.judge, explanation.verdict
    asked = study.folder, study.manifest.build, tracing.identity, judge.ranking, verdict
    kept, html = st.session_state.get("parts.latest", (None, ""))
    try:
        check_network(study)
    except ExplorerError as error:
        kept, html = asked, _note(error)
    if kept == asked or not _is_wanted(study, explanation):
        slot.html(page(html if kept == asked else ""))
        return
    has_nearest = verdict is Verdict.NONE and isinstance(tracing.identity, int)
    slot.html(page(WAITING + f'<div class="nearest">{WAITING}</div>' * has_nearest))
    bar = st.empty()

    def follow() -> None:
        try:
            with naming_what_is_missing(), bar, waiting() as progress:
                found = tracing.trace(progress)
        except ExplorerError as error:
            found = _note(error)
        else:
            st.session_state["parts.latest"] = asked, found
        slot.html(page(found))

    navigation.afterwards(follow)
