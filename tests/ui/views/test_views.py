"""Every tab and colouring, under every kind of judge, on every kind of study."""

import re
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

from ood_core import Judge, export, open_study
from ood_ui.study.view import colourings_of, projections_of
from ood_ui.views.missed.tabs import TITLES
from tests.own_examples import blobs, built
from tests.ui.views.pages import message, shown, words

STUDIES = {"pictures": "fashion", "sentences": "clinc150", "table": "table", "no OODs": "bare"}
STUDIES |= {"no classes": "plain"}
JUDGES = {
    "best": Judge("best"),
    "a pair": Judge("best_pair"),
    "each": Judge("each"),
    "one indicator": Judge("energy"),
    "a combination and more": Judge("together", indicators=("guarded", "energy")),
    "per class": Judge("ood_free", 0.1, per="class"),
}
WITHOUT_AU = {
    JUDGES["a pair"]: Judge("together", indicators=("mahalanobis", "pca")),
    JUDGES["one indicator"]: Judge("centres"),
    JUDGES["a combination and more"]: Judge("together", indicators=("guarded", "pca")),
}
BY = "knn"


def filmed(rows, seed, shift=0):
    return blobs(rows, seed, shift).assign(day=np.arange(rows) % 3)


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    new, near = filmed(120, 3, 0.5), filmed(300, 2, 1)
    own = {
        "table": built(
            tmp_path_factory.mktemp("a"), filmed(150, 0), filmed(600, 1), new, near=near
        ),
        "bare": built(tmp_path_factory.mktemp("b"), blobs(150, 0), blobs(600, 1)),
    }
    plain = [it.drop(columns="label") for it in (filmed(150, 0), filmed(600, 1), new, near)]
    own["plain"] = built(tmp_path_factory.mktemp("c"), *plain[:3], near=plain[3])
    with patch("ood_ui.study.studies.uploads", lambda: {n: s.folder for n, s in own.items()}):
        yield own | {name: open_study(name) for name in ("fashion", "clinc150")}


def figures(study, judge):
    """The false alarms, after the misses if there are OODs, as the export has them."""
    rows = export(study, judge).query("role == 'test'")
    inside, oods = (rows["verdict"][rows["is_ood"].eq(x).fillna(False)] for x in (False, True))
    misses = [f"misses {(oods == 'none').sum():,} of {len(oods):,} OODs"] * bool(len(oods))
    return [*misses, f"flags {(inside != 'none').sum():,} of {len(inside):,} iD rows"]


@pytest.mark.parametrize("judge", JUDGES.values(), ids=JUDGES)
@pytest.mark.parametrize("name", STUDIES.values(), ids=STUDIES)
def test_every_view_gives_the_figures_of_the_judge_that_it_shows(studies, name, judge):
    study = studies[name]
    judge = judge if study.has_classes else WITHOUT_AU.get(judge, judge)
    link = {"study": name, "judge": judge.detector, "alpha": judge.alpha, "by": BY}
    link |= {"indicators": ",".join(judge.indicators)} if judge.detector == "together" else {}
    link |= {"per": judge.per or "none", "fired": 2**40}
    own, other = (figures(study, each) for each in (judge, replace(judge, detector=BY)))
    opened = {"row": study.rows["id"][study.test_rows(study.manifest.sets[-1].name)].iloc[0]}
    views = [("feature_map", {"colour": each}) for each in colourings_of(study, "pca")]
    views += [("feature_map", {"map": projections_of(study)[-1], **opened})]
    views += [("missed", {"tab": tab}) for tab in TITLES]
    for page, view in views:
        app = shown(page, **link, **view)
        text = words(app)
        assert not app.warning, (view, app.warning[0].value)
        assert all(each in text for each in (other if view.get("colour") == "catch" else own)), view
        assert not re.search(r"\bnan\b|fit rows|stead(y|ier)|taught", text), (view, text)
        assert ("AU is doubt between classes" in text) != study.has_classes
        assert study.has_classes or not re.search(r"“”|\*\*\*\*|classifier|wrong class", text), text
        if view.get("colour") in ("verdict", "catch", "versus", "fired"):
            styles = message(app, "map-canvas")["panels"][0]["layers"][0]["styles"]
            assert len({(*it["colour"], it["shape"]) for it in styles}) == len(styles), view
        if view.get("tab") == "upset" and study.ood_sets:
            assert message(app, "gallery")["tiles"], view


@pytest.mark.parametrize("name", STUDIES.values(), ids=STUDIES)
def test_the_threshold_page_takes_every_kind_of_judge(studies, name):
    of_au = ["best_pair", "energy"] * studies[name].has_classes
    for pick in ("recommended", "saved", "together", *of_au):
        judge = Judge("best" if pick in ("recommended", "saved") else pick, 0.1)
        alarms = figures(studies[name], judge)[-1].removeprefix("flags ").removesuffix(" rows")
        assert alarms in words(shown("threshold", study=name, pick=pick, alpha=0.1))


@pytest.mark.parametrize("page", ["feature_map", "missed"])
def test_with_no_ood_set_chosen_the_false_alarms_are_shown(page):
    assert "iD rows flagged by" in words(shown(page, study="moons", sets="in"))


def test_a_study_without_pictures_promises_none():
    on_map = words(shown("feature_map", study="moons"))
    assert "a point or a row for the reason" in on_map and "turn into pictures" not in on_map
    assert "Click a row for the reason" in words(shown("missed", study="moons", tab="upset"))
