"""Turns a study's network into ONNX."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

import torch
from torch import Tensor, nn

from ood_core.inputs.models.user_code import blaming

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
    before = logging.root.manager.disable
    logging.disable(max(before, logging.WARNING))
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(sys.stderr):
            yield
    finally:
        logging.disable(before)


def strip_notes(part: Any) -> None:
    """The exporter notes each node's stack trace, with the paths of this computer."""
    for field, value in part.ListFields():
        if field.name in ("metadata_props", "doc_string"):
            part.ClearField(field.name)
        elif field.message_type:
            for each in value if isinstance(value, Sequence) else [value]:
                strip_notes(each)


def exported(
    work: Callable[[Sequence[Tensor]], list[Tensor]],
    used: Sequence[nn.Module],
    examples: Mapping[str, Tensor],
    outputs: Sequence[str],
    free_axes: int = 1,
) -> bytes:
    """`work` has the weights of the `used` modules. Its inputs' first axes may have any size."""
    module = _Traced(work, *used)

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
        strip_notes(network := export(EXAMPLES).model_proto)
        return network.SerializeToString()
