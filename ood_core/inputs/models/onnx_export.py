"""Turns a study's network into ONNX."""

import logging
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

import torch
from torch import Tensor, nn

from ood_core.inputs.models.user_code import blaming
from ood_core.inputs.text.network import TextNetwork
from ood_core.inputs.torch_models.torch_model import TorchModel
from ood_core.toy.network import Network

OPSET = 18
EXAMPLES = 3  # rows that it is traced on


class _Traced(nn.Module):
    """A function, with the modules whose weights it uses."""

    def __init__(self, work: Callable[[Sequence[Tensor]], list[Tensor]], *used: nn.Module) -> None:
        super().__init__()
        self.work, self.used = work, nn.ModuleList(used)

    def forward(self, inputs: list[Tensor]) -> list[Tensor]:
        return self.work(inputs)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter remarks at length on its own workings."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(sys.stderr):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _strip(part: Any) -> None:
    """The exporter notes each node's stack trace, with the paths of this computer."""
    for field, value in part.ListFields():
        if field.name in ("metadata_props", "doc_string"):
            part.ClearField(field.name)
        elif field.message_type:
            for each in value if isinstance(value, Sequence) else [value]:
                _strip(each)


def _exported(
    module: _Traced, examples: Mapping[str, Tensor], outputs: Sequence[str], free_axes: int = 1
) -> bytes:
    def export(rows: int) -> Any:
        free = dict.fromkeys(range(rows == 1, free_axes), torch.export.Dim.DYNAMIC)
        try:
            return torch.onnx.export(
                module.eval(),
                ([example[:rows] for example in examples.values()],),
                input_names=list(examples),
                output_names=outputs,
                dynamic_shapes=([free] * len(examples),),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            if rows > 1:  # code that calls len() on its batch can be traced for one size alone
                return export(1)
            raise error.__cause__ or error from None

    fix = "score with the study itself, or build it from a table of the network's features"
    with blaming("The network cannot be turned into ONNX", fix), _quietly(), torch.no_grad():
        _strip(network := export(EXAMPLES).model_proto)
        return network.SerializeToString()


def of_pixels(model: TorchModel, shape: Sequence[int], stages: Collection[int]) -> bytes:
    """From N x H x W x C pixels to the features, the logits if it has any, and those stages."""

    def described(inputs: Sequence[Tensor]) -> list[Tensor]:
        return model.describe(inputs[0].permute(0, 3, 1, 2).to(model.batches.dtype))

    example = torch.zeros(EXAMPLES, *shape)
    with torch.no_grad():
        has_logits = described([example])[1].shape[1] > 0
    places = {"features": 0} | ({"logits": 1} if has_logits else {})
    places |= {f"stage{stage}": stage + 1 for stage in sorted(stages)}

    def wanted(inputs: Sequence[Tensor]) -> list[Tensor]:
        parts = described(inputs)
        return [parts[at] for at in places.values()]

    return _exported(_Traced(wanted, model.network), {"inputs": example}, list(places))


def of_points(network: Network) -> bytes:
    layers = [
        (torch.tensor(weight), torch.tensor(bias))
        for weight, bias in zip(network.weights, network.biases, strict=True)
    ]

    def run(inputs: Sequence[Tensor]) -> list[Tensor]:
        features = inputs[0]
        for weight, bias in layers[:-1]:
            features = (features @ weight + bias).relu()
        return [features, features @ layers[-1][0] + layers[-1][1]]

    example = torch.zeros(EXAMPLES, 2, dtype=layers[0][0].dtype)
    return _exported(_Traced(run), {"inputs": example}, ["features", "logits"])


def of_sentences(network: TextNetwork) -> bytes:
    examples = dict(network.tokens(["a short one", "and one that is longer", "so"]))

    def embed(inputs: Sequence[Tensor]) -> list[Tensor]:
        return [network.embed(dict(zip(examples, inputs, strict=True)))]

    traced = _Traced(embed, network.model, network.pooling.after)
    return _exported(traced, examples, ["features"], free_axes=2)
