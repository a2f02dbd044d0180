"""Runs a pack's network with ONNX Runtime, unless it would read other files.

ONNX Runtime has no setting that forbids those, and the service's install lacks the onnx package.
"""

import os
from collections.abc import Iterator
from copy import copy
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from ood_core.base.arrays import Array, Integers, blocks
from ood_core.base.errors import ExplorerError
from ood_core.base.progress import Progress, silent
from ood_core.rows.outputs import Inputs, Nudge, Outputs

# The fields of onnx.proto, by number, through which a tensor can be reached.
HOLDERS: dict[str, dict[int, str]] = {
    "Model": {7: "Graph", 20: "TrainingInfo", 25: "Function"},
    "TrainingInfo": {1: "Graph", 2: "Graph"},
    "Function": {7: "Node", 11: "Attribute"},
    "Graph": {1: "Node", 5: "Tensor", 15: "SparseTensor"},
    "Node": {5: "Attribute"},
    "Attribute": {
        **dict.fromkeys([5, 10], "Tensor"),
        **dict.fromkeys([6, 11], "Graph"),
        **dict.fromkeys([22, 23], "SparseTensor"),
    },
    "SparseTensor": {1: "Tensor", 2: "Tensor"},
    "Tensor": {},
}
EXTERNAL_DATA = 13  # the field of a tensor that names its file
_NUMBER, _SIZED, _WIDTHS = 0, 2, {1: 8, 5: 4}  # the kinds of field in protobuf's encoding


def _number(data: memoryview) -> tuple[int, memoryview]:
    """The one that `data` begins with, and the rest."""
    value = 0
    for at, byte in enumerate(data[:10]):
        value |= (byte & 127) << 7 * at
        if byte < 128:
            return value, data[at + 1 :]
    raise ValueError("a number has no end")


def _sized_fields(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    while message:
        tag, message = _number(message)
        field, kind = divmod(tag, 8)
        if tag >= 2**32 or kind not in (_NUMBER, _SIZED, *_WIDTHS):  # others may read it otherwise
            raise ValueError("a field is of no known kind")
        size, message = (_WIDTHS[kind], message) if kind in _WIDTHS else _number(message)
        if kind == _SIZED:
            yield field, message[:size]
        message = message if kind == _NUMBER else message[size:]


def names_files(network: bytes) -> bool:
    """Raises ValueError if it is not ONNX."""
    waiting = [("Model", memoryview(network))]
    while waiting:
        kind, message = waiting.pop()
        for field, content in _sized_fields(message):
            if (kind, field) == ("Tensor", EXTERNAL_DATA):
                return True
            if field in HOLDERS[kind]:
                waiting.append((HOLDERS[kind][field], content))
    return False


BATCH_VALUES = 2**17  # of input


def open_session(network: bytes, file: str = "") -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports to its makers on import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(threads) if threads.isdigit() else 0
    # Its threads would spin on the cores that the indicators need next.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.load_model_format", "ONNX")  # the one that is checked
    try:
        if not names_files(network):
            return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors share no other base
        cause = " ".join(str(error).split())[:200].rstrip(".")
        what, fix = file or "the pack's network", "export it again" if file else "use the study"
        raise ExplorerError(
            f"ONNX Runtime cannot load {what} ({cause}): upgrade onnxruntime, or {fix}."
        ) from error
    raise ExplorerError(
        "The pack's network reads other files, so it is not run: use a pack as ⟦run=pack⟧ wrote it."
    )


def batch_limit(session: Any, usual: int) -> int:
    """Some networks can be exported only for one row at a time."""
    return 1 if session.get_inputs()[0].shape[0] == 1 else usual


def run_batches(session: Any, feeds: dict[str, Array]) -> list[Any]:
    """A file that was exported for one size of batch gets that, with the last one filled up."""
    count, size = len(next(iter(feeds.values()))), session.get_inputs()[0].shape[0]
    if not isinstance(size, int) or size < 1:
        return list(session.run(None, feeds))
    places = np.resize(np.arange(count), (-(-count // size), size))
    parts = (session.run(None, {name: it[rows] for name, it in feeds.items()}) for rows in places)
    return [np.concatenate(made)[:count] for made in zip(*parts, strict=True)]


class OnnxModel:
    """A `Model` without gradients. It has only the outputs that the pack's judge reads."""

    cache: Path | None = None
    nudge: Nudge | None = None

    def __init__(self, network: bytes) -> None:
        self.session = open_session(network)
        self.progress: Progress = silent
        self._names = [each.name for each in self.session.get_outputs()]
        [taken] = self.session.get_inputs()
        self._values = batch_limit(self.session, BATCH_VALUES)
        self._dtype = np.float64 if "double" in taken.type else np.float32
        stages = (name.removeprefix("stage") for name in self._names if name.startswith("stage"))
        self._stages = [f"stage{at + 1}" for at in range(max(map(int, stages), default=0))]

    def reporting_to(self, progress: Progress) -> "OnnxModel":
        twin = copy(self)
        twin.progress = progress
        return twin

    def outputs(self, inputs: Inputs) -> Outputs:
        def run(batch: Array) -> Any:
            return run_batches(self.session, {"inputs": np.ascontiguousarray(batch, self._dtype)})

        parts = [run(first := inputs[:1])]
        for part in blocks(len(inputs) - 1, first.size, self._values) if len(inputs) > 1 else ():
            self.progress("Running the network", part.start / len(inputs))
            parts.append(run(inputs[part.start + 1 : part.stop + 1]))
        made = dict(zip(self._names, map(np.concatenate, zip(*parts, strict=True)), strict=True))
        nothing = np.empty((len(inputs), 0), np.float32)
        stages = tuple(made.get(name, nothing) for name in self._stages)
        return Outputs(made["features"], made.get("logits", nothing), stages=stages, inputs=inputs)

    def nudged_logits(self, inputs: Inputs, step: float, temperature: float) -> NoReturn:
        raise ExplorerError("A pack's network gives no gradients: use the study.")

    def attacked(self, inputs: Inputs, labels: Integers, step: float) -> NoReturn:
        self.nudged_logits(inputs, step, 1)
