"""The secret by which the app knows the person who started it, as Jupyter's token does."""

import os
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

from ood_core.files.folders import state_folder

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
