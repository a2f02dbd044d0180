from pathlib import Path

import pytest

from ood_core.base.folders import cache_folder, data_folder, state_folder


@pytest.mark.parametrize(
    ("name", "folder"), [("CACHE", cache_folder), ("DATA", data_folder), ("STATE", state_folder)]
)
def test_a_tilde_that_no_shell_has_expanded_is_the_home_folder(monkeypatch, name, folder):
    monkeypatch.setenv(f"OOD_EXPLORER_{name}", "~/mine")
    assert folder() == Path.home() / "mine"
