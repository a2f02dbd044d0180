"""What was understood of the visitor's tables, with the controls that correct it and build."""

import csv
from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from ood_core.base.jobs import Job
from ood_core.base.names import listed
from ood_core.inputs.sources import named_classes
from ood_ui import url
from ood_ui.refusals import CONTROLS, UNITS, for_page
from ood_ui.study import studies
from ood_ui.text import passage, plain
from ood_ui.uploads.work import STOPPED, Understanding
from ood_ui.uploads.workspace import Workspace, study_name
from ood_ui.views.your_data.refusal import attempt, refuse
from ood_ui.views.your_data.uploaders import SLOTS
from ood_ui.widgets.presets import progress_of, show_warning

ONE_COLUMN = {
    "label": "The one that holds each row's class.",
    "id": "The one that names each row.",
    "group": "Rows that show one object, such as a patient, are kept together.",
}
SEVERAL_COLUMNS = {
    "features": "Pick them, or type a pattern such as `emb_*`.",
    "meta": "Kept beside each row, to colour and filter by. They are never features.",
    "ignore": "Left out altogether.",
}
MOST_OFFERED = 5_000  # columns in a list; any other can be typed


def _answer(workspace: Workspace, field: str, value: Any) -> None:
    if field == "classes":
        # With a second item, it is never taken for the path of a file.
        value = named_classes([*next(csv.reader([value], skipinitialspace=True), []), "", ""])
    if field == "scale":
        value = {title: scale for scale, title in UNITS.items()}[value]
    workspace.fill_in(**{field: value})


def _build(workspace: Workspace) -> None:
    wish = st.session_state.get("data.name", "")
    workspace.fill_in(name=wish)
    workspace.build(study_name(wish, studies.names()))


def _bound(workspace: Workspace, field: str, value: object) -> dict[str, Any]:
    return url.control(f"data.{field}", value, partial(attempt, _answer, workspace, field))


def _take_sheets(workspace: Workspace, key: str, titles: list[str] | str) -> None:
    titles = [titles] if titles and isinstance(titles, str) else titles
    chosen = workspace.form.get("sheets", {}) | {key: titles}
    attempt(_answer, workspace, "sheets", {each: its for each, its in chosen.items() if its})


def _sheets(workspace: Workspace) -> None:
    """Each sheet of a workbook of OODs may be a set."""
    answers = workspace.form.get("sheets", {})
    for key, titles in workspace.sheets.items():
        slot, name = key.split("/")
        chosen = answers.get(key, [])
        if len(offered := list(dict.fromkeys([*titles, *chosen]))) < 2:
            continue
        is_several = slot == "oods"
        value = chosen if is_several else next(iter(chosen), "")
        picker: Any = st.multiselect if is_several else st.selectbox
        picker(
            f"{SLOTS[slot][0].partition(' (')[0]}: sheet of {plain(name)}",
            offered if is_several else ["", *offered],
            format_func=lambda title: title or "Automatic",
            placeholder="Automatic",
            disabled=workspace.tables_are_in_use,
            **url.control(f"data.sheets.{key}", value, partial(_take_sheets, workspace, key)),
        )


def _choices(workspace: Workspace, columns: Sequence[str]) -> None:
    form, locked = workspace.form, workspace.tables_are_in_use
    offered = list(columns[:MOST_OFFERED])
    for place, (field, meaning) in zip(st.columns(3), ONE_COLUMN.items(), strict=True):
        chosen = form.get(field, "")
        place.selectbox(
            CONTROLS[field],
            list(dict.fromkeys(["", *offered, chosen])),
            format_func=lambda name: name or "Automatic",
            help=meaning,
            disabled=locked,
            **_bound(workspace, field, chosen),
        )
    for place, (field, meaning) in zip(st.columns(3), SEVERAL_COLUMNS.items(), strict=True):
        several = form.get(field, [])
        place.multiselect(
            CONTROLS[field],
            list(dict.fromkeys([*offered, *several])),
            accept_new_options=True,
            placeholder="Automatic",
            help=meaning,
            disabled=locked,
            **_bound(workspace, field, several),
        )
    quoted = [
        '"' + name.replace('"', '""') + '"' if {",", '"'} & set(name) else name
        for name in form.get("classes", [])
    ]
    wide, narrow = st.columns([2, 1])
    narrow.selectbox(
        CONTROLS["scale"],
        UNITS.values(),
        help="Features in unlike units are put on one scale. A network's are left as they are.",
        disabled=locked,
        **_bound(workspace, "scale", UNITS[form.get("scale")]),
    )
    wide.text_input(
        CONTROLS["classes"],
        placeholder="Automatic, or such as: cat, dog, bird",
        help="The class that each logit stands for, where the logits are only numbered.",
        disabled=locked,
        **_bound(workspace, "classes", ", ".join(quoted)),
    )


def _understood(understood: Understanding) -> None:
    for warning in understood.warnings:
        show_warning(warning)
    facts = {f"**{name}**": plain(for_page(fact)) for name, fact in understood.facts.items()}
    if facts:
        st.table(facts, border="horizontal")


def _of_tables(workspace: Workspace, job: Job) -> None:
    has_ended, status = job.ended.is_set(), job.status
    is_refused = has_ended and status.error not in ("", STOPPED)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = _bound(workspace, "name", workspace.form.get("name", ""))
        st.text_input("Name", placeholder="my-study", width=220, **name)
        st.button(
            "Build the study",
            type="primary",
            on_click=partial(attempt, _build, workspace),
            disabled=is_refused or workspace.is_busy,
        )
    with st.container():
        if not has_ended:
            progress_of(job)
        elif status.error:
            refuse(status.error, id(job))
    _sheets(workspace)
    if columns := workspace.columns:
        chosen = [title for field, title in CONTROLS.items() if field in workspace.form]
        if is_refused and st.session_state.get("data.opened_for") is not job:
            st.session_state["data.opened_for"], st.session_state["data.choices"] = job, True
        with st.expander("Columns and classes", key="data.choices", on_change="rerun"):
            _choices(workspace, columns)
        if chosen and not st.session_state["data.choices"]:
            st.caption(f"You have chosen: {listed(chosen, len(chosen)).lower()}.")
    if has_ended and not status.error:
        st.header("What was understood")
        _understood(status.result)


def preview(workspace: Workspace) -> None:
    """What the tables hold, or else what they should."""
    making = workspace.making
    if job := workspace.reading():
        _of_tables(workspace, job)
        return
    if workspace.files.tables:
        st.info("Add the training rows, to see what is understood.", icon=":material/info:")
    elif making and not making.error and making.job.status.result:
        st.header("What was understood")
        _understood(making.job.status.result)
    st.markdown(passage("your_data", "tables"))
