"""Finds a network's logits and its penultimate layer, by watching it run."""

import inspect
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ood_core.base.errors import ExplorerError
from ood_core.base.names import listed
from ood_core.inputs.pictures.records import Anatomy, ModelSpec

MOST_STAGES = 4
WIDEST_STAGE = 1024  # channels


@dataclass(frozen=True)
class Call:
    name: str
    module: nn.Module
    shape: tuple[int, ...]
    linear_output: Tensor | None


@dataclass(frozen=True)
class Map:
    name: str
    depth: int
    rows: int
    channels: int
    channels_last: bool | None  # None where its shape does not tell


def _as_map(call: Call, batch: Tensor) -> Map | None:
    """If it returns a feature map for each picture, with the channels first or, as Swin's, last."""
    if len(call.shape) != 4 or batch.ndim != 4 or call.shape[0] != len(batch):
        return None
    (height, width), (_, a, b, c) = batch.shape[2:], call.shape
    first, last = abs(b * width / height - c), abs(a * width / height - b)
    rows, channels = (a, c) if last < first else (b, a)
    if min(first, last) > 2 or not 1 < rows <= height:
        return None
    # A numbered block, such as timm's `layers.0`, ranks with the stem beside its list.
    numbered = call.name.rpartition(".")[2].isdigit() and bool(list(call.module.children()))
    depth = max(0, call.name.count(".") - numbered)
    return Map(call.name, depth, rows, channels, None if first == last else last < first)


def find_stages(network: nn.Module, calls: Sequence[Call], batch: Tensor) -> tuple[str, ...]:
    """The outermost module that last returns maps of each size, but for the smallest size."""
    counts = Counter(call.name for call in calls)
    # An attention matrix is square too, but its sides are no picture's.
    attending = tuple(
        f"{name}."
        for name, module in network.named_modules()
        if name and any(word in type(module).__name__.lower() for word in ("attention", "attn"))
    )
    outside = (call for call in calls if not call.name.startswith(attending))
    kept = (call for call in outside if not isinstance(call.module, nn.Softmax))
    maps = [found for call in kept if (found := _as_map(call, batch))]
    by_size: dict[int, Map] = {}
    for each in maps:
        usable = counts[each.name] == 1 and 3 < each.channels <= WIDEST_STAGE
        if usable and each.depth <= by_size.get(each.rows, each).depth:
            by_size[each.rows] = each
    by_size.pop(min((each.rows for each in maps), default=0), None)
    return tuple(each.name for each in by_size.values())[-MOST_STAGES:]


def channels_last(calls: Sequence[Call], batch: Tensor, names: Sequence[str]) -> tuple[str, ...]:
    """Which of those modules put their channels last. A cube is laid out as its next peer is."""
    maps = [found for call in calls if (found := _as_map(call, batch))]

    def is_last(at: int) -> bool:
        peers = (each for each in maps[at:] if each.depth <= maps[at].depth)
        return next((each.channels_last for each in peers if each.channels_last is not None), False)

    return tuple(each.name for at, each in enumerate(maps) if each.name in names and is_last(at))


def input_names(network: nn.Module) -> list[str]:
    """What its `forward` calls the parameters that may be tensors, which a switch is not."""
    parameters = inspect.signature(network.forward).parameters.values()
    named = (it for it in parameters if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD))
    return [it.name for it in named if not isinstance(it.default, bool | str)]


def first_tensor(result: Any) -> Any:
    """What a module is taken to return, if it returns several things."""
    if isinstance(result, Mapping):
        return result.get("logits", next(iter(result.values()), None))
    return result[0] if isinstance(result, tuple | list) and result else result


def named_outputs(result: Any) -> dict[str, Any]:
    """What a network returns, by key, by field or by position."""
    if isinstance(result, Mapping):
        return {str(key): value for key, value in result.items()}
    parts = result if isinstance(result, tuple | list) else [result]
    return dict(zip(getattr(result, "_fields", map(str, range(len(parts)))), parts, strict=True))


def as_vectors(made: Tensor, is_channels_last: bool = False) -> Tensor:
    """Feature maps, or a transformer's tokens, averaged over the picture."""
    if made.ndim != 4:
        return made.mean(1) if made.ndim == 3 else made.reshape(made.shape[0], -1)
    is_channels_last |= made.shape[1] == made.shape[2] != made.shape[3]
    return made.mean((1, 2) if is_channels_last else (2, 3))


def _watch(
    network: nn.Module, batch: Tensor, others: Mapping[str, Tensor]
) -> tuple[list[Call], Any]:
    calls: list[Call] = []

    def note(name: str, module: nn.Module, given: Any, made: Any) -> None:
        if isinstance(made := first_tensor(made), Tensor):
            kept = made.clone() if isinstance(module, nn.Linear) else None
            calls.append(Call(name, module, tuple(made.shape), kept))

    with ExitStack() as hooks, torch.no_grad():
        for name, module in network.named_modules():
            hooks.enter_context(module.register_forward_hook(partial(note, name)))
        return calls, network(batch, **others)


