"""What the person who starts the server has chosen. It reaches the app in the environment."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ood_core.base.folders import is_host_token

PACKAGE = Path(__file__).resolve().parent
# The folder of app.py and pages/: inside this package in a wheel, at the top of a checkout.
SITE = PACKAGE / "site" if (PACKAGE / "site").is_dir() else PACKAGE.parent
ASSETS = PACKAGE / "assets"
BROWSER_COOKIE = "ood_explorer_browser"  # by which the server knows whose uploads are whose
HOST_COOKIE = "ood_explorer_host"
FRAME_COOKIE = "ood_explorer_framed_host"  # the same, in a frame on another site
# Each stands for the token once, to start a browser: other users can read its command line.
TICKETS: set[str] = set()
_SWITCHES = ("read_only", "shared", "published", "hide_answers")


def has_token(cookies: Mapping[str, str]) -> bool:
    return any(is_host_token(str(cookies.get(name, ""))) for name in (HOST_COOKIE, FRAME_COOKIE))


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "") not in ("", "0")


@dataclass(frozen=True)
class Hosting:
    studies: tuple[Path, ...] = ()
    read_only: bool = False  # no uploads, no downloads into the data folder, no saving
    shared: bool = False  # other people reach it, even if it listens on loopback
    published: bool = False  # visitors may read its studies, even if it is not shared
    hide_answers: bool = False  # only the host is shown solutions

    @classmethod
    def current(cls) -> "Hosting":
        folders = os.environ.get("OOD_EXPLORER_STUDIES", "").split(os.pathsep)
        studies = tuple(Path(folder) for folder in folders if folder)
        return cls(studies, *(_is_on(f"OOD_EXPLORER_{name.upper()}") for name in _SWITCHES))

    def environment(self) -> dict[str, str]:
        chosen = {f"OOD_EXPLORER_{name.upper()}": "1" for name in _SWITCHES if getattr(self, name)}
        if self.studies:
            chosen["OOD_EXPLORER_STUDIES"] = os.pathsep.join(map(str, self.studies))
        return chosen
