from threading import Semaphore

import pytest
from streamlit.testing.v1 import AppTest

from ood_core.study import layout_jobs
from tests.made_study import made_study


def page(study):
    from ood_ui.study.notices import layout_status

    layout_status(study)


def test_a_failed_fit_is_shown_and_can_be_run_again_unless_read_only(tmp_path, monkeypatch):
    monkeypatch.setattr(layout_jobs.POOL, "free", Semaphore(0))  # the second fit never starts
    monkeypatch.setattr("ood_ui.study.sharing.is_host", lambda: True)
    study = made_study(tmp_path, {})
    app = AppTest.from_function(page, args=(study,), default_timeout=120)
    assert not app.run().warning
    with pytest.raises(MemoryError), layout_jobs.fitting(study.part("layouts")):
        raise MemoryError
    monkeypatch.setenv("OOD_EXPLORER_READ_ONLY", "1")
    assert "stopped" in app.run().warning[0].value and not app.button
    monkeypatch.delenv("OOD_EXPLORER_READ_ONLY")
    app.run().button[0].click().run()
    assert not app.warning and "in the background" in app.caption[0].value
