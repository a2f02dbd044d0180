"""Narrows a list of rows to one verdict, which the URL holds."""

from typing import NamedTuple

import numpy as np
import streamlit as st

from ood_core.base.arrays import Integers
from ood_core.judging.verdicts import Verdict
from ood_core.rows.sets import SetKind
from ood_ui import url
from ood_ui.study.judged_sets import JudgedSets

_FLAGGED = (Verdict.EPISTEMIC, Verdict.ALEATORIC, Verdict.BOTH)


class Filter(NamedTuple):
    title: str
    kinds: tuple[SetKind, ...]
    verdicts: tuple[Verdict, ...]


FILTERS = {
    "all": Filter("Every verdict", tuple(SetKind), tuple(Verdict)),
    "missed": Filter("Missed OODs", (SetKind.OOD,), (Verdict.NONE,)),
    "caught": Filter("Caught OODs", (SetKind.OOD,), _FLAGGED),
    "epistemic": Filter("OODs caught through EU only", (SetKind.OOD,), (Verdict.EPISTEMIC,)),
    "aleatoric": Filter("OODs caught through AU only", (SetKind.OOD,), (Verdict.ALEATORIC,)),
    "both": Filter("OODs caught through both", (SetKind.OOD,), (Verdict.BOTH,)),
    "alarms": Filter("False alarms", (SetKind.IN,), _FLAGGED),
    "flagged": Filter("Flagged unlabelled rows", (SetKind.UNLABELLED,), _FLAGGED),
    "accepted": Filter("Accepted rows", (SetKind.IN, SetKind.UNLABELLED), (Verdict.NONE,)),
}


def verdict_filter(judged: JudgedSets, rows: Integers) -> tuple[str, Integers]:
    """Shows the control. Returns the filter's title, empty for none, and the rows that it keeps."""
    sets = judged.study.manifest.sets
    pairs = judged.study.set_numbers[rows].astype(np.intp) * len(Verdict)
    pairs += judged.verdicts.codes[rows]
    sizes = np.bincount(pairs, minlength=len(sets) * len(Verdict))
    keeps = {
        name: np.array([info.kind in kinds and v in verdicts for info in sets for v in Verdict])
        for name, (_, kinds, verdicts) in FILTERS.items()
    }
    chosen = url.choice("verdict", FILTERS, "all")
    labels = {
        name: f"{FILTERS[name].title} ({count:,})"
        for name, kept in keeps.items()
        if (count := sizes[kept].sum()) or name == chosen
    }
    st.selectbox(
        "Verdict",
        labels,
        format_func=labels.__getitem__,
        label_visibility="collapsed",
        # A widget reports its label, so each wording needs a widget of its own.
        **url.control(
            f"verdict.{'.'.join(labels.values())}",
            chosen,
            lambda new: url.write(verdict=None if new == "all" else new, start=None, row=None),
        ),
    )
    return ("", rows) if chosen == "all" else (labels[chosen], rows[keeps[chosen][pairs]])
