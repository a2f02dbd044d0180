"""Reads a user's weights, never by unpickling objects, and loads them into a network."""

import zipfile
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ood_core.base.errors import ExplorerError

_CHECKPOINT_KEYS = ("state_dict", "model_state_dict", "model_state", "model", "net")
_WRAPPERS = ("module.", "_orig_mod.", "model.", "net.")  # DataParallel, compile and Lightning
_AUXILIARY = ("AuxLogits.", "aux1.", "aux2.")


class _Ignored:
    """Takes the place of a checkpoint's other objects, so that their classes are never run."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def _checkpoint(path: Path) -> Any:
    """Trainers save their settings beside the weights, as a Namespace or a dict of their own."""
    serialization = torch.serialization
    others = (
        serialization.get_unsafe_globals_in_checkpoint(path) if zipfile.is_zipfile(path) else []
    )
    stand_ins: Any = [(OrderedDict if it.endswith("Dict") else _Ignored, it) for it in others]
    with serialization.safe_globals(stand_ins):
        return torch.load(path, map_location="cpu", weights_only=True)


def read_weights(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise ExplorerError(f"There is no file {path}: give ⟦weights⟧ the path of the weights.")
    try:
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        state = _checkpoint(path)
        state = next(
            (state[k] for k in _CHECKPOINT_KEYS if isinstance(state.get(k), Mapping)), state
        )
        if not state or not all(isinstance(value, Tensor) for value in state.values()):
            raise ValueError("These are not all tensors.")
        return dict(state)
    except Exception as error:  # torch raises errors of many kinds for a damaged file
        raise ExplorerError(
            f"{path} is neither safetensors nor a plain state dict: "
            "save it with torch.save(model.state_dict(), file)."
        ) from error


def class_count(state: Mapping[str, Tensor]) -> int | None:
    """The outputs of a torchvision or timm classifier, going by its last layer's weights."""
    heads = ("fc.", "classifier.", "head.", "heads.", "last_linear.", "classif.")
    names = [n for n in state if n.endswith("weight") and state[n].ndim > 1]
    names = [n for n in names if _unwrapped(n).startswith(heads) and "pre_logits" not in n]
    return len(state[max(names)]) if names else None


def _unwrapped(name: str) -> str:
    while name.startswith(_WRAPPERS):
        name = name.partition(".")[2]
    return name


def load_weights(network: nn.Module, state: dict[str, Tensor], path: Path) -> None:
    own = network.state_dict()
    while not state.keys() & own.keys() and all(name.startswith(_WRAPPERS) for name in state):
        state = {name.partition(".")[2]: tensor for name, tensor in state.items()}
    # Auxiliary heads serve only in training, so a network may do without those in the file.
    state = {
        name: it for name, it in state.items() if name in own or not name.startswith(_AUXILIARY)
    }
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        problems = [
            *(f"it lacks {name}" for name in own if name not in state),
            *(f"the model has no {name}" for name in state if name not in own),
            *(
                f"its {name} has shape {tuple(state[name].shape)}, not {tuple(tensor.shape)}"
                for name, tensor in own.items()
                if name in state and state[name].shape != tensor.shape
            ),
            "their layers differ",
        ]
        raise ExplorerError(
            f"{path} does not fit the model, since {problems[0]}: check ⟦model⟧ and ⟦model_args⟧."
        ) from error
