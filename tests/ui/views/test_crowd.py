from streamlit.testing.v1 import AppTest

from ood_ui import crowd
from tests.ui.views.pages import shown

ASKING = "Show the parts behind this verdict"


def act():
    from ood_ui import crowd

    crowd.note_action()


def test_in_a_crowd_a_visitor_asks_for_the_parts_of_a_row(monkeypatch):
    monkeypatch.setattr("ood_ui.navigation.afterwards", lambda work: None)

    def must_ask():
        return ASKING in [each.label for each in shown("missed", study="fashion").button]

    for _ in range(crowd.CROWD - 1):
        AppTest.from_function(act, default_timeout=120).run().run()  # a session counts once
    assert not must_ask()
    AppTest.from_function(act, default_timeout=120).run()
    assert must_ask()
