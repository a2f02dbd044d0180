"""The errors in groups, each with its most typical rows, ready to be marked."""

from typing import NamedTuple

import numpy as np
import streamlit as st

from ood_core.analysis.groups import RowCluster, clusters
from ood_core.analysis.naming import HOW_NAMED
from ood_core.base.arrays import Integers
from ood_core.inputs.pictures.lookup import pictured_sets
from ood_core.judging.judge import Judge
from ood_core.scoring.remade_part import has_features
from ood_core.study.cache import per_study
from ood_core.study.cuts import LABEL
from ood_core.study.layouts import PROJECTIONS
from ood_core.study.marks import Mark
from ood_core.study.study import Study
from ood_ui import navigation, url
from ood_ui.study.cards import row_title, taken_for
from ood_ui.study.colourings import row_styles
from ood_ui.study.judged_sets import JudgedSets
from ood_ui.study.marking import StudyMarks
from ood_ui.text import plain, shortened
from ood_ui.views.improve.trial import known_features
from ood_ui.widgets.gallery import Page, gallery
from ood_ui.widgets.presets import switch

COLUMNS, LINES = 12, 6
SENTENCES, WORDED = 2, 5  # in a line, in place of pictures
SUGGESTED = 15
MARKED = "marked"


class Kind(NamedTuple):
    title: str
    noun: str
    mark: Mark  # what a click says
    empty: str


KINDS = {
    "misses": Kind("Misses", "misses", Mark.OUTLIER, "Nothing is missed at this rate."),
    "alarms": Kind("False alarms", "false alarms", Mark.INLIER, "There is none at this rate."),
    "unlabelled": Kind("Unlabelled", "unlabelled rows", Mark.OUTLIER, ""),
}


def _rows(judged: JudgedSets, kind: str) -> Integers:
    outcomes = judged.outcomes
    return {"misses": outcomes.misses, "alarms": outcomes.false_alarms}.get(
        kind, outcomes.unlabelled
    )


@per_study
def _groups(study: Study, judge: Judge, kind: str, on_map: str) -> list[RowCluster]:
    every = JudgedSets("", study, tuple(info.name for info in study.manifest.sets[1:]), judge)
    places = study.layout(on_map).xy if on_map else known_features(study).rows
    return clusters(study, _rows(every, kind), places)


def _stand_in(study: Study) -> str:
    """The map whose places are grouped, for want of features."""
    return "" if has_features(study) else study.projections[0]


def groups_of(judged: JudgedSets, kind: str) -> list[RowCluster]:
    return _groups(judged.study, judged.judge, kind, _stand_in(judged.study))


