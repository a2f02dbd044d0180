"""The one exception that callers are meant to catch, and the controls that its message names.

A message is a template: `problem: fix, or fix.` It never spells a control, but holds a field for
it, which Python, the command line and the pages each fill with their own name for it:

    ⟦classes⟧   ⟦scale=False⟧   ⟦run=download mnist⟧   ⟦as_in=book.xlsx:Sheet1⟧

The first two are options, the third is a command, and the last is an example of what to type.
"""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

# What a light install leaves out, by the name under which it is imported.
_IN_FULL = {
    *("annoy", "contourpy", "filelock", "huggingface_hub", "onnx", "onnxruntime", "onnxscript"),
    *("openpyxl", "plotly", "safetensors", "sklearn", "starlette", "streamlit"),
    *("openTSNE", "timm", "tokenizers", "torch", "torchvision", "transformers", "umap"),
}
_ALONE = {"scipy": "scipy", "ray": '"ray[data]"'}  # these need nothing else of the full install
FULL_INSTALL = "install OOD Explorer in full, as its README shows"


_FIELD = re.compile(r"⟦(\w+)(?:=([^⟧]*))?⟧")
_STEPS_IN_PYTHON = ("build", "calibrate", "choose", "export", "improve", "pack", "stress")


class Control(NamedTuple):
    name: str
    value: str = ""


def controls_in(template: str) -> list[Control]:
    return [Control(*field) for field in _FIELD.findall(template)]


def filled(template: str, named: Callable[[Control], str]) -> str:
    return _FIELD.sub(lambda field: named(Control(*field.groups(""))), template)


def for_python(template: str) -> str:
    def keyword(control: Control) -> str:
        name, value = control
        if name == "run":
            step = value.partition(" ")[0]
            return f"ood_core.{step}" if step in _STEPS_IN_PYTHON else f"`ood-explorer {value}`"
        if name == "as_in":
            return f", as in {value}"
        if not re.fullmatch(r"True|False|[-+\d.e,]*", value):
            return f"`{name}={value!r}`"
        return f"`{name}=({value})`" if "," in value else f"`{name}={value}`"

    return filled(template, keyword)


def warn(log: logging.Logger, template: str) -> None:
    """The record keeps the template, for the command line to fill."""
    log.warning("%s", for_python(template), extra={"template": template})


class ExplorerError(Exception):
    """A problem that the user can fix. Its text is one sentence that names the fix.

    Attributes:
        template: The sentence, with a field for each control.
        controls: The options and commands that it names, each with a `name` and a `value`.

    Example:
        >>> error = ood_core.ExplorerError("The order is unknown: give ⟦classes⟧.")
        >>> str(error), error.controls[0].name
        ('The order is unknown: give `classes=`.', 'classes')
    """

    def __init__(self, template: str) -> None:
        super().__init__(template)
        self.template, self.controls = template, controls_in(template)

    def __str__(self) -> str:
        return for_python(self.template)


@contextmanager
def naming_what_is_missing() -> Iterator[None]:
    """Turn the want of one of our own libraries into a sentence. It also decorates functions."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = (error.name or "").partition(".")[0]
        if library not in (*_IN_FULL, *_ALONE):
            raise
        name = {"sklearn": "scikit-learn", "umap": "umap-learn"}.get(library, library)
        fix = f"run `pip install {_ALONE[library]}`" if library in _ALONE else FULL_INSTALL
        raise ExplorerError(f"This needs {name}, which this install lacks: {fix}.") from error


@contextmanager
def as_utf8(shown: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise ExplorerError(f"{shown} is not UTF-8 text: save it as UTF-8.") from error
