from pathlib import Path

import pytest

from ood_core import ExplorerError, open_study
from ood_core.base.folders import cache_folder, data_folder, own_folder, state_folder


@pytest.mark.parametrize(
    ("name", "folder"), [("CACHE", cache_folder), ("DATA", data_folder), ("STATE", state_folder)]
)
def test_a_tilde_that_no_shell_has_expanded_is_the_home_folder(monkeypatch, name, folder):
    monkeypatch.setenv(f"OOD_EXPLORER_{name}", "~/mine")
    assert folder() == Path.home() / "mine"


def test_the_name_of_a_study_that_the_app_made_leads_to_its_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("OOD_EXPLORER_DATA", str(tmp_path))
    (made := own_folder() / "studies" / "mine-improved").mkdir(parents=True)
    (made / "study.json").touch()
    with pytest.raises(ExplorerError) as refusal:
        open_study("mine-improved")
    assert str(made) in str(refusal.value)
