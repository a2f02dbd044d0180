"""Where things are kept on this computer, the host's token among them."""

import os
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

from platformdirs import user_cache_path, user_data_path, user_state_path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the shipped data inside this package; a checkout keeps it at the top.
SHIPPED = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "data"
SHIPPED_STUDIES = SHIPPED / "studies"
SHIPPED_WEIGHTS = SHIPPED / "weights"
SHIPPED_PICTURES = SHIPPED / "pictures"


def _named(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def cache_folder() -> Path:
    """For what can be made again: checkpoints, network outputs, shipped studies' scoring parts."""
    return _named("OOD_EXPLORER_CACHE", user_cache_path("ood-explorer"))


def data_folder() -> Path:
    """Holds one `<set>.npz` for each public image set."""
    return _named("OOD_EXPLORER_DATA", cache_folder() / "data")


def uploads_folder() -> Path:
    """For what visitors bring. It cannot be made again, so by default it is not in the cache."""
    return _named("OOD_EXPLORER_DATA", user_data_path("ood-explorer")).absolute() / "uploads"


def own_folder() -> Path:
    """For what the person at this computer makes in the app. Nothing in it expires."""
    return uploads_folder() / "own"


def state_folder() -> Path:
    """For what this user has agreed to. Unlike the cache and the data, it is never to be shared."""
    return _named("OOD_EXPLORER_STATE", user_state_path("ood-explorer"))


def rebuilt_studies() -> Path:
    """Where `rebuild` puts a study unless it is told otherwise."""
    return cache_folder() / "studies"


TOKEN_VARIABLE = "OOD_EXPLORER_TOKEN"


@cache
def _kept_in(path: Path) -> str:
    fresh = secrets.token_hex(24)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile("w", dir=path.parent, encoding="ascii") as private:
            print(fresh, file=private, flush=True)
            os.link(private.name, path)  # of servers that start together, the first one's stays
    with suppress(OSError, ValueError):
        return path.read_text(encoding="ascii").strip() or fresh
    return fresh  # with no home to write to, it lasts as long as this program


def host_token() -> str:
    return os.environ.get(TOKEN_VARIABLE) or _kept_in(state_folder() / "token")


def is_host_token(given: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), host_token().encode())
