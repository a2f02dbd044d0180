"""What the misses have in common: true class against predicted class."""

import numpy as np
import streamlit as st

from ood_core.analysis.groups import Guess, TrueClass, cell_rows, confusion, paper_guesses
from ood_ui import url
from ood_ui.study import side_gallery
from ood_ui.study.judged_sets import OF_MISSES, JudgedSets, Listing
from ood_ui.study.listing import ANOTHER_LIST
from ood_ui.widgets.cells import Cell, cells

MOST_LINES = 120
MOST_COLUMNS = 12


def _name(judged: JudgedSets, ood_set: str, label: str) -> str:
    title = judged.study.set_info(ood_set).title
    return f"{label} ({title})" if label else title


def _line(judged: JudgedSets, true: TrueClass, columns: list[int], largest: int) -> list[Cell]:
    study, name = judged.study, _name(judged, true.ood_set, true.label)
    place = f"{study.ood_sets.index(true.ood_set)}_{true.label}"
    line = [Cell(name), Cell(true.missed.fraction, f"all_{place}", f"{name}: {true.missed} missed")]
    for column in columns:
        count = int(true.predictions[column])
        hint = f"{name} passes for {study.classes[column]}: {count} of {true.missed.count} misses"
        cell = Cell(f"{count:,}", f"{column}_{place}", hint, "heat", (count / largest) ** 0.5)
        line.append(cell if count else Cell(look="heat"))
    return line


def _verdict(guess: Guess) -> str:
    outcome = (
        "holds: no class takes more"
        if guess.holds
        else f"does not hold: {guess.commonest} takes {guess.commonest_count:,}"
    )
    claim = f"{guess.label.capitalize()} passes for {guess.guessed}"
    return f"- **{claim}** in {guess.rate} of its misses. The guess {outcome}."


def _chosen(judged: JudgedSets, text: str) -> Listing:
    column, number, label = text.split("_", 2)
    study = judged.study
    ood_set = study.ood_sets[int(number)]
    predicted = None if column == "all" else range(len(study.classes)).index(int(column))
    rows = cell_rows(judged.outcomes, ood_set, label, predicted)
    title = f"{len(rows):,} misses of {_name(judged, ood_set, label)}"
    taken = "" if predicted is None else f" that pass for {study.classes[predicted]}"
    return Listing(judged, title + taken, rows, "That cell is empty now. Click another.", OF_MISSES)


def common_ground(judged: JudgedSets) -> Listing:
    study = judged.study
    lines, found = confusion(judged.outcomes, MOST_LINES)
    if not lines:
        return side_gallery.misses(judged)
    totals = np.bincount(study.predicted[judged.outcomes.misses], minlength=len(study.classes))
    columns = sorted(np.argsort(-totals, kind="stable")[:MOST_COLUMNS].tolist())
    largest = max(int(line.predictions.max()) for line in lines)
    note = "Each column is the iD class that the classifier took them for. Click a cell to open it."
    if found > len(lines):
        note += f" Of {found:,} true classes, these {len(lines)} have the most misses."
    if len(columns) < len(study.classes):
        note += f" Of {len(study.classes):,} iD classes, these {len(columns)} take the most."
    st.caption(note)
    cells(
        "confusion",
        "Misses by true class and predicted class",
        ["True class", "Missed", *(study.classes[column] for column in columns)],
        [_line(judged, line, columns, largest) for line in lines],
        url.raw("cell"),
        lambda value: url.write(cell=value, **ANOTHER_LIST),
    )
    if guesses := paper_guesses(judged.outcomes):
        st.markdown("\n".join(["The paper's guesses, on SCIFAR100:", *map(_verdict, guesses)]))
    return url.read("cell", lambda text: _chosen(judged, text), side_gallery.misses(judged))
