"""How a user names a model, of whichever kind of input."""

import ast
import json
import re
from pathlib import Path, PureWindowsPath
from typing import Any, Self

from pydantic import Field

from ood_core.base.errors import ExplorerError
from ood_core.base.records import Record
from ood_core.inputs.models.hub import REVISION, is_model_folder, pinned

LARGEST_SIDE = 2048
_WORDS = {"true": True, "false": False, "null": None}


class ModelReference(Record):
    model: str  # a name, a folder, an ONNX file, `file.py:Class` or `package.module:factory`
    arguments: dict[str, Any] = Field(default_factory=dict)
    weights: str | None = None
    transform: str | None = None
    live: bool = False  # a program gave the module itself, and `model` only names its class

    @property
    def is_named(self) -> bool:
        return ":" not in re.sub(r"^(hf[-_]hub:|(\\\\\?\\)?[A-Za-z]:[\\/])", "", self.model)

    def anchored(self, of_text: bool = False) -> Self:
        """With absolute paths and the hub's revision, so that it means the same anywhere, later."""
        spec = self._absolute()
        if self.live or self.weights or not (self.is_named and self.arguments.get("pretrained", 1)):
            return spec
        return spec.model_copy(update={"arguments": pinned(spec.model, spec.arguments, of_text)})

    def _absolute(self) -> Self:
        weights = self.weights and str(Path(self.weights).expanduser().absolute())
        model = self.model if self.is_named else anchored_reference(self.model)
        if self.is_named and (is_onnx(model) or is_model_folder(Path(model).expanduser())):
            model = str(Path(model).expanduser().absolute())
        transform = self.transform and anchored_reference(self.transform)
        return self.model_copy(update={"model": model, "weights": weights, "transform": transform})

    def moved(self, model: str | None, weights: str | None) -> Self:
        """With its files where they are now. A transform moves with the model beside it."""
        update: dict[str, Any] = {"model": model or self.model, "weights": weights or self.weights}
        if self.live:
            return self.model_copy(update=update | {"live": not model})._absolute()
        if self.is_named and update["model"] != self.model:  # another place has other commits
            update["arguments"] = {k: it for k, it in self.arguments.items() if k != REVISION}
        if model and self.transform and not self.is_named:
            # Windows' rules read both kinds of slash, whichever system built the study.
            old, transform = PureWindowsPath(self.model), PureWindowsPath(self.transform)
            if transform.parent == old.parent and ".py:" in model:
                update["transform"] = str(Path(model).parent / transform.name)
        return self.model_copy(update=update)._absolute()


def is_onnx(model: object) -> bool:
    return isinstance(model, str) and model.lower().endswith(".onnx")


def anchored_reference(reference: str) -> str:
    place, _, name = reference.rpartition(":")
    return f"{Path(place).expanduser().absolute()}:{name}" if place.endswith(".py") else reference


def parse_arguments(text: str) -> dict[str, Any]:
    """A JSON object, or `name=value` pairs with commas between them."""

    def value(node: ast.expr) -> Any:
        bare = isinstance(node, ast.Name)
        return _WORDS.get(ast.unparse(node), ast.unparse(node)) if bare else ast.literal_eval(node)

    try:
        if text.lstrip().startswith("{"):
            return dict(json.loads(text))
        call = ast.parse(f"f({text})", mode="eval").body
        if not isinstance(call, ast.Call) or call.args:
            raise ValueError(text)
        return dict(json.loads(json.dumps({it.arg: value(it.value) for it in call.keywords})))
    except (SyntaxError, ValueError, TypeError) as error:
        raise ExplorerError(
            f"⟦model_args={text}⟧ cannot be read: write it as width=64,classes=10 or as JSON."
        ) from error


def parse_numbers(text: str, option: str) -> tuple[float, ...]:
    """One number, or one for each of three channels."""
    cells = re.split(r"[\s,]+", text.strip("[](), "))
    if len(cells) not in (1, 3) or not all(re.fullmatch(r"-?(\d+\.?\d*|\.\d+)", c) for c in cells):
        raise ExplorerError(
            f"⟦{option}={text}⟧ cannot be read: give one number or three, as 0.5,0.4,0.3."
        )
    numbers = tuple(map(float, cells))
    if option == "std" and min(numbers) <= 0:
        raise ExplorerError(f"⟦std={text}⟧ cannot divide pixels: give numbers above 0.")
    return numbers


def parse_size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,5})(?:[x, ]+([0-9]{1,5}))?", text.strip().lower())
    size = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
    if not 0 < min(size) <= max(size) <= LARGEST_SIDE:
        raise ExplorerError(
            f"⟦size={text}⟧ cannot be used: give 224, or height and width as 96x128, "
            f"up to {LARGEST_SIDE:,}."
        )
    return size


def bare_name(reference: str) -> str:
    """A model's name, without the folders that it was in."""
    path = PureWindowsPath(reference)  # whose rules read both kinds of slash
    return path.name if path.root or ".py:" in reference else reference
