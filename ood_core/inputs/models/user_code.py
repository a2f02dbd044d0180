"""Imports what a user names as `file.py:name` or `package.module:name`."""

import importlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import Any

from ood_core.base.errors import ExplorerError


@contextmanager
def blaming(what: str, fix: str) -> Iterator[None]:
    """Turn whatever a user's code raises into one sentence."""
    try:
        yield
    except ExplorerError:
        raise
    except (Exception, SystemExit) as error:
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise ExplorerError(f"{what} ({type(error).__name__}: {cause}): {fix}.") from error


def _run_file(path: Path) -> ModuleType:
    # Under a name of its own, since `model.py` may be another file's name too.
    spec = importlib.util.spec_from_file_location(f"_user_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def named_object(reference: str) -> Any:
    place, _, name = reference.rpartition(":")
    if not place or not name.isidentifier():
        raise ExplorerError(
            f"{reference} names nothing: write file.py:Name or package.module:name."
        )
    is_file = place.endswith(".py")
    if is_file and not Path(place).is_file():
        raise ExplorerError(f"There is no file {place}: check the path, or say where it is now.")
    # As when Python runs a script: the file's neighbours, or the current folder, can be imported.
    if (home := str(Path(place).parent if is_file else Path.cwd())) not in sys.path:
        sys.path.append(home)
    with blaming(f"{place} cannot be imported", "put that right"), redirect_stdout(sys.stderr):
        module = _run_file(Path(place)) if is_file else importlib.import_module(place)
    if not hasattr(module, name):
        raise ExplorerError(f"{place} defines no {name}: check the name after the colon.")
    return getattr(module, name)