def suggested(judged: JudgedSets) -> int:
    """How many misses to mark. Half must be left, to prove a remedy on."""
    return min(SUGGESTED, max(len(judged.outcomes.misses) // 2, 1))


def typical_misses(judged: JudgedSets) -> Integers:
    """The most typical of each group, with more from the larger ones."""
    groups = [group.rows for group in groups_of(judged, "misses")]
    turns = np.concatenate([np.arange(len(rows)) / len(rows) for rows in groups])
    return np.concatenate(groups)[np.argsort(turns, kind="stable")][: suggested(judged)]


def _heading(judged: JudgedSets, kind: str, group: RowCluster) -> str:
    taken = "pass for" if kind == "misses" else "are taken for"
    facts = [f"{group.agreeing.share:.0%} {taken} **{plain(shortened(group.passes_for, 30))}**"]
    facts *= judged.study.has_classes
    for trait, share in group.traits:
        name, column = (plain(shortened(text, 30)) for text in (trait.name, trait.column))
        verb = "are labelled" if trait.column == LABEL else f"have {column}"
        facts.append(f"{share.share:.0%} {verb} **{name}**")
    if kind == "unlabelled":
        facts.append(f"{judged.verdicts.flagged[group.rows].mean():.0%} are flagged")
    title = f"**{len(group.rows):,} {KINDS[kind].noun}**"
    if named := group.name:
        title = f"{title[:-2]}, {plain(shortened(str(named), 70))}** ({named.share.share:.0%})"
    return f"{title}: {', '.join(facts)}".removesuffix(": ")


def _gallery(
    key: str, judged: JudgedSets, rows: Integers, mark: Mark | None, lines: int = 1
) -> None:
    """One line, or pages with a bar of buttons."""
    study = judged.study
    worded = not (study.has_sentences or pictured_sets(study))
    columns = SENTENCES if study.has_sentences else WORDED if worded else COLUMNS
    size = max(lines, 1 + study.has_sentences) * columns
    page = Page.of(rows, size) if lines > 1 else None
    shown = page.take(rows) if page else rows[:size]

    def caption(row: int) -> str:
        is_nameless = worded and not study.rows["label"].iat[row]
        name = study.rows["id"].iat[row] if is_nameless else row_title(study, row)
        return f"{name}{taken_for(study, row)}"

    gallery(
        key,
        study,
        shown,
        row_styles(judged, shown),
        [caption(row) for row in shown],
        columns=columns,
        worded=worded,
        page=page,
        marking=StudyMarks(study).in_gallery(rows if page else None, mark),
    )


def _marked(judged: JudgedSets, marks: StudyMarks) -> None:
    rows = np.concatenate([marks.rows(mark) for mark in Mark])
    st.caption(marks.kept_where)
    damaged = judged.study.damaged
    if copies := int(damaged.ids.isin(list(marks.marks)).sum()) if damaged else 0:
        label = f"{copies:,} damaged rows are marked, under Blind spots"
        navigation.link("missed", label, study=judged.name, tab="blind")
    if len(rows):
        _gallery("marked", judged, rows, None, LINES)
    elif not copies:
        st.info("Click rows among the misses or the false alarms.", icon=":material/info:")


def _chosen_list(judged: JudgedSets, marks: StudyMarks) -> str:
    counts = {kind: len(_rows(judged, kind)) for kind in KINDS} | {MARKED: len(marks.marks)}
    has = {"misses": len(judged.outcomes.oods), "unlabelled": counts["unlabelled"]}
    offered = [kind for kind in counts if has.get(kind, True)]
    first = next(kind for kind in ("misses", "unlabelled", "alarms") if kind in offered)
    kind = url.choice("list", offered, first)
    titles = {each: KINDS[each].title if each in KINDS else "Marked" for each in offered}
    switch("Rows", "list", titles, kind, group=None, start=None)
    return kind


def show_groups(judged: JudgedSets, marks: StudyMarks) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("1. Mark some errors", width="stretch")
        kind = _chosen_list(judged, marks)
    if kind == MARKED:
        _marked(judged, marks)
        return
    groups, (_, noun, mark, empty) = groups_of(judged, kind), KINDS[kind]
    if not groups:
        st.info(empty, icon=":material/info:")
        return
    space = PROJECTIONS.get(_stand_in(judged.study))
    st.caption(
        f"{len(_rows(judged, kind)):,} {noun}, grouped by their "
        f"{f'places on the {space} map' if space else 'features'}, with the most typical first. "
        f"Click one to mark it “{mark.words}”.",
        help=HOW_NAMED if any(group.name for group in groups) else None,
    )
    opened = url.integer("group", 1, 99, 0)
    opened = opened if opened <= len(groups) else 0
    for number, group in enumerate(groups, start=1):
        if opened not in (0, number):
            continue
        with st.container(
            horizontal=True, vertical_alignment="center", wrap=False, key=f"head{number}"
        ):
            st.markdown(_heading(judged, kind, group), width="stretch")
            st.button(
                "All the groups" if opened else "See all",
                key=f"open{number}",
                type="tertiary",
                icon=":material/arrow_back:" if opened else None,
                on_click=url.write,
                kwargs={"group": None if opened else number, "start": None},
            )
        _gallery(f"group{number}", judged, group.rows, mark, LINES if opened else 1)
