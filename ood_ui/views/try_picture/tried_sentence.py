"""What the page shows for a study of sentences: a typed one, its verdict and its place."""

import streamlit as st

from ood_core.analysis.sweeps import Examiner, starting_rows
from ood_ui import url
from ood_ui.study import explained, row_parts
from ood_ui.study.cards import row_title
from ood_ui.study.judged_sets import JudgedSets, open_row, warnings
from ood_ui.text import plain
from ood_ui.views.try_picture.sweep_charts import place_on_map
from ood_ui.views.try_picture.tried_picture import latest, starters

LONGEST = 4000  # characters, which a URL can hold


def _chosen(judged: JudgedSets) -> tuple[str, str]:
    """The typed sentence, or else one of the study's, with its title."""
    study, rows = judged.study, starting_rows(judged.study)
    typed, row = (url.raw("sentence") or "")[:LONGEST].strip(), open_row(judged)
    row = int(rows[0]) if row is None else row
    sentence = typed or study.sentence(row)
    st.text_input(
        "Type a sentence, and press Enter",
        help="It becomes part of this page's address.",
        max_chars=LONGEST,
        **url.bound("sentence", sentence[:LONGEST], row=None),
    )
    starters(judged, None if typed else row)
    return sentence, "Your sentence" if typed else row_title(study, row)


def try_sentence(judged: JudgedSets, examiner: Examiner) -> None:
    left, middle, right = (column.container(gap="xsmall") for column in st.columns([30, 37, 33]))
    with left:
        sentence, title = _chosen(judged)
    examined = latest(
        "sentence.examined", (examiner, sentence), lambda: examiner.examine([sentence])
    )
    explanation = examined.explanation(judged.asked, 0)
    with middle:
        for warning in examined.new.rows.warnings:
            st.warning(plain(warning), icon=":material/content_cut:")
        tracing = row_parts.of_input(examined, explanation, 0)
        explained.summary(
            judged.study, explanation, title, "", "", quoted=sentence, tracing=tracing
        )
    with right:
        place_on_map(judged, examined, 0)
    explained.details(judged.study, explanation)
    warnings(judged)
