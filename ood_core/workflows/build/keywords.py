"""Reads the keywords of `build`, each of which takes its flag's text or a Python value."""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.detectors.indicators import PAPER_FOUR
from ood_core.detectors.indicators.bank import default_indicators
from ood_core.inputs.models.spec import parse_arguments, parse_numbers, parse_size
from ood_core.inputs.options import OPTIONS, BuildRequest, Form
from ood_core.inputs.pictures.pixels import checked_range
from ood_core.inputs.sources import Source, as_source, named_classes, named_columns
from ood_core.inputs.tables.formats import named_source
from ood_core.inputs.tables.headers import is_score
from ood_core.study.own_scores import own_kind
from ood_core.study.view_part import SCORE

Function = TypeVar("Function", bound=Callable[..., Any])
Names = str | Iterable[str]
Numbers = str | float | Iterable[float]


def column_names(given: Names) -> list[str]:
    return named_columns([given]) if isinstance(given, str) else [str(name) for name in given]


def score_columns(given: Names | Mapping[str, str]) -> list[tuple[str, str]]:
    """Each column or pattern with its kind, from `NAME`, `NAME=KIND` or a dict of kinds."""
    if not isinstance(given, Mapping):
        parts = (each.partition("=") for each in column_names(given))
        given = {name: kind or "epistemic" for name, _, kind in parts}
    return [(SCORE * (not is_score(name)) + name, own_kind(kind)) for name, kind in given.items()]


def indicator_keys(given: Names) -> list[str]:
    """`paper` stands for the paper's four."""
    names = (name.casefold() for name in column_names(given))
    keys = [key for name in names for key in (PAPER_FOUR if name == "paper" else [name])]
    quick = [each.facts.key for each in default_indicators()]
    if unknown := [key for key in keys if key not in quick]:
        raise ExplorerError(
            f"⟦indicators⟧ cannot have {listed(unknown)}: choose from paper, {', '.join(quick)}."
        )
    return keys


def class_names(given: str | PathLike[str] | Iterable[object]) -> list[str]:
    if isinstance(given, Mapping):
        raise ExplorerError("classes is a dict: give a list of the names, in the logits' order.")
    return named_classes([*map(str, [given] if isinstance(given, str | PathLike) else given)])


def _text(given: Numbers) -> str:
    if isinstance(given, str):
        return given
    numbers = np.asarray(given, float).ravel()
    return ",".join(np.format_float_positional(number, trim="-") for number in numbers)


def ood_sources(given: Any) -> list[tuple[str, Source]]:
    """From a dict of names, from paths that name themselves, or from one source alone."""
    if isinstance(given, Mapping):
        return [(str(name), as_source(each)) for name, each in given.items()]
    paths = given if isinstance(given, list | tuple) else [given]
    if all(isinstance(each, str | PathLike) for each in paths):
        return [named_source(str(each)) for each in paths]
    if isinstance(given, list):
        raise ExplorerError("These OOD sets have no names: give a dict, as ood={'night': loader}.")
    return [("ood", given)]


READERS: dict[Form, Callable[[Any], Any]] = {
    Form.TEXT: str,
    Form.CODE: lambda given: str(given) if isinstance(given, PathLike) else given,
    Form.PLUGINS: lambda given: given,
    Form.SOURCE: as_source,
    Form.SETS: ood_sources,
    Form.CLASSES: class_names,
    Form.NAMES: column_names,
    Form.SCORES: score_columns,
    Form.KEYS: indicator_keys,
    Form.ARGUMENTS: lambda given: parse_arguments(given) if isinstance(given, str) else given,
    Form.SIZE: lambda given: parse_size(_text(given)),
    Form.RANGE: checked_range,
}
KEYWORDS = [option.keyword for option in OPTIONS.values()]


def _read(name: str, given: Any) -> Any:
    flag = OPTIONS[name].flag
    if flag.form is Form.CHANNELS:
        return parse_numbers(_text(given), name)
    return READERS[flag.form](given) if flag.metavar else given


def requested(keywords: Mapping[str, Any]) -> BuildRequest:
    """A keyword that is None keeps its default."""
    inspect.Signature(KEYWORDS).bind(**keywords)
    read = {name: _read(name, given) for name, given in keywords.items() if given is not None}
    return BuildRequest(name=Path(keywords["out"]).expanduser().resolve().name, **read)


def with_keywords(build: Function) -> Function:
    """Put the options in its signature, and at `{options}` in its docstring."""
    own = inspect.signature(build)
    *others, _ = own.parameters.values()
    parameters = [*KEYWORDS, *others]
    vars(build)["__signature__"] = own.replace(parameters=parameters)
    lines = (f"{name}: {flag.help} {flag.python}" for name, (_, flag, _) in OPTIONS.items())
    options = "\n".join(
        textwrap.fill(line, 96, initial_indent=" " * 4, subsequent_indent=" " * 8) for line in lines
    )
    build.__doc__ = (inspect.getdoc(build) or "").replace("{options}", options.lstrip())
    return build
