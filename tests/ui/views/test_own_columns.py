import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from ood_core import Judge, Scorer, pack
from tests.own_examples import blobs, built


def picker(study):
    import streamlit as st

    from ood_ui import url
    from ood_ui.study import judges

    url.begin("map", "study")
    st.session_state["judge"] = judge = judges.read_judge(study)
    judges.per_picker(study, judge)


def travellers(rows, seed):
    tickets = np.where(np.arange(rows) % 2, "first", "second")
    return blobs(rows, seed).assign(**{"class": tickets, "none": tickets})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return built(tmp_path_factory.mktemp("own"), travellers(90, 0), travellers(600, 1))


@pytest.mark.parametrize("title", ["Per Class", "Per None"])
def test_a_column_named_like_one_of_our_choices_can_have_thresholds(study, title, tmp_path):
    app = AppTest.from_function(picker, args=(study,), default_timeout=120).run()
    assert {"Per predicted class", title} <= set(app.selectbox[0].options)
    per = app.selectbox[0].set_value(title.removeprefix("Per ")).run().session_state["judge"].per
    assert set(study.column(per)) == {"first", "second"}

    new, judge = travellers(200, 2), Judge("knn", 0.3, per=per)
    verdicts = Scorer(study).score(new, judge).flagged
    assert (verdicts != Scorer(study).score(new, Judge("knn", 0.3, per="class")).flagged).any()
    pack(study, out := tmp_path / "own.ood", judge)
    assert (verdicts == Scorer(out).score(new).flagged).all()
