import os

import pytest

from ood_core.base.folders import TOKEN_VARIABLE, _kept_in, host_token, is_host_token


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    monkeypatch.setenv("OOD_EXPLORER_STATE", str(tmp_path / "state"))
    return tmp_path / "state" / "token"


def test_the_token_lasts_over_restarts_and_only_its_user_can_read_it(kept):
    first = host_token()
    _kept_in.cache_clear()
    assert host_token() == first == kept.read_text().strip() and len(first) >= 32
    assert list(kept.parent.iterdir()) == [kept]
    assert os.name == "nt" or kept.stat().st_mode & 0o077 == 0
    kept.unlink()
    _kept_in.cache_clear()
    assert not is_host_token(first)


@pytest.mark.parametrize("damage", ["empty", "unwritable"])
def test_without_a_stored_token_there_is_still_a_secret_one(kept, damage):
    if damage == "empty":
        kept.parent.mkdir()
        kept.touch()
    else:
        kept.parent.touch()
    assert is_host_token(host_token())
    assert not any(map(is_host_token, ["", "é"]))
