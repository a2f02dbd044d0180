"""A copy of a program's own module to work on, so that theirs is never touched."""

from copy import deepcopy
from types import CellType, FunctionType
from typing import Any

import torch
from torch import Tensor, nn

from ood_core.base.errors import ExplorerError
from ood_core.inputs.models.user_code import blaming


def unwrapped(model: object) -> nn.Module:
    """What `torch.compile` or `DataParallel` was given."""
    if not isinstance(model, nn.Module):
        raise ExplorerError(
            f"The model is a {type(model).__name__}: give a torch.nn.Module, a classifier with "
            "predict_proba, or a model's name."
        )
    if isinstance(model, torch.jit.ScriptModule):
        raise ExplorerError("TorchScript hides its layers: give the module that it was made from.")
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(model.module)
    return unwrapped(model._orig_mod) if hasattr(model, "_orig_mod") else model


def own_device(model: nn.Module | None) -> str | None:
    """The GPU that it is on, if any."""
    devices = (each.device for each in (() if model is None else model.parameters()))
    return next((str(device) for device in devices if device.type not in ("cpu", "meta")), None)


def _rebound(function: Any, copies: dict[int, Any]) -> Any:
    """`deepcopy` shares functions, so a hook that closes over `self` would reach the original."""
    if not isinstance(function, FunctionType) or not function.__closure__:
        return function
    cells = tuple(
        CellType(copies[id(cell.cell_contents)]) if id(cell.cell_contents) in copies else cell
        for cell in function.__closure__
    )
    twin = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, cells)
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


def working_copy(model: nn.Module) -> nn.Module:
    copies: dict[int, Any] = {}
    with blaming("The model cannot be copied", "give it as file.py:Class, with its weights"):
        for weight in model.parameters():  # straight to the CPU, as its GPU may be full
            copies[id(weight)] = nn.Parameter(weight.detach().to("cpu", copy=True), False)
        for module in model.modules():  # what a pass has left behind, which torch will not copy
            for held in vars(module).values():
                inner = held.values() if isinstance(held, dict) else held
                for each in inner if isinstance(held, dict | list | tuple) else [held]:
                    if isinstance(each, Tensor) and not each.is_leaf:
                        copies[id(each)] = each.detach().clone()
        twin = deepcopy(model, copies)
        for module in twin.modules():
            places: list[Any] = [vars(module), module._forward_hooks, module._forward_pre_hooks]
            for place in places:
                place.update({key: _rebound(held, copies) for key, held in place.items()})
    return twin