def _gives(made: Tensor, result: Tensor) -> bool:
    """As it is, or through a softmax."""
    if made.numel() != result.numel():
        return False
    made = made.reshape(result.shape)
    forms = made, made.softmax(1), made.log_softmax(1), made.sigmoid()
    return any(torch.allclose(form, result, atol=1e-6) for form in forms)


def _last_linear(calls: Sequence[Call], result: Tensor) -> str | None:
    made = ((call.name, call.linear_output) for call in reversed(calls))
    return next((name for name, it in made if it is not None and _gives(it, result)), None)


def _logits_among(
    outputs: Mapping[str, Tensor], calls: Sequence[Call], asked: str | None, classes: int
) -> str:
    """The output with one number a class, or failing that, the last linear layer's."""
    choice = ", ".join(f"{key} ({it.shape[1]:,} a picture)" for key, it in outputs.items())
    if asked and asked not in outputs:
        raise ExplorerError(f"The model has no output {asked}: give ⟦model_output⟧ {choice}.")
    if asked or "logits" in outputs:
        return asked or "logits"
    layers = {key: _last_linear(calls, result) for key, result in outputs.items()}
    fitting = [key for key, result in outputs.items() if max(2, result.shape[1]) == classes]
    if len({layers[key] or key for key in fitting}) > 1:  # logits and their softmax count as one
        raise ExplorerError(
            f"Several of the model's outputs may be its logits: give ⟦model_output⟧, of {choice}."
        )
    order: dict[str | None, int] = {call.name: at for at, call in enumerate(calls)}
    return max(fitting or outputs, key=lambda key: order.get(layers[key], -1))


def _timm_heads(network: nn.Module, calls: Sequence[Call], last: str | None) -> list[str]:
    """timm's networks name their classifiers, which may normalise ahead of their linear layer."""
    named: Any = getattr(network, "get_classifier", tuple)()
    named = named if isinstance(named, tuple | list) else [named]
    heads = [call for call in calls if call.module in named and list(call.module.parameters())]
    linears = [m for call in heads for m in call.module.modules() if isinstance(m, nn.Linear)]
    plain = last is None or linears == [network.get_submodule(last)]
    return [call.name for call in heads] if plain else []


def _other_heads(calls: Sequence[Call], result: Tensor) -> list[str]:
    """A 1 x 1 convolution, as in SqueezeNet, or two linear layers averaged, as in distillation."""
    learnt = [call for call in calls if list(call.module.parameters(recurse=False))]
    for call in learnt[-1:]:
        pointwise = isinstance(call.module, nn.Conv2d) and call.module.kernel_size == (1, 1)
        if pointwise and call.shape[1] == result.shape[1]:
            return [call.name]
    pair = [call for call in calls if call.linear_output is not None][-2:]
    made = [call.linear_output for call in pair if call.linear_output is not None]
    alike = len({call.module.get_parameter("weight").shape for call in pair}) == 1
    if len(pair) == 2 and alike and pair[0].shape == pair[1].shape:
        return [call.name for call in pair] if _gives(torch.stack(made).mean(0), result) else []
    return []


def find_anatomy(
    network: nn.Module, batch: Tensor, others: Mapping[str, Tensor], spec: ModelSpec, classes: int
) -> Anatomy:
    """`classes` is how many the user has, by which the logits are told from other outputs."""
    calls, returned = _watch(network, batch, others)
    outputs = {
        key: as_vectors(value)
        for key, value in named_outputs(returned).items()
        if isinstance(value, Tensor) and value.shape[:1] == batch.shape[:1]
        if value.is_floating_point()
    }
    if not outputs:
        raise ExplorerError("The model returns no tensor with a row a picture: return its logits.")
    output = _logits_among(outputs, calls, spec.output, classes)
    result = outputs[output]
    last = _last_linear(calls, result)
    ran = list(dict.fromkeys(call.name for call in reversed(calls) if call.name))
    if spec.layer and spec.layer not in ran:
        raise ExplorerError(
            f"The model runs no layer {spec.layer}: "
            f"give ⟦layer⟧ one of, from the last, {listed(ran, 12)}."
        )
    heads = _timm_heads(network, calls, last) or ([last] if last else _other_heads(calls, result))
    features, *twins = [spec.layer] if spec.layer else heads or [""]
    stages = find_stages(network, calls, batch)
    return Anatomy(
        features=features,
        before=features == last or (features in heads and not spec.layer),
        last_linear=last,
        stages=stages,
        outputs=result.shape[1],
        output=None if isinstance(returned, Tensor) else output,
        twins=tuple(twins),
        channels_last=channels_last(calls, batch, [*stages, *filter(None, [spec.layer])]),
    )
