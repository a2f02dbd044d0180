"""Runs one page of the app without a browser, and reads what it shows."""

import json
from functools import cache

from streamlit.testing.v1 import AppTest


def one_page(name):
    import runpy
    from unittest.mock import patch

    from ood_ui import url
    from ood_ui.hosting import SITE

    url.begin(name, "study")
    with patch("ood_ui.navigation.link"):  # a link needs the navigation of the whole app
        runpy.run_path(str(SITE / "pages" / f"{name}.py"))


@cache
def _app(name):
    return AppTest.from_function(one_page, args=(name,), default_timeout=120)


def shown(name, **parameters):
    app = _app(name)
    app.query_params = parameters
    app.run()
    faults = [each.value for each in (*app.exception, *app.error)]
    assert not faults, (name, parameters, faults)
    return app


def words(app):
    texts = (each.value for each in (*app.markdown, *app.caption))
    return " ".join([*texts, *(each.proto.body for each in app.get("html"))]).replace("\\", "")


def message(app, key):
    """What a browser component is sent."""
    (found,) = (each.proto for each in app.get("bidi_component") if each.proto.id.endswith(key))
    return json.loads(found.json)
