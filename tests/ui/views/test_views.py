"""Every colouring and tab runs. The browser tests check their numbers."""

from functools import cache

import pytest
from streamlit.testing.v1 import AppTest

from ood_core import Judge, open_study
from ood_ui.study.colourings import COLOURINGS
from ood_ui.views.missed.tabs import TITLES


def one_page(name):
    import runpy
    from unittest.mock import patch

    from ood_ui import url
    from ood_ui.hosting import SITE

    url.begin(name, "study")
    with patch("ood_ui.navigation.link"):  # a link needs the navigation of the whole app
        runpy.run_path(str(SITE / "pages" / f"{name}.py"))


@cache
def app_of(name):
    return AppTest.from_function(one_page, args=(name,), default_timeout=120)


def run(name, **parameters):
    app = app_of(name)
    app.query_params = parameters
    app.run()
    assert not app.exception, app.exception
    return app


@pytest.mark.parametrize(
    ("study", "judge"), [("moons", "together"), ("moons", "dknn"), ("mnist", "extended")]
)
def test_every_view_names_its_judge(study, judge):
    opened = open_study(study)
    name = opened.ranked.judge_name(Judge(judge))
    shared = {"study": study, "judge": judge, "row": opened.rows["id"].iloc[-1]}
    views = [("feature_map", {"colour": each}) for each in COLOURINGS]
    views += [("feature_map", {"map": "plane"}), *(("missed", {"tab": tab}) for tab in TITLES)]
    for page, parameters in views:
        app = run(page, **shared, **parameters)
        assert not app.warning, (parameters, app.warning[0].value)
        assert any(f"Judged by {name}" in text.value for text in app.markdown), parameters


@pytest.mark.parametrize("page", ["feature_map", "missed"])
def test_with_no_ood_set_the_false_alarms_are_shown(page):
    app = run(page, study="moons", sets="in")
    assert any("iD rows flagged by" in text.value for text in app.markdown)
