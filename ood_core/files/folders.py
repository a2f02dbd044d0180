"""Where things are kept on this computer."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_data_path, user_state_path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the shipped data inside this package; a checkout keeps it at the top.
SHIPPED = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "data"
SHIPPED_STUDIES = SHIPPED / "studies"
SHIPPED_WEIGHTS = SHIPPED / "weights"
SHIPPED_PICTURES = SHIPPED / "pictures"


def cache_folder() -> Path:
    """For what can be made again: checkpoints, network outputs, shipped studies' scoring parts."""
    return Path(os.environ.get("OOD_EXPLORER_CACHE") or user_cache_path("ood-explorer"))


def data_folder() -> Path:
    """Holds one `<set>.npz` for each public image set."""
    return Path(os.environ.get("OOD_EXPLORER_DATA") or cache_folder() / "data").expanduser()


def uploads_folder() -> Path:
    """For what visitors bring. It cannot be made again, so by default it is not in the cache."""
    lasting = os.environ.get("OOD_EXPLORER_DATA") or user_data_path("ood-explorer")
    return Path(lasting).expanduser().absolute() / "uploads"


def state_folder() -> Path:
    """For what this user has agreed to. Unlike the cache and the data, it is never to be shared."""
    named = os.environ.get("OOD_EXPLORER_STATE")
    return Path(named or user_state_path("ood-explorer")).expanduser()


def rebuilt_studies() -> Path:
    """Where `rebuild` puts a study unless it is told otherwise."""
    return cache_folder() / "studies"
